"""`distrep explain`: why an item stands where it does, from published runs alone."""

from collections.abc import Iterator
from typing import Any

from distrep.arrays import DECIMALS
from distrep.commands.explain.lookup import (
    find_item,
    find_other,
    find_run,
    find_title,
    rank_at,
    rivals_of,
)
from distrep.commands.explain.results import Change, Explanation, Standing
from distrep.commands.explain.rules import rules_of, why_absent
from distrep.commands.explain.settings import ExplainSettings
from distrep.errors import InputError
from distrep.io.arrow import among, contiguous, from_numpy
from distrep.ranking.published import BASES, Row
from distrep.report.words import listing
from distrep.runtime.run import Run
from distrep.runtime.settings import RunSettings
from distrep.screening.results import spelled, stored_incidents


def explain(settings: ExplainSettings) -> Explanation:
    """Split an `item`'s rank score, and its change since another run, into parts that add up.

    `out` and `against` are each a folder that `rank` or `pairs` has published in, the folder of a
    run, or a result. `against` may also be a run's id, and by default is the run before.
    """
    item = str(settings.item)
    run = find_run(settings.out, settings.storage_options)
    other = find_other(run, settings.against, settings.storage_options)
    row, old_row = find_item(run, item), find_item(other, item) if other else None
    if not row and not old_row and (row := find_title(run, item)):
        item = str(row["item"])
        old_row = find_item(other, item) if other else None
    before = _standing(other, old_row) if other and old_row else None
    if not row:
        history = (
            f" It had rank {before.rank:,} in run {before.run}." if before and before.rank else ""
        )
        raise InputError(
            f"Run {run.id} has no item {item!r}.{history}{why_absent(run)} Give --item the id "
            "of a rated item, spelled as in items.parquet, or its title."
        )
    now = _standing(run, row)
    return Explanation(
        command=run.command,
        item=item,
        title=row.get("title"),
        now=now,
        against=other.id if other else None,
        before=before,
        change=_change(run, row, before, now) if before else None,
        rules=list(rules_of(run, now)),
        incidents=_incidents(run, item),
        changed_settings=_changed_settings(other, run) if other else {},
        changed_lists=dict(_changed_lists(other, run)) if other else {},
    )


def _standing(run: Run, row: Row) -> Standing:
    basis, rivals = BASES[run.command], rivals_of(run, row)
    return Standing(
        run=run.id,
        rank=row["rank"],
        items=rivals.stop - rivals.start,
        component=row.get("component")
        if run.stored_summary().get("component_count", 1) > 1
        else None,
        rank_score=row["rank_score"],
        score=row[basis.score_column],
        mean=row[basis.plain_column],
        ratings=row[basis.counts],
        parts=basis.parts_of(row),
    )


def _change(run: Run, row: Row, before: Standing, now: Standing) -> Change:
    parts = now.parts - before.parts
    undone = parts.weights + parts.weighting + parts.cap
    places = own = others = None
    if now.rank and before.rank:
        standing_still = rank_at(run, rivals_of(run, row), now.rank, before.rank_score)
        places, own = now.rank - before.rank, now.rank - standing_still
        others = standing_still - before.rank
    return Change(
        rank=places,
        own_places=own,
        others_places=others,
        rank_score=now.rank_score - before.rank_score,
        score=now.score - before.score,
        ratings=now.ratings - before.ratings,
        parts=parts,
        taken_back=-undone / parts.ratings if round(parts.ratings, DECIMALS) else None,
    )


def _incidents(run: Run, item: str) -> list[str]:
    if not (table := stored_incidents(run)):
        return []
    is_own = among(spelled(contiguous(table["item"])), [item])
    return table["incident"].filter(from_numpy(is_own)).to_pylist()


def _changed_lists(other: Run, run: Run) -> Iterator[tuple[str, str]]:
    """A list can change while the option that names it stays the same."""
    before, now = other.stored_summary(), run.stored_summary()
    for kind in ("cleared", "confirmed"):
        old, new = (
            {one["incident"]: one["end"] for one in (summary.get("screening") or {}).get(kind, [])}
            for summary in (before, now)
        )
        changes = {
            "gained": sorted(new.keys() - old.keys()),
            "lost": sorted(old.keys() - new.keys()),
            "moved the end of": sorted(
                id_ for id_ in old.keys() & new.keys() if old[id_] != new[id_]
            ),
        }
        if told := [f"{verb} {listing(ids)}" for verb, ids in changes.items() if ids]:
            yield f"{kind} incidents", "; ".join(told)
    earlier = {source["role"]: source for source in before["input"]["sources"]}
    for source in now["input"]["sources"]:
        if source["role"].startswith("excluded") and (was := earlier.get(source["role"])):
            # A summary keeps no digest of the ids themselves, since one could be reversed.
            if was.get("listed") != source.get("listed"):
                yield source["role"], f"went from {was.get('listed')} to {source['listed']} entries"
            elif was["fingerprint"] != source["fingerprint"]:
                yield source["role"], "was saved again, with as many entries"
        decides = any(now["run"]["settings"].get(name) for name in ("merge_by", "listed_only"))
        if source["role"] == "items" and decides and source != earlier.get("items", source):
            yield "items", "was saved again"


def _changed_settings(other: Run, run: Run) -> dict[str, tuple[Any, Any]]:
    before, now = _settings_of(other), _settings_of(run)
    # An earlier release lacks some settings. Its version is then listed, and stands for them.
    pairs = {name: (before[name], now[name]) for name in before if name in now}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _settings_of(run: Run) -> dict[str, Any]:
    """With the scale that was taken, since one that is read from the data can change unasked."""
    summary = run.stored_summary()
    given = summary["run"]["settings"]
    settings = {name: given[name] for name in given if name not in RunSettings.model_fields}
    version = summary["run"]["versions"]["distrep"]
    return settings | {"scale": summary["input"]["scale"], "version": version}
