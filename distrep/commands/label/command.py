"""`distrep label`: from a log of categorical labels to a published consensus."""

from dataclasses import replace

from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.commands.label.classes import describe_labels
from distrep.commands.label.consensus import decide
from distrep.commands.label.raters import write_users
from distrep.commands.label.reading import LABELS, categories_of, known_categories
from distrep.commands.label.report import body
from distrep.commands.label.results import LabelResult, LabelsRecord, LabelSummary
from distrep.commands.label.settings import LabelSettings
from distrep.disparity.checks import require_comparable
from distrep.disparity.describe import describe_reputations
from distrep.disparity.harmonize import LOWEST, harmonize
from distrep.errors import InputError
from distrep.io.schema import TIME
from distrep.models.labels import fit as model
from distrep.models.labels.census import GOLD, Census
from distrep.outputs.gates import check_class_gates, class_failures, shrinkage, staleness
from distrep.outputs.spreadsheet import write_csv
from distrep.ranking.weights import newest_time
from distrep.report import page
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan

# Harmonization multiplies a rater's evidence by at most this. A rater who is near chance has next
# to none, so a larger factor would only magnify noise.
_MOST_FACTOR = 5.0


def label(settings: LabelSettings, client: MaybeClient = None) -> LabelResult | Plan:
    check_class_gates(settings, settings.attributes)
    settings.warn_if_idle()
    with open_job("label", settings, client) as job:
        preparation = Preparation.of(job, settings, kind=LABELS)
        if settings.dry_run:
            return preparation.plan
        log = preparation.run([] if settings.max_age else [TIME.name])
        summary = _label(job, log, settings)
        failures = [
            *class_failures(settings, summary.attributes, summary.harmonization, job.previous),
            *staleness(settings, summary.newest_label, settings.as_of or job.started, "label"),
            *shrinkage(settings, summary, job.previous, "label"),
        ]
        return LabelResult.of(job.publish(summary, page.drawing(body), failures))


def _label(job: Job, log: Log, settings: LabelSettings) -> LabelSummary:
    def with_room(memory: int) -> Log:
        return replace(log, runner=job.runner_with_room(memory))

    categories = categories_of(log)
    classes = {name: log.attributes[name].classes for name in settings.attributes}
    require_comparable(classes, settings.harmonized)
    newest = newest_time(log, settings.as_of) if settings.max_age else None
    columns, sources = {}, list(log.record.sources)
    for role, given in ((GOLD, settings.gold), ("truth", settings.truth)):
        if given is not None:
            columns[role], record = known_categories(given, role, log, settings.storage_options)
            sources.append(record)
    gold = {GOLD: columns[GOLD]} if GOLD in columns else {}
    census = Census.of(with_room(model.census_bytes(log)), gold)
    if not census.given.any():
        raise InputError(
            "No item has more than one label, so raters cannot be compared. Check --item-column, "
            "have some items labelled twice, or give --gold."
        )
    log = with_room(model.census_bytes(log) + model.table_bytes(census))
    fit = model.fit(log, census, gold)

    reputations, stored = fit.reputations, [log.share(fit.reputations)]
    harmonized = factors = None
    if settings.harmonized:
        harmonized = harmonize(log, settings.harmonized, stored, settings.harmonize_by)
        # Only these are published, since the two side by side would give away each class.
        reputations = harmonized.reputations[0].load()
        factors = (reputations / fit.reputations.clip(LOWEST)).clip(max=_MOST_FACTOR)
    decided = decide(fit, census, categories, columns, factors, job.output)
    flagged = write_users(log, census, decided, reputations, job.output)

    counts = [log.share(census.labels)]
    compared = describe_reputations(log, settings.attributes, stored, harmonized, counts)
    log.tally.save_examples(job.output)
    if settings.csv:
        write_csv(log.runner, job.output, ["items"])
    return LabelSummary(
        run=job.record(),
        input=LabelsRecord(**log.record.model_dump(exclude={"scale", "sources"}), sources=sources),
        consensus=decided.consensus,
        flagged=flagged,
        truth=decided.truth,
        harmonization=harmonized.record if harmonized else None,
        attributes={
            name: describe_labels(log, name, one, census, decided.agreed)
            for name, one in compared.items()
        },
        newest_label=newest,
    )
