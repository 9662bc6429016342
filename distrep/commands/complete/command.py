"""`distrep complete`: fill every combination of class and outcome, and see what that changes."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq

from distrep.commands.complete import filling as completion
from distrep.commands.complete import retraining
from distrep.commands.complete.filling import Filling
from distrep.commands.complete.ordering import SCRATCH_BYTES_PER_ROW, Combinations, Keys, order_rows
from distrep.commands.complete.report import body
from distrep.commands.complete.resampling import Resampling, RowShape
from distrep.commands.complete.results import CompleteResult, CompleteSummary, Step, Training
from distrep.commands.complete.settings import CompleteSettings
from distrep.commands.complete.shortfalls import list_shortfalls, tabulate_combinations
from distrep.commands.complete.weighing import weigh
from distrep.errors import InputError
from distrep.fairness.cases.counting import WEIGHT, Counting, account_for_rows, split_table
from distrep.fairness.population import describe_coverage
from distrep.io.formats.source import Source
from distrep.io.predictions import CaseBatch, open_predictions
from distrep.report import page
from distrep.runtime import personal
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan

MAX_COMBINATIONS = 1_000_000
"""Each is a row of `combinations.parquet`, which is built in memory."""
MAX_ROWS = 999_999_999
"""NumPy draws the starting half from no more."""
MAX_GROWTH = 100
"""How many times its input a completed table may be, once it is past `ALWAYS_ALLOWED_ROWS`."""
ALWAYS_ALLOWED_ROWS = 10_000_000
"""A table of this many rows is written in seconds, however small its input."""


def complete(settings: CompleteSettings, client: MaybeClient = None) -> CompleteResult | Plan:
    if settings.train:
        retraining.require_scikit_learn()
    attribute = {settings.crossing: settings.attribute_columns}
    with open_job("complete", settings, client) as job:
        numbers = {WEIGHT: settings.weight_column} if settings.weight_column else {}
        predictions = open_predictions(
            settings, settings.storage_options, numbers, scratch=job.scratch, survey=True
        )
        counting = Counting.prepare(
            job.runner, predictions, attribute, settings.min_class_size, numbers=len(numbers)
        )
        plan = replace(counting.plan, scratch_bytes=SCRATCH_BYTES_PER_ROW * counting.plan.rows)
        job.require(plan, probes=[split.probe for split in counting.splits])
        if settings.dry_run:
            return plan
        counts, _, crosstabs = counting.run(job.runner)
        filling = Filling.of(crosstabs[settings.crossing], settings.outcome)
        numbering = Combinations(
            settings.attribute_columns,
            filling.crosstab.position,
            settings.outcome,
            filling.rows.size,
        )
        if settings.weight_column and filling.sizes.any():
            filling = weigh(job.runner, counting, numbering, filling)
        _refuse_past_limits(settings.crossing, filling)
        curve, training = _fill(
            job, settings, predictions.with_rows(counts.tally), filling, numbering
        )
        personal.declare(job.output, "combinations.parquet")
        with job.output.create("combinations.parquet") as file:
            listed = tabulate_combinations(filling, settings.attribute_columns, settings.outcome)
            pq.write_table(listed, file)
        coverage = filling.combinations, filling.unknown, filling.mean_weights
        summary = CompleteSummary(
            input=account_for_rows(job, counts.tally, predictions),
            attribute=settings.crossing,
            outcome=settings.outcome,
            min_class_size=settings.min_class_size,
            weight_column=settings.weight_column,
            before=describe_coverage(filling.sizes, *coverage),
            after=describe_coverage(filling.filled, *coverage),
            completed_rows=filling.completed_rows,
            added_rows=filling.targets.sum() - filling.rows.sum(),
            empty_combinations=filling.combinations - np.count_nonzero(filling.weights),
            shortfalls=list_shortfalls(filling),
            curve=curve,
            training=training,
            run=job.record(),
        )
        return CompleteResult.of(job.publish(summary, page.drawing(body)))


def _refuse_past_limits(attribute: str, filling: Filling) -> None:
    remedy = "Cut a number into ranges with --bins, or cross fewer columns."
    sizes, rows = filling.sizes, filling.completed_rows
    if not sizes.any():
        raise InputError(
            f"No row has both an outcome and a value for {attribute!r}. Check the columns."
        )
    if filling.combinations > MAX_COMBINATIONS:
        raise InputError(
            f"{attribute!r} and the outcome make {filling.combinations:,} combinations, and the "
            f"limit is {MAX_COMBINATIONS:,}. {remedy}"
        )
    limit = min(MAX_ROWS, max(ALWAYS_ALLOWED_ROWS, MAX_GROWTH * int(filling.rows.sum())))
    if rows > limit:
        raise InputError(
            f"The completed table would have {rows:,} rows, {sizes.max():,} in each of "
            f"{np.count_nonzero(sizes):,} combinations. The limit for this input is {limit:,}. "
            + remedy
        )


def _fill(
    job: Job,
    settings: CompleteSettings,
    cases: Source[CaseBatch],
    filling: Filling,
    numbering: Combinations,
) -> tuple[list[Step], Training | None]:
    """Write the completed table, and trace the way there."""
    runner, splits = job.runner, split_table(job.runner, cases)
    shape = RowShape.of(runner, splits)
    features = retraining.find_features(settings.train, shape.schema, settings.label or "")
    sample = replace(filling, rows=retraining.sample_sizes(filling.sizes), without_outcome=0)
    retraining.require_room(features, int(sample.rows.sum()), runner.driver_memory)
    resampling = Resampling(
        sizes=np.append(filling.rows, filling.without_outcome),
        targets=np.append(filling.targets, filling.without_outcome),
        sampled=np.append(sample.rows, 0),
        features=features,
        folder=personal.declare(job.output, "completed.parquet"),
    )
    keys = Keys(numbering, settings.seed, shape.batch_rows(runner), shape.row_bytes)
    drawn = resampling.run(runner, order_rows(runner, job.scratch, splits, keys, resampling.sizes))
    if drawn is None:
        return _curve(filling, settings.seed), None
    return retraining.retrain(drawn, sample, settings.seed, settings.favored)


def _curve(filling: Filling, seed: int) -> list[Step]:
    """The paper's curve needs no rows: the counts of each combination settle it."""
    crosstab, compared = filling.crosstab, filling.crosstab.classes.compared
    return [
        Step(
            **filling.progress(step),
            **completion.independence(crosstab.by_class(step * filling.mean_weights)[compared]),
        )
        for step in filling.steps(np.random.default_rng(seed))
    ]
