"""Compares the classes of each attribute, and puts what may be published into the summary."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute
from distrep.blocks.stored import Stored
from distrep.blocks.titles import Titles
from distrep.classes import Classes
from distrep.disparity import disclosure, opinions
from distrep.disparity.compare import ClassStatistics, Population
from distrep.disparity.disclosure import blurred_moments, blurred_ranks
from distrep.disparity.gaps import ALPHA, Gaps, gaps, holm
from distrep.disparity.harmonize import Harmonized
from distrep.disparity.kernels import RatingSums
from distrep.disparity.opinions import CellSums, OffsetFit, RaterSums
from distrep.disparity.passes import Examined, RatingPasses
from distrep.disparity.ranks import PERCENTILES
from distrep.disparity.results import (
    ClassOffset,
    DivisiveItem,
    Gap,
    Opinions,
    Pair,
    PairCounts,
    RaterAttribute,
    RaterClass,
    Spread,
)
from distrep.fairness.population import describe_population
from distrep.fairness.results import Service
from distrep.fairness.service import describe_service
from distrep.io.arrow import Mask
from distrep.report.heat import MOST_CLASSES

# Pairs, and the matrices behind treatment groups, grow with the square of the number of classes.
MOST_PAIRS = 5_000
"""Over all attributes, of which each gets an equal share."""
FEWEST_PAIRS = 100  # Room for all pairs among the classes that a page draws.
MOST_GROUPED_CLASSES = 32  # Bounds those matrices.
MOST_DIVISIVE = 10  # As many as a table on the page shows.


def describe_attributes(
    log: Log,
    names: Collection[str],
    reputations: Sequence[Stored],
    harmonized: Harmonized | None,
    scores: tuple[Floats, Floats],
    liked_from: float,
    item_counts: Floats,
    titles: Titles | None,
    unproven: Sequence[Stored] | None,
) -> dict[str, RaterAttribute]:
    """`reputations` are the method's own, and `scores` those before and after harmonization."""
    if not names:
        return {}
    final = harmonized.reputations if harmonized else reputations
    examined, described = Examined.of(log, item_counts), {}
    for name in names:
        passes = RatingPasses.of(log, name, scores, liked_from, examined.codes)
        sums = passes.sum_ratings(reputations, final)
        service, shares = _audit(passes.attribute, sums, 2 if harmonized else 1)
        found = _compare(log, name, len(names), reputations, harmonized, shares, unproven)
        audited = {"service": service, "opinions": _opinions(passes, examined, sums, titles)}
        passes.marks.discard()
        described[name] = found.model_copy(update=audited)
    return described


def describe_reputations(
    log: Log,
    names: Collection[str],
    reputations: Sequence[Stored],
    harmonized: Harmonized | None,
    counts: Sequence[Stored],
) -> dict[str, RaterAttribute]:
    """For rows that are not ratings, so without an audit. `counts` are each user's rows."""
    stages = [reputations, harmonized.reputations] if harmonized else [reputations]
    described = {}
    for name in names:
        attribute, population = log.attributes[name], Population.of(log, name)
        totals = [population.total(counts), *(population.total(counts, one) for one in stages)]
        wholes = np.array([total.sum() or 1 for total in totals])
        if disclosure.hides_a_few(attribute):
            sizes = np.array(attribute.classes.sizes)
            totals = [disclosure.to_one_rater(total, sizes) for total in totals]
        shares = (np.array(totals) / wholes[:, None]).clip(max=1)
        described[name] = _compare(log, name, len(names), reputations, harmonized, shares)
    return described


