"""The test of the inverse procedure on rows that it never touched.

A completed table is independent by construction. What matters is whether a classifier trained on it
treats new people more alike.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.commands.complete import filling as completion
from distrep.commands.complete.filling import Filling
from distrep.commands.complete.resampling import ROW_WEIGHT
from distrep.commands.complete.results import COPIES, REWEIGHING, Step, Training, verdict_on_gap
from distrep.errors import InputError
from distrep.fairness import remedies
from distrep.fairness.cases.binning import bins_for
from distrep.fairness.cases.crosstab import Crosstab
from distrep.fairness.rates import effective_size
from distrep.fairness.results import Remedy
from distrep.io.formats.source import Layout
from distrep.io.meanings.columns import Columns
from distrep.runtime.resources import memory_to_ask_for

SAMPLE_ROWS = 100_000
"""Enough to settle a logistic regression, and few enough to fit it at every step."""
HELD_OUT_SHARE = 0.3
"""The customary share."""
_BYTES_PER_VALUE = 64
"""As read, in pandas, and encoded."""


def require_scikit_learn() -> None:
    if not find_spec("sklearn"):
        raise InputError(
            "--train needs scikit-learn. Install it with: pip install 'distrep[train]'"
        )


def find_features(wanted: Sequence[str], schema: pa.Schema, label: str) -> list[str]:
    """The columns that `--train` names, matched as every other option's are."""
    columns = Columns(Layout("", tuple(schema.names), tuple(schema.types)), "the table")
    features = {columns.named(name, "--train"): name for name in wanted}
    for column, name in features.items():
        if column == columns.find(label):
            raise InputError(f"--train names the label, {name!r}. Train on other columns.")
        if pa.types.is_nested(schema.field(column).type):
            raise InputError(f"The column {name!r} is nested. Train on numbers and text only.")
    return list(features)


def require_room(features: list[str], rows: int, memory: int) -> None:
    if (needed := _BYTES_PER_VALUE * len(features) * rows) > memory:
        raise InputError(
            f"Training on {len(features):,} columns needs --memory {memory_to_ask_for(needed)} or "
            "more. Raise it, or name fewer columns in --train."
        )


