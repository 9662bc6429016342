"""Writes `suspects.parquet`, with each account's reason in words, and sums up what it holds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from distrep.arrays import Ints
from distrep.blocks.items import Items
from distrep.blocks.titles import Titles
from distrep.commands.suspects.evidence import Evidence, Sources
from distrep.commands.suspects.results import TABLE, BlamedIncident, Ring, Suspects
from distrep.io.arrow import Mask, from_numpy, from_texts, null_where
from distrep.report.words import amount, inert, quoted
from distrep.runtime import personal
from distrep.runtime.storage import Folder
from distrep.screening.results import Row

LARGEST_FIRST = [("ratings", "descending"), ("incident", "ascending")]
LISTED, _RING_ITEMS = 20, 3  # As many rows, and names in a row, as a page shows legibly.
_ROW_GROUP = 20_000  # Their reasons take a few megabytes.
_SIDES = {"down": "low", "up": "high"}


@dataclass(frozen=True)
class Subjects:
    """The items and incidents that reasons speak of."""

    items: Items
    titles: Titles | None
    incidents: pa.Table
    """As in `incidents.parquet`, by incident number."""
    incident_items: Ints

    def incident(self, number: int) -> Row:
        return self.incidents.slice(number, 1).to_pylist()[0]


def write_suspects(output: Folder, sources: Sources, subjects: Subjects, least: float) -> Suspects:
    largest_first = []
    if len(subjects.incidents):
        largest_first = pc.sort_indices(subjects.incidents, LARGEST_FIRST).to_pylist()
    evidence = Evidence.gather(sources, np.argsort(largest_first))
    is_listed = (evidence.suspicion > 0) & (evidence.suspicion >= least)
    table = _SuspectTable(evidence, subjects, is_listed)
    order = np.argsort(-evidence.suspicion, kind="stable")[: np.count_nonzero(is_listed)]
    personal.declare(output, f"{TABLE}.parquet")
    with (
        output.create_lasting(f"{TABLE}.parquet") as file,
        pq.ParquetWriter(file, table.rows(order[:0]).schema) as writer,
    ):
        for start in range(0, len(order), _ROW_GROUP):
            writer.write_table(table.rows(order[start : start + _ROW_GROUP]))

    tenths = np.minimum(evidence.suspicion[order] * 10, 9).astype(int)
    in_rings = evidence.rings.ring[order]
    rings = np.unique(in_rings[in_rings > 0])
    return Suspects(
        accounts=len(order),
        behind_incidents=int(np.count_nonzero(np.diff(evidence.incident_starts)[order])),
        in_rings=int(np.count_nonzero(in_rings)),
        rings=len(rings),
        by_suspicion=np.bincount(tenths, minlength=10).tolist(),
        weaker=np.count_nonzero(evidence.suspicion) - len(order),
        largest_rings=[table.ring(ring) for ring in rings[:LISTED].tolist()],
        largest_incidents=[table.incident(number) for number in largest_first[:LISTED]],
    )


@dataclass(frozen=True)
class _SuspectTable:
    evidence: Evidence
    subjects: Subjects
    is_listed: Mask
    _phrases: dict[int, str] = field(default_factory=dict)

    @cached_property
    def ring_sizes(self) -> Ints:
        return np.bincount(self.evidence.rings.ring, minlength=1)

    @cached_property
    def _names(self) -> tuple[pa.Array, pa.Array | None]:
        titles = self.subjects.titles
        return self.subjects.items.as_given(), titles.load() if titles else None

    def name(self, item: int) -> str:
        ids, titles = self._names
        return (titles is not None and titles[item].as_py()) or str(ids[item].as_py())

    def rows(self, accounts: Ints) -> pa.Table:
        evidence = self.evidence
        behind = [evidence.incidents_of(account) for account in accounts]
        offsets = from_numpy(np.cumsum([0, *map(len, behind)], dtype=np.int32))
        ids = from_texts(self._incident_ids[number] for own in behind for number in own)
        rings = evidence.rings.ring[accounts]
        columns = {
            "user": evidence.users.take(from_numpy(accounts)),
            "suspicion": from_numpy(evidence.suspicion[accounts]),
            "ring": null_where(rings == 0, from_numpy(rings)),
            "incidents": pa.ListArray.from_arrays(offsets, ids),
            "ratings": from_numpy(evidence.ratings[accounts]),
            "reason": from_texts(map(self._reason, accounts.tolist(), behind)),
        }
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _reason(self, account: int, incidents: list[int]) -> str:
        """It names no other account, so that erasing one row erases one user."""
        ratings, rings, sentences = int(self.evidence.ratings[account]), self.evidence.rings, []
        if incidents:
            are = "is" if len(incidents) == 1 else "are"
            own = (
                "Its only rating"
                if ratings == 1
                else f"{len(incidents)} of its {ratings:,} ratings"
            )
            such = "" if len(incidents) == 1 else "incidents, the largest "
            sentences.append(f"{own} {are} in {such}{self._phrase(incidents[0])}.")
        if ring := rings.ring[account]:
            link = self.evidence.links[rings.closest[account]]
            sentences.append(
                f"It is one of {self.ring_sizes[ring]:,} accounts in ring {ring}. Its closest "
                f"partner there rated {link['shared']:,} of its {ratings:,} items the same way, "
                f"among them {quoted(self.name(link['rarest']))}."
            )
        return inert(" ".join(sentences))

    @cached_property
    def _incident_ids(self) -> list[str]:
        return self.subjects.incidents["incident"].to_pylist()

    def _phrase(self, number: int) -> str:
        """An incident in words, which all its accounts share."""
        if number not in self._phrases:
            row, item = self.subjects.incident(number), self.subjects.incident_items[number]
            self._phrases[number] = (
                f"a {row['kind']} of {row['ratings']:,} {_SIDES[row['direction']]} ratings of "
                f"{quoted(self.name(item))}{_when(row)}, "
                f"where {amount(row['usual'], 1)} were expected"
            )
        return self._phrases[number]

    def ring(self, ring: int) -> Ring:
        evidence = self.evidence
        members = np.flatnonzero(evidence.rings.ring == ring)
        items = Counter(evidence.links["rarest"][evidence.rings.closest[members]].tolist())
        return Ring(
            ring=ring,
            accounts=len(members),
            ratings=int(evidence.ratings[members].sum()),
            lockstep=evidence.rings.lockstep[members].mean(),
            in_incidents=int(np.count_nonzero(np.diff(evidence.incident_starts)[members])),
            items=[self.name(item) for item, _ in items.most_common(_RING_ITEMS)],
        )

    def incident(self, number: int) -> BlamedIncident:
        row = self.subjects.incident(number)
        is_listed = self.is_listed.repeat(np.diff(self.evidence.incident_starts))
        return BlamedIncident(
            incident=row["incident"],
            item=self.name(self.subjects.incident_items[number]),
            kind=row["kind"],
            ratings=row["ratings"],
            suspects=int(np.count_nonzero(self.evidence.incidents[is_listed] == number)),
        )


def _when(incident: Row) -> str:
    if incident["start"] is None:
        return ""
    start, end = incident["start"].date(), incident["end"].date()
    return f" on {start}" if start == end else f" from {start} to {end}"
