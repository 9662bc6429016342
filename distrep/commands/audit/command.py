"""`distrep audit`: how a model's predictions, its scores or a table's labels treat each class."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from distrep.commands.audit.checks import refuse_out_of_range, refuse_unusable
from distrep.commands.audit.figures.attributes import AttributeAudit
from distrep.commands.audit.figures.kinds import favorable_places
from distrep.commands.audit.figures.publication import Publication
from distrep.commands.audit.figures.rule import Rule
from distrep.commands.audit.figures.scores import describe_score
from distrep.commands.audit.history import is_backfill, with_history
from distrep.commands.audit.measures import figures_of, measure_name
from distrep.commands.audit.passes import census
from distrep.commands.audit.passes.measuring import MOST_STRATA_SHOWN, Measuring, sum_amounts
from distrep.commands.audit.passes.protected import Protected
from distrep.commands.audit.passes.ranges import find_ranges
from distrep.commands.audit.passes.subgroups import (
    Found,
    SubgroupSearch,
    harms_of,
    levels_to_search,
)
from distrep.commands.audit.report import body
from distrep.commands.audit.results import AuditResult, AuditSummary, many_set_aside
from distrep.commands.audit.settings import AuditSettings
from distrep.commands.audit.table import write_classes
from distrep.fairness.cases.binning import Levels, ScoreBins, bins_for
from distrep.fairness.cases.counting import (
    SCORE,
    WEIGHT,
    Counting,
    Counts,
    account_for_rows,
    values_met,
)
from distrep.fairness.cases.crosstab import ABSENT, Crosstab, Outcomes
from distrep.io.predictions import Predictions, open_predictions
from distrep.outputs.spreadsheet import write_csv
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan

_FLAGS_NAMED = 10
"""In the error of a rejected run. The report has them all."""


def audit(settings: AuditSettings, client: MaybeClient = None) -> AuditResult | Plan:
    numbers = {SCORE + column: column for column in settings.score}
    numbers |= {WEIGHT: settings.weight_column} if settings.weight_column else {}
    categories, minimum = settings.categories, settings.min_class_size
    summing = sum_amounts if settings.kind == "regression" and settings.is_plain else None
    with open_job("audit", settings, client) as job:
        predictions = open_predictions(
            settings, settings.storage_options, numbers, categories, job.scratch, kind=settings.kind
        )

        def prepare() -> Counting:
            return Counting.prepare(
                job.runner,
                predictions,
                settings.attributes,
                minimum,
                categories,
                len(numbers),
                summing,
            )

        counting = prepare()
        job.require(counting.plan, probes=[split.probe for split in counting.splits])
        if settings.dry_run:
            return counting.plan
        if ranges := find_ranges(job.runner, predictions, settings):
            predictions.read_with(settings.model_copy(update={"bins": settings.bins | ranges}))
            counting = prepare()
        counts, outcomes, crosstabs = counting.run(job.runner)
        refuse_unusable(settings, counts, outcomes, crosstabs, job.runner.driver_memory)
        summary = AuditSummary(
            input=account_for_rows(job, counts.tally, predictions),
            kind=settings.kind,
            outcomes=outcomes.names if settings.kind == "multiclass" else [],
            favorable=settings.favored,
            favorable_values=_favorable_values(settings, predictions, counts, outcomes),
            rule=settings.rule,
            min_ratio=settings.min_ratio,
            max_gaps=settings.bounds,
            period=settings.period,
            has_label=bool(settings.label),
            has_prediction=bool(settings.prediction),
            min_class_size=minimum,
            weight_column=settings.weight_column,
            control=settings.control,
            **_figures(job, settings, counting, counts, outcomes, crosstabs),
            run=job.record(),
        )
        failures = list(_flags(summary)) if settings.fail_on_flag else []
        summary = with_history(summary, job.out, rejected=bool(failures))
        write_classes(summary.class_rows(), job.output)
        if settings.csv:
            write_csv(job.runner, job.output, ["classes"])
        run = job.publish(summary, page.drawing(body), failures, is_backfill(summary, job.previous))
        return AuditResult.of(run)


def _figures(
    job: Job,
    settings: AuditSettings,
    counting: Counting,
    counts: Counts,
    outcomes: Outcomes,
    crosstabs: Mapping[str, Crosstab],
) -> dict[str, Any]:
    """The summary's fields on attributes, scores and subgroups."""
    measuring = _plan_measuring(job, settings, counting, counts, outcomes, crosstabs)
    is_plain = settings.is_plain and not measuring.protected.most_rows
    found = measuring.from_first_pass(counts, crosstabs) if is_plain else None
    measures, censuses = found or measuring.run(job, counting)
    refuse_out_of_range(measures)
    publication = Publication(
        censuses, settings.min_class_size, bool(settings.prediction), settings.score
    )
    rule = rule_of(settings, outcomes, many_set_aside(counts.tally.rows, counts.tally.skipped))
    audits = [
        AttributeAudit(name, settings, crosstabs, sums, measuring, rule, publication)
        for name, sums in sorted(measures.items(), key=lambda one: len(settings.attributes[one[0]]))
    ]
    # The privacy rule withholds what comes last, so figures are offered in the order of their use.
    for one in audits:
        one.admit_classes()
    search = publication.search(measuring.found) if settings.search else None
    if measuring.strata and len(audits) > 1:
        publication.reserve_totals(min(len(measuring.strata.names), MOST_STRATA_SHOWN))
    for one in audits:
        one.admit_strata()
    records = {one.name: one.record() for one in audits}
    counted = censuses[0]
    return {
        "attributes": {name: records[name] for name in settings.attributes},
        "scores": {
            column: describe_score(bins, audits[0].measures.scores[column])
            for column, bins in measuring.scores.items()
        },
        "search": search,
        "protected": measuring.rows - counted.people.sum(),
        "unlabelled": counted.among({census.LABELLED: 0}).people.sum() if settings.label else 0,
    }


