"""Options of the screen."""

from typing import Literal

from distrep.options import Input, Settings, option


class ScreenSettings(Settings):
    heading = "Screening"

    screen: Literal["cap", "report", "off"] = option(
        "cap", "Cap the weight of coordinated ratings, only list them, or do not look."
    )
    cleared: Input = option(None, "Incidents found genuine, which count in full.", "FILE")
