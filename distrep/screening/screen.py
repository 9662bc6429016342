"""Screens a log: finds its incidents, and weighs their ratings down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints
from distrep.blocks.files import BlockFile
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.io.arrow import Mask
from distrep.io.meanings.times import DAY
from distrep.io.schema import CAP, NO_TIME, TIME, WEIGHT
from distrep.io.settings import columns_of
from distrep.screening import marks
from distrep.screening.cohorts import ByItem, Marked, Marker, Matcher
from distrep.screening.limits import NO_VERDICTS, Verdicts
from distrep.screening.search import search
from distrep.screening.settings import ScreenSettings

_LEFT_OUT = 2.0**-40
"""The cap of a rating that is left out. With 0, an item could be left with no score."""


class Totals(NamedTuple):
    """By incident."""

    ratings: Floats
    """The sum of its ratings, the lowest and the highest."""
    ticks: Ints
    """The time of its first and last rating. Without times, the last is `NO_TIME`."""

    @classmethod
    def empty(cls, incidents: int) -> "Totals":
        ratings, ticks = [0, np.inf, -np.inf], [np.iinfo(np.int64).max, NO_TIME]
        return cls(np.tile(ratings, (incidents, 1)), np.tile(ticks, (incidents, 1)))

    def include(self, rows: Ints, part: "Totals") -> None:
        for column, merge in enumerate((np.add, np.minimum, np.maximum)):
            merge.at(self.ratings[:, column], rows, part.ratings[:, column])
        for column, merge in enumerate((np.minimum, np.maximum)):
            merge.at(self.ticks[:, column], rows, part.ticks[:, column])


@dataclass(frozen=True)
class Screened:
    given: Log
    """As it was before the screen."""
    log: Log
    """The log to rank: `capped`, unless the screen only reports."""
    capped: Log
    """With capped weights, and with throwaway accounts moved to the class `(unknown)`."""
    cohorts: Verdicts
    totals: Totals
    matcher: Matcher | None = None
    """`None` if there is no incident."""
    written: list[str] = field(default_factory=list)
    """Its files in scratch."""

    @cached_property
    def windows_alone(self) -> Log:
        """The log if the incidents are honest, and their items' other ratings are all fakes."""
        return self._without(_outside_windows)

    @cached_property
    def without_first_timers(self) -> Log:
        """The log if the first-timers in the incidents' windows are the only fakes."""
        return self._without(_first_timers_inside)

    def _without(self, fakes: Callable[[Mask, Mask, Mask], Mask]) -> Log:
        assert self.matcher
        tasks = [partial(_leave_out, self.matcher, fakes, file) for file in self.given.files]
        log = self.given.with_files(self.given.runner.run("leave out", tasks))
        self.written.extend(log.scratch_names - self.given.scratch_names)
        return log

    def discard(self) -> None:
        discard(self.given.scratch, self.written)


def ticks_per_second(log: Log) -> int:
    """0 if the ratings have no times, or none that certainly place them on a calendar."""
    is_timed = log.has(TIME.name) and not log.input.ambiguity
    return (log.input.ticks_per_second or 0) * is_timed


def screen(
    log: Log,
    settings: ScreenSettings,
    cleared: ByItem | None = None,
    confirmed: ByItem | None = None,
) -> Screened:
    """A moderator's decisions come as spans of ratings, in the form that `marks.flag` takes."""
    given = {marks.CLEARED: cleared, marks.CONFIRMED: confirmed}
    decided = {bit: spans for bit, spans in given.items() if spans}
    marker = Marker(log.scale, DAY * ticks_per_second(log), decided)
    for name in settings.screening_attributes:
        # Another option may have spelled the attribute in another case.
        by_name = {key.casefold(): attribute for key, attribute in log.attributes.items()}
        marker = marker.within(log, by_name["+".join(columns_of(name)).casefold()])
    cohorts, matcher = (NO_VERDICTS, None) if settings.screen == "off" else search(log, marker)
    totals = Totals.empty(len(cohorts))
    if matcher is None:
        return Screened(log, log, log, cohorts, totals)

    caps = log.share(cohorts.caps)
    parts = log.runner.run("cap", [partial(_cap, matcher, caps, file) for file in log.files])
    for part in parts:
        totals.include(part.met, part.totals)
    throwaway = [part.throwaway for part in parts]
    attributes = dict(log.attributes)
    for name, attribute in log.attributes.items():
        cleaned = attribute.with_unknown(log.runner, throwaway)
        # In a small log, an attack must not leave harmonization without two classes.
        if len(cleaned.classes.compared) >= min(len(attribute.classes.compared), 2):
            attributes[name] = cleaned
    capped = replace(log.with_files([part.file for part in parts]), attributes=attributes)
    written = [stored.name for stored in (*matcher.cohorts, caps, *throwaway)]
    written += capped.scratch_names - log.scratch_names
    ranked = capped if settings.screen == "cap" else log
    return Screened(log, ranked, capped, cohorts, totals, matcher, written)


class _Capped(NamedTuple):
    file: BlockFile
    throwaway: Stored
    """A flag for each user."""
    met: Ints
    """The incidents with ratings in this file. `totals` holds only these."""
    totals: Totals


def _cap(matcher: Matcher, stored_caps: Stored, file: BlockFile) -> _Capped:
    caps, flags = stored_caps.load(), np.empty(file.users, np.uint8)
    totals = Totals.empty(len(caps))

    def caps_of(marked: Marked) -> Floats:
        block, users, time, _, cohort = marked
        own = np.empty(block.ratings)
        marks.apply_caps(block, cohort, caps, own, flags[users])
        marks.sum_cohorts(block, time, cohort, *totals)
        return own

    capped = _with_caps(file, map(caps_of, matcher.read(file)))
    throwaway = Stored.save(file.scratch, "throwaway", flags)
    met = np.flatnonzero(np.isfinite(totals.ratings[:, 1]))
    return _Capped(capped, throwaway, met, Totals(totals.ratings[met], totals.ticks[met]))


def _outside_windows(has_incident: Mask, inside: Mask, _: Mask) -> Mask:
    return has_incident & ~inside


def _first_timers_inside(_: Mask, inside: Mask, first_timers: Mask) -> Mask:
    return inside & first_timers


def _leave_out(matcher: Matcher, fakes: Callable[..., Mask], file: BlockFile) -> BlockFile:
    caps = (np.where(fakes(*block), _LEFT_OUT, 1.0) for block in matcher.windows(file))
    return _with_caps(file, caps)


def _with_caps(file: BlockFile, caps: Iterable[Floats]) -> BlockFile:
    capped = file.with_columns({CAP.name: own} for own in caps)
    if WEIGHT.name not in file.columns:
        return replace(capped, columns={**capped.columns, WEIGHT.name: capped.columns[CAP.name]})
    blocks = capped.arrays(WEIGHT.name, CAP.name)
    return capped.with_columns({WEIGHT.name: b[WEIGHT.name] * b[CAP.name]} for b in blocks)
