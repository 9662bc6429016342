"""The worst attack found, and how much of the attacks each method lets through."""

from collections.abc import Iterator
from typing import Any

from distrep.commands.attack.campaigns import Scenario
from distrep.commands.attack.results import (
    AttackSummary,
    MethodDamage,
    Outcome,
    Shift,
    Trial,
)
from distrep.ranking.variants import MEAN
from distrep.report.findings import Finding
from distrep.report.words import clip, counted, decimal, listing, percent, short_percent
from distrep.screening.limits import MOST_ADDED, MOST_FACTOR

DIRECTIONS = {"bomb": "bombing", "boost": "boosting"}
_TARGETS = {"thin": "of thin items", "new": "of a new item"}
_TIMINGS = {"burst": "in three days", "trickle": "trickled"}
_PROFILES = {
    "largest": "in the largest class",
    "smallest": "in the smallest class",
    "own": "in a class of their own",
}


def describe(trial: Trial | Scenario) -> str:
    """Such as `mild brigade bombing by 30% more raters, trickled`."""
    strength = "mild " if trial.strength == "mild" else ""
    extent = _TARGETS.get(trial.targets) or f"by {short_percent(trial.size or 0)} more raters"
    what = f"{strength}{trial.attack} {DIRECTIONS[trial.direction]} {extent}"
    timing = (
        "before the first rating" if trial.attack == "seeding" else _TIMINGS.get(trial.timing or "")
    )
    details = timing, _PROFILES.get(trial.profile)
    return ", ".join([what, *filter(None, details)])


def name_of(method: MethodDamage | Outcome) -> str:
    name = "plain mean" if method.method == MEAN else method.method
    return f"{name}, harmonized" if method.harmonized else name


def published(summary: AttackSummary, unscreened: Any) -> Any:
    """An `Outcome` or a `MethodDamage`, under the run's own setting of `--screen`."""
    return unscreened.screened if summary.screen == "cap" and unscreened.screened else unscreened


def worst_case(summary: AttackSummary, method: MethodDamage) -> tuple[Trial, Shift]:
    place = summary.methods.index(method)
    cases = ((trial, published(summary, trial.outcomes[place])) for trial in summary.trials)
    return max(cases, key=lambda case: round(case[1].damage or 0, 6))


def chosen_method(summary: AttackSummary) -> MethodDamage:
    """The first of `--method`, which is `rank`'s default unless given, and harmonized if asked."""
    harmonized = summary.harmonized_attribute is not None
    return next(m for m in summary.methods[1:] if m.harmonized == harmonized)


def find(summary: AttackSummary) -> Iterator[Finding]:
    yield worst_finding(summary)
    if summary.methods[0].worst is not None:
        yield from _screen(summary)
        yield best_finding(summary)
        yield from _bound(summary)
        yield from _new_item(summary)
        yield from _harmonization(summary)
    if summary.screen != "off" and not any(trial.timing for trial in summary.trials):
        detail = "So the screen could look for crowds of throwaway accounts, but not for bursts."
        yield Finding("The log has no dates.", detail, open=True)
    yield Finding(
        "Only simulated attacks were tried.",
        "They say nothing of larger attacks, or of ones that adapt to the screen and the method.",
        open=True,
    )


def worst_finding(summary: AttackSummary) -> Finding:
    method = chosen_method(summary)
    if method.worst is None:
        return Finding("Damage is undefined:", "no attack moved the plain mean.", open=True)
    trial, shift = worst_case(summary, method)
    screen = "with" if summary.screen == "cap" else "without"
    detail = (
        f"It takes {counted(trial.accounts, 'account')}, and moves the targets’ scores by "
        f"{decimal(shift.score_shift)} and their ranks by {decimal(shift.rank_shift, 1)} places on "
        "average."
    )
    if others := [
        f"{other.method} {percent(published(summary, other).damage)}"
        for other in trial.outcomes[1:]
        if other.harmonized == method.harmonized and other.method != method.method
    ]:
        detail += f" The other methods let through: {listing(others, len(others))}."
    return Finding(
        f"The worst attack found is {describe(trial)}: {percent(shift.damage)} of it gets through "
        f"{name_of(method)}, {screen} the screen.",
        detail,
        brief=True,
    )


