"""Who gets less say, what classes see differently, and what harmonization changed."""

from collections.abc import Iterator, Mapping
from math import floor, log10
from typing import Literal

from distrep.classes import OTHER, UNKNOWN
from distrep.disparity.gaps import ALPHA
from distrep.disparity.results import ClassOffset, Gap, Harmonization, Opinions, RaterAttribute
from distrep.disparity.say_report import loss_clause, losses, worst_loss
from distrep.fairness.index_findings import IndexGap, clearest_gap
from distrep.report.findings import Finding, unseen_classes
from distrep.report.layout import Answer
from distrep.report.rows import drawable
from distrep.report.words import amount, clip, counted, decimal, listing, p_value, percent, quoted

AUDITED = {
    "accuracy": "Score and rating agree on whether an item is good",
    "tpr": "An item that a rater liked scores as good",
}
# The first screen raises an alarm only for gaps of these sizes. In a large log all are significant.
NOTABLE_EFFECT = 0.56
NOTABLE_AUDIT_GAP = 0.05

Gaps = Mapping[tuple[str, str], Gap]


def class_findings(
    attributes: Mapping[str, RaterAttribute], harmonization: Harmonization | None
) -> Iterator[Finding]:
    """The first attribute, which is the harmonized one if any is, is told at length."""
    if not attributes:
        return
    first, *rest = attributes.items()
    for name, attribute in attributes.items():
        yield from losses(name, attribute)
    yield from _less_say(*first, harmonization)
    if harmonization:
        yield _evened_out(harmonization, attributes[harmonization.attribute])
    yield from _seen_differently(*first)
    for name, attribute in rest:
        yield from _less_say(name, attribute, harmonization)
        yield from _seen_differently(name, attribute, brief=True)
    yield from _agreement(*first)
    for name, attribute in attributes.items():
        yield from _unseen(clip(name), attribute)


def coverage_line(attributes: Mapping[str, RaterAttribute]) -> str:
    shares = [f"{clip(name, 40)} {percent(one.coverage)}" for name, one in attributes.items()]
    return f"Coverage, the share of raters whose class is known: {', '.join(shares)}."


def section_title(name: str) -> str:
    return f"Raters by {clip(name)}"


def signed(rating: float) -> str:
    """A difference of ratings, with two decimals or as many as show two digits, up to four."""
    digits = 1 - floor(log10(abs(rating))) if abs(rating) > 5e-5 else 2
    return decimal(rating, min(max(digits, 2), 4), signed=True)


def gaps(attribute: RaterAttribute, stage: str) -> Gaps:
    """The gap between each listed pair of classes, `before` or `after` harmonization."""
    return {(pair.a, pair.b): gap for pair in attribute.pairs if (gap := getattr(pair, stage))}


def pair_count(attribute: RaterAttribute) -> int:
    return attribute.all_pairs.total if attribute.all_pairs else len(attribute.pairs)


def widest(gaps: Gaps) -> tuple[str, str]:
    """The pair furthest apart in mean reputation, of those that the test tells apart if any."""
    return max(gaps, key=lambda pair: (gaps[pair].p_adjusted < ALPHA, abs(gaps[pair].dr)))


def _tested(attribute: RaterAttribute, stage: str) -> str:
    found = list(gaps(attribute, stage).values())
    told = sum(gap.p_adjusted < ALPHA for gap in found)
    if attribute.all_pairs:
        told = getattr(attribute.all_pairs, stage)
    if len(found) > 1:
        some, pairs = f"{told:,}" if told else "none", pair_count(attribute)
        return f"By reputation, {some} of the {pairs:,} pairs of classes can be told apart."
    can = "can" if told else "cannot"
    return f"By reputation, the two classes {can} be told apart ({p_value(found[0].p_adjusted)})."


def _strength(gap: Gap) -> float:
    return max(gap.effect, 1 - gap.effect)


def _size(strength: float) -> str:
    """Vargha and Delaney's (2000) bands for the probability of superiority."""
    bands = ((0.71, "large"), (0.64, "medium"), (NOTABLE_EFFECT, "small"), (0, "very small"))
    return next(name for start, name in bands if strength >= start)


