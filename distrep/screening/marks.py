"""What the screen needs of a rating, packed into one integer: its mark.

A mark holds the rating's level on the scale, and its place on each of three axes:

    DAY         the day on which it was given
    FIRST_SEEN  the day of its rater's first rating, if that was at least a week earlier
    HISTORY     its rater's number of ratings, in half-octaves, if that is 45 or fewer

A place of 0 is no place. Such a rating is never in a cohort on that axis, and only serves as one
of the item's other ratings.

One flag marks a first-timer: a rater with a short history, all of it within a week. Two more mark
ratings that a moderator has cleared or confirmed. Above all lies the rater's class under
`--screen-within`.
"""

import numpy as np

from distrep.arrays import Bytes, Codes, Floats, Ints
from distrep.blocks.kernels.block import Block, Packed, count_of, integer_at, item_at, rating_at
from distrep.blocks.kernels.jit import kernel

DAY, FIRST_SEEN, HISTORY = AXES = range(3)
PLACES = 1 << 16
"""Days count from 1970, so those after 2149 have no place."""
LEVELS = 21
"""Twentieths of the scale, which keep half stars and a scale of −10 to 10 apart."""
HISTORIES = 12
"""No place, and the eleven half-octaves up to `LONGEST_HISTORY`."""
LONGEST_HISTORY = 45
"""Longer histories are too costly to forge in bulk, so they have no place."""
FIRST_TIMER, CLEARED, CONFIRMED = 1 << 9, 1 << 42, 1 << 43
"""The flags take bits that the level and the three places leave free."""
MARK_BITS = 44
"""Without the class, which is not sent through the shuffle."""

# The day and the decisions lie highest, because packing drops the high bits that do not vary.
_SHIFTS = (26, 10, 5)
_MASKS = (PLACES - 1, PLACES - 1, 15)
LEVEL_MASK = 31
_WEEK = 7
"""Accounts that rate sooner after their first rating show as a burst, and not as sleepers."""
_FEW_RATINGS = 10
"""A target and nine other items, to hide behind."""
_HISTORY_OF = np.array([(count * count).bit_length() for count in range(LONGEST_HISTORY + 1)])
"""By number of ratings. Squaring a count turns its half-octave into a whole number of bits."""

# `address` counts ratings by place on each axis, and in a last row by level and whether they are
# a first-timer's.
BY_LEVEL, FIRST_TIMERS = len(AXES), LEVELS

# The columns of a table of cohorts. A rating is in the first of its item's cohorts that fits.
# A cohort's incident is −1 if it has proved to be in none.
AXIS, FIRST_PLACE, LAST_PLACE, LOWEST_LEVEL, HIGHEST_LEVEL, CLASS, INCIDENT = range(7)


@kernel
def place_of(mark: int, axis: int) -> int:
    return mark >> _SHIFTS[axis] & _MASKS[axis]


@kernel
def level_of(mark: int) -> int:
    return mark & LEVEL_MASK


@kernel
def level_at(rating: float, scale: tuple[float, float]) -> int:
    """The margin sends a rating midway between two levels upwards, however it was summed."""
    per_unit = (LEVELS - 1) / (scale[1] - scale[0]) if scale[1] > scale[0] else 0.0
    # As an integer, a rating at either end would meet a bound, and the branch be hard to foresee.
    return int(min(max((rating - scale[0]) * per_unit + 0.500001, 0.0), LEVELS - 0.25))


@kernel
def is_in_window(mark: int, cohort: Ints) -> bool:
    return cohort[FIRST_PLACE] <= place_of(mark, cohort[AXIS]) <= cohort[LAST_PLACE]


@kernel
def is_in(mark: int, cohort: Ints) -> bool:
    is_on_side = cohort[LOWEST_LEVEL] <= level_of(mark) <= cohort[HIGHEST_LEVEL]
    return is_on_side and is_in_window(mark, cohort)


@kernel
def mark_ratings(
    block: Block,
    time: Packed,
    ticks_per_day: int,
    scale: tuple[float, float],
    items: Codes,
    marks: Ints,
) -> None:
    """Write each rating's item and mark. With `ticks_per_day` 0, no rating has a day."""
    per_tick = 1 / ticks_per_day if ticks_per_day else 0.0
    for row in range(block.ratings):
        ticks = integer_at(time, row)
        # Dividing is slow, so the nearest midnight is found, and then checked in integers.
        day = int(min(max(ticks * per_tick + 0.5, 0.0), PLACES + 1.0))
        day -= (day > 0) & (ticks - day * ticks_per_day < 0)
        marks[row] = (day if day < PLACES else 0) << _SHIFTS[DAY]
    for row in range(block.ratings):
        marks[row] |= level_at(rating_at(block, row), scale)
        items[row] = item_at(block, row)
    start = 0
    for user in range(block.users):
        count, first_seen, last_seen = count_of(block, user), PLACES, 0
        rows = range(np.uint64(start), np.uint64(start + count))
        for row in rows:
            first_seen = min(first_seen, place_of(marks[row], DAY) or PLACES)
            last_seen = max(last_seen, place_of(marks[row], DAY))
        history = _HISTORY_OF[count] if count < len(_HISTORY_OF) else 0
        is_first_timer = (count <= _FEW_RATINGS) & (last_seen < first_seen + _WEEK)
        rater = history << _SHIFTS[HISTORY] | FIRST_TIMER * is_first_timer
        for row in rows:
            seen = first_seen if place_of(marks[row], DAY) >= first_seen + _WEEK else 0
            marks[row] |= seen << _SHIFTS[FIRST_SEEN] | rater
        start += count


