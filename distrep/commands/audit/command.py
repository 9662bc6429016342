"""`distrep audit`: how a model's predictions, its scores or a table's labels treat each class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from distrep.commands.audit.attributes import Audit, audit_attributes
from distrep.commands.audit.checks import refuse_out_of_range, refuse_unusable
from distrep.commands.audit.estimates import Estimates, favorable_places
from distrep.commands.audit.history import is_backfill, with_history
from distrep.commands.audit.measuring import Measuring, Sums, sum_amounts
from distrep.commands.audit.publication import LABELLED, Publication
from distrep.commands.audit.ranges import find_ranges
from distrep.commands.audit.report import body
from distrep.commands.audit.results import AuditResult, AuditSummary, many_set_aside
from distrep.commands.audit.scores import describe_score
from distrep.commands.audit.settings import AuditSettings
from distrep.commands.audit.subgroups import SubgroupSearch
from distrep.commands.audit.table import write_classes
from distrep.commands.audit.unlabelled import few_unlabelled, spare_rows
from distrep.fairness.cases.counting import Cases, CaseTable, Counting, split_table, values_met
from distrep.fairness.cases.crosstab import ABSENT
from distrep.fairness.privacy import Census
from distrep.outputs.spreadsheet import write_csv
from distrep.report import page
from distrep.runtime.job import MaybeClient, open_job
from distrep.runtime.plan import Plan

_FLAGS_NAMED = 10
"""In the error of a rejected run. The report has them all."""


def audit(settings: AuditSettings, client: MaybeClient = None) -> AuditResult | Plan:
    counting = Counting(
        settings.attributes,
        settings.min_class_size,
        settings.kind,
        categories=tuple(dict.fromkeys(filter(None, (settings.control, *settings.search)))),
        scores=settings.score,
        summing=sum_amounts if settings.kind == "regression" and settings.is_plain else None,
    )
    with open_job("audit", settings, client) as job:
        table = CaseTable(job, settings, counting)
        job.require(table.plan, probes=[split.probe for split in table.splits])
        if settings.dry_run:
            return table.plan
        if bins := find_ranges(job.runner, table.predictions, settings):
            table.predictions.read_with(settings.model_copy(update={"bins": settings.bins | bins}))
            table.splits = split_table(job.runner, table.predictions.cases)
        cases = table.count()
        refuse_unusable(settings, cases)
        summary = AuditSummary(
            input=cases.read,
            kind=settings.kind,
            outcomes=cases.outcomes.names if settings.kind == "multiclass" else [],
            favorable=settings.favored,
            favorable_values=_favorable_values(settings, cases),
            rule=settings.rule,
            min_ratio=settings.min_ratio,
            max_gaps=settings.bounds,
            period=settings.period,
            has_label=bool(settings.label),
            has_prediction=bool(settings.prediction),
            min_class_size=settings.min_class_size,
            weight_column=settings.weight_column,
            control=settings.control,
            **_figures(settings, cases),
            run=job.record(),
        )
        failures = list(_flags(summary)) if settings.fail_on_flag else []
        summary = with_history(summary, job.out, rejected=bool(failures))
        write_classes(summary.class_rows(), job.output)
        if settings.csv:
            write_csv(job.runner, job.output, ["classes"])
        run = job.publish(summary, page.drawing(body), failures, is_backfill(summary, job.previous))
        return AuditResult.of(run)


class _Passes(NamedTuple):
    """What the passes after the first one found."""

    search: SubgroupSearch
    strata: Sequence[str]
    sums: dict[str, Sums]
    censuses: list[Census]


def _passes(settings: AuditSettings, cases: Cases) -> _Passes:
    search = SubgroupSearch.run(cases, settings) if settings.search else SubgroupSearch()
    measuring = Measuring(cases, settings.control, search)
    found = measuring.from_first_pass(cases) if settings.is_plain and not cases.left_out else None
    strata = measuring.strata.names if measuring.strata else ()
    return _Passes(search, strata, *(found or measuring.run(cases)))


def _without_few_unlabelled(settings: AuditSettings, cases: Cases, first: _Passes) -> _Passes:
    minimum = settings.min_class_size
    if not (few := list(few_unlabelled(cases, first.censuses, minimum))):
        return first
    again = _passes(settings, cases.without(few))
    # Where attributes have censuses of their own, one may take rows that another cannot spare.
    rows = ((own.rows, again.sums[name].rows) for name, own in first.sums.items())
    return again if all((a - b <= spare_rows(a, minimum)).all() for a, b in rows) else first


def _figures(settings: AuditSettings, cases: Cases) -> dict[str, Any]:
    """The summary's fields on attributes, scores and subgroups."""
    lacks_labels = settings.label and cases.counts.table(cases.outcomes)[ABSENT].any()
    # A plain audit of one attribute gives no total that its named classes could be taken from.
    if len(cases.crosstabs) > 1 or settings.search or settings.score or lacks_labels:
        cases = cases.without_small_pools()
    passes = _passes(settings, cases)
    unlabelled = passes.censuses[0].people_by(LABELLED)[0] if settings.label else 0
    if unlabelled and (settings.prediction or settings.score):
        passes = _without_few_unlabelled(settings, cases, passes)
    search, strata, sums, censuses = passes
    refuse_out_of_range(sums.values())
    publication = Publication(
        censuses, settings.min_class_size, bool(settings.prediction), settings.score
    )
    estimates = {name: Estimates(own, settings, cases.outcomes.names) for name, own in sums.items()}
    shared = Audit(settings, cases.crosstabs, estimates, publication, many_set_aside(cases.read))
    attributes, subgroups = audit_attributes(shared, search if settings.search else None, strata)
    return {
        "attributes": attributes,
        "scores": {k: describe_score(next(iter(sums.values())).scores[k]) for k in settings.score},
        "search": subgroups,
        "protected": cases.read.used - censuses[0].people.sum(),
        "unlabelled": unlabelled,
    }


def _favorable_values(settings: AuditSettings, cases: Cases) -> list[str]:
    names = cases.outcomes.names
    if settings.kind != "binary":
        return [names[k] for k in favorable_places(names, settings)]
    if settings.threshold is not None:
        return [f"{'at least' if settings.favored else 'under'} {settings.threshold:g}"]
    for outcome in cases.table.predictions.outcomes[:1]:
        met = sorted(values_met(cases.counts.tally, outcome.role).values())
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
