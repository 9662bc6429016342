"""Puts together everything that an audit says of one attribute."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.commands.audit.figures import scores
from distrep.commands.audit.figures.control import Control
from distrep.commands.audit.figures.impact import WITHHELD, Screen
from distrep.commands.audit.figures.privacy import strata_to_show
from distrep.commands.audit.passes.measuring import Measures
from distrep.commands.audit.results import (
    AttributeScores,
    AuditedAttribute,
    AuditedClass,
    Stratum,
)
from distrep.commands.audit.settings import AuditSettings
from distrep.errors import InputError
from distrep.fairness import remedies
from distrep.fairness.assessment import NO_LABEL, TOO_SMALL, assess
from distrep.fairness.cases.binning import Levels, ScoreBins
from distrep.fairness.cases.crosstab import ABSENT, Crosstab, outcomes_of
from distrep.fairness.metrics import Sums, favorable_outcomes, total
from distrep.fairness.population import describe_population
from distrep.fairness.results import ClassIndices, Remedy

NO_PREDICTION = "no prediction was given"
MOST_STRATA_SHOWN = 24


@dataclass(frozen=True)
class AttributeAudit:
    name: str
    settings: AuditSettings
    crosstabs: Mapping[str, Crosstab]
    measures: Measures
    strata: Levels | None
    bins: Mapping[str, ScoreBins]
    """For each score, under the name that it has in `measures`."""
    set_aside: int
    withheld: Set[int] = frozenset()

    def record(self) -> AuditedAttribute:
        crosstab, columns = self.crosstabs[self.name], self.settings.attributes[self.name]
        why_no_errors = NO_LABEL if not self.settings.label else None
        why_no_errors = NO_PREDICTION if not self.settings.prediction else why_no_errors
        assessment = assess(self.classes, self.sums, self.undecided, why_no_errors)
        population = describe_population(crosstab.sizes)
        capacities = crosstab.combinations_by_class * population.fullest
        screens = {name: self._screen_scores(name) for name in self.bins}
        weighted, sums = bool(self.settings.weight_column), self.measures.scores
        counted = self.measures.rows
        by_score = {
            name: scores.describe_classes(bins, sums[name], screens[name], counted, weighted)
            for name, bins in self.bins.items()
        }
        classes = [
            AuditedClass(
                **self._fields(i, indices, capacities[i]),
                scores={name: described[i] for name, described in by_score.items()},
            )
            for i, indices in enumerate(assessment.classes)
        ]
        return AuditedAttribute(
            **dict(assessment, classes=classes),
            columns=list(columns),
            reference=self.screen.reference_name,
            reference_chosen=self.chosen is not None,
            completeness=population,
            part_completeness={
                column: _completeness_within(
                    crosstab, k, self.crosstabs[column], population.fullest
                )
                for k, column in enumerate(columns)
                if len(columns) > 1 and population.fullest
            },
            scores={
                name: AttributeScores(
                    reference=screen.reference_name, remedies=self._remedies(name)
                )
                for name, screen in screens.items()
            },
        )

    @property
    def classes(self) -> Classes:
        return self.crosstabs[self.name].classes

    @cached_property
    def by_stratum(self) -> Sums:
        """Shaped [stratum, class, outcome]."""
        states = np.moveaxis(self.measures.states, -1, 0)
        return Sums(*outcomes_of(states, bool(self.settings.prediction)))

    @cached_property
    def sums(self) -> Sums:
        return self.by_stratum.sum(axis=0)

    @cached_property
    def hidden(self) -> dict[int, str]:
        """The classes that get no figure, each with the reason."""
        small = np.flatnonzero(self.measures.rows < self.classes.minimum).tolist()
        return dict.fromkeys(self.withheld, WITHHELD) | dict.fromkeys(small, TOO_SMALL)

    @cached_property
    def undecided(self) -> dict[int, str]:
        """Those, and the classes with too few predictions or, where there are none, labels."""
        few = np.flatnonzero(self.sums.rows.sum(axis=1) < self.classes.minimum).tolist()
        reason = "too few of its rows have a label" if self.settings.label else NO_PREDICTION
        return self._hiding(few, reason)

    def _hiding(self, few: list[int], reason: str) -> dict[int, str]:
        """The hidden classes, and those of which a figure would count too few rows."""
        return self.hidden | {i: reason for i in few if self.hidden.get(i) != TOO_SMALL}

    @cached_property
    def chosen(self) -> int | None:
        """The class that `--reference` names. A crossing takes those of its parts, if all have."""
        named = {name.casefold(): value for name, value in self.settings.reference.items()}
        parts = [named.get(column.casefold()) for column in self.settings.attributes[self.name]]
        inherited = "+".join(filter(None, parts)) if all(parts) else None
        wanted = named.get(self.name.casefold())
        allowed = {
            self.classes.names[i].casefold(): i
            for i in self.classes.compared
            if i not in self.hidden and self.classes.names[i] != OTHER
        }
        if wanted is not None and wanted.casefold() not in allowed:
            some = ", ".join(repr(self.classes.names[i]) for i in list(allowed.values())[:12])
            raise InputError(
                f"--reference names {wanted!r}, which is no class of {self.name!r} with figures of "
                f"its own. Choose one such as: {some or 'none; lower --min-class-size'}."
            )
        return allowed.get((wanted or inherited or "").casefold())

    @cached_property
    def favorable(self) -> tuple[str, ...]:
        return favorable_outcomes(self.settings.favorable_value)

    @cached_property
    def screen(self) -> Screen:
        rate, rows = self.sums.rate(self.favorable), self.sums.rows.sum(axis=1)
        return Screen.of(self.classes, rate, rows, self.undecided, self.chosen, self.set_aside)

    @cached_property
    def control(self) -> Control:
        return Control(self.screen, self.by_stratum.rate(self.favorable))

    @cached_property
    def shown_strata(self) -> dict[int, dict[str, Stratum]]:
        """For each class, its rate at each value of the control, where a table of them fits."""
        rows, rate = self.by_stratum.rows.sum(axis=2), self.control.rate.value
        found: dict[int, dict[str, Stratum]] = {}
        if self.strata and max(rows.shape) <= MOST_STRATA_SHOWN:
            crossed = len(self.settings.attributes[self.name]) > 1
            alone = len(self.crosstabs) == 1 and not self.settings.search
            minimum = self.classes.minimum
            shown = strata_to_show(rows, self.undecided, minimum, alone=alone, crossed=crossed)
            for k, i in np.argwhere(shown & ~np.isnan(rate)).tolist():
                stratum = Stratum(rows=rows[k, i], favorable_rate=rate[k, i])
                found.setdefault(i, {})[self.strata.names[k]] = stratum
        return found

    @cached_property
    def training_weights(self) -> dict[int, tuple[float | None, ...]]:
        by_label = self.measures.states[..., 1].sum(axis=0).reshape(-1, 3, 3).sum(axis=2)
        labelled = self.measures.states[:, :, : 3 * ABSENT, 0].sum(axis=(0, 2))
        shown = [i for i in self.classes.described if labelled[i] >= self.classes.minimum]
        shown = [i for i in shown if i not in self.hidden]
        weights = remedies.reweighing(by_label[shown, :ABSENT])
        pairs = np.where(np.isnan(weights), np.array(None), weights).tolist()
        return dict(zip(shown, map(tuple, pairs), strict=True))

    def _fields(self, index: int, indices: ClassIndices, capacity: int) -> dict[str, Any]:
        fields, impact = indices.model_dump(), self.screen.fields(index)
        fields["intervals"] |= impact.pop("intervals")
        fields["undefined"] |= impact.pop("undefined")
        fields |= impact | {"rows": self.classes.sizes[index]}
        if fields["rows"] >= self.classes.minimum and indices.name != UNKNOWN:
            fields["completeness"] = fields["rows"] / capacity
        if self.strata:
            self.control.add_to(fields, index)
            fields["strata"] = self.shown_strata.get(index, {})
        if index in self.undecided:
            return fields
        fields["favorable_rows"] = total(self.sums.rows[index], self.favorable)
        fields["training_weights"] = self.training_weights.get(index)
        if self.settings.weight_column:
            fields["effective_rows"] = self.screen.rate.size[index]
        return fields

    def _screen_scores(self, name: str) -> Screen:
        sums, favorable = self.measures.scores[name], self.settings.favorable_value
        rate, rows = scores.scoring_rates(self.bins[name], sums, favorable), sums.rows
        few = np.flatnonzero(rows < self.classes.minimum).tolist()
        hidden = self._hiding(few, "too few of its rows have a score")
        return Screen.of(self.classes, rate, rows, hidden, self.chosen, self.set_aside)

    def _remedies(self, name: str) -> list[Remedy]:
        sums, favorable = self.measures.scores[name], self.settings.favorable_value
        labelled = sums.bands[:, :, :ABSENT, 0].sum(axis=(0, 2))
        least = max(scores.CURVE_ROWS, self.classes.minimum)
        large = [i for i in self.classes.compared if labelled[i] >= least and i not in self.hidden]
        large = [i for i in large if sums.bands[:, i, :, 1].any()]
        if len(large) < 2:
            return []
        names, histogram = [self.classes.names[i] for i in large], sums.bins[:, large]
        found = [
            remedies.costs(
                fitted.name,
                fitted.outcomes(histogram),
                favorable,
                cutoffs=fitted.cutoffs(names, self.bins[name].edges),
            )
            for fitted in remedies.fit_thresholds(histogram, favorable)
        ]
        if self.settings.prediction:
            found.insert(0, remedies.costs(remedies.AS_IT_IS, self.sums.weights[large], favorable))
        return found


def _completeness_within(
    crossing: Crosstab, position: int, column: Crosstab, fullest: int
) -> dict[str, float]:
    """Each named class's rows, over what it would have if all its combinations were full."""
    rows: Counter[str | None] = Counter()
    for cell, size in crossing.sizes.items():
        if None not in cell:
            rows[cell[position]] += size
    capacity = crossing.combinations // column.combinations * fullest
    named = [name for name in column.classes.names if name not in (OTHER, UNKNOWN)]
    return {name: rows[name] / capacity for name in named}
