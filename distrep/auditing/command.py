"""`distrep audit`: how a classifier's predictions treat each class."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from distrep.auditing import rates
from distrep.auditing.assessment import TOO_SMALL, assess
from distrep.auditing.counting import Counting
from distrep.auditing.crosstab import Crosstab
from distrep.auditing.population import describe_population
from distrep.auditing.rates import FOUR_FIFTHS, Counts
from distrep.auditing.report import draw
from distrep.auditing.results import (
    AuditedAttribute,
    AuditedClass,
    AuditResult,
    AuditSummary,
    ClassIndices,
)
from distrep.auditing.settings import AuditSettings
from distrep.classes import OTHER, UNKNOWN, Classes
from distrep.io.predictions import Predictions, open_predictions
from distrep.io.tally import Tally
from distrep.runtime.job import Job, open_job
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord

if TYPE_CHECKING:
    from distributed import Client


def audit(settings: AuditSettings, client: "Client | None" = None) -> AuditResult | Plan:
    with open_job("audit", settings, client) as job:
        predictions = open_predictions(settings, settings.storage_options)
        counting = Counting.prepare(
            job.runner, predictions, settings.attributes, settings.min_class_size
        )
        job.require(counting.plan, probes=[split.probe for split in counting.splits])
        if settings.dry_run:
            return counting.plan
        tally, crosstabs = counting.run(job.runner)
        attributes = {
            name: _audit_attribute(name, crosstabs, settings, predictions.has_label)
            for name in settings.attributes
        }
        summary = AuditSummary(
            input=account_for_rows(job, tally, predictions),
            favorable=settings.favorable,
            has_label=predictions.has_label,
            min_class_size=settings.min_class_size,
            attributes=attributes,
            run=job.record(),
        )
        return AuditResult.of(job.publish(summary, draw))


def account_for_rows(job: Job, tally: Tally, predictions: Predictions) -> InputRecord:
    """Say where every row went, and save some of the invalid ones in the run."""
    tally.save_examples(job.output)
    used = tally.rows - sum(tally.skipped.values())
    return InputRecord(
        rows=tally.rows, used=used, skipped=dict(tally.skipped), sources=predictions.records
    )


def _audit_attribute(
    name: str, crosstabs: Mapping[str, Crosstab], settings: AuditSettings, has_label: bool
) -> AuditedAttribute:
    crosstab, columns = crosstabs[name], settings.attributes[name]
    classes, counts = crosstab.classes, crosstab.by_class(crosstab.counts)
    assessment = assess(classes, counts, has_label)
    favoured = counts[:, :, settings.favorable].sum(axis=1)
    impacts, reference = _impacts(classes, favoured)
    population = describe_population(crosstab.sizes)
    capacities = (crosstab.combinations_by_class * population.fullest).tolist()
    audited = [
        _audit_class(indices, int(favoured[i]), impacts.get(i), capacities[i], classes)
        for i, indices in enumerate(assessment.classes)
    ]
    parts = {
        column: _completeness_within(crosstab, position, crosstabs[column], population.fullest)
        for position, column in enumerate(columns)
        if len(columns) > 1 and population.fullest
    }
    return AuditedAttribute(
        **dict(assessment, classes=audited),
        columns=list(columns),
        reference=reference,
        completeness=population,
        part_completeness=parts,
    )


def _impacts(classes: Classes, favoured: Counts) -> tuple[dict[int, dict[str, Any]], str | None]:
    """The four-fifths screen of each compared class, and the class that they are set against."""
    compared = classes.compared
    favoured, rows = favoured[compared], np.array(classes.sizes)[compared]
    if len(compared) < 2 or not favoured.any():
        return {}, None
    ratios = rates.impact_ratios(favoured, rows)
    intervals = zip(*rates.impact_intervals(favoured, rows), strict=True)
    impacts = {
        index: {
            "impact_ratio": float(ratio),
            "below_four_fifths": ratio < FOUR_FIFTHS,
            "verdict": _verdict(*interval),
            "interval": interval,
        }
        for index, ratio, interval in zip(compared, ratios, intervals, strict=True)
    }
    return impacts, classes.names[compared[ratios.index(max(ratios))]]


def _verdict(low: float, high: float) -> str:
    if high < FOUR_FIFTHS:
        return "flagged"
    return "not flagged" if low >= FOUR_FIFTHS else "cannot tell"


def _audit_class(
    indices: ClassIndices,
    favoured: int,
    impact: dict[str, Any] | None,
    capacity: int,
    classes: Classes,
) -> AuditedClass:
    fields = indices.model_dump()
    if indices.rows >= classes.minimum:
        fields["favorable_rate"] = favoured / indices.rows
        fields["completeness"] = indices.rows / capacity if indices.name != UNKNOWN else None
    if impact is None:
        fields["undefined"]["impact_ratio"] = _why_no_impact(indices, classes)
    else:
        fields |= impact
        fields["intervals"]["impact_ratio"] = fields.pop("interval")
    return AuditedClass(**fields)


def _why_no_impact(indices: ClassIndices, classes: Classes) -> str:
    if indices.rows < classes.minimum:
        return TOO_SMALL
    if indices.name == UNKNOWN:
        return "people of unknown class are not compared"
    if len(classes.compared) < 2:
        return "there is no other class to compare with"
    return "no class has a favourable prediction"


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
