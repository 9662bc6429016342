"""All that differs between kinds of model: which figures one attribute's sums give."""

from collections.abc import Container
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Classes
from distrep.commands.audit.measures import REGRESSION, figures_of
from distrep.commands.audit.measuring import Sums
from distrep.commands.audit.scores import scoring_rates
from distrep.commands.audit.settings import AuditSettings
from distrep.fairness.assessment import Assessing, Reasons, binary_rates
from distrep.fairness.cases.crosstab import ABSENT, outcomes_of
from distrep.fairness.means import Mean
from distrep.fairness.rates import Rate
from distrep.io.inputs.predictions import canonical

SELECTION = "selection"


def favorable_places(names: tuple[str, ...], settings: AuditSettings) -> list[int]:
    """Among the outcomes. Without any, there are no selection rates."""
    wanted = set(map(canonical, settings.favorable_value))
    found = [k for k, name in enumerate(names) if canonical(name) in wanted]
    return [settings.favored] if settings.kind == "binary" else found


class Estimates:
    """Rates and means are shaped [stratum, class], and sums [(1, w, w²), stratum, class]."""

    def __init__(self, sums: Sums, settings: AuditSettings, outcomes: tuple[str, ...]) -> None:
        self.sums, self._settings, self._outcomes = sums, settings, outcomes
        self.metrics = figures_of(settings.kind, outcomes)
        # Without predictions, the labels stand in for them.
        self._given = sums.states.sum(axis=-2 if settings.prediction else -1)[..., :ABSENT]
        self.decided = self._given.sum(axis=-1)
        self.rows, self.labelled = self.decided[0], sums.states[0, :, :, :ABSENT].sum(axis=(2, 3))
        good = favorable_places(outcomes, settings)
        self.selected = self._given[..., good].sum(axis=-1)
        self.selection = Rate.of(self.selected, self.decided) if good else None

    @property
    def binary(self) -> NDArray:
        """The sums with a last axis for `metrics.OUTCOMES`."""
        return outcomes_of(self.sums.states, bool(self._settings.prediction))

    @cached_property
    def figures(self) -> dict[str, Rate] | dict[str, Mean]:
        if self._settings.kind == "binary":
            return binary_rates(self.binary)
        if self._settings.kind == "regression":
            amounts = self.sums.amounts
            return {key: Mean(amounts[:, :, k], key == "rmse") for k, key in enumerate(REGRESSION)}
        table = self.sums.states[..., :ABSENT, :ABSENT]
        rates = {"accuracy": Rate.of(table.trace(axis1=-2, axis2=-1), table.sum(axis=(-2, -1)))}
        for k, name in enumerate(self._outcomes):
            rates[f"rate[{name}]"] = Rate.of(self._given[..., k], self.decided)
            rates[f"recall[{name}]"] = Rate.of(table[..., k, k], table[..., k, :].sum(axis=-1))
            rates[f"precision[{name}]"] = Rate.of(table[..., k, k], table[..., k].sum(axis=-1))
        return rates

    @cached_property
    def judged(self) -> dict[Any, Any]:
        """All that may get a verdict: the figures, the selection rate, and that of each score."""
        scores, favored = self.sums.scores.items(), self._settings.favored
        rates = {(SELECTION, name): scoring_rates(sums, favored) for name, sums in scores}
        return {**self.figures, SELECTION: self.selection, **rates}

    def mean_label(self, hidden: Container[int]) -> float:
        """Without its sign, and over the classes that are shown, so that it reveals no other.

        Without labels, it is the mean prediction.
        """
        size, figure = (0, "bias") if self._settings.label else (1, "mean_prediction")
        shown = [i for i in range(self.rows.shape[1]) if i not in hidden] or slice(None)
        weight = self.figures[figure].whole[:, shown].sum()
        return float(self.sums.amounts[:, shown, -1, size].sum() / weight) if weight else 0

    def assess(self, classes: Classes, hidden: Reasons, unlabelled: Reasons) -> Assessing:
        why = None if self._settings.label else "no label was given"
        why = why if self._settings.prediction else "no prediction was given"
        pooled = {key: figure.pooled() for key, figure in self.figures.items()}
        found = Assessing(classes, self.metrics, pooled, hidden, unlabelled, why)
        if self._settings.kind == "binary":
            found.add_outcomes(self.binary.sum(axis=1))
            return found
        rows, labelled, names = self.rows.sum(axis=0), self.labelled.sum(axis=0), self._outcomes
        tables = self.sums.states[0].sum(axis=0)[:, :ABSENT, :ABSENT].astype(np.int64).tolist()
        for i, fields in enumerate(found.described):
            if i not in hidden:
                fields["counts"] = {"labelled": labelled[i], "unlabelled": rows[i] - labelled[i]}
            if self._settings.kind == "multiclass" and i not in found.unlabelled:
                by_label = (dict(zip(names, row, strict=True)) for row in tables[i])
                fields["confusion"] = dict(zip(names, by_label, strict=True))
        return found
