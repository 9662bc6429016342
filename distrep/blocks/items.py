"""Numbers the items of the whole log, without any task seeing them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import starts_of
from distrep.blocks.kernels import ids
from distrep.blocks.regroup import regroup
from distrep.blocks.route import RoutedRatings
from distrep.blocks.shuffle import Delivery, Parcel, send, signed, translate
from distrep.blocks.sizing import TaskSizes
from distrep.blocks.stored import StoredColumn, discard
from distrep.io.arrow import bytes_of
from distrep.io.meanings.ids import IdType
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder


@dataclass(frozen=True)
class Items:
    """An item's code is its place among these ids."""

    parts: list[StoredColumn]
    count: int
    id_type: IdType
    integer_like: bool

    def as_read(self) -> pa.Array:
        """As the readers give them: integers or text."""
        return pa.concat_arrays([part.load() for part in self.parts])

    def as_given(self) -> pa.Array:
        """In the type that they have in the input."""
        return self.id_type.restore(self.as_read(), self.integer_like)

    def dictionary(self) -> ids.Dictionary:
        """Encodes each of these ids as its code, and any other as `count` or more."""
        known = ids.Dictionary()
        known.encode(ids.from_arrow(self.as_read()))
        return known

    def case_twins(self) -> int:
        """How many ids differ from an earlier one only in case."""
        if self.id_type.is_integer or self.integer_like:
            return 0
        text = bytes_of(given := self.as_read().cast(pa.string()))[0]
        has_case = [((text >= ord(a)) & (text <= ord(z))).any() for a, z in ("az", "AZ")]
        if not all(has_case) and text.min() >= 0:  # ASCII in one case, as in UUIDs and ASINs.
            return 0
        hashes = np.sort(ids.hashes(pc.utf8_lower(given)))
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


@dataclass(frozen=True)
class _Numbered:
    ids: StoredColumn
    count: int
    integer_like: bool
    answers: Parcel
    """Grouped by listing: the listing's own code, then the place among `ids`."""


def number_items(
    runner: Runner,
    scratch: Folder,
    batches: Sequence[RoutedRatings],
    id_type: IdType,
    task_sizes: TaskSizes,
) -> tuple[Items, list[Parcel]]:
    """The items, and each batch's `item_codes` in their numbering."""
    most_rows, listed = task_sizes.bucket_rows, len(batches)
    listings = regroup(runner, scratch, signed([batch.item_ids for batch in batches]), most_rows)
    number = partial(_number, scratch, id_type, listed, task_sizes.spans(listed))
    shares = listings.shares(runner.slots, most_rows)
    numbered = runner.run("number", [partial(number, listings[share]) for share in shares])
    listings.discard()
    firsts = starts_of(np.array([part.count for part in numbered]))
    # Each part's first code travels with its answers.
    parts = zip(numbered, firsts.tolist(), strict=False)
    sent = [part.answers.with_constant(first) for part, first in parts]
    answers = regroup(runner, scratch, sent, most_rows)
    recodings = [
        partial(_recode, scratch, batch.item_codes, answers[index])
        for index, batch in enumerate(batches)
    ]
    item_codes = [parcel for parcels in runner.run("recode", recodings) for parcel in parcels]
    answers.discard()
    discard(scratch, [parcel.name for batch in batches for parcel in batch.item_codes])
    integer_like = all(part.integer_like for part in numbered)
    items = Items([part.ids for part in numbered], int(firsts[-1]), id_type, integer_like)
    return items, item_codes


def _number(
    scratch: Folder,
    id_type: IdType,
    listed: int,
    spans: tuple[int, ...],
    listings: Sequence[Parcel],
) -> _Numbered:
    delivery = Delivery(scratch, listings)
    places, distinct, count = [], [], 0
    for group in range(len(delivery.counts)):
        codes, items = ids.encode(delivery.ids(group))
        places.append(np.add(codes, count, dtype=np.int64))
        distinct.append(items)
        count += ids.size(items)
    columns = [delivery.integers(1), np.concatenate(places)]
    answers = send(scratch, "numbers", columns, delivery.senders().astype(np.int32), listed, spans)
    items = ids.to_arrow(ids.concatenate(distinct))
    integer_like = not count or id_type.integer_like(items)
    return _Numbered(StoredColumn.save(scratch, "items", items), count, integer_like, answers)


def _recode(scratch: Folder, own_codes: list[Parcel], answers: Sequence[Parcel]) -> list[Parcel]:
    answered = Delivery(scratch, answers)
    code_of = np.empty(answered.counts.sum(), np.int32)
    code_of[answered.integers(0)] = answered.integers(1) + answered.integers(2)
    return [translate(scratch, "codes", parcel, code_of) for parcel in own_codes]
