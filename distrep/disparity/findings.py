"""Who gets less say, and what harmonization changed."""

from collections.abc import Iterator, Mapping

from distrep.auditing.index_findings import clearest_gap
from distrep.disparity.results import Gap, Harmonization, RaterAttribute
from distrep.report.findings import Finding, unseen_classes
from distrep.report.words import amount, clip, counted, decimal, p_value, percent, quoted

ALPHA = 0.05
SERVICE = {
    "accuracy": "Score and rating agree on whether an item is good",
    "tpr": "An item that a rater liked scores as good",
}

Gaps = Mapping[tuple[str, str], Gap]


def gaps(attribute: RaterAttribute, stage: str) -> Gaps:
    """The gap between each pair of classes, `before` or `after` harmonization."""
    return {(pair.a, pair.b): gap for pair in attribute.pairs if (gap := getattr(pair, stage))}


def widest(gaps: Gaps) -> tuple[str, str]:
    """The pair furthest apart in mean reputation, of those that the test tells apart if any."""
    return max(gaps, key=lambda pair: (gaps[pair].p_adjusted < ALPHA, abs(gaps[pair].dr)))


def _told_apart(gaps: Gaps) -> int:
    return sum(gap.p_adjusted < ALPHA for gap in gaps.values())


def _tested(gaps: Gaps) -> str:
    told = _told_apart(gaps)
    if len(gaps) > 1:
        some = f"{told:,}" if told else "None"
        return f"{some} of the {len(gaps):,} pairs of classes can be told apart."
    (gap,) = gaps.values()
    return (
        f"The two classes {'can' if told else 'cannot'} be told apart ({p_value(gap.p_adjusted)})."
    )


def _size(effect: float) -> str:
    """Vargha and Delaney's (2000) bands for the probability of superiority."""
    bands = ((0.71, "large"), (0.64, "medium"), (0.56, "small"), (0, "very small"))
    return next(name for start, name in bands if max(effect, 1 - effect) >= start)


def less_say(
    name: str, attribute: RaterAttribute, harmonized: Harmonization | None = None
) -> Iterator[Finding]:
    """`harmonized` is the harmonization of another attribute, which may or may not help here."""
    by, before = f"By {clip(name)},", gaps(attribute, "before")
    if not before:
        reason = "Fewer than two classes reach the minimum size."
        yield Finding(f"{by} nobody could be compared.", reason, open=True)
        return
    pair = widest(before)
    gap = before[pair]
    low, high = pair if gap.dr < 0 else pair[::-1]
    effect = gap.effect if low == pair[0] else 1 - gap.effect
    means = {group.name: group.before.mean for group in attribute.classes if group.before}
    detail = (
        f"Mean reputation is {decimal(means[low], 4)} for {quoted(low)} and "
        f"{decimal(means[high], 4)} for {quoted(high)}. Pick one rater of each, and the first "
        f"stands higher {percent(effect)} of the time, where 50% is even: a {_size(effect)} "
        f"effect. {_tested(before)}"
    )
    if harmonized and (after := gaps(attribute, "after")):
        detail += (
            f" After harmonizing {clip(harmonized.attribute)}, the widest gap is "
            f"{_largest_dr(after)}, and {_uncapitalized(_tested(after))}"
        )
    if gap.p_adjusted < ALPHA and gap.dr:
        less = percent(abs(gap.dr) / means[high]).replace("<", "under ")
        lead = f"{by} raters in {quoted(low)} get {less} less say than those in {quoted(high)}."
        yield Finding(lead, detail)
        return
    yield Finding(f"{by} no class is shown to get less say.", detail)
    if gap.p_adjusted >= ALPHA and _size(effect) != "very small":
        lead = f"{by} the widest gap may be real or may be chance."
        yield Finding(lead, "Its classes have too few raters to tell.", open=True)


def unseen(name: str, attribute: RaterAttribute) -> Iterator[Finding]:
    yield from unseen_classes(name, {c.name: c.users for c in attribute.classes}, "raters")
    if attribute.conflicting_users:
        raters = counted(attribute.conflicting_users, "rater")
        lead = f"By {name}, {raters} had more than one class,"
        yield Finding(lead, "and so counted as (unknown).", open=True)


def _uncapitalized(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def _largest_dr(gaps: Gaps) -> str:
    return amount(max(abs(gap.dr) for gap in gaps.values()))


def evened_out(harmonization: Harmonization, attribute: RaterAttribute) -> Finding:
    before, after = gaps(attribute, "before"), gaps(attribute, "after")
    opening = f"After harmonizing {clip(harmonization.attribute)},"
    detail = (
        f"The widest gap in mean reputation went from {_largest_dr(before)} to "
        f"{_largest_dr(after)}."
    )
    told = [max(gap.effect, 1 - gap.effect) for gap in after.values() if gap.p_adjusted < ALPHA]
    if not told:
        return Finding(f"{opening} no two classes can be told apart.", detail)
    detail += (
        f" Yet a rater of one class stands above one of another up to {percent(max(told))} of the "
        f"time. {_tested(after)}"
    )
    if harmonization.by == "moments":
        detail += " Moments leave the shapes unequal; --harmonize-by quantile matches them too."
    return Finding(f"{opening} a {_size(max(told))} difference between classes remains.", detail)


def served(name: str, attribute: RaterAttribute) -> Iterator[Finding]:
    classes = (attribute.service.after or attribute.service.before).classes
    if gap := clearest_gap(classes, SERVICE):
        high, low = (getattr(c, gap.index) for c in (gap.high, gap.low))
        yield Finding(
            f"By {clip(name)}, the ranking {'may serve' if gap.caveat else 'serves'} "
            f"{quoted(gap.high.name)} better than {quoted(gap.low.name)}, by "
            f"{amount(100 * (high - low), 1)} percentage points.",
            f"{SERVICE[gap.index]} {percent(high)} of the time for the first, and {percent(low)} "
            f"for the second{gap.caveat}.",
        )
    elif len(rates := [c.accuracy for c in classes if c.accuracy is not None]) > 1:
        yield Finding(
            f"By {clip(name)}, no class stands out as worse served by the ranking.",
            f"{SERVICE['accuracy']} {percent(min(rates))} to {percent(max(rates))} of the time, "
            "depending on the class, and the 95% intervals overlap.",
        )