def _screen(summary: AttackSummary) -> Iterator[Finding]:
    method = chosen_method(summary)
    if not method.screened:
        return
    place = summary.methods.index(method)
    outcomes = (trial.outcomes[place] for trial in summary.trials)
    pairs = [(o.damage, o.screened.damage or 0) for o in outcomes if o.screened and o.damage]
    halved = sum(screened <= unscreened / 2 for unscreened, screened in pairs)
    yield Finding(
        f"The screen at least halves the damage in {halved} of {counted(len(pairs), 'attack')}.",
        f"It takes their geometric mean from {percent(method.geometric_mean)} to "
        f"{percent(method.screened.geometric_mean)} under {name_of(method)}.",
    )


def _bound(summary: AttackSummary) -> Iterator[Finding]:
    cases = [
        (outcome.excess, trial, outcome)
        for trial in summary.trials
        for outcome in trial.outcomes
        if outcome.excess is not None
    ]
    if not cases:
        return
    excess, trial, outcome = max(cases, key=lambda case: round(case[0], 6))
    detail = (
        f"With the screen, a target’s score may move {MOST_FACTOR} times as far as without it, and "
        f"{short_percent(MOST_ADDED)} of the scale more."
    )
    if round(excess, 3) > 0:
        detail += (
            f" The most in any trial is {percent(excess)} more, under {name_of(outcome)} and "
            f"{describe(trial)}."
        )
    lead = "No attack" if excess <= MOST_ADDED else "An attack"
    yield Finding(f"{lead} turned the screen on honest raters past its bound.", detail)


def best_finding(summary: AttackSummary) -> Finding:
    def typical(method: MethodDamage) -> float:
        return published(summary, method).geometric_mean or 0

    best, *others = sorted((m for m in summary.methods[1:] if not m.harmonized), key=typical)
    trial, shift = worst_case(summary, best)
    screen = "with" if summary.screen == "cap" else "without"
    detail = f"That is the geometric mean over every attack {screen} the screen"
    if others:
        rest = listing([f"{m.method} {percent(typical(m))}" for m in others], len(others))
        detail += f", and the least of the methods tried, against {rest}"
    return Finding(
        f"The {best.method} method lets through {percent(typical(best))} of the shift that a plain "
        "mean suffers.",
        f"{detail}. At its worst it lets through {percent(shift.damage)}, under {describe(trial)}.",
    )


def _new_item(summary: AttackSummary) -> Iterator[Finding]:
    method = chosen_method(summary)
    place = summary.methods.index(method)
    ranks = [
        (published(summary, trial.outcomes[place]).best_rank, trial.accounts, trial.attack)
        for trial in summary.trials
        if trial.targets == "new"
    ]
    if ranks:
        rank, accounts, attack = min(ranks)
        yield Finding(
            f"{counted(accounts, 'account')} can put a new item at rank {rank:,} of "
            f"{summary.input.items + 1:,}.",
            f"That is by the {attack} attack, under {name_of(method)}.",
        )


def _harmonization(summary: AttackSummary) -> Iterator[Finding]:
    added: dict[str, float] = {}
    for trial in summary.trials:
        damages = {(o.method, o.harmonized): published(summary, o).damage for o in trial.outcomes}
        for (method, harmonized), damage in damages.items():
            if harmonized and damage is not None:
                more = damage - (damages[method, False] or 0)
                added[method] = max(added.get(method, 0), more)
    if added:
        most = [f"{decimal(more)} under {method}" for method, more in added.items()]
        yield Finding(
            f"Harmonizing {clip(summary.harmonized_attribute or '')} adds up to "
            f"{decimal(max(added.values()))} to the damage of an attack.",
            f"It adds at most {listing(most, len(most))}.",
        )