class _PairGap:
    """The gap of one pair, seen from the class with the lower mean reputation."""

    def __init__(self, attribute: RaterAttribute, stage: str, pair: tuple[str, str]) -> None:
        self.gap = gaps(attribute, stage)[pair]
        classes = {one.name: one for one in attribute.classes}
        self.low, self.high = (classes[name] for name in (pair if self.gap.dr < 0 else pair[::-1]))
        self.means = [getattr(one, stage).mean for one in (self.low, self.high)]
        self.unproven = [(one.unproven or 0) / one.users for one in (self.low, self.high)]

    @property
    def is_shown(self) -> bool:
        return self.gap.p_adjusted < ALPHA and self.gap.dr != 0

    @property
    def is_from_unproven(self) -> bool:
        """Whether discounted accounts explain half of the gap. They may well be throwaways."""
        return (self.unproven[0] - self.unproven[1]) * self.means[1] >= abs(self.gap.dr) / 2 > 0

    @property
    def clause(self) -> str:
        low, high = quoted(self.low.name), quoted(self.high.name)
        if self.is_from_unproven:
            return (
                f"{percent(self.unproven[0])} of the accounts in {low} have a short history and "
                f"are discounted, against {percent(self.unproven[1])} in {high}"
            )
        less = percent(abs(self.gap.dr) / self.means[1]).replace("<", "under ")
        return f"raters in {low} get {less} less say than those in {high}"


def _less_say(
    name: str, attribute: RaterAttribute, harmonized: Harmonization | None
) -> Iterator[Finding]:
    is_harmonized = harmonized is not None and harmonized.attribute == name
    # "By" would make the gap seem to be true of the published ranking.
    by = f"{'Before harmonizing' if is_harmonized else 'By'} {clip(name)},"
    before = gaps(attribute, "before")
    if not before:
        reason = "Fewer than two classes reach the minimum size."
        yield Finding(f"{by} nobody could be compared.", reason, open=True)
        return
    found = _PairGap(attribute, "before", widest(before))
    gap, size = found.gap, _size(_strength(found.gap))
    detail = (
        f"Mean reputation is {decimal(found.means[0], 4)} for {quoted(found.low.name)} and "
        f"{decimal(found.means[1], 4)} for {quoted(found.high.name)}. Pick one rater of each, and "
        f"the first stands higher {percent(gap.effect if gap.dr < 0 else 1 - gap.effect)} of the "
        f"time, where 50% is even: a {size} effect. {_tested(attribute, 'before')}"
    )
    if found.is_shown and found.is_from_unproven:
        detail = (
            "They may be newcomers or throwaway accounts, which their ratings do not tell. That "
            "explains most of the gap in reputation, and harmonizing does not lift them. "
            "distrep suspects lists those that act together."
        )
    elif harmonized and not is_harmonized and (after := gaps(attribute, "after")):
        detail += (
            f" After harmonizing {clip(harmonized.attribute)}, the widest gap is "
            f"{_largest_dr(after)}. {_tested(attribute, 'after')}"
        )
    if found.is_shown:
        yield Finding(f"{by} {found.clause}.", detail)
        return
    less = "a lower reputation" if worst_loss(attribute) else "less say"
    yield Finding(f"{by} no class is shown to get {less}.", detail)
    if gap.p_adjusted >= ALPHA and size != "very small":
        lead = f"{by} the widest gap in reputation may be real or may be chance."
        yield Finding(lead, "Its classes have too few raters to tell.", open=True)


def _unseen(name: str, attribute: RaterAttribute) -> Iterator[Finding]:
    yield from unseen_classes(name, {c.name: c.users for c in attribute.classes}, "raters")
    if attribute.conflicting_users:
        raters = counted(attribute.conflicting_users, "rater")
        lead = f"By {name}, {raters} had more than one class,"
        yield Finding(lead, "and so counted as (unknown).", open=True)


def _largest_dr(gaps: Gaps) -> str:
    return amount(max(abs(gap.dr) for gap in gaps.values()))


