"""Options of the screen."""

from typing import Literal

from distrep.options import Input, Settings, option


class ScreenSettings(Settings):
    heading = "Screening"

    screen: Literal["cap", "report", "off"] = option(
        "cap", "Cap the weight of coordinated ratings, only list them, or do not look."
    )
    cleared: Input = option(None, "Incidents found genuine, which count in full.", "FILE")
    confirmed: Input = option(None, "Incidents found to be attacks, capped in full.", "FILE")
    screen_within: str | None = option(
        None, "Screen each class of this verified attribute against its own ratings.", "NAME"
    )

    @property
    def screening_attributes(self) -> tuple[str, ...]:
        return (self.screen_within,) if self.screen_within and self.screen != "off" else ()
