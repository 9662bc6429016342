"""`distrep complete`: fill every combination of class and outcome, and see what that changes."""

from dataclasses import replace
from operator import add

import numpy as np
import pyarrow.parquet as pq

from distrep.commands.complete import retraining
from distrep.commands.complete.filling import Filling, list_shortfalls, tabulate_combinations
from distrep.commands.complete.ordering import SCRATCH_BYTES_PER_ROW, Combinations, Keys, order_rows
from distrep.commands.complete.report import body
from distrep.commands.complete.resampling import Resampling, shape_of_rows
from distrep.commands.complete.results import CompleteResult, CompleteSummary, Step, Training
from distrep.commands.complete.settings import CompleteSettings
from distrep.errors import InputError
from distrep.fairness.cases.counting import BAD_WEIGHTS, Cases, CaseTable, Counting, split_table
from distrep.fairness.population import describe_coverage
from distrep.fairness.rates import share
from distrep.report import page
from distrep.runtime import personal
from distrep.runtime.job import MaybeClient, open_job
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
    columns, outcome = settings.attribute_columns, settings.outcome
    counting = Counting({settings.crossing: columns}, settings.min_class_size)
    with open_job("complete", settings, client) as job:
        table = CaseTable(job, settings, counting, survey=True)
        plan = replace(table.plan, scratch_bytes=SCRATCH_BYTES_PER_ROW * table.plan.rows)
        job.require(plan, probes=[split.probe for split in table.splits])
        if settings.dry_run:
            return plan
        cases = table.count()
        filling = Filling.of(cases.crosstabs[settings.crossing], outcome)
        numbering = Combinations(columns, filling.crosstab.position, outcome, filling.rows.size)
        if settings.weight_column and filling.sizes.any():
            filling = _weigh(cases, filling, numbering)
        _refuse_past_limits(settings.crossing, filling)
        curve, training = _fill(settings, cases, filling, numbering)
        personal.declare(job.output, "combinations.parquet")
        with job.output.create("combinations.parquet") as file:
            pq.write_table(tabulate_combinations(filling, columns, outcome), file)
        coverage = filling.combinations, filling.unknown, filling.mean_weights
        summary = CompleteSummary(
            input=cases.read,
            attribute=settings.crossing,
            outcome=outcome,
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


def _weigh(cases: Cases, filling: Filling, numbering: Combinations) -> Filling:
    weights = cases.reduce("weigh", numbering.weights, add, 0)[:-1].reshape(filling.rows.shape)
    if not 0 < weights[filling.crosstab.known].sum() < np.inf:
        raise InputError(BAD_WEIGHTS)
    # The last digits of a sum depend on the order of the rows, and must not decide a copy.
    fractions, powers = np.frexp(np.nan_to_num(share(weights, filling.rows)))
    return replace(filling, mean_weights=np.ldexp(fractions.round(10), powers))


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
    settings: CompleteSettings, cases: Cases, filling: Filling, numbering: Combinations
) -> tuple[list[Step], Training | None]:
    """Write the completed table, and trace the way there."""
    job, runner = cases.table.job, cases.table.job.runner
    splits = split_table(runner, cases.table.predictions.with_rows(cases.counts.tally))
    schema, batch_rows, row_bytes = shape_of_rows(runner, splits)
    features = retraining.find_features(settings.train, schema, settings.label or "")
    sample = replace(filling, rows=retraining.sample_sizes(filling.sizes), without_outcome=0)
    retraining.require_room(features, int(sample.rows.sum()), runner.driver_memory)
    resampling = Resampling(
        sizes=np.append(filling.rows, filling.without_outcome),
        targets=np.append(filling.targets, filling.without_outcome),
        sampled=np.append(sample.rows, 0),
        features=features,
        folder=personal.declare(job.output, "completed.parquet"),
    )
    keys = Keys(numbering, settings.seed, batch_rows, row_bytes)
    drawn = resampling.run(runner, order_rows(runner, job.scratch, splits, keys, resampling.sizes))
    if drawn is None:
        return filling.curve(settings.seed), None
    return retraining.retrain(drawn, sample, settings.seed, settings.favored)
