"""The subcommands. Each names its settings, the function that runs it and the one that prints it.

Imports are made inside the functions, so that `--help` waits for neither Dask nor Numba.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console

    from distrep.options import Settings

Code = tuple[Callable[[Any], Any], Callable[[Any, "Console"], None]]
"""A function from settings to a result, and a function that prints the result."""


class Subcommand(NamedTuple):
    settings: "type[Settings]"
    positional: str | None
    """The setting that is given without a flag."""
    load: Callable[[], Code]
    only_prints: bool = False
    """Whether the printed text is all that the command produces."""


def _showing(describe: Any) -> Any:
    from distrep.report.terminal import showing

    return showing(describe)


def demo() -> Subcommand:
    """Rank, harmonize and report a generated log."""
    from distrep.commands.rank.settings import DemoSettings

    def load() -> Code:
        from distrep.commands.rank import demo, report

        return demo.demo, _showing(report.body)

    return Subcommand(DemoSettings, None, load)


def rank() -> Subcommand:
    """Rank items by reputation-weighted ratings."""
    from distrep.commands.rank.settings import RankSettings

    def load() -> Code:
        from distrep.commands.rank import command, report

        return command.rank, _showing(report.body)

    return Subcommand(RankSettings, "ratings", load)


def explain() -> Subcommand:
    """Say why an item stands where it does, and why it moved."""
    from distrep.commands.explain.settings import ExplainSettings

    def load() -> Code:
        from distrep.commands.explain import command, terminal

        return command.explain, terminal.show

    return Subcommand(ExplainSettings, "out", load, only_prints=True)


def suspects() -> Subcommand:
    """List the accounts behind incidents, and rings that rate in lockstep."""
    from distrep.commands.suspects.settings import SuspectsSettings

    def load() -> Code:
        from distrep.commands.suspects import command, terminal

        return command.suspects, terminal.show

    return Subcommand(SuspectsSettings, "ratings", load)


def erase() -> Subcommand:
    """Remove users from the tables of published and rejected runs."""
    from distrep.commands.erase.settings import EraseSettings

    def load() -> Code:
        from distrep.commands.erase import command, report
        from distrep.report.terminal import show

        return command.erase, lambda result, console: show(report.body(result), console)

    return Subcommand(EraseSettings, "out", load)


def evaluate() -> Subcommand:
    """Find which method ranks your own log most accurately."""
    from distrep.commands.evaluate.settings import EvaluateSettings

    def load() -> Code:
        from distrep.commands.evaluate import command, report

        return command.evaluate, _showing(report.body)

    return Subcommand(EvaluateSettings, "ratings", load)


def attack() -> Subcommand:
    """Try each method under each attack, on your own log."""
    from distrep.commands.attack.settings import AttackSettings

    def load() -> Code:
        from distrep.commands.attack import command, report

        return command.attack, _showing(report.body)

    return Subcommand(AttackSettings, "ratings", load)


def audit() -> Subcommand:
    """Audit a classifier's predictions, class by class."""
    from distrep.commands.audit.settings import AuditSettings

    def load() -> Code:
        from distrep.commands.audit import command, terminal

        return command.audit, terminal.show

    return Subcommand(AuditSettings, "table", load)


def complete() -> Subcommand:
    """Fill a table until its combinations are even."""
    from distrep.commands.complete.settings import CompleteSettings

    def load() -> Code:
        from distrep.commands.complete import command, terminal

        return command.complete, terminal.show

    return Subcommand(CompleteSettings, "table", load)


COMMANDS = {
    command.__name__: command
    for command in (
        demo,
        rank,
        explain,
        suspects,
        erase,
        evaluate,
        attack,
        audit,
        complete,
    )
}
