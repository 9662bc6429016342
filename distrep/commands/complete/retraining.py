"""The test of the inverse procedure on rows that it never touched.

A completed table is independent by construction. What matters is whether a classifier trained on it
treats new people more alike.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.commands.complete.filling import Filling, nested_copies
from distrep.commands.complete.resampling import ROW_WEIGHT
from distrep.commands.complete.results import COPIES, REWEIGHING, Step, Training, verdict_on_gap
from distrep.errors import InputError
from distrep.fairness import remedies
from distrep.fairness.cases.binning import bins_for
from distrep.fairness.rates import all_labelled, effective_size
from distrep.fairness.results import Interval, Remedy
from distrep.io.formats.source import Layout
from distrep.io.meanings.columns import Columns
from distrep.runtime.resources import memory_to_ask_for

SAMPLE_ROWS = 100_000
"""Enough to settle a logistic regression, and few enough to fit it at every step."""
HELD_OUT_SHARE = 0.3
"""The customary share."""
_RESAMPLES = 2000
"""Enough to place the ends of a 95% interval to about a twentieth of its width."""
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

    classes, sizes, generator = sample.crosstab.classes, sample.sizes, np.random.default_rng(seed)
    # With a mean of 1, the weights leave the classifier's regularization as it is.
    weights = features[ROW_WEIGHT].to_numpy()
    weights, features = weights / (weights.mean() or 1), features.drop_columns(ROW_WEIGHT)
    combination = np.repeat(np.arange(sizes.size), sizes.ravel())
    position = np.concatenate([generator.permutation(size) for size in sizes.ravel()])
    kept = replace(sample, rows=sizes - (sizes * HELD_OUT_SHARE).round().astype(np.int64))
    size = kept.sizes.ravel()[combination]
    training, labels = position < size, combination % 2
    trained, held_out, steps = weights * training, weights * ~training, kept.steps(generator)
    copies = [nested_copies(position, size, step.ravel()[combination]) for step in steps]
    if not held_out.any() or len(np.unique(labels[copies[0] * trained > 0])) < 2:
        raise InputError("There are too few rows to train on. --train needs several of each label.")
    matrix = classifier.encode(features, training)
    class_of_row = sample.crosstab.class_of[combination // 2]
    rows = np.bincount(class_of_row, held_out > 0, len(classes.names))
    compared = [i for i in classes.compared if rows[i] >= classes.minimum]

    def count(*codes: Ints, of: Floats = held_out, shape: tuple[int, ...] = (2, 2)) -> Floats:
        """Weights by compared class, and then by each of the codes."""
        sums = np.zeros((len(classes.names), *shape[: len(codes)]))
        np.add.at(sums, (class_of_row, *codes), of)
        return sums[compared]

    def predicted_after(copies: NDArray) -> Ints:
        return 1 * (classifier.fit_and_score(matrix, labels, copies * trained) > 0.5)

    predictions = list(map(predicted_after, copies))
    curve = [
        kept.record(step, count(predicted), np.average(predicted == labels, weights=held_out))
        for step, predicted in zip(steps, predictions, strict=True)
    ]
    scores = classifier.fit_and_score(matrix, labels, trained)
    reweighing = np.nan_to_num(remedies.reweighing(kept.weights))
    reweighed = predicted_after(reweighing.ravel()[combination])
    plain, last = 1 * (scores > 0.5), predictions[-1]

    def ways() -> Iterator[Remedy]:
        models = {remedies.AS_IT_IS: plain, COPIES: last, REWEIGHING: reweighed}
        for name, predicted in models.items():
            yield remedies.costs(name, all_labelled(count(labels, predicted)), favorable)
        # Thresholds by class are chosen on the training rows, and measured on the others.
        edges = np.unique(scores[training])
        edges = edges[:: -(-len(edges) // bins_for(len(compared), len(scores)))]
        bins = (np.searchsorted(edges, scores, side="right") - 1).clip(0)
        seen, unseen = (
            count(bins, labels, of=some, shape=(len(edges), 3)).swapaxes(0, 1)
            for some in (trained, held_out)
        )
        for fitted in remedies.fit_thresholds(seen, favorable):
            if fitted.name != remedies.ONE_THRESHOLD:
                yield remedies.costs(fitted.name, fitted.outcomes(unseen), favorable)

    effective = effective_size(count(), count(of=held_out**2)).round().astype(np.int64)
    ends = count(predictions[0], last)
    favoured = count(1 * (plain == favorable), 1 * (last == favorable))
    change, interval = _change_in(lambda rates: np.ptp(rates, axis=-1), ends, effective, generator)
    rise, reach = _change_in(remedies.lowest_ratio, favoured, effective, generator)
    return curve, Training(
        classifier=classifier.NAME,
        features=features.column_names,
        sampled=len(features),
        held_out=np.count_nonzero(~training),
        classes=[classes.names[index] for index in compared],
        change=change,
        change_interval=interval,
        ratio_change=rise,
        ratio_change_interval=reach,
        verdict=verdict_on_gap(reach and (-reach[1], -reach[0])),
        remedies=list(ways()) if len(compared) > 1 else [],
    )


def _change_in(
    measure: Callable[[Floats], Floats], counts: NDArray, rows: Ints, generator: np.random.Generator
) -> tuple[float, Interval] | tuple[None, None]:
    """The change in a measure of the classes' rates, with its 95% interval.

    `counts` is shaped [class, first prediction, last prediction], and `rows` holds each class's
    effective rows. The interval is a percentile bootstrap that draws the same rows for both.
    """
    if len(counts) < 2:
        return None, None

    def change(tables: NDArray) -> Floats:
        shares = tables / tables.sum(axis=(-2, -1), keepdims=True)
        return measure(shares[..., :, 1].sum(axis=-1)) - measure(shares[..., 1, :].sum(axis=-1))

    shares = counts.reshape(-1, 4) / counts.sum(axis=(1, 2))[:, None]
    drawn = generator.multinomial(rows, shares, (_RESAMPLES, len(rows)))
    low, high = np.quantile(change(drawn.reshape(-1, *counts.shape)), [0.025, 0.975])
    return float(change(counts)), (float(low), float(high))
