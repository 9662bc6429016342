"""The last pass: decides each item, writes `items.parquet`, and counts who agrees with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.blocks.log import add_each
from distrep.blocks.stored import Stored, StoredColumn
from distrep.commands.label.kernels import TIE, add_agreement, top_two
from distrep.commands.label.results import Category, Consensus, DoubtfulItem, TruthScore
from distrep.io.arrow import as_text, from_numpy, null_where, values_of
from distrep.io.schema import LABEL
from distrep.models.label_kernels import Layout, count_votes, rows_of
from distrep.models.labels import (
    Census,
    Chunk,
    LabelFit,
    Raters,
    chunks,
    probabilities,
    table_rows,
)
from distrep.runtime.storage import Folder

MOST_DOUBTFUL = 20
"""Items that the summary lists. `items.parquet` has the confidence of all."""
# The usual number for a calibration error.
_BINS = 10
# Chunks in a row group of `items.parquet`, which makes it about 20 MB.
_GROUP_CHUNKS = 32


class Agreed(NamedTuple):
    """By rater, the weight of their labels on compared items that agree with..."""

    published: Floats
    unharmonized: Floats
    majority: Floats
    gold: Floats
    gold_labels: Floats
    """The weight of all their labels on gold items."""


@dataclass
class Counts:
    """Sums over items, which add up over tasks."""

    by_label: Ints
    by_confidence: Ints = field(default_factory=lambda: np.zeros(_BINS, np.int64))
    overconfidence: Floats = field(default_factory=lambda: np.zeros(_BINS))
    """Over the items with a truth: confidence less accuracy, by tenth of confidence."""
    confidence: float = 0.0
    against_majority: int = 0
    single: int = 0
    gold: int = 0
    moved: int = 0
    scored: int = 0
    right: int = 0
    majority_right: float = 0.0
    squared_errors: float = 0.0
    doubtful: list[tuple[Any, ...]] = field(default_factory=list)
    """Minus the worth of another label, then the fields of `DoubtfulItem`."""

    def __add__(self, other: "Counts") -> "Counts":
        both = Counts(**{name: own + getattr(other, name) for name, own in vars(self).items()})
        both.doubtful = sorted(both.doubtful)[:MOST_DOUBTFUL]
        return both


class Decided(NamedTuple):
    against: Floats
    """In the rows of the fit's layout, and by consensus: the weight of the labels given."""
    agreed: Agreed
    consensus: Consensus
    truth: TruthScore | None


def decide(
    fit: LabelFit,
    census: Census,
    categories: pa.Array,
    known: Mapping[str, Sequence[Stored]],
    factors: Floats | None,
    output: Folder,
) -> Decided:
    """`known` may have `gold` and `truth` by bucket. `factors` harmonize the raters' evidence."""
    log, folder = fit.log, output / "items.parquet"
    folder.make()
    scaled: Sequence[Any] = () if factors is None else fit.raters.without_subtypes()
    judge = _Judge(
        raters=[log.share(array) for array in fit.hedged],
        scaled=[log.share(array) for array in scaled],
        factors=None if factors is None else log.share(factors),
        end_of_busy=fit.layout.end_of_busy,
        correlation=fit.constants.correlation,
        preference=census.preference,
        categories=categories,
        restore=log.restore_ids,
        folder=folder,
    )
    parts = [
        _Part(number, bucket.users, **{role: parts[number] for role, parts in known.items()})
        for number, bucket in enumerate(log.buckets)
    ]
    against, agreed, counts = log.sweep("decide", judge, add_each, parts)

    names, size = log.categories[LABEL.name], len(categories)
    confusion = against[: fit.layout.end_of_busy].reshape(-1, size, size).sum(axis=0).T
    consensus = Consensus(
        categories=[
            Category(name=name, labels=labels, items=items, confusion=row)
            for name, labels, items, row in zip(
                names, census.totals, counts.by_label, confusion.tolist(), strict=True
            )
        ],
        alpha=census.alpha,
        mean_confidence=counts.confidence / log.record.items,
        by_confidence=counts.by_confidence.tolist(),
        against_majority=counts.against_majority,
        single=counts.single,
        gold=counts.gold,
        moved_by_harmonization=counts.moved,
        worth_another_label=[
            DoubtfulItem(item=item, label=names[a], confidence=p, runner_up=names[b], labels=n)
            for _, item, a, p, b, n in sorted(counts.doubtful)[:MOST_DOUBTFUL]
        ],
    )
    return Decided(against, Agreed(*agreed.T), consensus, _score(counts))


