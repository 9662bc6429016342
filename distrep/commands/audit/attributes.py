"""Puts together everything that an audit says of one attribute."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from distrep.classes import OTHER, UNKNOWN
from distrep.commands.audit.estimates import SELECTION, Estimates
from distrep.commands.audit.measures import measure_name
from distrep.commands.audit.publication import CLASS, MOST_STRATA_SHOWN, STRATUM, Publication
from distrep.commands.audit.results import (
    WITHHELD,
    AttributeScores,
    AuditedAttribute,
    AuditedClass,
    Search,
    Stratum,
)
from distrep.commands.audit.scores import ScoreAudit
from distrep.commands.audit.settings import AuditSettings
from distrep.commands.audit.subgroups import SubgroupSearch
from distrep.commands.audit.verdicts import Comparison, Gaps, ImpactRatios, Rule, is_an_answer
from distrep.errors import InputError
from distrep.fairness.assessment import FEW_LABELS, TOO_SMALL, Fields, Reasons, under_minimum
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.fairness.population import describe_population
from distrep.fairness.privacy import Condition, Disclosure, Terms
from distrep.fairness.rates import Rate, effective_size
from distrep.fairness.remedies import reweighing

C = TypeVar("C", bound=Comparison)


class Audit(NamedTuple):
    """What the attributes share."""

    settings: AuditSettings
    crosstabs: Mapping[str, Crosstab]
    estimates: Mapping[str, Estimates]
    publication: Publication
    set_aside: int = 0


def audit_attributes(
    audit: Audit, search: SubgroupSearch | None = None, strata: Sequence[str] = ()
) -> tuple[dict[str, AuditedAttribute], Search | None]:
    """The privacy rule withholds what comes last, so the most useful figures are offered first."""
    attributes, publication = audit.settings.attributes, audit.publication
    plain_first = sorted(attributes, key=lambda name: len(attributes[name]))
    audits = {name: _Attribute(name, audit) for name in plain_first}
    for one in audits.values():
        one.admit_rates()
    # Any attribute shown in full gives the total away. Unless that is offered first, a small class
    # with few labels, or with few rows that lack one, would cost a later attribute a whole class.
    if len(audits) > 1 and any((e.labelled < e.rows).any() for e in audit.estimates.values()):
        publication.admit_errors({})
    for one in audits.values():
        one.admit_errors()
    subgroups = search.record(publication) if search else None
    if strata:
        # The same goes for each stratum's total.
        for stratum in range(min(len(strata), MOST_STRATA_SHOWN) * (len(audits) > 1)):
            publication.outcomes.admit({STRATUM: stratum})
        for one in audits.values():
            one.admit_strata(strata)
    records = {name: one.record() for name, one in audits.items()}
    return {name: records[name] for name in attributes}, subgroups


class _Attribute:
    """One attribute. It has no figure until a step of `audit_attributes` admits it."""

    def __init__(self, name: str, audit: Audit) -> None:
        self.name, self.audit, self.settings = name, audit, audit.settings
        self.classes, self.estimates = audit.crosstabs[name].classes, audit.estimates[name]
        self.counted = self.estimates.sums.rows
        self.rule, self.chosen = self._rule(), self._chosen()
        self.hidden = self._too_few(self.estimates.rows.sum(axis=0), FEW_LABELS)
        """The classes that get no figure of their predictions, each with the reason."""
        self.no_labels = self._too_few(self.estimates.labelled.sum(axis=0), FEW_LABELS)
        """The same for figures of their labels."""
        rate, names, sizes = self.estimates.selection, self.classes.names, self.classes.sizes
        reference = self._ratios(rate, self.estimates.rows, self.hidden).reference if rate else None
        self.order = sorted(
            range(len(names)), key=lambda i: (i != reference, not is_an_answer(names[i]), -sizes[i])
        )
        """In which classes are offered: the reference, then by size, and pools last."""
        self.ratios: ImpactRatios | None = None
        self.gaps: dict[str, Gaps] = {}
        self.scores: dict[str, ScoreAudit] = {}
        self.strata: dict[int, dict[str, Stratum]] = defaultdict(dict)
        """For each class, its rate at each value of the control that may be shown."""

    def admit_rates(self) -> None:
        """Offer each class's sums of predictions and of scores."""
        secrets = self.audit.publication
        self.hidden |= self._refused(secrets.outcomes.admit, self.hidden)
        if self.estimates.selection:
            rate = self._judged(SELECTION, secrets.outcomes, self.hidden)
            self.ratios = self._ratios(rate, self.estimates.rows, self.hidden)
        for score, own in self.estimates.sums.scores.items():
            few = self._too_few(own.rows, "too few of its rows have a score")
            few |= self._refused(secrets.scores[score].admit, few)
            rate = self._judged((SELECTION, score), secrets.scores[score], few)
            shows = partial(secrets.admit_bands, score, self.name)
            self.scores[score] = ScoreAudit(own, self._ratios(rate, own.rows[None], few), shows)

    def admit_errors(self) -> None:
        """Offer each class's sums over its labelled rows."""
        few = self.hidden | self.no_labels
        self.no_labels = few | self._refused(self.audit.publication.admit_errors, few)
        self.gaps = self._gaps()

    def admit_strata(self, names: Sequence[str]) -> None:
        """Offer each class's rate in each stratum, the largest first."""
        rows, selection = self.estimates.rows, self.estimates.selection
        if not selection or max(rows.shape) > MOST_STRATA_SHOWN:
            return
        rate, admit = selection.value, partial(self.audit.publication.admit_stratum, self.name)
        by_size = sorted(np.argwhere(~np.isnan(rate)).tolist(), key=lambda at: -rows[*at])
        shown = [(k, i) for k, i in by_size if i not in self.hidden and admit(i, k)]
        for k, i in sorted(shown):
            self.strata[i][names[k]] = Stratum(rows=rows[k, i], favorable_rate=rate[k, i])

    def record(self) -> AuditedAttribute:
        settings, estimates, crosstabs = self.settings, self.estimates, self.audit.crosstabs
        if settings.control:
            if self.ratios:
                outcomes = self.audit.publication.outcomes
                self.ratios = self._within_strata(SELECTION, self.ratios, outcomes)
            for key, gaps in self.gaps.items():
                self.gaps[key] = self._within_strata(key, gaps, self._secret_of(key))
        assessment = estimates.assess(self.classes, self.hidden, self.no_labels)
        crosstab, columns = crosstabs[self.name], settings.attributes[self.name]
        population = describe_population(crosstab.sizes)
        capacities = crosstab.by_class(crosstab.known) * population.fullest
        weighted, training_weights = bool(settings.weight_column), self._training_weights()
        by_score = {name: one.classes(self.counted, weighted) for name, one in self.scores.items()}
        for i, fields in enumerate(assessment.described):
            self._add_verdicts(fields, i)
            fields["rows"], fields["strata"] = self.classes.sizes[i], self.strata[i]
            fields["scores"] = {name: classes[i] for name, classes in by_score.items()}
            fields["training_weights"] = training_weights.get(i)
            if i in self.classes.compared:
                fields["completeness"] = fields["rows"] / capacities[i]
            if i not in self.hidden and estimates.selection:
                fields["favorable_rows"] = estimates.selected[0, :, i].sum()
            if i not in self.hidden and weighted:
                fields["effective_rows"] = effective_size(*estimates.decided[1:, :, i].sum(axis=1))
        as_it_is = estimates.binary[1].sum(axis=0) if self.scores and settings.prediction else None
        return AuditedAttribute(
            **assessment.differences,
            classes=[AuditedClass(**fields) for fields in assessment.described],
            columns=list(columns),
            reference=self.ratios.reference_name if self.ratios else None,
            reference_chosen=self.chosen is not None,
            completeness=population,
            part_completeness={
                column: _completeness_within(crosstab, k, crosstabs[column], population.fullest)
                for k, column in enumerate(columns)
                if len(columns) > 1 and population.fullest
            },
            scores={
                name: AttributeScores(
                    reference=one.ratios.reference_name,
                    remedies=one.remedies(self.no_labels, as_it_is, settings.favored),
                )
                for name, one in self.scores.items()
            },
        )

    def _too_few(self, rows: NDArray, reason: str) -> dict[int, str]:
        small = under_minimum(self.classes, self.counted, TOO_SMALL)
        return under_minimum(self.classes, rows, reason) | small

    def _refused(self, admit: Callable[[Condition], bool], but: Reasons) -> dict[int, str]:
        offered = (i for i in self.order if i not in but)
        return {i: WITHHELD for i in offered if not admit({(CLASS, self.name): i})}

    def _chosen(self) -> int | None:
        """The class that `--reference` names. A crossing takes those of its parts, if all have."""
        named = {name.casefold(): value for name, value in self.settings.reference.items()}
        parts = [named.get(column.casefold()) for column in self.settings.attributes[self.name]]
        inherited = "+".join(filter(None, parts)) if all(parts) else None
        wanted = named.get(self.name.casefold())
        allowed = {
            self.classes.names[i].casefold(): i
            for i in self.classes.compared
            if self.counted[i] >= self.classes.minimum and self.classes.names[i] != OTHER
        }
        if wanted is not None and wanted.casefold() not in allowed:
            some = ", ".join(repr(self.classes.names[i]) for i in list(allowed.values())[:12])
            raise InputError(
                f"--reference names {wanted!r}, which is no class of {self.name!r} with figures of "
                f"its own. Choose one such as: {some or 'none; lower --min-class-size'}."
            )
        return allowed.get((wanted or inherited or "").casefold())

    def _ratios(self, rate: Rate, rows: NDArray, hidden: Reasons) -> ImpactRatios:
        named = None if self.chosen is None else [self.chosen]
        return ImpactRatios(self.classes, rate, rows, hidden, self.rule, named).settled()

    def _judged(self, key: Hashable, secret: Disclosure, hidden: Reasons) -> Any:
        """A figure of all classes, with the nearest published sums in place of withheld ones."""
        figure = self.estimates.judged[key]
        if not (withheld := [i for i, reason in hidden.items() if reason == WITHHELD]):
            return figure
        own = figure.sums.copy()
        for i in withheld:
            if terms := secret.nearest({(CLASS, self.name): i}):
                own[:, i] = self._sums_of(key, terms)
        return figure.with_sums(own)

    def _within_strata(self, key: Hashable, comparison: C, secret: Disclosure) -> C:
        """The same for the strata of each class, if published sums give them to within a few rows.

        Those few would be all that a reader did not know, and rounding could not hide them.
        """
        figure, minimum = comparison.figure, self.classes.minimum
        exact = self._known_by_stratum if key == SELECTION else ()
        own, is_changed = figure.sums.copy(), False
        for i in comparison.judged if not self.audit.publication.strata_are_safe else ():
            rows = comparison.rows[:, i]
            if i in comparison.hidden or i in exact or rows[rows < minimum].sum() >= minimum:
                continue
            strata = np.flatnonzero(rows).tolist()
            near = (secret.nearest({(CLASS, self.name): i, STRATUM: k}) for k in strata)
            if len(found := list(takewhile(bool, near))) == len(strata):
                own[strata, i] = [self._sums_of(key, terms).sum(axis=0) for terms in found]
                is_changed = True
        return replace(comparison, by_stratum=figure.with_sums(own) if is_changed else figure)

    def _sums_of(self, key: Hashable, terms: Terms) -> NDArray:
        """A figure's sums by stratum, over a combination of classes, strata and cells of both."""
        sums = cache(lambda name: self.audit.estimates[name].judged[key].sums)
        total = np.zeros_like(sums(self.name)[:, 0])
        for condition, factor in terms:
            classes = (sums(c[1])[:, i] for c, i in condition.items() if isinstance(c, tuple))
            own = next(classes, sums(self.name).sum(axis=1))
            stratum = condition.get(STRATUM, slice(None))
            total[stratum] += factor * own[stratum]
        return total

    def _add_verdicts(self, fields: Fields, index: int) -> None:
        judged = {key: gaps for key, gaps in self.gaps.items() if gaps.judges(index)}
        fields["gaps"] = {key: gaps.overall(index) for key, gaps in judged.items()}
        if self.settings.control:
            is_safe = self.audit.publication.strata_are_safe
            fields["controlled_gaps"] = {
                key: gaps.within_strata(index, is_safe) for key, gaps in judged.items()
            }
        if not self.ratios:
            fields["undefined"]["impact_ratio"] = "no outcome is named as favourable"
            return
        self.ratios.add_to(fields, index)
        if self.settings.control:
            self.ratios.add_controlled(fields, index, self._known_by_stratum)

    @cached_property
    def _known_by_stratum(self) -> set[int]:
        """The classes whose rate in each stratum is published, or could be."""
        is_safe, strata = self.audit.publication.strata_are_safe, (self.estimates.rows > 0).sum(0)
        return {i for i, count in enumerate(strata) if is_safe or len(self.strata[i]) == count}

    def _rule(self) -> Rule:
        settings, bounds = self.settings, self.settings.bounds
        by_interval = settings.rule == "interval"
        rates = bool(self.estimates.selection and (settings.prediction or settings.label))
        gaps = sum(measure_name(key) in bounds for key in self.estimates.metrics)
        each = (rates + gaps) * (2 if settings.control else 1) + len(settings.score)
        # The interval rule is already far stricter than the level asks, so it shares none out.
        families = 1 if by_interval else each * len(settings.attributes)
        return Rule(Fraction(str(settings.min_ratio)), by_interval, families, self.audit.set_aside)

    def _gaps(self) -> dict[str, Gaps]:
        estimates, bounds, found = self.estimates, self.settings.bounds, {}
        for key, metric in estimates.metrics.items():
            if (bound := bounds.get(measure_name(key))) is None:
                continue
            if metric.unit == "labels":
                unseen = self.no_labels if self.settings.label else self.hidden
                bound *= estimates.mean_label(unseen)
            is_favoured = metric.better == "favorable" and self.settings.favored
            rows, hidden = estimates.rows, self.hidden
            if metric.needs_label:
                rows, hidden = estimates.labelled, self.no_labels
            found[key] = Gaps(
                self.classes,
                self._judged(key, self._secret_of(key), hidden),
                rows,
                hidden,
                self.rule,
                bound,
                higher_is_better=bool(metric.better == "higher" or is_favoured),
                is_ratio=metric.unit == "times",
            )
        return found

    def _secret_of(self, key: str) -> Disclosure:
        secrets = self.audit.publication
        return secrets.labels if self.estimates.metrics[key].needs_label else secrets.outcomes

    def _training_weights(self) -> dict[int, list[float | None]]:
        if self.settings.kind != "binary":
            return {}
        shown = [i for i in self.classes.described if i not in self.no_labels]
        weights = reweighing(self.estimates.sums.states[1].sum(axis=(0, 3))[shown, :ABSENT])
        pairs = np.where(np.isnan(weights), np.array(None), weights).tolist()
        return dict(zip(shown, pairs, strict=True))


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
