"""What a consensus found, in plain sentences."""

from collections.abc import Iterator
from dataclasses import replace

from distrep.classes import UNKNOWN
from distrep.commands.label.results import LabelAttribute, LabelSummary, Overruled
from distrep.disparity.findings import class_findings, coverage_line, section_title, unfairness
from distrep.disparity.gaps import ALPHA
from distrep.outputs.sections import how_well
from distrep.report.findings import Finding
from distrep.report.layout import Answer
from distrep.report.rows import drawable
from distrep.report.words import clip, counted, decimal, listing, p_value, percent, quoted

CONSENSUS = "The consensus"
# As for the audit of a ranking, a gap of five points raises the alarm.
_NOTABLE_GAP = 0.05
# The tenth of confidence from which an item is called sure.
_SURE_FROM = 9
# Copiers can cost no more than the items overturned. From this share on, that is worth a check.
_MANY_OVERTURNED = 0.05


def answers(summary: LabelSummary) -> list[Answer]:
    items, sure = summary.input.items, sum(summary.consensus.by_confidence[_SURE_FROM:])
    text = (
        f"{percent(sure / items)} of the items have a confidence of {_SURE_FROM}0% or more. The "
        f"mean is {percent(summary.consensus.mean_confidence)}."
    )
    flagged = _flagged(summary)
    return [
        Answer("How sure is the consensus?", text, "calm", CONSENSUS),
        Answer("Is any rater of no use?", flagged.lead, "alert" if flagged.detail else "calm"),
        _unfairness(summary),
    ]


def find(summary: LabelSummary) -> Iterator[Finding]:
    consensus, items = summary.consensus, summary.input.items
    for name, attribute in summary.attributes.items():
        yield from _overruled(name, attribute)
    if summary.harmonization:
        moved = consensus.moved_by_harmonization
        yield Finding(
            f"Harmonization changed the label of {counted(moved, 'item')} "
            f"({percent(moved / items)}).",
            "items.parquet has the label without it in label_raw.",
        )
    if truth := summary.truth:
        yield Finding(
            f"On {counted(truth.items, 'item')} of --truth, the consensus is right "
            f"{percent(truth.accuracy)} of the time, and the majority "
            f"{percent(truth.majority_accuracy)}.",
            f"Confidence is off by {decimal(100 * truth.calibration_error, 1)} points on average, "
            f"and the Brier score is {decimal(truth.brier)}.",
        )
    overturned, detail = consensus.against_majority, ""
    if consensus.gold:
        detail = f"Known categories fixed {counted(consensus.gold, 'item')}."
    elif overturned > _MANY_OVERTURNED * items:
        detail = (
            "It trusts raters who agree with each other. They may be experts or copy one source, "
            "and only --gold can tell."
        )
    lead = f"The consensus overturns the majority on {counted(overturned, 'item')}"
    yield Finding(f"{lead} ({percent(overturned / items)}).", detail)
    if (alpha := consensus.alpha) is not None:
        yield Finding(
            f"Raters agree {how_well(alpha)}: Krippendorff’s α is {decimal(alpha, 2)}.",
            "It is 1 if raters always agree, and 0 if they do only by chance.",
        )
    if (flagged := _flagged(summary)).detail:
        yield flagged
    yield from class_findings(summary.attributes, summary.harmonization)
    for name, attribute in summary.attributes.items():
        yield from _divided(name, attribute)
    if summary.attributes:
        yield Finding(coverage_line(summary.attributes))
    if consensus.single:
        lead = f"{percent(consensus.single / items)} of the items have a single label."
        yield Finding(lead, "Their confidence rests on that rater’s other labels.", open=True)