def _evened_out(harmonization: Harmonization, attribute: RaterAttribute) -> Finding:
    before, after = gaps(attribute, "before"), gaps(attribute, "after")
    opening = f"After harmonizing {clip(harmonization.attribute)},"
    detail = (
        f"The widest gap in mean reputation went from {_largest_dr(before)} to "
        f"{_largest_dr(after)}."
    )
    if harmonization.unproven:
        accounts = counted(harmonization.unproven, "account")
        detail += f" It did not lift {accounts} that the method discounts for a short history."
    told = [_strength(gap) for gap in after.values() if gap.p_adjusted < ALPHA]
    if not told:
        return Finding(f"{opening} no two classes can be told apart by reputation.", detail)
    detail += (
        f" Yet a rater of one class stands above one of another up to {percent(max(told))} of the "
        f"time. {_tested(attribute, 'after')}"
    )
    if harmonization.by == "moments" and not harmonization.unproven:
        detail += " Moments leave the shapes unequal; --harmonize-by quantile matches them too."
    lead = f"{opening} a {_size(max(told))} difference between classes remains in reputation."
    return Finding(lead, detail)


def _excludes_zero(one: ClassOffset) -> bool:
    return one.gap_interval is not None and min(one.gap_interval) * max(one.gap_interval) > 0


def _is_confirmed(one: ClassOffset) -> bool:
    return one.p_adjusted is not None and one.p_adjusted < ALPHA


def _clearest_offsets(opinions: Opinions) -> list[ClassOffset]:
    """All but the largest class. Of those that differ from it, named classes go first."""
    others = [one for one in opinions.offsets if one.gap_interval]
    return sorted(
        others,
        key=lambda one: (
            not _excludes_zero(one),
            one.name == OTHER,
            not _is_confirmed(one),
            -abs(one.gap) if _is_confirmed(one) else one.p_adjusted,
        ),
    )


def _rate_differently(one: ClassOffset, opinions: Opinions) -> str:
    return (
        f"raters in {quoted(one.name)} {'rate' if _is_confirmed(one) else 'may rate'} the same "
        f"items {signed(abs(one.gap)).lstrip('+')} {'higher' if one.gap > 0 else 'lower'} than "
        f"those in {quoted(opinions.largest_class)}"
    )


def _seen_differently(
    name: str, attribute: RaterAttribute, brief: bool = False
) -> Iterator[Finding]:
    """With `brief`, only differences are told, and not their absence."""
    by, opinions = f"By {clip(name)},", attribute.opinions
    if not opinions:
        if attribute.service and attribute.pairs and not brief:
            lead = f"{by} how classes rate the same items was not measured."
            yield Finding(lead, "It takes two classes with enough raters on them.", open=True)
        return
    offsets = _clearest_offsets(opinions)
    figures = [
        f"{signed(one.gap)} ({' to '.join(map(signed, one.gap_interval or ()))}) "
        f"for {quoted(one.name)}"
        for one in offsets
    ]
    detail = (
        f"Against {quoted(opinions.largest_class)}, the largest class, the gap and its 95% "
        f"interval are {listing(figures)}."
    )
    if _excludes_zero(offsets[0]):
        if not _is_confirmed(offsets[0]):
            detail += f" Among {len(opinions.offsets)} classes, that could be chance."
        yield Finding(f"{by} {_rate_differently(offsets[0], opinions)}.", detail)
    elif not brief:
        yield Finding(f"{by} no class is shown to rate the same items higher or lower.", detail)
    if opinions.divisive:
        first, count = opinions.divisive[0], opinions.divisive_count
        yield Finding(
            f"{by} {counted(count, 'item')} {'divides' if count == 1 else 'divide'} the classes.",
            f"Raters in {quoted(first.name)} rate {quoted(first.title or first.item)} "
            f"{signed(abs(first.difference)).lstrip('+')} "
            f"{'higher' if first.difference > 0 else 'lower'} than the other classes do, beyond "
            "how they differ on all items.",
        )


def _audit_gap(attribute: RaterAttribute) -> tuple[IndexGap, float, float] | None:
    """The clearest gap of the published ranking, with its higher and its lower rate."""
    service = attribute.service
    gap = service and clearest_gap((service.after or service.before).classes, AUDITED)
    return (gap, getattr(gap.high, gap.index), getattr(gap.low, gap.index)) if gap else None


