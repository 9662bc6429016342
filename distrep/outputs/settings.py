"""Options of `--csv`, and of the gates that several commands share."""

from distrep.options import Settings, option
from distrep.runtime.settings import Seconds


class CsvSettings(Settings):
    heading = "Spreadsheets"

    csv: bool = option(False, "Also write the tables that hold no personal data as CSV.")


class ShrinkGate(Settings):
    heading = "Gates"

    max_shrink: float | None = option(
        None, "Gate: the most that the rows used may fall since the last run.", "SHARE", ge=0, le=1
    )


class AgeGate(Settings):
    heading = "Gates"

    max_age: Seconds | None = option(
        None, "Gate: the oldest that the newest row may be, such as 2d.", "TIME", gt=0, le=1e10
    )


class ClassGates(Settings):
    heading = "Gates"

    min_coverage: float = option(
        0.1,
        "Gate: the least share of raters whose class must be known to harmonize.",
        "SHARE",
        ge=0,
        le=1,
    )
    max_coverage_fall: float = option(
        0.2,
        "Gate: the most that the raters with a known class may fall since the last run.",
        "SHARE",
        ge=0,
        le=1,
    )
    max_dr: float | None = option(
        None, "Gate: the widest DR allowed between two classes, as published.", "X", ge=0
    )
