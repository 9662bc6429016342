"""How much of an attack each method lets through."""

from collections.abc import Iterator

from distrep.attacks.results import AttackSummary, MethodDamage, Outcome, Trial
from distrep.report.findings import Finding
from distrep.report.words import clip, counted, decimal, listing, percent, short_percent

DIRECTIONS = {"bomb": "bombing", "boost": "boosting"}


def find(summary: AttackSummary) -> Iterator[Finding]:
    methods = [m for m in summary.methods if m.method != "mean" and m.geometric_mean is not None]
    plain = sorted((m for m in methods if not m.harmonized), key=lambda m: m.geometric_mean or 0)
    if plain:
        yield _best(plain)
        yield _worst(summary, plain[0])
        if harmonized := [m for m in methods if m.harmonized]:
            yield _harmonized(summary, plain, harmonized)
    else:
        yield Finding("Damage is undefined:", "no attack moved the plain mean.", open=True)
    yield from _plain_mean(summary)
    yield Finding(
        "Only simulated attacks by new accounts were tried.",
        "They say nothing of accounts that first build an honest history, or of larger attacks.",
        open=True,
    )


def _describe(trial: Trial) -> str:
    return (
        f"{trial.attack} {DIRECTIONS[trial.direction]} by {short_percent(trial.size)} more raters"
    )


def _outcomes(summary: AttackSummary, method: str) -> list[tuple[Trial, Outcome]]:
    return [
        (trial, outcome)
        for trial in summary.trials
        for outcome in trial.outcomes
        if outcome.method == method and not outcome.harmonized
    ]


def _best(methods: list[MethodDamage]) -> Finding:
    best, *others = methods
    detail = "That is the geometric mean over every attack and size"
    if others:
        rest = listing([f"{m.method} {percent(m.geometric_mean)}" for m in others])
        detail += f", and the least of the methods tried, against {rest}"
    return Finding(
        f"The {best.method} method lets through {percent(best.geometric_mean)} of the shift that "
        "a plain mean suffers.",
        f"{detail}.",
    )


def _worst(summary: AttackSummary, best: MethodDamage) -> Finding:
    trial, outcome = max(_outcomes(summary, best.method), key=lambda found: found[1].damage or 0)
    return Finding(
        f"At its worst, {best.method} lets {percent(outcome.damage)} through.",
        f"That is under {_describe(trial)}, which moved the targets’ scores by "
        f"{decimal(outcome.score_shift)} and their ranks by {decimal(outcome.rank_shift, 1)} "
        "places on average.",
    )


def _harmonized(
    summary: AttackSummary, plain: list[MethodDamage], harmonized: list[MethodDamage]
) -> Finding:
    after = {m.method: m.geometric_mean for m in harmonized}
    best, *others = (
        f"{m.method} from {percent(m.geometric_mean)} to {percent(after.get(m.method))}"
        for m in plain
    )
    return Finding(
        f"Harmonizing {clip(summary.harmonized_attribute or '')} takes the damage under {best}.",
        f"It takes {listing(others)}." if others else "",
    )


def _plain_mean(summary: AttackSummary) -> Iterator[Finding]:
    if outcomes := _outcomes(summary, "mean"):
        trial, outcome = max(outcomes, key=lambda found: found[1].score_shift)
        yield Finding(
            f"Unweighted, the targets’ scores move by up to {decimal(outcome.score_shift, 2)}, "
            f"and their ranks by {decimal(outcome.rank_shift, 0)} places.",
            f"Those are averages under {_describe(trial)}, which takes "
            f"{counted(trial.accounts, 'new account')}.",
        )