def _score(counts: Counts) -> TruthScore | None:
    if not (items := counts.scored):
        return None
    return TruthScore(
        items=items,
        accuracy=counts.right / items,
        majority_accuracy=counts.majority_right / items,
        calibration_error=np.abs(counts.overconfidence).sum() / items,
        brier=counts.squared_errors / items,
    )


class _Part(NamedTuple):
    """What goes with one bucket's blocks. `gold` and `truth` hold each item's code, or −1."""

    number: int
    items: StoredColumn
    gold: Stored | None = None
    truth: Stored | None = None


class _Verdicts(NamedTuple):
    """For the items of a chunk."""

    probabilities: Floats
    label: Ints
    confidence: Floats
    runner_up: Ints
    unharmonized: Ints
    votes: Floats
    majority: Ints


@dataclass(frozen=True)
class _Judge:
    """A task of the last pass."""

    raters: Sequence[Stored]
    scaled: Sequence[Stored]
    """The evidence that harmonization scales by `factors`."""
    factors: Stored | None
    end_of_busy: int
    correlation: float
    preference: Floats
    categories: pa.Array
    restore: Callable[[pa.Array], pa.Array]
    folder: Folder

    def __call__(self, files: list[BlockFile], parts: list[_Part]) -> tuple[Floats, Floats, Counts]:
        raters, size = Raters(*(stored.load() for stored in self.raters)), len(self.categories)
        layout = Layout(raters.first, self.end_of_busy)
        scaled = [stored.load() for stored in self.scaled]
        more = (Raters(*scaled), self.factors.load()) if self.factors else None
        against = np.zeros((table_rows(layout), size))
        agreed = np.zeros((len(raters.first), len(Agreed._fields)))
        counts = Counts(np.zeros(size, np.int64))

        def batches(file: BlockFile, part: _Part) -> Iterator[pa.RecordBatch]:
            ids = self.restore(part.items.load())
            gold, truth = (stored.load() if stored else None for stored in (part.gold, part.truth))
            for chunk in chunks(file, size, gold):
                rows = rows_of(chunk.labels, layout)
                found = self._verdicts(chunk, rows, raters, more)
                verdicts = found.label, found.unharmonized, chunk.gold, chunk.compared, found.votes
                add_agreement(chunk.labels, rows, self.end_of_busy, *verdicts, against, agreed)
                own = ids.slice(chunk.items[0], len(chunk.items))
                _count(counts, chunk, found, own)
                if truth is not None:
                    _score_chunk(counts, found, np.where(chunk.gold < 0, truth[chunk.items], -1))
                yield self._batch(own, chunk, found)

        for file, part in zip(files, parts, strict=True):
            _write(self.folder, f"part-{part.number:05}.parquet", batches(file, part))
        return against, agreed, counts

    def _verdicts(
        self, chunk: Chunk, rows: Ints, raters: Raters, more: tuple[Raters, Floats] | None
    ) -> _Verdicts:
        votes = count_votes(chunk.labels, len(self.categories))
        logs = raters.log_posteriors(chunk, rows, self.end_of_busy)
        found = probabilities(logs, votes, self.correlation)
        label, runner_up = top_two(found, self.preference)
        unharmonized = label
        if more:
            plain, factors = more
            extra = chunk.labels.weight * (factors[chunk.labels.rater] - 1)
            added = chunk._replace(labels=chunk.labels._replace(weight=extra))
            logs += plain.log_posteriors(added, rows, self.end_of_busy)
            logs -= logs.max(axis=1, keepdims=True)
            found = probabilities(logs, votes, self.correlation)
            label, runner_up = top_two(found, self.preference)
        majority, _ = top_two(votes, self.preference)
        confidence = _pick(found, label)
        return _Verdicts(found, label, confidence, runner_up, unharmonized, votes, majority)

    def _batch(self, ids: pa.Array, chunk: Chunk, found: _Verdicts) -> pa.RecordBatch:
        items, size = found.probabilities.shape

        def named(codes: NDArray[Any]) -> pa.Array:
            return self.categories.take(from_numpy(codes))

        offsets = from_numpy(np.arange(items + 1, dtype=np.int32) * np.int32(size))
        keys = named(np.tile(np.arange(size, dtype=np.uint8), items))
        columns = {
            "item": ids,
            "label": named(found.label),
            "confidence": from_numpy(found.confidence),
            "runner_up": null_where(chunk.gold >= 0, named(found.runner_up)),
            "majority": named(found.majority),
            "labels": from_numpy(np.diff(chunk.labels.starts)),
            "probabilities": pa.MapArray.from_arrays(
                offsets, keys, from_numpy(found.probabilities.ravel())
            ),
        }
        if self.factors:
            columns["label_raw"] = named(found.unharmonized)
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def _pick(values: Floats, columns: Ints) -> Floats:
    return values.ravel()[np.arange(0, values.size, values.shape[1]) + columns]


