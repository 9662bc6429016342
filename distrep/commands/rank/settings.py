"""Options of `distrep rank` and `distrep demo`."""

from distrep.models.registry import MethodName
from distrep.options import Location, Repeated, Settings, option
from distrep.outputs.settings import CsvSettings
from distrep.ranking.settings import GateSettings, PlaceSettings, ScoringSettings
from distrep.runtime.settings import RunSettings


class DemoSettings(Settings):
    out: Location = option("distrep-demo", "Folder to publish the run in.", "DIR")


class ListSettings(Settings):
    heading = "Lists"

    lists_by: Repeated = option(
        (), "A ranking for each value of this column of --items, or class of raters.", "NAME"
    )
    list_prior: float | None = option(
        None, "Ratings' worth of pull of a class towards everyone. Default: estimated.", "M", ge=0
    )


class RankSettings(
    CsvSettings, ListSettings, GateSettings, RunSettings, PlaceSettings, ScoringSettings
):
    method: MethodName = option("weighted", "How ratings are weighted.")
    liked_from: float | None = option(
        None, "The lowest rating or score that counts as good. Default: the mean rating.", "X"
    )

    @property
    def needs_dates(self) -> bool:
        return super().needs_dates or self.max_age is not None
