"""`distrep evaluate`: each method against held-out users, and against known values."""

import logging
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log
from distrep.blocks.prepare import Preparation
from distrep.blocks.stored import Stored, discard
from distrep.commands.evaluate import splits
from distrep.commands.evaluate.measures import Judges, error_removed, worth
from distrep.commands.evaluate.report import body
from distrep.commands.evaluate.results import (
    BAYESIAN,
    CurvePoint,
    EvaluateResult,
    EvaluateSummary,
    Holdout,
    MethodAccuracy,
    TruthAccuracy,
)
from distrep.commands.evaluate.settings import EvaluateSettings
from distrep.commands.evaluate.splits import UserSplit
from distrep.commands.evaluate.truth import Truth
from distrep.disparity.checks import require_two_classes
from distrep.errors import InputError
from distrep.models.means import Means, item_means
from distrep.models.order import bayesian_average, prior_weight_of
from distrep.ranking.kendall import kendall_taus
from distrep.ranking.scoring import warn_of_idle_options
from distrep.ranking.variants import MEAN, rank_variants
from distrep.ranking.weights import unused_columns, weigh
from distrep.report import page
from distrep.report.words import counted
from distrep.runtime.job import Job, MaybeClient, open_job
from distrep.runtime.plan import Plan
from distrep.screening.incidents import Incidents, find_incidents, screen_as_decided
from distrep.screening.screen import Screened

logger = logging.getLogger(__name__)

MULTIPLES = (0.25, 0.5, 1.0, 1.5, 2.4)
"""The Bayesian average is also fitted to these multiples of the methods' users."""
HELD_OUT = 0.4
"""The share of users that the largest multiple of the largest `--fit-share` leaves to judge."""
FEWEST_FITTED = 4
"""With fewer, the smallest multiple would fit nobody."""
# Judging by more ratings than this would take longer, and hardly narrow the intervals.
_MOST_JUDGED_RATINGS = 1_000_000


def evaluate(settings: EvaluateSettings, client: MaybeClient = None) -> EvaluateResult | Plan:
    if settings.attribute:
        logger.warning(
            "--attribute has no effect on an evaluation. `distrep rank` measures classes."
        )
    warn_of_idle_options(settings, settings.method)
    with open_job("evaluate", settings, client) as job:
        preparation, truth = Preparation.of(job, settings), None
        if settings.truth is not None:
            truth = Truth.read(settings.truth, preparation.input, settings.storage_options)
        if settings.dry_run:
            return preparation.plan
        log = weigh(preparation.run(unused_columns(settings)), settings)
        # The splits take hundreds of stages, too many to log a line for each.
        incidents = find_incidents(job, log.quiet(), settings)
        summary = _evaluate(job, incidents, truth, settings)
        return EvaluateResult.of(job.publish(summary, page.drawing(body)))


def _evaluate(
    job: Job, incidents: Incidents, truth: Truth | None, settings: EvaluateSettings
) -> EvaluateSummary:
    log = incidents.log
    known = truth.among(log) if truth else None
    if name := settings.harmonized:
        require_two_classes(name, log.attributes[name].classes)
    holdout, methods = _hold_out(incidents, settings)
    if known:
        pairs = zip(methods, _against_truth(incidents.screened, *known, settings), strict=True)
        methods = [method.model_copy(update={"truth": found}) for method, found in pairs]
    elif not holdout:
        raise InputError(
            f"{_why_none_held_out(log, settings)} Give more ratings, or the known values of items "
            "with --truth."
        )
    best = max(methods[2:], key=lambda m: -m.truth.error if m.truth else m.agreement or 0)
    judged = best.truth or best
    is_clear = all(gain and gain.is_clear for gain in (judged.over_mean, judged.over_bayesian))
    sources = [*log.record.sources, *([truth.record] if truth else [])]
    log.tally.save_examples(job.output)
    return EvaluateSummary(
        run=job.record(),
        input=log.record.model_copy(update={"sources": sources}),
        seed=settings.seed,
        harmonized_attribute=settings.harmonized,
        holdout=holdout,
        known_items=len(known[0]) if known else None,
        methods=methods,
        best=best.method,
        recommended=best.method if is_clear else None,
    )


def _why_none_held_out(log: Log, settings: EvaluateSettings) -> str:
    users = log.record.users
    if users * settings.fit_share < FEWEST_FITTED:
        return (
            f"Each split needs {FEWEST_FITTED} users to fit, and --fit-share "
            f"{settings.fit_share:g} of {counted(users, 'user')} is fewer."
        )
    return "Too few users have rated two items differently, and only they can judge a ranking."


def _rank_scores(screened: Screened, plain: Means, settings: EvaluateSettings) -> Iterator[Floats]:
    """The plain mean, the Bayesian average, and each method as `rank` would publish it."""
    published = bool(settings.harmonized), settings.screen == "cap"
    for variant, scores, rank_scores in rank_variants(screened, plain, settings.method, settings):
        if variant.method == MEAN:
            yield from (scores, rank_scores)
        elif (variant.harmonized, variant.screened) == published:
            yield rank_scores


