"""All that differs between kinds of model: which figures one attribute's sums give."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Classes
from distrep.commands.audit.figures.gaps import Estimate
from distrep.commands.audit.measures import REGRESSION, figures_of
from distrep.commands.audit.passes.measuring import Measures
from distrep.commands.audit.settings import AuditSettings
from distrep.fairness import assessment
from distrep.fairness.cases.crosstab import ABSENT, Outcomes, outcomes_of
from distrep.fairness.means import Mean
from distrep.fairness.metrics import METRICS, Sums, favorable_outcomes, total
from distrep.fairness.rates import Rate, effective_size
from distrep.fairness.results import Assessment, ClassIndices, SyntheticIndices
from distrep.io.predictions import canonical

NO_PREDICTION = "no prediction was given"


@dataclass(frozen=True)
class Tables:
    """Rates and means are shaped [stratum, class]."""

    decided: NDArray
    """Shaped [stratum, class, (1, w, w²)]: the rows with a prediction or, without any, a label."""
    labelled_by_stratum: NDArray
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    selection: Rate | None = None
    favorable_rows: NDArray | None = None
    outcomes: Sums | None = None
    """Of a binary model, shaped [class, outcome]."""
    confusion: NDArray | None = None
    """Of a multi-class one, shaped [class, label, prediction], in the order of `names`."""
    names: tuple[str, ...] = ()
    sizes: NDArray = field(default_factory=lambda: np.empty((0, 2)))
    """Of a regression, by class: the sums of w |label| and of w. Without labels, of predictions."""

    @property
    def rows(self) -> NDArray:
        return self.decided[..., 0]

    @property
    def labelled(self) -> NDArray:
        return self.labelled_by_stratum.sum(axis=0)

    @property
    def effective_rows(self) -> NDArray:
        return effective_size(*self.decided.sum(axis=0).T[1:])

    def mean_label(self, hidden: Container[int]) -> float:
        """Without its sign, and over the classes that are shown, so that it reveals no other."""
        shown = [i for i in range(len(self.sizes)) if i not in hidden]
        sizes, weight = (self.sizes[shown] if shown else self.sizes).sum(axis=0)
        return float(sizes / weight) if weight else 0


def tables_of(measures: Measures, settings: AuditSettings, outcomes: Outcomes) -> Tables:
    states = measures.states
    labelled = states[:, :, :ABSENT].sum(axis=(2, 3))
    decided = states.sum(axis=(2, 3)) if settings.prediction else labelled
    tables = Tables(decided, labelled[..., 0], names=outcomes.names)
    add_figures = {"binary": _binary, "multiclass": _multiclass, "regression": _regression}
    return add_figures[settings.kind](tables, measures, settings)


def _binary(tables: Tables, measures: Measures, settings: AuditSettings) -> Tables:
    sums = Sums(*outcomes_of(np.moveaxis(measures.states, -1, 0), bool(settings.prediction)))
    favorable = favorable_outcomes(settings.favored)
    return replace(
        tables,
        estimates={key: sums.rate(one.part, one.whole) for key, one in METRICS.items()},
        selection=sums.rate(favorable),
        favorable_rows=total(sums.rows, favorable).sum(axis=0),
        outcomes=sums.sum(axis=0),
    )


def _multiclass(tables: Tables, measures: Measures, settings: AuditSettings) -> Tables:
    def rate(part: NDArray, whole: NDArray) -> Rate:
        return Rate(part[..., 1], whole[..., 1], effective_size(whole[..., 1], whole[..., 2]))

    table, given = measures.states[:, :, :ABSENT, :ABSENT], measures.states.sum(axis=2)
    estimates = {"accuracy": rate(table.trace(axis1=2, axis2=3), table.sum(axis=(2, 3)))}
    for k, name in enumerate(tables.names):
        estimates[f"rate[{name}]"] = rate(given[:, :, k], tables.decided)
        estimates[f"recall[{name}]"] = rate(table[:, :, k, k], table[:, :, k].sum(axis=2))
        estimates[f"precision[{name}]"] = rate(table[:, :, k, k], table[:, :, :, k].sum(axis=2))
    tables = replace(tables, estimates=estimates, confusion=table[..., 0].sum(axis=0))
    if not settings.favorable_value:
        return tables
    good = given[:, :, favorable_places(tables.names, settings)].sum(axis=2)
    return replace(tables, selection=rate(good, tables.decided), favorable_rows=good.sum(0)[:, 0])


def favorable_places(names: tuple[str, ...], settings: AuditSettings) -> list[int]:
    wanted = set(map(canonical, settings.favorable_value))
    return [k for k, name in enumerate(names) if canonical(name) in wanted]


def _regression(tables: Tables, measures: Measures, settings: AuditSettings) -> Tables:
    sums = measures.amounts
    estimates = {key: Mean(sums[:, :, k], key == "rmse") for k, key in enumerate(REGRESSION)}
    size, figure = (0, "bias") if settings.label else (1, "mean_prediction")
    sizes = np.stack([sums[:, :, -1, size], estimates[figure].whole], axis=-1)
    return replace(tables, estimates=estimates, sizes=sizes.sum(axis=0))


def assess(
    tables: Tables,
    settings: AuditSettings,
    classes: Classes,
    hidden: Mapping[int, str],
    no_labels: Mapping[int, str],
) -> Assessment:
    """Each class's figures, and the distances between them."""
    why = None if settings.label else assessment.NO_LABEL
    if tables.outcomes:
        why = why if settings.prediction else NO_PREDICTION
        return assessment.assess(classes, tables.outcomes, hidden, why, unlabelled=no_labels)
    if why:
        no_labels = dict.fromkeys(range(len(classes.names)), why)
    described: list[dict[str, Any]] = [{"intervals": {}, "undefined": {}} for _ in classes.names]
    measures = figures_of(settings.kind, tables.names)
    for key, measure in measures.items():
        figure = tables.estimates[key].pooled()
        values, (low, high) = figure.value, figure.interval
        empty = "its mean label is not above 0" if key == "relative_bias" else "no row to count"
        for i, fields in enumerate(described):
            reason = hidden.get(i) or (no_labels.get(i) if measure.needs_label else None)
            if reason or np.isnan(values[i]):
                fields[key], fields["undefined"][key] = None, reason or empty
            else:
                fields[key], fields["intervals"][key] = float(values[i]), (low[i], high[i])
    rows, labelled = tables.rows.sum(axis=0), tables.labelled
    for i, fields in enumerate(described):
        fields |= {"name": classes.names[i], "rows": rows[i]}
        if i not in hidden:
            fields["counts"] = {"labelled": labelled[i], "unlabelled": rows[i] - labelled[i]}
        if tables.confusion is not None and i not in no_labels:
            by_label = zip(tables.names, tables.confusion[i].astype(int).tolist(), strict=True)
            fields["confusion"] = {k: dict(zip(tables.names, n, strict=True)) for k, n in by_label}
    indices = [ClassIndices(**fields) for fields in described]
    gaps, undefined = assessment.distances([indices[i] for i in classes.compared], measures)
    return Assessment(
        classes=indices,
        groups=[],
        treatment=None,
        indices=SyntheticIndices(**gaps, mutual_information={}, normalized_mutual_information={}),
        undefined=undefined | {"groups": "they are defined for binary models"},
    )
