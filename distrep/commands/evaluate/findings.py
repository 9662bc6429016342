"""Which method to use, in plain sentences."""

from collections.abc import Iterator

from distrep.commands.evaluate.results import (
    BAYESIAN,
    EvaluateSummary,
    Gain,
    Holdout,
    MethodAccuracy,
)
from distrep.ranking.variants import MEAN
from distrep.report.findings import Finding
from distrep.report.words import UNDEFINED, counted, decimal, listing, percent

_AVERAGES = {MEAN: "plain mean", BAYESIAN: "Bayesian average"}


def name_of(method: MethodAccuracy) -> str:
    return _AVERAGES.get(method.method, method.method)


def verdict(summary: EvaluateSummary) -> str:
    """One sentence: the method to use and what it gains, or that none is clearly better."""
    best = summary.method(summary.best)
    if best.truth and not (best.truth.over_mean and best.truth.over_bayesian):
        return "No method is clearly better: an average already matches the known values exactly."
    if best.truth:
        gains = (
            f"removes {gain_text(best.truth.over_mean, '%')} of the plain mean’s error against the "
            f"known values, and {gain_text(best.truth.over_bayesian, '%')} of the Bayesian "
            "average’s"
        )
    else:
        gains = (
            f"agrees with held-out users {percent(best.agreement)} of the time, a gain of "
            f"{gain_text(best.over_mean, ' points')} on the plain mean and "
            f"{gain_text(best.over_bayesian, ' points')} on the Bayesian average"
        )
    if summary.recommended:
        return f"Use --method {best.method}: it {gains} (95% intervals in brackets)."
    return (
        "No method is clearly better than a plain or a Bayesian average on this log: the best, "
        f"{best.method}, {gains} (95% intervals in brackets)."
    )


def gain_text(gain: Gain | None, unit: str = "") -> str:
    """In hundredths, with its interval."""
    if gain is None:
        return UNDEFINED
    digits = 1 if unit == "%" else 2
    value, low, high = (decimal(100 * x, digits) for x in (gain.value, *gain.interval))
    return f"{value}{unit} ({low} to {high})"


def worth_text(method: MethodAccuracy, holdout: Holdout) -> str:
    """Beyond the ends of the curve, only a bound is known."""
    if method.worth is None or method.worth_interval is None:
        return UNDEFINED
    least, most = holdout.curve[0].multiple, holdout.curve[-1].multiple
    value, low, high = (
        f"{'≤' * (x < least + 1e-9)}{'≥' * (x > most - 1e-9)}{x:.2f}"
        for x in (method.worth, *method.worth_interval)
    )
    return value if low == high else f"{value} ({low} to {high})"


def find(summary: EvaluateSummary) -> Iterator[Finding]:
    holdout, methods = summary.holdout, summary.methods[2:]
    if holdout is None:
        lead = "Agreement with held-out users was not measured."
        yield Finding(lead, "The log has too few users who rated two items differently.", open=True)
    else:
        yield _worth(summary.method(summary.best), holdout)
    gains = {method.method: (method.truth or method).over_bayesian for method in methods}
    if worse := [name for name, gain in gains.items() if gain and gain.interval[1] < 0]:
        yield Finding(f"The Bayesian average is clearly more accurate than {listing(worse)}.")
    yield Finding(
        "Accuracy is not resistance to attack.",
        "Held-out users are taken to be honest. The attack command measures resistance.",
        open=True,
    )


def _worth(best: MethodAccuracy, holdout: Holdout) -> Finding:
    how = (
        f"Each of {holdout.splits} splits fitted {counted(holdout.fitted_users, 'user')}, and "
        f"about {holdout.judging_users:,} others judged the result."
    )
    if best.worth is None:
        return Finding(
            "What the methods are worth in raters cannot be told.",
            f"More raters did not steadily improve the Bayesian average. {how}",
            open=True,
        )
    return Finding(
        f"A Bayesian average needs {worth_text(best, holdout)} times the raters to agree with "
        f"held-out users as often as {best.method} does.",
        how,
    )