def _compare(
    log: Log,
    name: str,
    attributes: int,
    reputations: Sequence[Stored],
    harmonized: Harmonized | None,
    shares: Floats,
    unproven: Sequence[Stored] | None = None,
) -> RaterAttribute:
    """`shares` are the classes' parts of the rows, and then of each stage's weight."""
    attribute, population = log.attributes[name], Population.of(log, name)
    known = harmonized.before if harmonized and harmonized.record.attribute == name else None
    stages = [known or population.compare(reputations)]
    stages += [population.compare(harmonized.reputations)] if harmonized else []
    sizes = np.array(attribute.classes.sizes)
    if disclosure.hides_a_cell(attribute):
        stages = [
            ClassStatistics(blurred_moments(moments), blurred_ranks(ranks, sizes))
            for moments, ranks in stages
        ]
    discounted = None if unproven is None else population.total(unproven).astype(np.int64)
    if discounted is not None and disclosure.hides_a_few(attribute):
        discounted = np.minimum(disclosure.to_one_rater(discounted, sizes), sizes)
    most_pairs = max(MOST_PAIRS // attributes, FEWEST_PAIRS)
    pairs, all_pairs = _pairs(attribute.classes, stages, most_pairs)
    return RaterAttribute(
        classes=_classes(attribute.classes, stages, shares, discounted),
        pairs=pairs,
        all_pairs=all_pairs,
        conflicting_users=attribute.conflicting_users,
        completeness=describe_population(attribute.cell_sizes),
    )


def _audit(attribute: Attribute, sums: RatingSums, stages: int) -> tuple[Service, Floats]:
    """The ranking audit, and the classes' shares of the ratings and of each stage's weight."""
    classes = attribute.classes
    tables = [sums.audit.sum(axis=2), sums.audit.sum(axis=3)][:stages]
    counts = [table[..., 0].astype(np.int64) for table in tables]
    weights, say = [table[..., 1] for table in tables], list(sums.say.T[:stages])
    weighted = not np.array_equal(counts, weights)
    wholes = np.array([counts[0].sum(), *(stage.sum() or 1 for stage in say)])
    if disclosure.hides_a_few(attribute):
        blur = partial(disclosure.to_one_rater, raters=np.array(classes.sizes))
        counts, weights, say = ([*map(blur, totals)] for totals in (counts, weights, say))
    service = describe_service(
        classes,
        counts[0],
        counts[1] if stages > 1 else None,
        weighted=(weights[0], weights[1] if stages > 1 else None) if weighted else None,
        grouped=len(classes.compared) <= MOST_GROUPED_CLASSES,
    )
    return service, (np.array([counts[0].sum(axis=(1, 2)), *say]) / wholes[:, None]).clip(max=1)


def _classes(
    classes: Classes, stages: list[ClassStatistics], shares: Floats, unproven: Ints | None
) -> list[RaterClass]:
    spreads = [_spreads(classes, *stage) for stage in zip(stages, shares[1:], strict=True)]
    return [
        RaterClass(
            name=name,
            users=users,
            rating_share=shares[0, index] if index in spreads[0] else None,
            before=spreads[0].get(index),
            after=spreads[1].get(index) if len(stages) > 1 else None,
            unproven=unproven[index] if unproven is not None and index in spreads[0] else None,
        )
        for index, (name, users) in enumerate(zip(classes.names, classes.sizes, strict=True))
    ]


def _spreads(classes: Classes, stage: ClassStatistics, shares: Floats) -> dict[int, Spread]:
    percentiles = disclosure.banded(stage.ranks.percentiles, stage.ranks.histogram, classes.minimum)
    moments, std = stage.moments, stage.moments.std
    return {
        index: Spread(
            mean=moments.mean[index],
            std=std[index] if moments.count[index] > 1 else None,
            percentiles=dict(zip(map(str, PERCENTILES), percentiles[index], strict=True)),
            weight_share=shares[index],
        )
        for index in classes.described
    }


def _pairs(
    classes: Classes, stages: list[ClassStatistics], most: int
) -> tuple[list[Pair], PairCounts | None]:
    a, b = np.triu_indices(len(classes.compared), 1)
    found = [gaps(*stage, a, b) for stage in stages]
    listed, counts = np.arange(len(a)), None
    if len(a) > most:
        sizes = np.array(classes.sizes)[classes.compared]
        largest = np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
        listed = _most_telling(found, np.isin(a, largest) & np.isin(b, largest), most)
        told = [np.count_nonzero(stage.p_adjusted < ALPHA) for stage in found]
        counts = PairCounts(total=len(a), before=told[0], after=told[1] if told[1:] else None)
    pairs = [
        Pair(
            a=classes.names[a[pair]],
            b=classes.names[b[pair]],
            before=_gap(found[0], pair),
            after=_gap(found[1], pair) if found[1:] else None,
        )
        for pair in listed.tolist()
    ]
    return pairs, counts


def _most_telling(stages: list[Gaps], required: Mask, most: int) -> Ints:
    """The required pairs, and then by turns the widest and the widest that the test confirms."""
    priority = np.where(required, -1, len(required))
    for stage in stages:
        told = stage.p_adjusted < ALPHA
        for width in (abs(stage.dr), told + abs(stage.dr), told + abs(stage.effect - 0.5)):
            order = np.argsort(-width.round(10), kind="stable")
            priority = np.minimum(priority, np.argsort(order))
    return np.sort(np.argsort(priority, kind="stable")[:most])


def _gap(found: Gaps, pair: int) -> Gap:
    dr, margin, p, p_adjusted, effect = (float(figure[pair]) for figure in found)
    interval = None if np.isnan(margin) else (dr - margin, dr + margin)
    return Gap(dr=dr, dr_interval=interval, p=p, p_adjusted=p_adjusted, effect=effect)


def _opinions(
    passes: RatingPasses, examined: Examined, sums: RatingSums, titles: Titles | None
) -> Opinions | None:
    """Only the compared classes take part, so no figure holds the ratings of a small pool."""
    classes, span = passes.attribute.classes, passes.scale.span
    sizes = np.array(classes.sizes)[classes.compared]
    if len(sizes) < 2:
        return None
    cells = CellSums(*sums.cells[: len(sizes), 1:, : len(CellSums._fields)].T)
    if (fit := OffsetFit.of(cells, sizes)) is None:
        return None
    raters, minimum = passes.sum_raters(fit), max(classes.minimum, 2)
    enough = (raters.raters >= minimum) & (opinions.effective_raters(raters) > opinions.LEAST_SIZE)
    shown = fit.linked[enough[fit.linked]]
    if len(shown) < 2:
        return None
    largest, cells = int(sizes[shown].argmax()), cells.of_classes(shown)
    found = opinions.divisions(cells, fit.offsets[shown], minimum, largest)
    texts = titles.load() if titles and len(found.items) else None
    decimals = disclosure.coarse_decimals(passes.log.scale)
    return Opinions(
        shared_items=np.count_nonzero(np.count_nonzero(cells.raters, axis=1) > 1),
        largest_class=classes.names[shown[largest]],
        offsets=_offsets(passes.attribute, fit, raters, shown, span),
        searched=found.searched,
        divisive_count=len(found.items),
        divisive=[
            DivisiveItem(
                item=examined.ids[item],
                title=None if texts is None else texts[examined.codes[item]].as_py(),
                name=classes.names[shown[found.classes[row]]],
                difference=round(span * found.differences[row], decimals),
                p_adjusted=float(f"{found.p_adjusted[row]:.2g}"),
            )
            for row, item in enumerate(found.items[:MOST_DIVISIVE].tolist())
        ],
    )


def _offsets(
    attribute: Attribute, fit: OffsetFit, raters: RaterSums, shown: Ints, span: float
) -> list[ClassOffset]:
    sizes, each = np.array(attribute.classes.sizes)[shown], np.eye(len(fit.offsets))[shown]
    largest = sizes.argmax()
    if disclosure.hides_a_cell(attribute):
        # One rater moves a class's offset by up to 1 / n of the scale.
        offsets = fit.offsets - fit.offsets[shown[largest]]
        offsets[shown] = disclosure.to_steps(offsets[shown], 0.5 / sizes)
        fit = replace(fit, offsets=offsets)
    offset = opinions.contrasts(fit, raters, each - np.average(each, 0, sizes))
    gap = opinions.contrasts(fit, raters, each - each[largest])
    p_adjusted = np.insert(holm(np.delete(gap.p, largest)), largest, 1)

    def interval(found: opinions.Estimates, row: int) -> tuple[float, float]:
        value, margin = span * found.value[row], span * found.margin[row]
        return value - margin, value + margin

    return [
        ClassOffset(
            name=attribute.classes.names[index],
            offset=span * offset.value[row],
            offset_interval=interval(offset, row),
            gap=span * gap.value[row],
            gap_interval=None if row == largest else interval(gap, row),
            p_adjusted=None if row == largest else p_adjusted[row],
        )
        for row, index in enumerate(shown)
    ]
