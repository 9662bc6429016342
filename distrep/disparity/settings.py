"""Options of the gates on how many raters have a known class."""

from distrep.options import Settings, option


class CoverageSettings(Settings):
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
