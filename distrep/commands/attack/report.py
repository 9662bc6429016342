"""The page of `distrep attack`."""

from collections.abc import Callable, Sequence

from distrep.commands.attack.campaigns import ACCOUNTS, THIN
from distrep.commands.attack.findings import (
    DIRECTIONS,
    best_finding,
    chosen_method,
    describe,
    find,
    name_of,
    published,
    worst_case,
    worst_finding,
)
from distrep.commands.attack.results import AttackSummary, Damage, MethodDamage, Shift, SizeDamage
from distrep.report import charts, heat
from distrep.report.layout import Answer, Body, Cell, Panel, Row, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import UNDEFINED, clip, counted, decimal, short_percent

_ALARMING_DAMAGE = 0.25
"""The most that the screen should let through of a three-day attack."""
_FIGURES: dict[str, Callable[[Shift], str]] = {
    "Mean shift of the targets’ scores": lambda shift: decimal(shift.score_shift),
    "Mean places that the targets moved": lambda shift: decimal(shift.rank_shift, 1),
    "Kendall’s τ with the unattacked scores": lambda shift: decimal(shift.kendall_tau, 4),
}
_METHOD = {
    "Trials": "Each trial adds simulated ratings to a copy of the log, and ranks it as distrep "
    "rank would: under each method, without the screen and with it. Each ranking is compared with "
    "that of the log as it is, under the same settings.",
    "Damage": "Damage is the mean absolute shift of the targets’ scores, over that of their plain "
    "means. A new item has no score to move, so its rank score is compared with the mean score.",
}


def body(summary: AttackSummary) -> Body:
    figures = {
        "ratings": f"{summary.input.used:,}",
        "items attacked": f"{len({target.item for target in summary.targets}):,}",
        "attacks tried": f"{len(summary.trials):,}",
    }
    targets = [_targets(summary)] if summary.targets else []
    sections = [
        Section("Damage", [_by_method(summary)]),
        Section("Attack by attack", [_trials(summary), *targets]),
    ]
    findings = list(find(summary))
    return Body("Attack", figures, sections, _answers(summary), method=_METHOD, findings=findings)


def _answers(summary: AttackSummary) -> list[Answer]:
    worst = published(summary, chosen_method(summary)).worst
    if worst is None:
        return []
    return [
        Answer(
            "How exposed is the ranking?",
            worst_finding(summary).lead,
            "alert" if worst > _ALARMING_DAMAGE else "calm",
            "Attack by attack",
        ),
        Answer("Which method resists best?", best_finding(summary).lead, section="Damage"),
    ]


def _by_screen(method: MethodDamage) -> dict[str, Damage]:
    """Under the colour that stands for each."""
    return {"grey": method} | ({"blue": method.screened} if method.screened else {})


def _by_method(summary: AttackSummary) -> Topic:
    lead = "An attack’s size is its accounts for each popular target, as a share of its raters."
    methods = summary.methods[1:]
    worst = [damage.worst or 0 for method in methods for damage in _by_screen(method).values()]
    x = Axis.covering("Damage", [0, 1, *worst])
    panels = [_overview(summary)]
    for title, figure in (("Typical: the geometric mean", "geometric_mean"), ("At worst", "worst")):
        rows = {
            name_of(method): [
                charts.Estimate(getattr(damage, figure), style=colour)
                for colour, damage in _by_screen(method).items()
            ]
            for method in methods
        }
        panels.append(Panel(title, charts.estimates(rows, x, rule=1), "", "half"))
    if methods[0].by_size:
        panels.append(Panel("By size: typical, and at worst", _by_size(methods)))
    legend = {"dot grey": "without the screen"}
    if summary.screen != "off":
        legend["dot blue"] = "with the screen"
    return Topic("By method", lead, panels, legend)