def sample_sizes(sizes: Ints) -> Ints:
    """An equal share of every combination, rounded up so that none is lost."""
    return np.minimum(sizes, -(-sizes * SAMPLE_ROWS // sizes.sum()))


def retrain(
    features: pa.Table, sample: Filling, seed: int, favorable: int
) -> tuple[list[Step], Training]:
    """`features` holds the sample's rows, one combination after another."""
    from distrep.commands.complete import classifier

    crosstab, sizes, generator = sample.crosstab, sample.sizes, np.random.default_rng(seed)
    # With a mean of 1, the weights leave the classifier's regularization as it is.
    weights = features[ROW_WEIGHT].to_numpy()
    weights, features = weights / (weights.mean() or 1), features.drop_columns(ROW_WEIGHT)
    combination = np.repeat(np.arange(sizes.size), sizes.ravel())
    position = np.concatenate([generator.permutation(size) for size in sizes.ravel()])
    kept = replace(sample, rows=sizes - (sizes * HELD_OUT_SHARE).round().astype(np.int64))
    size = kept.sizes.ravel()[combination]
    training, labels = position < size, combination % 2
    steps = kept.steps(generator)
    copies = (completion.nested_copies(position, size, step.ravel()[combination]) for step in steps)
    first = next(copies)
    trained_on = labels[first * weights * training > 0]
    if not weights[~training].any() or len(np.unique(trained_on)) < 2:
        raise InputError("There are too few rows to train on. --train needs several of each label.")

    matrix = classifier.encode(features, training)

    def scores_after(copies: NDArray) -> NDArray:
        return classifier.fit_and_score(matrix, labels, copies * weights * training)

    predictions = [_predicted(scores_after(one)[~training]) for one in chain([first], copies)]
    class_of_row = crosstab.class_of[combination // 2]
    held_out = _HeldOut(crosstab, class_of_row[~training], weights[~training])
    curve = [
        Step(
            **kept.progress(step),
            **completion.independence(held_out.count(predicted)),
            accuracy=np.average(predicted == labels[~training], weights=weights[~training]),
        )
        for step, predicted in zip(steps, predictions, strict=True)
    ]
    plain = scores_after(np.ones(len(labels)))
    reweighed = scores_after(np.nan_to_num(remedies.reweighing(kept.weights)).ravel()[combination])
    ways = {
        remedies.AS_IT_IS: _predicted(plain[~training]),
        COPIES: predictions[-1],
        REWEIGHING: _predicted(reweighed[~training]),
    }
    compared = [
        remedies.costs(name, held_out.outcomes(labels[~training], predicted), favorable)
        for name, predicted in ways.items()
    ]
    compared += _thresholds(
        plain, class_of_row, labels, weights, training, held_out.compared, favorable
    )
    ends = held_out.count(predictions[0], predictions[-1])
    change, interval = completion.change_in(completion.widest_gap, ends, held_out.rows, generator)
    favoured = held_out.count(
        *(1 * (ways[way] == favorable) for way in (remedies.AS_IT_IS, COPIES))
    )
    rise, reach = completion.change_in(completion.lowest_ratio, favoured, held_out.rows, generator)
    return curve, Training(
        classifier=classifier.NAME,
        features=features.column_names,
        sampled=len(features),
        held_out=np.count_nonzero(~training),
        classes=[crosstab.classes.names[index] for index in held_out.compared],
        change=change,
        change_interval=interval,
        ratio_change=rise,
        ratio_change_interval=reach,
        verdict=verdict_on_gap(reach and (-reach[1], -reach[0])),
        remedies=compared if len(held_out.compared) > 1 else [],
    )


def _predicted(chances: NDArray) -> Ints:
    return (chances > 0.5).astype(np.int64)


def _thresholds(
    scores: NDArray,
    classes: Ints,
    labels: Ints,
    weights: Floats,
    training: NDArray[np.bool_],
    compared: list[int],
    favorable: int,
) -> Iterator[Remedy]:
    """Thresholds by class are chosen on the training rows, and measured on the others."""
    if len(compared) < 2:
        return
    edges = np.unique(scores[training])
    edges = edges[:: -(-len(edges) // bins_for(len(compared), len(scores)))]
    bins = (np.searchsorted(edges, scores, side="right") - 1).clip(0)

    def histogram(rows: NDArray[np.bool_]) -> NDArray:
        rows = rows & np.isin(classes, compared)
        counts = np.zeros((len(edges), len(compared), 3))
        np.add.at(
            counts,
            (bins[rows], np.searchsorted(compared, classes[rows]), labels[rows]),
            weights[rows],
        )
        return counts

    unseen = histogram(~training)
    for fitted in remedies.fit_thresholds(histogram(training), favorable):
        if fitted.name != remedies.ONE_THRESHOLD:
            yield remedies.costs(fitted.name, fitted.outcomes(unseen), favorable)


class _HeldOut:
    """The classes of the held-out rows. A class needs the minimum size here too to be compared."""

    def __init__(self, crosstab: Crosstab, class_of_row: Ints, weights: Floats) -> None:
        self._classes, self._class_of_row, self._weights = crosstab.classes, class_of_row, weights
        count = partial(np.bincount, class_of_row, minlength=len(self._classes.names))
        rows = count(weights > 0)
        self.compared = [i for i in self._classes.compared if rows[i] >= self._classes.minimum]
        sizes = effective_size(count(weights), count(weights**2))
        self.rows = sizes[self.compared].round().astype(np.int64)

    def count(self, *predictions: NDArray) -> Floats:
        """Shaped [compared class], then one axis for each classifier's predictions."""
        counts = np.zeros((len(self._classes.names), *[2] * len(predictions)))
        np.add.at(counts, (self._class_of_row, *predictions), self._weights)
        return counts[self.compared]

    def outcomes(self, labels: Ints, predictions: Ints) -> Floats:
        """Shaped [compared class, outcome]. Every held-out row has a label."""
        return np.pad(self.count(labels, predictions).reshape(-1, 4), [(0, 0), (0, 2)])