def _against_truth(
    screened: Screened, codes: Ints, values: Floats, settings: EvaluateSettings
) -> list[TruthAccuracy]:
    rankings = _rank_scores(screened, item_means(screened.given.unweighted()), settings)
    scores = [ranking[codes] for ranking in rankings]
    errors = [(own - values).round(12) ** 2 for own in scores]
    return [
        TruthAccuracy(
            error=np.sqrt(own.mean()),
            kendall_tau=tau,
            over_mean=error_removed(own, errors[0]),
            over_bayesian=error_removed(own, errors[1]),
        )
        for own, tau in zip(errors, kendall_taus(values, scores), strict=True)
    ]


def _hold_out(
    incidents: Incidents, settings: EvaluateSettings
) -> tuple[Holdout | None, list[MethodAccuracy]]:
    log = incidents.log
    names, fitted = [MEAN, BAYESIAN, *settings.method], log.record.users * settings.fit_share
    unmeasured = None, [MethodAccuracy(method=name) for name in names]
    if fitted < FEWEST_FITTED:
        return unmeasured
    hashes, by_split = splits.hash_users(log), []
    for number in range(settings.splits):
        logger.info("Split %d of %d", number + 1, settings.splits)
        split = UserSplit.draw(log, hashes, settings.seed, number)
        by_split.append(_try_split(incidents, hashes, split, settings))
    *sums, counts = np.stack(by_split, axis=1)
    judges = Judges(counts)
    if not judges.suffice:
        return unmeasured

    curve = np.array([judges.mean(own)[0] for own in sums[len(names) :]])
    holdout = Holdout(
        splits=settings.splits,
        fitted_users=round(fitted),
        judging_users=round(counts.sum() / settings.splits),
        curve=[CurvePoint(multiple=k, agreement=a) for k, a in zip(MULTIPLES, curve, strict=True)],
    )
    pairs = zip(names, sums, strict=False)
    return holdout, [_accuracy(name, own, sums[0], sums[1], judges, curve) for name, own in pairs]


def _try_split(
    incidents: Incidents, hashes: list[Stored], split: UserSplit, settings: EvaluateSettings
) -> Floats:
    """Judge the averages, the methods, and then the Bayesian average at each multiple."""
    log, share = incidents.log, settings.fit_share
    rated = splits.plain_sums(log, hashes, split, share)[1] > 0
    with splits.first_users(log, hashes, split, share, rated) as sample:
        _require_harmonizable(sample, settings)
        plain = item_means(sample.unweighted())
        screened = screen_as_decided(sample, settings, incidents.applied)
        fitted = _rank_scores(screened, plain, settings)
        rankings = [log.share(_completed(scores, rated)) for scores in fitted]
        screened.discard()
    prior_weight = prior_weight_of(plain, settings.prior)
    for multiple in MULTIPLES:
        totals, counts = splits.plain_sums(log, hashes, split, share * multiple)
        rated = counts > 0
        scores = bayesian_average(totals[rated] / counts[rated], counts[rated], prior_weight)
        rankings.append(log.share(_completed(scores, rated)))
    judging = min(HELD_OUT, _MOST_JUDGED_RATINGS / log.record.used)
    found = splits.judge(log, hashes, split, judging, rankings)
    discard(log.scratch, [stored.name for stored in rankings])
    return found


def _require_harmonizable(sample: Log, settings: EvaluateSettings) -> None:
    name = settings.harmonized
    if name and len(sample.attributes[name].classes.compared) < 2:
        raise InputError(
            f"A split fits {sample.record.users:,} users, and they hold fewer than two classes of "
            f"{name!r} with {settings.min_class_size} raters each. Lower --min-class-size, or "
            "evaluate without --harmonize."
        )


def _completed(scores: Floats, rated: NDArray[np.bool_]) -> Floats:
    """An item that no fitted user has rated stands at the mean of the others."""
    complete = np.full(len(rated), scores.mean())
    complete[rated] = scores
    return complete


def _accuracy(
    name: str, sums: Floats, of_mean: Floats, of_bayesian: Floats, judges: Judges, curve: Floats
) -> MethodAccuracy:
    (agreement, (low, high)), gain = judges.mean(sums), judges.gain(sums, of_bayesian)
    worths = None
    if (np.diff(curve) > 0).all():
        level = curve[MULTIPLES.index(1)]
        worths = [
            worth(level + g, np.array(MULTIPLES), curve) for g in (gain.value, *gain.interval)
        ]
    return MethodAccuracy(
        method=name,
        agreement=agreement,
        agreement_interval=(max(low, 0), min(high, 1)),
        worth=worths[0] if worths else None,
        worth_interval=(worths[1], worths[2]) if worths else None,
        over_mean=judges.gain(sums, of_mean),
        over_bayesian=gain,
    )