def _serves(gap: IndexGap, high: float, low: float) -> str:
    return (
        f"the ranking {'may serve' if gap.caveat else 'serves'} {quoted(gap.high.name)} better "
        f"than {quoted(gap.low.name)}, by {amount(100 * (high - low), 1)} percentage points"
    )


def _agreement(name: str, attribute: RaterAttribute) -> Iterator[Finding]:
    """Whether the scores agree with one class more often than with another."""
    if not attribute.service:
        return
    assessed = (attribute.service.after or attribute.service.before).classes
    classes = [one for one in assessed if one.name != UNKNOWN]
    if found := _audit_gap(attribute):
        gap, high, low = found
        yield Finding(
            f"By {clip(name)}, {_serves(*found)}.",
            f"{AUDITED[gap.index]} {percent(high)} of the time for the first, and {percent(low)} "
            f"for the second{gap.caveat}.",
        )
    elif len(rates := [c.accuracy for c in classes if c.accuracy is not None]) > 1:
        yield Finding(
            f"By {clip(name)}, no class stands out as worse served by the ranking.",
            f"{AUDITED['accuracy']} {percent(min(rates))} to {percent(max(rates))} of the time, "
            "depending on the class, and the 95% intervals overlap.",
        )


def unfairness(attributes: Mapping[str, RaterAttribute]) -> Answer:
    """Judges the ranking as it is published, by the attribute that fares worst."""
    question = "Is anyone treated unfairly?"
    if not attributes:
        return Answer(question, "This was not measured, as no attribute was named.", "unknown")
    verdicts = {name: _verdict(name, attribute) for name, attribute in attributes.items()}
    name = min(verdicts, key=lambda name: ("alert", "unknown", "calm").index(verdicts[name][0]))
    tone, sentence = verdicts[name]
    if tone == "calm" and len(attributes) > 1:
        sentence = f"By {listing([clip(one, 40) for one in attributes])}, {_NO_LESS_SAY}."
    section = section_title(name) if name in drawable(attributes) else None
    return Answer(question, sentence, tone, section)


_NO_LESS_SAY = "no class is shown to get noticeably less say"


def _verdict(
    name: str, attribute: RaterAttribute
) -> tuple[Literal["calm", "alert", "unknown"], str]:
    by = f"By {clip(name, 40)},"
    if loss := worst_loss(attribute):
        return "alert", f"{by} {loss_clause(loss)}."
    stage = "after" if any(pair.after for pair in attribute.pairs) else "before"
    if not (published := gaps(attribute, stage)):
        return "unknown", f"{by} fewer than two classes are large enough to compare."
    notable = {pair: gap for pair, gap in published.items() if _strength(gap) >= NOTABLE_EFFECT}
    found = _PairGap(attribute, stage, widest(notable)) if notable else None
    if found and found.is_shown and not found.is_from_unproven:
        return "alert", f"{by} {found.clause}."
    audit = _audit_gap(attribute)
    if audit and not audit[0].caveat and audit[1] - audit[2] >= NOTABLE_AUDIT_GAP:
        return "alert", f"{by} {_serves(*audit)}."
    if found and found.is_shown:
        return "unknown", f"{by} {found.clause}."
    if found and found.gap.p_adjusted < ALPHA:
        return "unknown", f"{by} the classes' reputations have equal means but unequal shapes."
    if found:
        pair = f"{quoted(found.low.name)} gets less say than {quoted(found.high.name)}"
        return "unknown", f"{by} there are too few raters to tell whether {pair}."
    if attribute.coverage < 0.5:
        known = percent(attribute.coverage)
        return "unknown", f"{by} {_NO_LESS_SAY}, but the class is known for only {known} of raters."
    if attribute.opinions and _is_confirmed(one := _clearest_offsets(attribute.opinions)[0]):
        return "calm", f"{by} {_NO_LESS_SAY}, though {_rate_differently(one, attribute.opinions)}."
    return "calm", f"{by} {_NO_LESS_SAY}."