def _overview(summary: AttackSummary) -> Panel:
    def cell(damage: Damage) -> Cell:
        return Cell(decimal(damage.geometric_mean), decimal(damage.worst, 2))

    def worst(method: MethodDamage) -> Cell:
        name = "" if method.worst is None else describe(worst_case(summary, method)[0])
        return Cell(name, style="words")

    rows: list[Row] = [
        [name_of(method), *map(cell, _by_screen(method).values()), worst(method)]
        for method in summary.methods[1:]
    ]
    screens = ["No screen", "Screened"][: 1 if summary.screen == "off" else 2]
    table = Table(["Method", *screens, Cell("Worst attack", style="words")], rows)
    note = (
        "Damage is how far the targets’ scores move, over how far their plain means do: 0 stops "
        "everything, and 1 is no better than the mean. Each figure is a geometric mean over "
        f"{counted(len(summary.trials), 'attack')}."
    )
    return Panel("Damage, and its worst", table, note, brief=len(rows))


def _by_size(methods: Sequence[MethodDamage]) -> Table:
    def cell(point: SizeDamage) -> Cell:
        return Cell(decimal(point.geometric_mean), decimal(point.worst))

    rows: list[Row] = [
        [name_of(method) + ", screened" * (damage is not method), *map(cell, damage.by_size)]
        for method in methods
        for damage in _by_screen(method).values()
    ]
    return Table(["Method", *(short_percent(point.size) for point in methods[0].by_size)], rows)


def _trials(summary: AttackSummary) -> Topic:
    lead = (
        "The worst attacks come first. A one-off account rates only its target. Other new accounts "
        "also rate some popular items: at the opposite extreme (love-hate), at random, or as most "
        "people do (camouflage). A brigade is made of existing users. So are framing and seeding, "
        "which try to make a target’s honest raters the incident. Ratings are at the end of "
        "the scale unless they are mild."
    )
    damages = {"Damage without the screen": _matrix(summary, _damage, screened=False)}
    if summary.screen != "off":
        damages = {"Damage with the screen": _matrix(summary, _damage, screened=True)} | damages
    panels = [Panel(title, table) for title, table in damages.items()]
    is_capped = summary.screen == "cap"
    for title, figure in _FIGURES.items():
        table = _matrix(summary, _unshaded(figure), is_capped)
        panels.append(Panel(title + ", with the screen" * is_capped, table, "", "folded"))
    legend = {"cell low-2": "lets some through", "cell low-4": "worse than the plain mean"}
    return Topic("Every trial", lead, panels, legend)


def _unshaded(figure: Callable[[Shift], str]) -> Callable[[Shift], Cell]:
    return lambda shift: Cell(figure(shift), style="even")


def _damage(shift: Shift) -> Cell:
    if shift.damage is None:
        return Cell(UNDEFINED, style="undefined")
    style = "low-4" if shift.damage > 1 else heat.shade(-shift.damage, 1.3)
    return Cell(decimal(shift.damage), style=style)


def _matrix(summary: AttackSummary, cell: Callable[[Shift], Cell], screened: bool) -> Table:
    chosen = summary.methods.index(chosen_method(summary))
    trials = sorted(
        summary.trials, key=lambda trial: -(published(summary, trial.outcomes[chosen]).damage or 0)
    )
    # The plain mean's damage is 1 by definition.
    shown = slice(1 if cell is _damage else 0, None)
    rows: list[Row] = [
        [describe(trial), *(cell((screened and o.screened) or o) for o in trial.outcomes[shown])]
        for trial in trials
    ]
    heads = [Cell(m.method, "harmonized" * m.harmonized) for m in summary.methods[shown]]
    return Table(["Attack", *heads], rows, "heat")


def _targets(summary: AttackSummary) -> Topic:
    rows = [
        [
            clip(target.title or target.item),
            target.kind,
            DIRECTIONS[target.direction],
            f"{target.ratings:,}",
            decimal(target.mean, 2),
        ]
        for target in summary.targets
    ]
    lead = (
        f"Drawn with seed {summary.seed}: from the better-rated half for bombing, and from the "
        f"worse for boosting. Framing and seeding take the most exposed. "
        f"A thin item has {THIN[0]} to {THIN[-1]} ratings, and is attacked by "
        f"{ACCOUNTS['thin']} accounts."
    )
    table = Table(["Item", "Kind", "Attack", "Ratings", "Plain mean"], rows)
    return Topic("The targets", lead, [Panel(counted(len(rows), "target"), table, "", "folded")])
