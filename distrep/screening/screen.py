"""Screens a log: finds its incidents, and weighs their ratings down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.arrays import Floats, Ints, frozen
from distrep.blocks.files import CAP, BlockFile, Columns
from distrep.blocks.log import Log
from distrep.blocks.stored import Stored, discard
from distrep.io.schema import NO_TIME, TIME, WEIGHT
from distrep.screening import marks
from distrep.screening.cohorts import ByItem, Cohorts, Marked, Marker, Matcher, find_cohorts
from distrep.screening.scan import COLUMNS
from distrep.screening.settings import ScreenSettings

SECONDS_A_DAY = 86_400
THROWAWAY_SHARE = 0.1
"""An account with this share of its ratings in incidents no longer speaks for its class."""


@dataclass(frozen=True)
class Screened:
    log: Log
    """The log to rank: `capped`, unless the screen only reports."""
    capped: Log
    """With capped weights, and with throwaway accounts moved to the class `(unknown)`."""
    cohorts: Cohorts
    """One for each incident. The arrays below follow their order."""
    sums: Floats
    """Of each incident's ratings."""
    spans: Ints
    """The tick of each incident's first and last rating. Without times, both are `NO_TIME`."""
    matcher: Matcher | None
    """`None` if there is no incident."""
    is_timed: bool
    written: Sequence[str] = ()
    """Its files in scratch."""

    def discard(self) -> None:
        discard(self.log.scratch, self.written)


def screen(log: Log, settings: ScreenSettings, cleared: ByItem | None = None) -> Screened:
    """`cleared` holds spans of ratings that count in full, as `marks.clear` takes them."""
    per_second = log.input.ticks_per_second
    is_timed = bool(per_second and log.has(TIME.name) and not log.input.ambiguity)
    marker = Marker(log.scale, SECONDS_A_DAY * (per_second or 0) * is_timed, cleared)
    cohorts = Cohorts(np.zeros((0, COLUMNS), np.int64), np.zeros(0))
    if settings.screen != "off":
        cohorts = find_cohorts(log, marker)
    if not len(cohorts):
        return Screened(log, log, cohorts, np.zeros(0), np.zeros((0, 2), np.int64), None, is_timed)

    matcher = Matcher(marker, ByItem.share(log, cohorts.items, cohorts.table))
    caps = log.share(cohorts.caps)
    parts = log.runner.run("cap", [partial(_cap, matcher, caps, file) for file in log.files])
    throwaway = [part.throwaway for part in parts]
    attributes = {
        name: attribute.with_unknown(log.runner, throwaway)
        for name, attribute in log.attributes.items()
    }
    capped = replace(log.with_files([part.file for part in parts]), attributes=attributes)

    sums, spans = _no_totals(len(cohorts))
    for _, _, met, own_sums, own_spans in parts:
        sums[met] += own_sums
        spans[met, 0] = np.minimum(spans[met, 0], own_spans[:, 0])
        spans[met, 1] = np.maximum(spans[met, 1], own_spans[:, 1])
    spans[(spans[:, 1] == NO_TIME) | (not is_timed)] = NO_TIME
    ranked = capped if settings.screen == "cap" else log
    written = [stored.name for stored in (*matcher.cohorts, caps, *throwaway)]
    written += _files_of(capped) - _files_of(log)
    return Screened(ranked, capped, cohorts, sums, spans, matcher, is_timed, written)


def _files_of(log: Log) -> set[str]:
    members = (part for attribute in log.attributes.values() for part in attribute.members)
    columns = (column for file in log.files for column in file.columns.values())
    return {part.cells.name for part in members} | {column.name for column in columns}


class _Capped(NamedTuple):
    file: BlockFile
    throwaway: Stored
    met: Ints
    """The cohorts with ratings in this file. `sums` and `spans` hold only these."""
    sums: Floats
    spans: Ints


def _no_totals(cohorts: int) -> tuple[Floats, Ints]:
    return np.zeros(cohorts), np.tile([np.iinfo(np.int64).max, NO_TIME], (cohorts, 1))


def _cap(matcher: Matcher, stored_caps: Stored, file: BlockFile) -> _Capped:
    caps, shares = frozen(stored_caps.load()), np.empty(file.users)
    sums, spans = _no_totals(len(caps))

    def caps_of(marked: Marked) -> Columns:
        block, users, time, _, cohort = marked
        own = np.empty(block.ratings)
        marks.apply_caps(block, cohort, caps, own, shares[users])
        marks.sum_cohorts(block, time, cohort, sums, spans)
        return {CAP.name: own}

    capped = file.with_columns(map(caps_of, matcher.read(file)))
    if WEIGHT.name in file.columns:
        blocks = capped.arrays(WEIGHT.name, CAP.name)
        capped = capped.with_columns({WEIGHT.name: b[WEIGHT.name] * b[CAP.name]} for b in blocks)
    else:
        capped = replace(capped, columns={**capped.columns, WEIGHT.name: capped.columns[CAP.name]})
    throwaway = Stored.save(file.scratch, "throwaway", shares >= THROWAWAY_SHARE)
    met = np.flatnonzero((sums != 0) | (spans[:, 1] != NO_TIME))
    return _Capped(capped, throwaway, met, sums[met], spans[met])
