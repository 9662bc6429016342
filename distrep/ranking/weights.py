"""Each rating's weight before the screen: that of its column, times its fading.

    w = column / mean of the column · 2^(−age / half-life)

Age runs back from `--as-of`, or else from the newest rating that is not in the future.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from distrep.blocks.files import BlockFile, Columns
from distrep.blocks.log import Log
from distrep.errors import InputError
from distrep.io.meanings.times import from_ticks, to_ticks
from distrep.io.schema import NO_TIME, TIME, WEIGHT
from distrep.ranking.settings import ScoringSettings

LEAST_WEIGHT = 2.0**-200
"""Stands for zero, so that an item whose ratings all weigh nothing still has a score."""
_MOST_HALVINGS = 20
"""Beyond this the prior outweighs all ratings, until every item ties."""
_MOST_STRAYS = 100
"""So few fresh ratings, if also under 5% of the log, are stray rows and cannot rank it."""
# A weight keeps 36 bits of its mantissa, and so packs into six bytes. Results move by 1e-11.
_KEPT_BITS = np.int64(-1 << 16)


def unused_columns(settings: ScoringSettings) -> list[str]:
    """Those that the blocks can do without."""
    return [TIME.name] if settings.screen == "off" and not settings.needs_dates else []


def newest_time(log: Log, as_of: datetime | None) -> datetime | None:
    """That of the newest row, of any kind of log, that is not in the future."""
    per_second = _require_dates(log, "--max-age")
    newest = newest_tick(log, to_ticks(as_of or datetime.now(UTC), per_second))
    if newest == NO_TIME:
        return None
    return from_ticks(newest, per_second)


def weigh(log: Log, settings: ScoringSettings) -> Log:
    if not settings.half_life and not log.has(WEIGHT.name):
        return log
    per_second = _require_dates(log, "--half-life") if settings.half_life else 0
    now = to_ticks(settings.as_of or datetime.now(UTC), per_second)
    if settings.half_life and not settings.as_of:
        newest = newest_tick(log, now)
        now = now if newest == NO_TIME else newest
    faded = max(now - int(_MOST_HALVINGS * (settings.half_life or 0) * per_second), NO_TIME)
    surveys = [partial(_survey, file, faded if settings.half_life else None) for file in log.files]
    total, least, untimed, fresh = log.runner.reduce("survey weights", surveys, _Survey.merged)
    if not total:
        raise InputError("Every rating has a weight of 0. Check --weight-column and --weights.")
    if not 1e-250 < total < 1e250:  # The factor below must neither overflow nor vanish.
        raise InputError("The weights are too large or too small to add up. Check --weight-column.")
    if settings.half_life and untimed:
        raise InputError(
            f"--half-life cannot tell the age of {untimed:,} ratings that have no time. "
            "Give them one, or leave them out of the input."
        )
    if settings.half_life and fresh <= min(_MOST_STRAYS, log.size // 20):
        raise InputError(
            f"Only {fresh:,} of {log.size:,} ratings are within {_MOST_HALVINGS} half-lives of "
            f"{from_ticks(now, per_second):%Y-%m-%d}, so the others have faded away. Give an "
            "earlier --as-of, or a longer --half-life."
        )
    factor = log.size / total
    if not settings.half_life and least * factor >= LEAST_WEIGHT:
        return log.with_files([file.with_weights_times(factor) for file in log.files])
    weigher = _Weigher(
        factor=factor,
        now=now,
        halvings_per_tick=1 / (settings.half_life * per_second) if settings.half_life else 0.0,
    )
    return log.with_files(log.runner.run("weigh", [partial(weigher, f) for f in log.files]))


def _require_dates(log: Log, option: str) -> int:
    """Returns the ticks in a second."""
    if log.input.ambiguity or not log.input.ticks_per_second:
        raise InputError(
            log.input.ambiguity
            or f"{option} needs the date of each row. Name their column with --time-column."
        )
    return log.input.ticks_per_second


def newest_tick(log: Log, now: int) -> int:
    """Only a file with a time in the future needs reading."""
    highest = [(f, f.columns[TIME.name].highest) for f in log.files if TIME.name in f.columns]
    tasks = [partial(_newest, file, now) for file, tick in highest if tick > now]
    found = log.runner.run("find newest", tasks) + [tick for _, tick in highest if tick <= now]
    return max(found, default=NO_TIME)


def _newest(file: BlockFile, now: int) -> int:
    times = (block[TIME.name] for block in file.arrays(TIME.name))
    return max(int(time.max(where=time <= now, initial=NO_TIME)) for time in times)


class _Survey(NamedTuple):
    total_weight: float
    least_weight: float
    untimed: int
    fresh: int
    """The ratings that have not faded away."""

    def merged(self, other: "_Survey") -> "_Survey":
        return _Survey(
            self.total_weight + other.total_weight,
            min(self.least_weight, other.least_weight),
            self.untimed + other.untimed,
            self.fresh + other.fresh,
        )


def _survey(file: BlockFile, faded: int | None) -> _Survey:
    """Times are read only with `faded`, the tick before which ratings have faded away."""
    total, least, untimed, fresh = 0.0, np.inf, 0, 0
    for block in file.arrays(WEIGHT.name):
        with np.errstate(over="ignore"):
            total += float(block[WEIGHT.name].sum())
        least = block[WEIGHT.name].min(initial=least)
    if faded is not None:
        for block in file.arrays(TIME.name):
            untimed += int(np.count_nonzero(block[TIME.name] == NO_TIME))
            fresh += int(np.count_nonzero(block[TIME.name] >= faded))
    return _Survey(total, least, untimed, fresh)


@dataclass(frozen=True)
class _Weigher:
    factor: float
    now: int
    halvings_per_tick: float

    def __call__(self, file: BlockFile) -> BlockFile:
        return file.with_columns(self._weights(file))

    def _weights(self, file: BlockFile) -> Iterator[Columns]:
        for block in file.arrays(WEIGHT.name, TIME.name):
            weights = block[WEIGHT.name]
            weights *= self.factor
            if self.halvings_per_tick:
                # A rating from the future is as fresh as any.
                halvings = (np.minimum(block[TIME.name], self.now) - self.now).astype(np.float64)
                halvings *= self.halvings_per_tick
                weights *= np.exp2(halvings, out=halvings)
            np.maximum(weights, LEAST_WEIGHT, out=weights)
            weights.view(np.int64)[:] &= _KEPT_BITS
            yield {WEIGHT.name: weights}