@kernel
def add_classes(block: Block, classes: Codes, marks: Ints) -> None:
    """`classes` is by user."""
    start = 0
    for user in range(block.users):
        for row in range(start, start + count_of(block, user)):
            marks[row] |= np.int64(classes[user]) << MARK_BITS
        start += count_of(block, user)


@kernel
def flag(
    block: Block, time: Packed, items: Codes, marks: Ints, bit: int, starts: Codes, spans: Ints
) -> None:
    """Set a bit in the marks of ratings that a moderator has decided on.

    An item's rows of `spans` begin at `starts[item]`. Each holds the first and last tick, and the
    lowest and highest level.
    """
    for row in range(block.ratings):
        for index in range(starts[items[row]], starts[items[row] + 1]):
            first, last, lowest, highest = spans[index]
            level = level_of(marks[row])
            if first <= integer_at(time, row) <= last and lowest <= level <= highest:
                marks[row] |= bit


@kernel
def address(
    items: Codes,
    marks: Ints,
    group_bits: int,
    item_bits: int,
    counts: Ints,
    groups: Codes,
    entries: Ints,
) -> None:
    """Count the marks by class, and ready them for the shuffle.

    The class and the item's low bits become the group. The item's other bits go below the mark.
    """
    for row in range(len(marks)):  # Apart from the counting, this loop is vectorized.
        own, mark = marks[row] >> MARK_BITS, marks[row] & (1 << MARK_BITS) - 1
        entries[row] = mark << item_bits | items[row] >> group_bits
        groups[row] = own << group_bits | items[row] & (1 << group_bits) - 1
    cells = counts.reshape(-1)
    for mark in marks:
        first = np.uint64((mark >> MARK_BITS) * (BY_LEVEL + 1) * PLACES)
        for axis in range(3):
            cells[first + np.uint64(axis * PLACES + place_of(mark, axis))] += 1
        level = level_of(mark) + FIRST_TIMERS * (mark & FIRST_TIMER != 0)
        cells[first + np.uint64(BY_LEVEL * PLACES + level)] += 1


@kernel
def match(items: Codes, marks: Ints, starts: Codes, cohorts: Ints) -> None:
    """Replace each mark by its incident, or by −1. An item's cohorts begin at `starts[item]`."""
    for row in range(len(marks)):
        mark, found = marks[row], -1
        for index in range(starts[items[row]], starts[items[row] + 1]):
            if mark >> MARK_BITS == cohorts[index, CLASS] and is_in(mark, cohorts[index]):
                found = -1 if mark & CLEARED else cohorts[index, INCIDENT]
                break
        marks[row] = found


@kernel
def apply_caps(block: Block, cohort: Ints, caps: Floats, own: Floats, throwaway: Bytes) -> None:
    """Write each rating's own cap, and flag the accounts that exist mostly to be in incidents.

    An incident that keeps over half its weight is too doubtful to count against an account.
    """
    start = 0
    for user in range(block.users):
        count, found = count_of(block, user), 0
        for row in range(start, start + count):
            own[row] = caps[cohort[row]] if cohort[row] >= 0 else 1.0
            found += own[row] <= 0.5
        throwaway[user] = found > 0 and (count <= _FEW_RATINGS or 2 * found >= count)
        start += count


@kernel
def sum_cohorts(block: Block, time: Packed, cohort: Ints, ratings: Floats, ticks: Ints) -> None:
    """Update each cohort's sum, lowest and highest rating, and its first and last tick."""
    for row in range(block.ratings):
        index = cohort[row]
        if index >= 0:
            rating, tick = rating_at(block, row), integer_at(time, row)
            ratings[index, 0] += rating
            ratings[index, 1] = min(ratings[index, 1], rating)
            ratings[index, 2] = max(ratings[index, 2], rating)
            if tick > 0:
                ticks[index, 0] = min(ticks[index, 0], tick)
                ticks[index, 1] = max(ticks[index, 1], tick)


@kernel
def count_periods(time: Packed, items: Codes, cohort: Ints, charts: Ints, counts: Ints) -> None:
    """Count some items' ratings by chart, period, and whether they are in the chart's cohort.

    A row of `charts` holds the item, the cohort, the first tick, and the ticks in a period.
    """
    for chart in range(len(charts)):
        item, own, first, width = charts[chart]
        for row in range(len(items)):
            if items[row] == item and integer_at(time, row) >= first:
                period = (integer_at(time, row) - first) // width
                if period < counts.shape[1]:
                    counts[chart, period, int(cohort[row] == own)] += 1
