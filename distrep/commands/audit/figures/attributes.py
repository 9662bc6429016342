"""Puts together everything that an audit says of one attribute."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.commands.audit.figures import kinds, scores
from distrep.commands.audit.figures.control import Control
from distrep.commands.audit.figures.gaps import Gaps
from distrep.commands.audit.figures.impact import Screen
from distrep.commands.audit.figures.publication import Publication, Strata, withhold
from distrep.commands.audit.figures.rule import Rule, is_an_answer
from distrep.commands.audit.measures import Measure, figures_of, measure_name
from distrep.commands.audit.passes.measuring import MOST_STRATA_SHOWN, Measures, Measuring
from distrep.commands.audit.results import AttributeScores, AuditedAttribute, AuditedClass, Stratum
from distrep.commands.audit.settings import AuditSettings
from distrep.errors import InputError
from distrep.fairness import remedies
from distrep.fairness.assessment import FEW_LABELS, TOO_SMALL
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.fairness.population import describe_population
from distrep.fairness.results import ClassIndices, Remedy


@dataclass
class AttributeAudit:
    """Call `admit_classes` for every attribute, then `admit_strata`, and only then `record`."""

    name: str
    settings: AuditSettings
    crosstabs: Mapping[str, Crosstab]
    measures: Measures
    measuring: Measuring
    rule: Rule
    publication: Publication
    hidden: dict[int, str] = field(default_factory=dict)
    """The classes that get no figure of their predictions, each with the reason."""
    no_labels: dict[int, str] = field(default_factory=dict)
    """The same for figures of their labels."""
    no_scores: dict[str, dict[int, str]] = field(default_factory=dict)
    strata: dict[int, dict[str, Stratum]] = field(default_factory=dict)
    """For each class, its rate at each value of the control that may be shown."""

    def admit_classes(self) -> None:
        """Offer the classes to the privacy rule: the reference, then by size, and pools last."""
        small = self._too_few(self.measures.rows, TOO_SMALL)
        self.hidden = self._too_few(self.tables.rows.sum(axis=0), FEW_LABELS) | small
        reference = screen.reference if (screen := self._screen()) else None
        names, sizes = self.classes.names, self.classes.sizes
        order = sorted(
            range(len(names)), key=lambda i: (i != reference, not is_an_answer(names[i]), -sizes[i])
        )
        self.hidden |= withhold(self.publication.outcomes, self.name, order, self.hidden)
        self.no_labels = self.hidden | self._too_few(self.tables.labelled, FEW_LABELS) | small
        self.no_labels |= withhold(self.publication.labels, self.name, order, self.no_labels)
        for score, sums in self.measures.scores.items():
            few = self._too_few(sums.rows, "too few of its rows have a score") | small
            self.no_scores[score] = few | withhold(
                self.publication.scores[score], self.name, order, few
            )

    def admit_strata(self) -> None:
        rows, selection, levels = self.tables.rows, self.tables.selection, self.measuring.strata
        if not (levels and selection) or max(rows.shape) > MOST_STRATA_SHOWN:
            return
        rate, admitted = selection.value, []
        for k, i in sorted(np.argwhere(~np.isnan(rate)).tolist(), key=lambda at: -rows[*at]):
            if i not in self.hidden and self.publication.admit_stratum(self.name, i, k):
                admitted.append((k, i))
        for k, i in sorted(admitted):
            stratum = Stratum(rows=rows[k, i], favorable_rate=rate[k, i])
            self.strata.setdefault(i, {})[levels.names[k]] = stratum

    def record(self) -> AuditedAttribute:
        crosstab, columns = self.crosstabs[self.name], self.settings.attributes[self.name]
        assessment = kinds.assess(
            self.tables, self.settings, self.classes, self.hidden, self.no_labels
        )
        population = describe_population(crosstab.sizes)
        capacities = crosstab.combinations_by_class * population.fullest
        screens = {name: self._screen_scores(name) for name in self.measuring.scores}
        by_score = {
            name: scores.describe_classes(
                bins,
                self.measures.scores[name],
                screens[name],
                self.measures.rows,
                bool(self.settings.weight_column),
                partial(self.publication.admit_bands, name, self.name),
            )
            for name, bins in self.measuring.scores.items()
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
            reference=self.screen.reference_name if self.screen else None,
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
    def tables(self) -> kinds.Tables:
        return kinds.tables_of(self.measures, self.settings, self.measuring.outcomes)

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
            if self.measures.rows[i] >= self.classes.minimum and self.classes.names[i] != OTHER
        }
        if wanted is not None and wanted.casefold() not in allowed:
            some = ", ".join(repr(self.classes.names[i]) for i in list(allowed.values())[:12])
            raise InputError(
                f"--reference names {wanted!r}, which is no class of {self.name!r} with figures of "
                f"its own. Choose one such as: {some or 'none; lower --min-class-size'}."
            )
        return allowed.get((wanted or inherited or "").casefold())

    @cached_property
    def screen(self) -> Screen | None:
        return self._screen()

    @cached_property
    def control(self) -> Control | None:
        if not (self.measuring.strata and self.screen and self.tables.selection):
            return None
        shown = partial(Strata.of, self.tables.rows, self.classes.minimum)
        return Control(self.screen, self.tables.selection, shown)

    @cached_property
    def gaps(self) -> dict[str, Gaps]:
        bounds, kind = self.settings.bounds, self.settings.kind
        return {
            key: self._gaps(key, measure, bounds[measure_name(key)])
            for key, measure in figures_of(kind, self.measuring.outcomes.names).items()
            if measure_name(key) in bounds
        }

    @cached_property
    def training_weights(self) -> dict[int, tuple[float | None, ...]]:
        if self.settings.kind != "binary":
            return {}
        by_label = self.measures.states[..., 1].sum(axis=(0, 3))
        shown = [i for i in self.classes.described if i not in self.no_labels]
        weights = remedies.reweighing(by_label[shown, :ABSENT])
        pairs = np.where(np.isnan(weights), np.array(None), weights).tolist()
        return dict(zip(shown, map(tuple, pairs), strict=True))

    def _gaps(self, key: str, measure: Measure, bound: float) -> Gaps:
        if measure.unit == "labels":
            bound *= self.tables.mean_label(self.no_labels if self.settings.label else self.hidden)
        is_favoured = measure.better == "favorable" and self.settings.favored
        return Gaps(
            self.classes,
            self.tables.estimates[key],
            self.tables.labelled_by_stratum if measure.needs_label else self.tables.rows,
            self.no_labels if measure.needs_label else self.hidden,
            self.rule,
            bound,
            higher_is_better=bool(measure.better == "higher" or is_favoured),
            is_ratio=measure.unit == "times",
        )

    def _too_few(self, rows: np.ndarray, reason: str) -> dict[int, str]:
        return dict.fromkeys(np.flatnonzero(rows < self.classes.minimum).tolist(), reason)

    def _screen(self) -> Screen | None:
        if self.tables.selection is None:
            return None
        rate, rows = self.tables.selection.pooled(), self.tables.rows.sum(axis=0)
        return Screen.of(self.classes, rate, rows, dict(self.hidden), self.rule, self.chosen)

    def _fields(self, index: int, indices: ClassIndices, capacity: int) -> dict[str, Any]:
        fields: dict[str, Any] = indices.model_dump() | {"rows": self.classes.sizes[index]}
        if self.screen:
            impact = self.screen.fields(index)
            fields["intervals"] |= impact.pop("intervals")
            fields["undefined"] |= impact.pop("undefined")
            fields |= impact
        else:
            fields["undefined"]["impact_ratio"] = "no outcome is named as favourable"
        if fields["rows"] >= self.classes.minimum and indices.name != UNKNOWN:
            fields["completeness"] = fields["rows"] / capacity
        judged = {key: gaps for key, gaps in self.gaps.items() if gaps.judges(index)}
        fields["gaps"] = {key: gaps.overall(index) for key, gaps in judged.items()}
        if self.measuring.strata:
            fields["controlled_gaps"] = {k: gaps.within_strata(index) for k, gaps in judged.items()}
        if self.control:
            self.control.add_to(fields, index)
            fields["strata"] = self.strata.get(index, {})
        if index in self.hidden:
            return fields
        if self.tables.favorable_rows is not None:
            fields["favorable_rows"] = self.tables.favorable_rows[index]
        fields["training_weights"] = self.training_weights.get(index)
        if self.settings.weight_column:
            fields["effective_rows"] = self.tables.effective_rows[index]
        return fields

    def _screen_scores(self, name: str) -> Screen:
        sums = self.measures.scores[name]
        rate = scores.scoring_rates(self.measuring.scores[name], sums, self.settings.favored)
        return Screen.of(
            self.classes, rate, sums.rows, self.no_scores[name], self.rule, self.chosen
        )

    def _remedies(self, name: str) -> list[Remedy]:
        sums, favorable = self.measures.scores[name], self.settings.favored
        labelled = sums.bands[:, :, :ABSENT, 0].sum(axis=(0, 2))
        least = max(scores.CURVE_ROWS, self.classes.minimum)
        large = [
            i for i in self.classes.compared if labelled[i] >= least and i not in self.no_labels
        ]
        large = [i for i in large if sums.bands[:, i, :, 1].any() and i not in self.no_scores[name]]
        if len(large) < 2:
            return []
        names, histogram = [self.classes.names[i] for i in large], sums.bins[:, large]
        found = [
            remedies.costs(
                fitted.name,
                fitted.outcomes(histogram),
                favorable,
                cutoffs=fitted.cutoffs(names, self.measuring.scores[name].edges),
            )
            for fitted in remedies.fit_thresholds(histogram, favorable)
        ]
        if self.settings.prediction and self.tables.outcomes:
            found.insert(
                0, remedies.costs(remedies.AS_IT_IS, self.tables.outcomes.weights[large], favorable)
            )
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
