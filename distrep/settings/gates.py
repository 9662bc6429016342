"""Options that stop a suspect ranking from being published. Each is off unless it is set."""

from distrep.settings.base import Settings, option


class GateSettings(Settings):
    max_shrink: float | None = option(
        None,
        "Gate: the most that the ratings used may fall since the last run.",
        "SHARE",
        ge=0,
        le=1,
    )
    max_churn: float | None = option(
        None, "Gate: the most of the last run's top items that may drop out.", "SHARE", ge=0, le=1
    )
    churn_top: int = option(100, "How many top items --max-churn watches.", "N", ge=1)
    max_dr: float | None = option(
        None, "Gate: the widest DR allowed between two classes, as published.", "X", ge=0
    )
