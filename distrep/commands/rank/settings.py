"""Options of `distrep rank` and `distrep demo`."""

from distrep.commands.rank.lists.settings import ListSettings
from distrep.models.registry import MethodName
from distrep.options import Location, Settings, option
from distrep.outputs.settings import CsvSettings
from distrep.ranking.settings import GateSettings, PlaceSettings, ScoringSettings
from distrep.runtime.settings import RunSettings


class DemoSettings(Settings):
    out: Location = option("distrep-demo", "Folder to publish the run in.", "DIR")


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