def _flagged(summary: LabelSummary) -> Finding:
    flagged = summary.flagged
    kinds = {
        "giving one answer": flagged.one_answer,
        "being no better than chance": flagged.chance,
        "swapping two categories": flagged.swaps,
    }
    if not (total := sum(kinds.values())):
        return Finding("No rater is shown to give one answer, to guess or to swap categories.")
    parts = listing([f"{count:,} for {kind}" for kind, count in kinds.items() if count])
    raters = counted(summary.input.users, "rater")
    lead = f"{total:,} of {raters} {'is' if total == 1 else 'are'} flagged"
    detail = (
        "users.parquet gives each one’s reason. The consensus already discounts guesses, and reads "
        "a swap the right way round. Look at their labels before acting on a reason."
    )
    return Finding(f"{lead}: {parts}.", detail)


def _extremes(attribute: LabelAttribute) -> tuple[Overruled, Overruled] | None:
    """The class that is overruled most and the one least, where the intervals best show a gap."""
    classes = [one for one in attribute.overruled if one.name != UNKNOWN]
    if len(classes) < 2:
        return None
    most = max(classes, key=lambda one: _ends(one)[0])
    least = min(classes, key=lambda one: _ends(one)[1])
    if not _is_shown(most, least):
        least, *_, most = sorted(classes, key=lambda one: one.share)
    return most, least


def _ends(one: Overruled) -> tuple[float, float]:
    return one.interval or (0, 1)


def _is_shown(most: Overruled, least: Overruled) -> bool:
    return _ends(most)[0] > _ends(least)[1]


def _clause(most: Overruled, least: Overruled, shares: tuple[float, float]) -> str:
    return (
        f"{percent(shares[0])} of the labels of raters in {quoted(most.name)} are overruled, "
        f"against {percent(shares[1])} in {quoted(least.name)}"
    )


def _overruled(name: str, attribute: LabelAttribute) -> Iterator[Finding]:
    if not (extremes := _extremes(attribute)):
        return
    most, least = extremes
    by_majority = " and ".join(percent(one.by_majority) for one in extremes)
    detail = f"Majority vote would overrule {by_majority}."
    if most.after is not None:
        detail += f" After harmonizing, it is {percent(most.after)} and {percent(least.after)}."
    if not _is_shown(most, least):
        detail += " The 95% intervals overlap, so the gap could be chance."
    by = f"By {clip(name)}{'' if most.after is None else ' and before harmonizing'},"
    yield Finding(f"{by} {_clause(most, least, (most.share, least.share))}.", detail, brief=True)


def _unfairness(summary: LabelSummary) -> Answer:
    """The widest gap in what is overruled, as published, or else the verdict on reputations."""
    answer, gaps = unfairness(summary.attributes), []
    for name, attribute in summary.attributes.items():
        if extremes := _extremes(attribute):
            high, low = (one.share if one.after is None else one.after for one in extremes)
            if high - low >= _NOTABLE_GAP:
                gaps.append(
                    (_is_shown(*extremes), high - low, name, _clause(*extremes, (high, low)))
                )
    if not gaps:
        return answer
    is_shown, _, name, clause = max(gaps)
    if not is_shown and answer.tone == "alert":
        return answer
    return replace(
        answer,
        answer=f"By {clip(name, 40)}, {clause}{'' if is_shown else ', which could be chance'}.",
        tone="alert" if is_shown else "unknown",
        section=section_title(name) if name in drawable(summary.attributes) else None,
    )


def _divided(name: str, attribute: LabelAttribute) -> Iterator[Finding]:
    if attribute.divisive:
        first = attribute.divisive[0]
        caveat = ", though any one item could be chance" * (first.p_adjusted >= ALPHA)
        yield Finding(
            f"By {clip(name)}, the classes’ majorities differ on {attribute.divisive_count:,} of "
            f"{counted(attribute.searched, 'item')}.",
            f"Raters in {quoted(first.name)} label item {quoted(first.item)} "
            f"{quoted(first.label)}, and the others "
            f"{quoted(first.others_label)} ({p_value(first.p_adjusted)}){caveat}.",
        )
    elif attribute.pairs and not attribute.searched:
        lead = f"By {clip(name)}, which items divide the classes was not measured."
        yield Finding(lead, "No item has enough raters from two classes.", open=True)
