"""The last pass: decides each item, writes `items.parquet`, and counts who agrees with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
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
from distrep.commands.label.results import Category, Consensus, DoubtfulItem, TruthScore
from distrep.io.arrow import as_text, from_numpy, is_text, null_where, values_of
from distrep.io.schema import LABEL
from distrep.models.labels import fit as model
from distrep.models.labels import kernels
from distrep.models.labels.census import Census, chunks
from distrep.models.labels.kernels import TIE, Labels, Raters
from distrep.runtime.storage import Folder

MOST_DOUBTFUL = 20
"""Items that the summary lists. `items.parquet` has the confidence of all."""
# Among many categories, a less likely one is left out of an item's map. With a hundred, the rest
# would be nearly all of the table.
_LEAST_LISTED = 1e-3
# The usual number for a calibration error.
_BINS = 10
# Of a row group of `items.parquet`, which a task holds until it is written.
_GROUP_BYTES = 20_000_000


class Agreed(NamedTuple):
    """By rater, the weight of their labels on compared items that agree with..."""

    published: Floats
    unharmonized: Floats
    """This and the next are counted only if there are classes."""
    majority: Floats


@dataclass
class _Counts:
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

    def __add__(self, other: "_Counts") -> "_Counts":
        both = _Counts(**{name: own + getattr(other, name) for name, own in vars(self).items()})
        both.doubtful = sorted(both.doubtful)[:MOST_DOUBTFUL]
        return both


class Decided(NamedTuple):
    matrices: Floats
    """By busy rater, label and consensus: the weight of the labels given."""
    rows: Floats
    """The same by other rater and consensus."""
    agreed: Agreed
    consensus: Consensus
    truth: TruthScore | None


def decide(
    fit: model.LabelFit,
    census: Census,
    categories: pa.Array,
    known: Mapping[str, Sequence[Stored]],
    factors: Floats | None,
    output: Folder,
) -> Decided:
    """`known` may have `gold` and `truth` by bucket. `factors` harmonize the raters' evidence."""
    log, first, folder = fit.log, fit.raters.first, output / "items.parquet"
    folder.make()
    scaling = () if factors is None else (factors, *model.without_subtypes(fit.raters))
    judge = _Judge(
        raters=[log.share(array) for array in fit.hedged],
        scaling=[log.share(array) for array in scaling],
        has_classes=bool(log.attributes),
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
    size, end = len(categories), len(against) - np.count_nonzero(first < 0)
    matrices, rows = against[:end].reshape(-1, size, size), against[end:]

    names, confusion = log.categories[LABEL.name], matrices.sum(axis=0).T.tolist()
    consensus = Consensus(
        categories=[
            Category(name=name, labels=census.totals[k], items=counts.by_label[k], confusion=row)
            for k, (name, row) in enumerate(zip(names, confusion, strict=True))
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
            for _, item, a, p, b, n in counts.doubtful
        ],
    )
    truth = None
    if items := counts.scored:
        truth = TruthScore(
            items=items,
            accuracy=counts.right / items,
            majority_accuracy=counts.majority_right / items,
            calibration_error=np.abs(counts.overconfidence).sum() / items,
            brier=counts.squared_errors / items,
        )
    return Decided(matrices[1:], rows, Agreed(*agreed.T), consensus, truth)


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
    scaling: Sequence[Stored]
    """With harmonization: each rater's factor, and then the evidence that it scales."""
    has_classes: bool
    correlation: float
    preference: Floats
    categories: pa.Array
    restore: Callable[[pa.Array], pa.Array]
    folder: Folder

    def __call__(self, files: list[BlockFile], parts: list[_Part]) -> tuple[Any, ...]:
        raters, size = Raters(*(stored.load() for stored in self.raters)), len(self.categories)
        scaling = [stored.load() for stored in self.scaling]
        against, counts = np.zeros((len(raters.table), size)), _Counts(np.zeros(size, np.int64))
        agreed = np.zeros((len(raters.first), len(Agreed._fields)))

        def batches(file: BlockFile, part: _Part) -> Iterator[pa.RecordBatch]:
            ids = self.restore(part.items.load())
            gold, truth = (stored.load() if stored else None for stored in (part.gold, part.truth))
            for labels, items in chunks(file, size, gold):
                rows = kernels.rows_of(labels, raters.first)
                found = self._verdicts(labels, rows, raters, scaling)
                kernels.add_against(labels, rows, found.label, against)
                verdicts = found.label, found.unharmonized, found.votes
                kernels.add_agreed(labels, *verdicts, self.has_classes, agreed)
                _count(counts, labels, found, ids[items])
                if truth is not None:
                    _score(counts, found, np.where(labels.gold < 0, truth[items], -1))
                yield self._batch(ids[items], labels, found)

        for file, part in zip(files, parts, strict=True):
            _write(self.folder, f"part-{part.number:05}.parquet", batches(file, part))
        return against, agreed, counts

    def _verdicts(self, labels: Labels, rows: Ints, raters: Raters, scaling: list) -> _Verdicts:
        votes, voters = kernels.count_votes(labels, len(self.categories))
        spans = model.whole_items(np.arange(len(votes)), len(self.categories))
        logs = kernels.weigh_evidence(labels, rows, spans, raters)
        found = model.probabilities(logs, votes, voters, self.correlation)
        label, runner_up = kernels.top_two(found, self.preference)
        unharmonized = label
        if scaling:
            extra = labels._replace(weight=labels.weight * (scaling[0][labels.rater] - 1))
            logs += kernels.weigh_evidence(extra, rows, spans, Raters(*scaling[1:]))
            logs -= logs.max(axis=1, keepdims=True)
            found = model.probabilities(logs, votes, voters, self.correlation)
            label, runner_up = kernels.top_two(found, self.preference)
        majority, _ = kernels.top_two(votes, self.preference)
        confidence = _pick(found, label)
        return _Verdicts(found, label, confidence, runner_up, unharmonized, votes, majority)

    def _batch(self, ids: pa.Array, labels: Labels, found: _Verdicts) -> pa.RecordBatch:
        def named(codes: NDArray[Any]) -> pa.Array:
            if is_text(self.categories.type):  # Parquet then need not look up each text again.
                return pa.DictionaryArray.from_arrays(
                    from_numpy(codes), self.categories, safe=False
                )
            return self.categories.take(from_numpy(codes))

        offsets, keys, values = _listed(found)
        columns = {
            "item": ids,
            "label": named(found.label),
            "confidence": from_numpy(found.confidence),
            "runner_up": null_where(labels.gold >= 0, named(found.runner_up)),
            "majority": named(found.majority),
            "labels": from_numpy(np.diff(labels.starts)),
            "probabilities": pa.MapArray.from_arrays(
                from_numpy(offsets), named(keys), from_numpy(values)
            ),
        }
        if self.scaling:
            columns["label_raw"] = named(found.unharmonized)
        return pa.record_batch(list(columns.values()), list(columns))


def _listed(found: _Verdicts) -> tuple[NDArray[np.int32], NDArray[Any], Floats]:
    """The offsets, categories and values of the maps of probabilities."""
    chances, size = found.probabilities, found.probabilities.shape[1]
    firsts = np.arange(0, chances.size + 1, size, dtype=np.int32)
    if size <= model.FEW_CATEGORIES:
        return firsts, np.tile(np.arange(size, dtype=np.uint8), len(chances)), chances.ravel()
    is_listed = chances >= _LEAST_LISTED
    is_listed.put(firsts[:-1] + found.runner_up, True)
    cells = np.flatnonzero(is_listed)
    return np.searchsorted(cells, firsts).astype(np.int32), cells % size, chances.take(cells)


def _pick(values: Floats, columns: Ints) -> Floats:
    return values.take(np.arange(0, values.size, values.shape[1]) + columns)


def _tenths(confidence: Floats) -> Ints:
    return np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)


