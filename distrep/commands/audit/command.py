"""`distrep audit`: how a classifier's predictions, its scores or its labels treat each class."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import sqrt
from typing import TYPE_CHECKING, Any

from distrep.arrays import Ints
from distrep.commands.audit.figures.attributes import AttributeAudit
from distrep.commands.audit.figures.privacy import Protected, withhold
from distrep.commands.audit.figures.scores import describe_score
from distrep.commands.audit.history import with_previous
from distrep.commands.audit.passes.measuring import Measures, Measuring
from distrep.commands.audit.passes.subgroups import SubgroupSearch, harms_of, levels_to_search
from distrep.commands.audit.report import draw
from distrep.commands.audit.results import AuditResult, AuditSummary, Search, many_set_aside
from distrep.commands.audit.settings import AuditSettings
from distrep.errors import InputError
from distrep.fairness.cases.counting import SCORE, WEIGHT, Counting, Counts, account_for_rows
from distrep.fairness.cases.crosstab import ABSENT, Crosstab
from distrep.io.predictions import open_predictions
from distrep.runtime.job import Job, open_job
from distrep.runtime.plan import Plan

if TYPE_CHECKING:
    from distributed import Client

MOST_CLASSES_IN_ALL = 4096
"""Over all attributes, and counted once more for each score."""
_BYTES_PER_CLASS = 30_000
"""To build one class's part of the summary and of the report."""
_FLAGS_NAMED = 10


def audit(settings: AuditSettings, client: "Client | None" = None) -> AuditResult | Plan:
    numbers = {SCORE + column: column for column in settings.score}
    numbers |= {WEIGHT: settings.weight_column} if settings.weight_column else {}
    categories, minimum = settings.categories, settings.min_class_size
    with open_job("audit", settings, client) as job:
        predictions = open_predictions(
            settings,
            settings.storage_options,
            numbers=numbers,
            categories=categories,
            scratch=job.scratch,
        )
        counting = Counting.prepare(
            job.runner, predictions, settings.attributes, minimum, categories, len(numbers)
        )
        job.require(counting.plan, probes=[split.probe for split in counting.splits])
        if settings.dry_run:
            return counting.plan
        counts, crosstabs = counting.run(job.runner)
        _refuse_unusable(job, settings, counts, crosstabs)
        unlabelled = counts.states.reshape(3, 3)[ABSENT].sum() if settings.label else 0
        # A plain audit of one attribute gives no total that its named classes could be taken from.
        has_totals = len(crosstabs) > 1 or settings.search or settings.score or unlabelled
        protected = Protected.of(settings.attributes, crosstabs) if has_totals else Protected()
        figures: dict[str, Any] = {"unlabelled": unlabelled, "attributes": {}}
        if crosstabs:
            figures = _measure(job, settings, counting, counts, crosstabs, protected)
        summary = AuditSummary(
            input=account_for_rows(job, counts.tally, predictions),
            favorable=settings.favorable_value,
            has_label=bool(settings.label),
            has_prediction=bool(settings.prediction),
            min_class_size=minimum,
            weight_column=settings.weight_column,
            control=settings.control,
            **figures,
            search=_search(job, settings, counting, counts, protected),
            run=job.record(),
        )
        if job.previous:
            summary = with_previous(summary, AuditResult.of(job.previous).summary)
        failures = list(_flags(summary)) if settings.fail_on_flag else []
        return AuditResult.of(job.publish(summary, draw, failures))


