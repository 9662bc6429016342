"""Refuses a table that, once counted, turns out not to fit the options."""

from collections.abc import Iterable
from math import sqrt

import numpy as np

from distrep.arrays import Ints
from distrep.commands.audit.measuring import Sums
from distrep.commands.audit.settings import AuditSettings
from distrep.errors import InputError
from distrep.fairness.cases.counting import BAD_WEIGHTS, Cases, Counts, values_met
from distrep.fairness.cases.crosstab import ABSENT, Outcomes
from distrep.io.inputs.predictions import canonical

MOST_CLASSES_IN_ALL = 4096
"""Over all attributes. This keeps a summary to some tens of megabytes."""
_BYTES_PER_CLASS = 30_000
"""To build one class's part of the summary and of the report."""
_OUTCOMES_PER_CLASS = 4
"""The figures of this many outcomes take as much room as a class of a binary audit."""


def refuse_unusable(settings: AuditSettings, cases: Cases) -> None:
    counts, outcomes, memory = cases.counts, cases.outcomes, cases.table.job.runner.driver_memory
    for column in settings.score:
        if not len(counts.scores[column].hashes):
            raise InputError(f"The column {column!r} holds no score. Check --score.")
    table = counts.table(outcomes)
    if settings.label and not table[:ABSENT].any():
        if not settings.prediction or settings.kind != "binary":
            raise InputError(f"The column {settings.label!r} holds no label. Check --label.")
    elif settings.kind == "binary":
        _refuse_reversed(settings, table)
    elif settings.kind == "multiclass":
        _refuse_other_outcomes(settings, counts, outcomes)
    else:
        _refuse_yes_and_no(settings, counts)
    classes = sum(len(crosstab.classes.names) for crosstab in cases.crosstabs.values())
    copies = 1 + len(settings.score) + len(outcomes.names) // _OUTCOMES_PER_CLASS
    if classes > (limit := min(MOST_CLASSES_IN_ALL, memory // _BYTES_PER_CLASS) // copies):
        raise InputError(
            f"The attributes have {classes:,} classes in all, and this audit has room for "
            f"{limit:,}. Audit fewer attributes or scores at once, or raise --min-class-size."
        )


def _refuse_yes_and_no(settings: AuditSettings, counts: Counts) -> None:
    for role, column in (("prediction", settings.prediction), ("label", settings.label)):
        if column and role not in counts.amounts:
            raise InputError(
                f"The {role} column {column!r} holds only 0 and 1, not amounts. Leave out --kind "
                "regression, and name a column of probabilities with --score."
            )


def _refuse_other_outcomes(settings: AuditSettings, counts: Counts, outcomes: Outcomes) -> None:
    predicted, true = (values_met(counts.tally, role) for role in ("prediction", "label"))
    if true and not predicted.keys() & true.keys():
        raise InputError(
            f"The predictions {sorted(predicted.values())[:6]} and the labels "
            f"{sorted(true.values())[:6]} have no value in common. Spell both the same way or, "
            "for amounts, give --kind regression."
        )
    for value in settings.favorable_value:
        if canonical(value) not in predicted | true:
            raise InputError(
                f"--favorable-value names {value!r}, which no row has. Choose among: "
                f"{', '.join(map(repr, outcomes.names))}."
            )


def _refuse_reversed(settings: AuditSettings, table: Ints) -> None:
    if not settings.label_positive and _looks_reversed(table):
        accuracy = table[:ABSENT, :ABSENT].trace() / table[:ABSENT].sum()
        raise InputError(
            f"The predictions in {settings.prediction!r} match the labels in {settings.label!r} "
            f"in only {accuracy:.0%} of cases. Do the two mean opposite things, as 'approved' and "
            "'defaulted' do? Give --label-positive the label that a positive prediction foretells."
        )


def _looks_reversed(states: Ints) -> bool:
    """Whether accuracy is far under chance, from rows by [label, prediction].

    A correlation's standard error is 1/√rows. The limits are wide, since this stops a run: four
    errors under 0 with an accuracy under 0.4, or under two above it with an accuracy under 0.25.
    """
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


def refuse_out_of_range(sums: Iterable[Sums]) -> None:
    for one in sums:
        if one.states[0].any() and not 0 < one.states[2].sum() < np.inf:
            raise InputError(BAD_WEIGHTS)
        if not np.isfinite(one.amounts).all():
            raise InputError(
                "Some amounts are too large to sum. Check --prediction and --label for a code "
                "that means 'missing', or write them in a larger unit."
            )
