"""The page of `distrep evaluate`."""

from typing import Literal

from distrep.commands.evaluate.findings import find, gain_text, name_of, verdict, worth_text
from distrep.commands.evaluate.results import EvaluateSummary, Gain, Holdout, MethodAccuracy
from distrep.report import charts
from distrep.report.layout import Answer, Body, Panel, Section, Table, Topic
from distrep.report.plot import Axis
from distrep.report.words import clip, counted, decimal, percent

_HELD_OUT, _KNOWN = "Held-out users", "Known values"
_WORTH = "Worth is how many times the raters a Bayesian average needs to agree as often."
_METHOD = {
    "Agreement": (
        "Users are split at random. Each method is fitted to some of them. For each held-out user, "
        "agreement is the share of the pairs of items that they rated differently which the "
        "ranking puts in the same order. A tie counts half, so chance is 50%. An item that no "
        "fitted user rated stands at the mean of the others."
    ),
    "The averages": (
        "The plain mean takes no weights and no prior. The Bayesian average is the plain mean, "
        "pulled towards the mean of all items by the same prior as the weighted method has. "
        "Neither is screened, so a method’s gain includes what the screen and any weights do."
    ),
    "Worth": (
        "The Bayesian average is also fitted to fewer and to more users. A method’s worth is how "
        "many times its own raters that average needs to agree as often."
    ),
    "Intervals": (
        "They are at 95%. Those of agreement allow for the sample of users and for the splits, and "
        "those of error for the sample of known items."
    ),
}


def body(summary: EvaluateSummary) -> Body:
    read, sections = summary.input, []
    if summary.known_items:
        sections.append(Section(_KNOWN, [_known(summary, summary.known_items)]))
    if summary.holdout:
        sections.append(Section(_HELD_OUT, [_held_out(summary, summary.holdout)]))
    tone: Literal["calm", "unknown"] = "calm" if summary.recommended else "unknown"
    answer = Answer("Which method should I use?", verdict(summary), tone, sections[0].title)
    figures = {"ratings": f"{read.used:,}", "raters": f"{read.users:,}", "items": f"{read.items:,}"}
    harmonized = summary.harmonized_attribute
    note = f"Every method was harmonized by {clip(harmonized)}." if harmonized else ""
    return Body(
        "Accuracy",
        figures,
        sections,
        [answer],
        note=note,
        method=_METHOD,
        findings=list(find(summary)),
    )


def _agreement_table(methods: list[MethodAccuracy], holdout: Holdout) -> Table:
    rows = [
        [
            name_of(m),
            percent(m.agreement, 2),
            gain_text(m.over_mean),
            gain_text(m.over_bayesian),
            worth_text(m, holdout),
        ]
        for m in methods
    ]
    return Table(["Method", "Agreement", "Points over mean", "Over Bayesian", "Worth"], rows)


def _error_table(methods: list[MethodAccuracy]) -> Table:
    rows = [
        [
            name_of(m),
            decimal(m.truth.error),
            gain_text(m.truth.over_mean, "%"),
            gain_text(m.truth.over_bayesian, "%"),
            decimal(m.truth.kendall_tau),
        ]
        for m in methods
        if m.truth
    ]
    return Table(["Method", "Error", "Less than mean’s", "Than Bayesian’s", "Kendall’s τ"], rows)


def _held_out(summary: EvaluateSummary, holdout: Holdout) -> Topic:
    lead = "Agreement is how often a ranking orders two items as a user who was left out of it did."
    gains = {name_of(m): m.over_bayesian for m in summary.methods[2:]}
    panels = [
        _gains("Points of agreement over the Bayesian average", gains),
        _curve(summary.method(summary.best), holdout),
        Panel("", _agreement_table(summary.methods, holdout), _WORTH, brief=len(summary.methods)),
    ]
    return Topic("Agreement and worth", lead, panels)


def _known(summary: EvaluateSummary, items: int) -> Topic:
    lead = (
        "Each method was fitted to the whole log. Its error is the root mean squared difference "
        f"between its rank scores and the known values of {counted(items, 'item')}."
    )
    gains = {name_of(m): m.truth.over_mean for m in summary.methods[1:] if m.truth}
    panels = [
        _gains("Percent of the plain mean’s error removed", gains),
        Panel("", _error_table(summary.methods), brief=len(summary.methods)),
    ]
    return Topic("Error", lead, panels)


def _gains(title: str, gains: dict[str, Gain | None]) -> Panel:
    rows = {name: [_estimate(gain)] for name, gain in gains.items()}
    ends = [end for (estimate,) in rows.values() for end in estimate.interval or ()]
    chart = charts.estimates(rows, Axis.covering("Gain", [0, *ends]), rule=0)
    return Panel(title, chart, "A gain is clear if its line stays right of 0.", "half")


def _estimate(gain: Gain | None) -> charts.Estimate:
    if gain is None:
        return charts.Estimate(None)
    low, high = gain.interval
    return charts.Estimate(100 * gain.value, (100 * low, 100 * high), "blue" if low > 0 else "grey")


def _curve(best: MethodAccuracy, holdout: Holdout) -> Panel:
    points = [(point.multiple, point.agreement) for point in holdout.curve]
    level = [(multiple, best.agreement) for multiple, _ in (points[0], points[-1])]
    x = Axis.covering("Raters, as a multiple of those fitted", [0, points[-1][0]])
    y = Axis.covering("Agreement", [best.agreement or 0, *(up for _, up in points)], percent)
    chart = charts.curves({"ink": points, "blue dashed": level}, x, y)
    legend = {"line ink": "Bayesian average", "line blue dashed": f"{best.method}, at 1"}
    return Panel("What more raters would do", chart, "", "half", legend)