def _plan_measuring(
    job: Job,
    settings: AuditSettings,
    counting: Counting,
    counts: Counts,
    outcomes: Outcomes,
    crosstabs: Mapping[str, Crosstab],
) -> Measuring:
    """Settle what the second pass tells apart, which includes searching for subgroups."""
    table, minimum = counts.table(outcomes), settings.min_class_size
    unlabelled = settings.label and table[ABSENT].any()
    # A plain audit of one attribute gives no total that its named classes could be taken from.
    has_totals = len(crosstabs) > 1 or settings.search or settings.score or unlabelled
    protected = Protected.of(settings.attributes, crosstabs) if has_totals else Protected()
    found = Found()
    if settings.search:
        columns = {name: levels_to_search(counts.values[name], minimum) for name in settings.search}
        harms = harms_of(settings.favored, bool(settings.prediction and settings.label))
        search = SubgroupSearch(columns, bool(settings.prediction), minimum, protected)
        found = search.run(job, counting, harms)
    sizes = {name: len(crosstab.classes.names) for name, crosstab in crosstabs.items()}
    most_bins = bins_for(max(sum(sizes.values()), 1), int(table.sum()))
    return Measuring(
        kind=settings.kind,
        outcomes=outcomes,
        attributes=settings.attributes,
        class_of={name: crosstab.class_of_spelling for name, crosstab in crosstabs.items()},
        sizes=sizes,
        control=settings.control,
        strata=Levels.of(counts.values[settings.control]) if settings.control else None,
        scores={name: ScoreBins.of(counts.scores[name], most_bins) for name in settings.score},
        protected=protected,
        found=found,
        rows=int(table.sum()),
    )


def rule_of(settings: AuditSettings, outcomes: Outcomes, set_aside: int = 0) -> Rule:
    by_interval = settings.rule == "interval"
    rates = bool(settings.favorable_value)
    rates |= settings.kind == "binary" and bool(settings.prediction or settings.label)
    bounds = settings.bounds
    gaps = sum(measure_name(key) in bounds for key in figures_of(settings.kind, outcomes.names))
    each = (rates + gaps) * (2 if settings.control else 1) + len(settings.score)
    # The interval rule is already far stricter than the level asks, so it shares none of it out.
    families = 1 if by_interval else each * len(settings.attributes)
    return Rule(Fraction(str(settings.min_ratio)), by_interval, families, set_aside)


def _favorable_values(
    settings: AuditSettings, predictions: Predictions, counts: Counts, outcomes: Outcomes
) -> list[str]:
    if settings.kind != "binary":
        return [outcomes.names[k] for k in favorable_places(outcomes.names, settings)]
    if settings.threshold is not None:
        return [f"{'at least' if settings.favored else 'under'} {settings.threshold:g}"]
    for outcome in predictions.outcomes[:1]:
        met = sorted(values_met(counts.tally, outcome.role).values())
        if good := [value for value in met if outcome.is_positive(value) == settings.favored]:
            return good
        if outcome.positive:
            return [f"{'' if settings.favored else 'not '}{' or '.join(sorted(outcome.positive))}"]
    return []


def _flags(summary: AuditSummary) -> Iterator[str]:
    flags = list(summary.flags())
    for attribute, name, compared in flags[:_FLAGS_NAMED]:
        yield f"--fail-on-flag: by {attribute!r}, {name!r} is flagged for {compared}."
    if len(flags) > _FLAGS_NAMED:
        yield f"There are {len(flags) - _FLAGS_NAMED:,} more flags."