def _tenths(confidence: Floats) -> Ints:
    return np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)


def _count(counts: Counts, chunk: Chunk, found: _Verdicts, ids: pa.Array) -> None:
    counts.by_label += np.bincount(found.label, minlength=len(counts.by_label))
    counts.by_confidence += np.bincount(_tenths(found.confidence), minlength=_BINS)
    counts.confidence += found.confidence.sum()
    most = _pick(found.votes, found.majority)
    counts.against_majority += int(
        np.count_nonzero(_pick(found.votes, found.label) < most * (1 - TIE))
    )
    counts.single += int(np.count_nonzero(~chunk.compared))
    counts.gold += int(np.count_nonzero(chunk.gold >= 0))
    counts.moved += int(np.count_nonzero(found.label != found.unharmonized))

    # Another label helps where there is doubt, and the more the fewer an item has.
    labels = np.diff(chunk.labels.starts)
    worth = ((1 - found.confidence) / (labels + 1)).round(9)
    least = -counts.doubtful[-1][0] if len(counts.doubtful) == MOST_DOUBTFUL else TIE
    if not len(places := np.flatnonzero(worth >= least)):
        return
    keys = [from_numpy(worth[places]), as_text(ids.take(from_numpy(places)))]
    order = [("worth", "descending"), ("id", "ascending")]
    first = pc.select_k_unstable(pa.record_batch(keys, ["worth", "id"]), MOST_DOUBTFUL, order)
    places = places[values_of(first)]
    fields = found.label, found.confidence, found.runner_up, labels
    texts = map(str, ids.take(from_numpy(places)).to_pylist())
    rows = zip(-worth[places], texts, *(column[places].tolist() for column in fields), strict=True)
    counts.doubtful = sorted([*counts.doubtful, *rows])[:MOST_DOUBTFUL]


def _score_chunk(counts: Counts, found: _Verdicts, truth: NDArray[Any]) -> None:
    known = _Verdicts._make(column[truth >= 0] for column in found)
    # A category that no rater gave has a code past the last, and so matches none.
    is_true = truth[truth >= 0, None] == np.arange(known.votes.shape[1])
    is_right = known.label == truth[truth >= 0]
    is_most = known.votes >= _pick(known.votes, known.majority)[:, None] * (1 - TIE)
    counts.scored += len(is_right)
    counts.right += int(np.count_nonzero(is_right))
    counts.majority_right += ((is_most & is_true).sum(axis=1) / is_most.sum(axis=1)).sum()
    counts.squared_errors += ((known.probabilities - is_true) ** 2).sum()
    counts.squared_errors += np.count_nonzero(~is_true.any(axis=1))
    excess = known.confidence - is_right
    counts.overconfidence += np.bincount(_tenths(known.confidence), excess, _BINS)


def _write(folder: Folder, name: str, batches: Iterator[pa.RecordBatch]) -> None:
    first = next(batches)
    batches = chain([first], batches)
    # Ids and floats seldom repeat, so compressing them costs much and saves little.
    plain = "item", "confidence", "probabilities"
    coded = [name for name in first.schema.names if name not in plain]
    coded.append("probabilities.key_value.key")
    options = {"use_dictionary": coded, "write_statistics": False, "compression": "none"}
    with (
        folder.create_lasting(name) as file,
        pq.ParquetWriter(file, first.schema, **options) as out,
    ):
        while group := [*islice(batches, _GROUP_CHUNKS)]:
            out.write_table(pa.Table.from_batches(group))
