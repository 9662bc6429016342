"""The test of the inverse procedure on rows that it never touched.

A completed table is independent by construction. What matters is whether a classifier trained on it
treats new people more alike.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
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


@dataclass(frozen=True)
class _Sample:
    """The sampled rows, of which some are trained on and the others held out."""

    labels: Ints
    classes: Ints
    weights: Floats
    is_training: NDArray[np.bool_]
    compared: list[int]
    """The classes with enough rows held out."""

    @property
    def trained(self) -> Floats:
        return self.weights * self.is_training

    @property
    def held_out(self) -> Floats:
        return self.weights * ~self.is_training

    def sums(self, weights: Floats, *codes: Ints, shape: tuple[int, ...] = (2, 2)) -> Floats:
        """By compared class, and then by each of the codes."""
        sums = np.zeros((self.classes.max() + 1, *shape[: len(codes)]))
        np.add.at(sums, (self.classes, *codes), weights)
        return sums[self.compared]

    def change_in(
        self,
        measure: Callable[[Floats], Floats],
        first: Ints,
        last: Ints,
        random: np.random.Generator,
    ) -> tuple[float, Interval] | tuple[None, None]:
        """The change in a measure of the classes' rates between two predictions of held-out rows.

        Its 95% interval is a percentile bootstrap that draws the same rows for both.
        """
        if len(self.compared) < 2:
            return None, None

        def change(tables: NDArray) -> Floats:
            shares = tables / tables.sum(axis=(-2, -1), keepdims=True)
            return measure(shares[..., :, 1].sum(axis=-1)) - measure(shares[..., 1, :].sum(axis=-1))

        counts = self.sums(self.held_out, first, last)
        rows = effective_size(self.sums(self.held_out), self.sums(self.held_out**2))
        shares = counts.reshape(-1, 4) / counts.sum(axis=(1, 2))[:, None]
        drawn = random.multinomial(rows.round().astype(np.int64), shares, (_RESAMPLES, len(rows)))
        low, high = np.quantile(change(drawn.reshape(-1, *counts.shape)), [0.025, 0.975])
        return float(change(counts)), (float(low), float(high))

    def costs(self, scores: Mapping[str, Floats], favorable: int) -> Iterator[Remedy]:
        """What each model costs, and then thresholds by class on the scores of the plain one."""
        for name, own in scores.items():
            outcomes = self.sums(self.held_out, self.labels, _predicted(own))
            yield remedies.costs(name, all_labelled(outcomes), favorable)
        # The thresholds are chosen on the training rows, and measured on the others.
        plain = scores[remedies.AS_IT_IS]
        edges = np.unique(plain[self.is_training])
        edges = edges[:: -(-len(edges) // bins_for(len(self.compared), len(plain)))]
        bins = (np.searchsorted(edges, plain, side="right") - 1).clip(0)
        seen, unseen = (
            self.sums(some, bins, self.labels, shape=(len(edges), 3)).swapaxes(0, 1)
            for some in (self.trained, self.held_out)
        )
        for fitted in remedies.fit_thresholds(seen, favorable):
            if fitted.name != remedies.ONE_THRESHOLD:
                yield remedies.costs(fitted.name, fitted.outcomes(unseen), favorable)


def retrain(
    features: pa.Table, filling: Filling, seed: int, favorable: int
) -> tuple[list[Step], Training]:
    """`features` holds the rows of `filling`, one combination after another."""
    from distrep.commands.complete import classifier

    sizes, random = filling.sizes, np.random.default_rng(seed)
    combination = np.repeat(np.arange(sizes.size), sizes.ravel())
    position = np.concatenate([random.permutation(size) for size in sizes.ravel()])
    kept = replace(filling, rows=sizes - (sizes * HELD_OUT_SHARE).round().astype(np.int64))
    size, steps = kept.sizes.ravel()[combination], kept.steps(random)
    sample = _sample(filling, combination, features[ROW_WEIGHT].to_numpy(), position < size)
    copies = [nested_copies(position, size, step.ravel()[combination]) for step in steps]
    labels, trained, held_out = sample.labels, sample.trained, sample.held_out
    if not held_out.any() or len(np.unique(labels[copies[0] * trained > 0])) < 2:
        raise InputError("There are too few rows to train on. --train needs several of each label.")

    features = features.drop_columns(ROW_WEIGHT)
    fit = partial(classifier.fit_and_score, classifier.encode(features, sample.is_training), labels)
    scores = [fit(own * trained) for own in copies]
    curve = [
        kept.record(step, sample.sums(held_out, own), np.average(own == labels, weights=held_out))
        for step, own in zip(steps, map(_predicted, scores), strict=True)
    ]
    reweighed = np.nan_to_num(remedies.reweighing(kept.weights)).ravel()[combination] * trained
    models = {remedies.AS_IT_IS: fit(trained), COPIES: scores[-1], REWEIGHING: fit(reweighed)}

    first, plain, last = map(_predicted, (scores[0], models[remedies.AS_IT_IS], scores[-1]))
    change, interval = sample.change_in(partial(np.ptp, axis=-1), first, last, random)
    before, after = 1 * (plain == favorable), 1 * (last == favorable)
    rise, reach = sample.change_in(remedies.lowest_ratio, before, after, random)
    return curve, Training(
        classifier=classifier.NAME,
        features=features.column_names,
        sampled=len(features),
        held_out=np.count_nonzero(~sample.is_training),
        classes=[filling.crosstab.classes.names[index] for index in sample.compared],
        change=change,
        change_interval=interval,
        ratio_change=rise,
        ratio_change_interval=reach,
        verdict=verdict_on_gap(reach and (-reach[1], -reach[0])),
        remedies=list(sample.costs(models, favorable)) if len(sample.compared) > 1 else [],
    )


def _sample(filling: Filling, combination: Ints, weights: Floats, is_training: NDArray) -> _Sample:
    classes, class_of_row = filling.crosstab.classes, filling.crosstab.class_of[combination // 2]
    rows = np.bincount(class_of_row, (weights > 0) & ~is_training, len(classes.names))
    compared = [i for i in classes.compared if rows[i] >= classes.minimum]
    # With a mean of 1, the weights leave the classifier's regularization as it is.
    weights = weights / (weights.mean() or 1)
    return _Sample(combination % 2, class_of_row, weights, is_training, compared)


def _predicted(scores: Floats) -> Ints:
    return 1 * (scores > 0.5)
