"""The page of `distrep attack`."""

from collections.abc import Callable, Iterator, Sequence

from distrep.attacks.findings import DIRECTIONS, find
from distrep.attacks.results import AttackSummary, MethodDamage, Outcome, Trial
from distrep.report import charts, heat, page
from distrep.report.layout import Body, Cell, Panel, Row, Section, Table, Topic, Width
from distrep.report.plot import Axis
from distrep.report.words import UNDEFINED, clip, counted, decimal, short_percent

_COLOURS = {"mean": "ink", "weighted": "red", "li": "green", "robust": "blue"}
_FIGURES: dict[str, Callable[[Outcome], Cell]] = {
    "Mean shift of the targets’ scores": lambda o: Cell(decimal(o.score_shift), style="even"),
    "Mean places that the targets moved": lambda o: Cell(decimal(o.rank_shift, 1), style="even"),
    "Kendall’s τ with the unattacked scores": lambda o: Cell(decimal(o.kendall_tau, 4), "", "even"),
}


def draw(summary: AttackSummary) -> str:
    return page.render(summary, body, find)


def body(summary: AttackSummary) -> Body:
    figures = {
        "ratings": f"{summary.input.used:,}",
        "items attacked": f"{len(summary.targets):,}",
        "attacks tried": f"{len(summary.trials):,}",
    }
    sections = [
        Section("Damage", [_by_size(summary)]),
        Section("Attack by attack", [_trials(summary), _targets(summary)]),
    ]
    return Body("Attack", figures, sections)


def _style(method: MethodDamage) -> str:
    return _COLOURS[method.method] + " dashed" * method.harmonized


def _name(method: str) -> str:
    return "plain mean" if method == "mean" else method


def _by_size(summary: AttackSummary) -> Topic:
    lead = (
        "Damage is how far the targets’ scores move, over how far their plain means do: 0 stops "
        "everything, and 1 is no better than the mean. An attack’s size is its new accounts for "
        "each target, as a share of that item’s raters."
    )
    legend = {f"line {_style(m)}": _name(m.method) for m in summary.methods if not m.harmonized}
    if summary.harmonized_attribute:
        legend["line grey dashed"] = "harmonized"
    return Topic("By method and size", lead, list(_curves(summary)), legend)


def _curves(summary: AttackSummary) -> Iterator[Panel]:
    points = [point for method in summary.methods for point in method.by_size]
    x = Axis.covering("Size of the attack", [0, *(p.size for p in points)], short_percent)
    y = Axis.covering("Damage", [0, 1, *(p.worst for p in points if p.worst is not None)])
    for title, figure in (("Typical: the geometric mean", "geometric_mean"), ("At worst", "worst")):
        series = {
            _style(method): [(point.size, getattr(point, figure)) for point in method.by_size]
            for method in summary.methods
        }
        yield Panel(title, charts.curves(series, x, y, 280), "", "half")


def _trials(summary: AttackSummary) -> Topic:
    methods = [m for m in summary.methods if m.method != "mean"]
    methods.sort(key=lambda m: (m.harmonized, m.geometric_mean or 0))
    width: Width = "half" if len(methods) <= 3 else "full"
    panels = [
        Panel(f"Damage by {doing}", _matrix(trials, methods, _damage), "", width)
        for direction, doing in DIRECTIONS.items()
        if (trials := [trial for trial in summary.trials if trial.direction == direction])
    ]
    panels += [
        Panel(title, _matrix(summary.trials, summary.methods, cell), "", "folded")
        for title, cell in _FIGURES.items()
    ]
    lead = (
        "A one-off account rates only its target. The others also rate "
        f"{summary.fillers} popular items: at the opposite extreme (love-hate), at random, or as "
        "most people do (camouflage)."
    )
    legend = {"cell low-2": "lets some through", "cell low-4": "worse than the plain mean"}
    return Topic("Every trial", lead, panels, legend)


def _damage(outcome: Outcome) -> Cell:
    if outcome.damage is None:
        return Cell(UNDEFINED, style="undefined")
    style = "low-4" if outcome.damage > 1 else heat.shade(-outcome.damage, 1.3)
    return Cell(decimal(outcome.damage), style=style)


def _matrix(
    trials: Sequence[Trial], methods: Sequence[MethodDamage], cell: Callable[[Outcome], Cell]
) -> Table:
    both_ways = len({trial.direction for trial in trials}) > 1
    rows: list[Row] = []
    for trial in sorted(trials, key=lambda t: (t.direction, t.attack, t.size)):
        outcomes = {(o.method, o.harmonized): o for o in trial.outcomes}
        attack = f"{trial.attack} {DIRECTIONS[trial.direction]}" if both_ways else trial.attack
        cells = (cell(outcomes[m.method, m.harmonized]) for m in methods)
        rows.append([f"{attack}, {short_percent(trial.size)}", *cells])
    heads = [Cell(_name(m.method), "harmonized" if m.harmonized else "") for m in methods]
    return Table(["Attack and size", *heads], rows, "heat")


def _targets(summary: AttackSummary) -> Topic:
    rows = [
        [clip(t.title or t.item), DIRECTIONS[t.direction], f"{t.ratings:,}", decimal(t.mean, 2)]
        for t in summary.targets
    ]
    lead = (
        f"Drawn with seed {summary.seed} from the most rated items: the better-rated half for "
        "bombing, and the worse for boosting."
    )
    table = Table(["Item", "Attack", "Ratings", "Plain mean"], rows)
    return Topic("The targets", lead, [Panel(counted(len(rows), "target"), table, "", "folded")])
