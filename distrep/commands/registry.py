"""The commands, as the command line and the API find them. Each is a package beside this file.

The package of `rank` has `settings.RankSettings`, the function `command.rank` from those to a
result, and `report.body`, which describes that result's summary. The others are named likewise.
They are imported on demand, so that `--help` waits for neither Dask nor Numba.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from distrep.options import Settings
    from distrep.report.layout import Body


class Subcommand(NamedTuple):
    name: str
    positional: str | None
    """The setting that is given without a flag."""
    help: str
    package: str | None = None
    """That of another command, in which this one's function has a module of its own name."""
    describer: str | None = None
    """A function of `report.py` that takes the whole result, where a summary is not enough."""
    only_prints: bool = False
    """Whether the printed text is all that the command produces."""

    def settings(self) -> "type[Settings]":
        return self._find("settings", f"{self.name.title()}Settings")

    def function(self) -> Callable[..., Any]:
        return self._find(self.name if self.package else "command", self.name)

    def describe(self, result: Any) -> "Body":
        if self.describer:
            return self._find("report", self.describer)(result)
        return self._find("report", "body")(result.summary)

    def _find(self, module: str, name: str) -> Any:
        return resolve_name(f"distrep.commands.{self.package or self.name}.{module}:{name}")


_ALL = [
    Subcommand("demo", None, "Rank, harmonize and report a generated log.", package="rank"),
    Subcommand("rank", "ratings", "Rank items by reputation-weighted ratings."),
    Subcommand("label", "labels", "Find the consensus of categorical labels."),
    Subcommand("pairs", "votes", "Rank items by votes between two at a time."),
    Subcommand(
        "explain",
        "out",
        "Say why an item stands where it does, and why it moved.",
        describer="body",
        only_prints=True,
    ),
    Subcommand(
        "suspects",
        "ratings",
        "List the accounts behind incidents, and rings that rate in lockstep.",
        describer="body_with_accounts",
    ),
    Subcommand(
        "erase",
        "out",
        "Remove users from the tables of published and rejected runs.",
        describer="body",
    ),
    Subcommand("evaluate", "ratings", "Find which method ranks your own log most accurately."),
    Subcommand("attack", "ratings", "Try each method under each attack, on your own log."),
    Subcommand("audit", "table", "Audit a model's predictions, class by class."),
    Subcommand("complete", "table", "Fill a table until its combinations are even."),
]
COMMANDS = {command.name: command for command in _ALL}