def _count(counts: _Counts, labels: Labels, found: _Verdicts, ids: pa.Array) -> None:
    counts.by_label += np.bincount(found.label, minlength=len(counts.by_label))
    counts.by_confidence += np.bincount(_tenths(found.confidence), minlength=_BINS)
    counts.confidence += found.confidence.sum()
    own, most = _pick(found.votes, found.label), _pick(found.votes, found.majority)
    counts.against_majority += int(np.count_nonzero(own < most * (1 - TIE)))
    counts.single += int(np.count_nonzero(~labels.compared))
    counts.gold += int(np.count_nonzero(labels.gold >= 0))
    counts.moved += int(np.count_nonzero(found.label != found.unharmonized))

    # Another label helps where there is doubt, and the more the fewer an item has.
    sizes = np.diff(labels.starts)
    worth = ((1 - found.confidence) / (sizes + 1)).round(9)
    least = -counts.doubtful[-1][0] if len(counts.doubtful) == MOST_DOUBTFUL else TIE
    if not len(places := np.flatnonzero(worth >= least)):
        return
    keys = [from_numpy(worth[places]), as_text(ids.take(from_numpy(places)))]
    order = [("worth", "descending"), ("id", "ascending")]
    first = pc.select_k_unstable(pa.record_batch(keys, ["worth", "id"]), MOST_DOUBTFUL, order)
    places = places[values_of(first)]
    fields = found.label, found.confidence, found.runner_up, sizes
    texts = map(str, ids.take(from_numpy(places)).to_pylist())
    rows = zip(-worth[places], texts, *(column[places].tolist() for column in fields), strict=True)
    counts.doubtful = sorted([*counts.doubtful, *rows])[:MOST_DOUBTFUL]


def _score(counts: _Counts, found: _Verdicts, truth: NDArray[Any]) -> None:
    known, truth = _Verdicts._make(column[truth >= 0] for column in found), truth[truth >= 0]
    # A category that no rater gave has a code past the last, and so matches none.
    is_true, is_right = truth[:, None] == np.arange(known.votes.shape[1]), known.label == truth
    counts.scored += len(truth)
    counts.right += int(np.count_nonzero(is_right))
    is_most = known.votes >= _pick(known.votes, known.majority)[:, None] * (1 - TIE)
    counts.majority_right += (is_most / is_most.sum(axis=1, keepdims=True))[is_true].sum()
    counts.squared_errors += ((known.probabilities - is_true) ** 2).sum()
    counts.squared_errors += np.count_nonzero(~is_true.any(axis=1))
    excess = known.confidence - is_right
    counts.overconfidence += np.bincount(_tenths(known.confidence), excess, _BINS)


def _write(folder: Folder, name: str, batches: Iterator[pa.RecordBatch]) -> None:
    first, size = next(batches), 0
    group: list[pa.RecordBatch] = []
    # Ids and floats seldom repeat, so compressing them costs much and saves little.
    coded = ["label", "runner_up", "majority", "labels", "probabilities.key_value.key", "label_raw"]
    options = {"use_dictionary": coded, "write_statistics": False, "compression": "none"}
    # Without Arrow's schema, dictionaries are read back as plain text.
    with (
        folder.create_lasting(name) as file,
        pq.ParquetWriter(file, first.schema, store_schema=False, **options) as out,
    ):
        for batch in chain([first], batches):
            if size > _GROUP_BYTES:
                out.write_table(pa.Table.from_batches(group))
                group, size = [], 0
            group.append(batch)
            size += batch.nbytes
        out.write_table(pa.Table.from_batches(group))