def _measure(
    job: Job,
    settings: AuditSettings,
    counting: Counting,
    counts: Counts,
    crosstabs: Mapping[str, Crosstab],
    protected: Protected,
) -> dict[str, Any]:
    """The summary's fields on attributes and scores. A plain audit reads the table no further."""
    attributes, rows = settings.attributes, int(counts.states.sum())
    measuring = Measuring.prepare(attributes, crosstabs, counts, settings.control, protected)
    if settings.weight_column or settings.control or settings.score or protected.most_rows:
        measures = measuring.run(job, counting, rows)
    else:
        measures = {name: Measures.counted(crosstab) for name, crosstab in crosstabs.items()}
    bins = {column: measuring.scores[column] for column in settings.score}
    set_aside = many_set_aside(counts.tally.rows, counts.tally.skipped)
    audits = [
        AttributeAudit(name, settings, crosstabs, measures[name], measuring.strata, bins, set_aside)
        for name in attributes
    ]
    references = {one.name: one.screen.reference for one in audits}
    audits = [
        replace(one, withheld=withhold(one.name, attributes, crosstabs, protected, references))
        for one in audits
    ]
    whole = next(iter(measures.values()))
    by_label = whole.states[..., 0].reshape(-1, 3, 3).sum(axis=(0, 2))
    return {
        "attributes": {one.name: one.record() for one in audits},
        "scores": {column: describe_score(bins[column], whole.scores[column]) for column in bins},
        "protected": rows - by_label.sum(),
        "unlabelled": by_label[ABSENT] if settings.label else 0,
    }


def _search(
    job: Job, settings: AuditSettings, counting: Counting, counts: Counts, protected: Protected
) -> Search | None:
    if not settings.search:
        return None
    minimum = settings.min_class_size
    columns = {name: levels_to_search(counts.values[name], minimum) for name in settings.search}
    harms = harms_of(settings.favorable_value, bool(settings.prediction and settings.label))
    search = SubgroupSearch(columns, bool(settings.prediction), minimum, protected)
    return search.run(job, counting, harms)


def _refuse_unusable(
    job: Job, settings: AuditSettings, counts: Counts, crosstabs: Mapping[str, Crosstab]
) -> None:
    for column in settings.score:
        if not len(counts.scores[column].hashes):
            raise InputError(f"The column {column!r} holds no score. Check --score.")
    states = counts.states.reshape(3, 3)
    if settings.label and not settings.prediction and not states[:ABSENT].any():
        raise InputError(f"The column {settings.label!r} holds no label. Check --label.")
    if not settings.label_positive and _looks_reversed(states):
        accuracy = states[:ABSENT, :ABSENT].trace() / states[:ABSENT].sum()
        raise InputError(
            f"The predictions in {settings.prediction!r} match the labels in {settings.label!r} "
            f"in only {accuracy:.0%} of cases. Do the two mean opposite things, as 'approved' and "
            "'defaulted' do? Give --label-positive the label that a positive prediction foretells."
        )
    classes = sum(len(crosstab.classes.names) for crosstab in crosstabs.values())
    limit = min(MOST_CLASSES_IN_ALL, job.runner.driver_memory // _BYTES_PER_CLASS)
    if classes > (limit := limit // (1 + len(settings.score))):
        raise InputError(
            f"The attributes have {classes:,} classes in all, and this audit has room for "
            f"{limit:,}. Audit fewer attributes or scores at once, or raise --min-class-size."
        )


def _looks_reversed(states: Ints) -> bool:
    """Whether accuracy is far under chance, from rows by [label, prediction]."""
    (tn, fp), (fn, tp) = states[:ABSENT, :ABSENT].tolist()
    rows = tn + fp + fn + tp
    # Predictions that never vary say nothing of which way round they are.
    if rows < 20 or not states[:, :ABSENT].any(axis=0).all():
        return False
    accuracy, margins = (tn + tp) / rows, (tn + fp) * (fn + tp) * (tn + fn) * (fp + tp)
    # There is no correlation where only one prediction leads to a label, as with approved loans.
    correlation = (tp * tn - fp * fn) / sqrt(margins) if margins else 0
    if accuracy < 0.25 and rows >= 50:
        # A screen for something rare can rightly be this inaccurate, but then it points that way.
        return correlation < 2 / sqrt(rows)
    return accuracy < 0.4 and correlation < -max(0.1, 4 / sqrt(rows))


def _flags(summary: AuditSummary) -> Iterator[str]:
    flags = list(summary.flags())
    for attribute, name, compared in flags[:_FLAGS_NAMED]:
        yield f"--fail-on-flag: by {attribute!r}, {name!r} is flagged for {compared}."
    if len(flags) > _FLAGS_NAMED:
        yield f"There are {len(flags) - _FLAGS_NAMED:,} more flags."
