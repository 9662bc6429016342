"""One attribute as the report sees it, and the cells and phrases that its topics share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from math import floor, log10

from distrep.commands.audit.measures import DEFAULT_RATIO, REGRESSION
from distrep.commands.audit.results import AuditedClass, AuditSummary, Screened
from distrep.fairness.index_findings import clearest_gap, who
from distrep.fairness.metrics import METRICS
from distrep.fairness.results import Interval
from distrep.report.findings import Finding
from distrep.report.layout import Cell, Panel, Row, Table, Width
from distrep.report.rows import MOST_ROWS, choose, omission
from distrep.report.words import clip, decimal, percent, points, short_percent

VERDICTS = {"flagged": "red", "cannot tell": "grey hollow", "not flagged": "blue"}
"""The style of each."""
COLOURS = ("blue", "red", "green", "orange", "purple", "sky")
"""For lines by class. More could not be told apart."""


class View:
    def __init__(self, key: str, summary: AuditSummary, flagged: set[str]) -> None:
        """`flagged` holds the attribute's classes that have any flag."""
        self.key, self.name, self.summary, self.flagged = key, clip(key), summary, flagged
        self.attribute = attribute = summary.attributes[key]
        self.classes, self.reference = attribute.classes, attribute.reference or ""
        self.named = {c.name: c for c in attribute.classes}
        self.control = clip(summary.control or "")

    def finding(self, lead: str, detail: str = "", open: bool = False) -> Finding:
        return Finding(f"By {self.name}, {lead}", detail, open)

    def within_control(self, lead: str, detail: str = "") -> Finding:
        return self.finding(f"comparing only cases with the same {self.control}, {lead}", detail)

    def unsure(self, classes: Mapping[str, Screened], rate: str = "") -> Iterator[Finding]:
        """One finding for each reason. A class whose figures are withheld has none."""
        for reason in dict.fromkeys(one.reason for one in classes.values()):
            named = [name for name, one in classes.items() if one.reason == reason]
            lead = f"the screen cannot tell for {who(named)}{rate}."
            yield self.finding(lead, why_unsure({reason}), open=True)

    def screened(self, verdict: str | None = None) -> list[AuditedClass]:
        """The classes that are judged against the reference, largest first."""
        judged = [c for c in self.classes if c.judged and c.name != self.reference]
        return by_size(c for c in judged if verdict in (None, c.verdict))

    @cached_property
    def example(self) -> AuditedClass | None:
        """The largest class that is flagged or, failing that, the one with the lowest ratio."""
        shown = [c for c in self.screened() if c.impact_ratio is not None]
        return next((c for c in shown if c.verdict == "flagged"), lowest(shown))

    @cached_property
    def drawn(self) -> list[AuditedClass]:
        """The classes that charts show."""
        described = [c for c in self.classes if c.counts]
        flagged = [
            c for c in described if "flagged" in (c.verdict, *(g.verdict for g in c.gaps.values()))
        ]
        notable = [self.example, *by_size(flagged)[: MOST_ROWS // 2]]
        if gap := clearest_gap(self.classes, error_rates()):
            notable += [self.named[gap.low.name], self.named[gap.high.name]]
        named = {self.reference, *(c.name for c in notable if c)}
        chosen = choose({c.name: c.rows for c in described}, MOST_ROWS, named)
        return [self.named[name] for name in chosen]

    @property
    def omitted(self) -> str:
        return omission(len(self.drawn), sum(bool(c.counts) for c in self.classes))

    def ratio(self, one: Screened, key: str = "impact_ratio") -> str:
        ratio, interval = getattr(one, key), one.intervals[key]
        digits = ratio_digits([ratio, *interval], self.summary.min_ratio)
        low, high = (decimal(end, digits) for end in interval)
        return f"{decimal(ratio, digits)}, with a 95% interval from {low} to {high}"

    def written(self, key: str, value: float | None) -> str:
        """A rate as a percentage. Amounts share their decimals, or 2.656 would read as 2,656."""
        if value is None or key not in REGRESSION:
            return percent(value)
        if key == "relative_bias":
            return f"{points(value, signed=True)}%"
        digits = self._decimals[key if key == "mean_prediction" else "mae"]
        return decimal(value, digits, signed=key == "bias")

    @cached_property
    def _decimals(self) -> dict[str, int]:
        """Those that give the highest value of each figure four digits."""
        largest = {k: max(abs(c.rate(k) or 0) for c in self.classes) for k in REGRESSION}
        return {k: min(max(3 - floor(log10(one or 1)), 0), 12) for k, one in largest.items()}

    def cell(self, c: AuditedClass, key: str) -> Cell:
        text = "withheld" if c.withholds(key) else self.written(key, c.rate(key))
        return verdict_cell(text, c.gaps[key].verdict if key in c.gaps else None)


def by_size(classes: Iterable[AuditedClass]) -> list[AuditedClass]:
    return sorted(classes, key=lambda c: -c.rows)


def lowest(classes: list[AuditedClass]) -> AuditedClass | None:
    return min(classes, key=lambda c: c.impact_ratio or 0, default=None)


def error_rates() -> list[str]:
    return [key for key, metric in METRICS.items() if metric.needs_label]


def bound_name(summary: AuditSummary) -> str:
    return "four-fifths" if summary.min_ratio == DEFAULT_RATIO else short_percent(summary.min_ratio)


def ratio_digits(ratios: Sequence[float | None], bound: float, least: int = 2) -> int:
    """Enough digits that a ratio just under the bound is not written as the bound."""
    under = [ratio for ratio in ratios if ratio is not None and ratio < bound]
    return next((k for k in range(least, 6) if all(round(one, k) < bound for one in under)), 6)


def who_do(classes: Sequence[str], verb: str) -> str:
    return f"{who(classes)} {verb}{'s' * (len(classes) == 1)}"


def why_unsure(reasons: set[str | None]) -> str:
    said = ", or ".join(sorted(filter(None, reasons)))
    return said and f"{said[0].upper()}{said[1:]}."


def verdict_cell(text: str, verdict: str | None) -> Cell:
    return Cell(text, verdict or "", VERDICTS.get(verdict or "", ""))


def with_interval(value: float | None, interval: Interval | None, digits: int = 3) -> Cell:
    ends = " to ".join(decimal(end, digits) for end in interval or ())
    return Cell(decimal(value, digits), ends, "undefined" if value is None else "")


def tabled(
    title: str, heads: Row, rows: Iterable[Row], note: str = "", style: str = "", brief: int = 0
) -> Panel:
    """A table with a row for each class, which is folded if it is long."""
    table = Table(heads, list(rows), style)
    width: Width = "full" if len(table.rows) <= MOST_ROWS else "folded"
    return Panel(title, table, note, width, brief=brief)
