"""The public functions. Each takes the fields of its command's settings as keywords.

Editors and type checkers read `api.pyi`, in which `tools/generate.py` spells those keywords out.
A function imports its command when it is called, since the commands load Dask and Numba.
"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from distrep.commands.attack.settings import AttackSettings
from distrep.commands.audit.settings import AuditSettings
from distrep.commands.complete.settings import CompleteSettings
from distrep.commands.erase.settings import EraseSettings
from distrep.commands.evaluate.settings import EvaluateSettings
from distrep.commands.explain.settings import ExplainSettings
from distrep.commands.label.settings import LabelSettings
from distrep.commands.pairs.settings import PairsSettings
from distrep.commands.rank.settings import DemoSettings, RankSettings
from distrep.commands.suspects.settings import SuspectsSettings
from distrep.options import Settings

if TYPE_CHECKING:
    from distributed import Client

    from distrep import results


def _takes(settings: type[Settings]) -> Callable[[Any], Any]:
    """Put the options in a function's signature and docstring, for `help` and notebooks."""

    def describe(function: Any) -> Any:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
            for name, field in settings.model_fields.items()
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=[*named, *keywords])
        helps = {name: field.description for name, field in settings.model_fields.items()}
        helps["client"] = "A ready Dask client to run on."
        lines = [f"    {name}: {helps[name]}" for name in function.__signature__.parameters]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
        return function

    return describe


@_takes(RankSettings)
def rank(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.RankResult | results.Plan":
    """Rank the items of a log by reputation-weighted ratings, and compare its raters' classes.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.rank import command

    return command.rank(RankSettings.parse({"ratings": ratings, **options}), client)


@_takes(LabelSettings)
def label(
    labels: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.LabelResult | results.Plan":
    """Find the consensus of categorical labels, the raters of no use, and whose are overruled.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.label import command

    return command.label(LabelSettings.parse({"labels": labels, **options}), client)


@_takes(PairsSettings)
def pairs(
    votes: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.PairsResult | results.Plan":
    """Rank items by votes between two at a time, and weigh the raters by reputation.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.pairs import command

    return command.pairs(PairsSettings.parse({"votes": votes, **options}), client)


@_takes(AttackSettings)
def attack(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.AttackResult | results.Plan":
    """Bomb and boost a log's popular items, and measure how much each method lets through.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.attack import command

    return command.attack(AttackSettings.parse({"ratings": ratings, **options}), client)


@_takes(AuditSettings)
def audit(
    table: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.AuditResult | results.Plan":
    """Compare a classifier's predictions, and its errors, between classes of people.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.audit import command

    return command.audit(AuditSettings.parse({"table": table, **options}), client)


@_takes(CompleteSettings)
def complete(
    table: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.CompleteResult | results.Plan":
    """Fill a table until every combination of class and outcome has as many rows.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.complete import command

    return command.complete(CompleteSettings.parse({"table": table, **options}), client)


@_takes(ExplainSettings)
def explain(out: Any = None, **options: Any) -> "results.Explanation":
    """Split an item's rank score, and its change since another run, into parts that add up.

    A result of `rank` may stand in place of a folder or a run.
    """
    from distrep.commands.explain import command

    return command.explain(ExplainSettings.parse({"out": out, **options}))


@_takes(EraseSettings)
def erase(out: Any = None, **options: Any) -> "results.Erasure":
    """Remove users from the personal tables of the runs in a folder.

    `exclude_users` is a file of ids, or the ids themselves.
    """
    from distrep.commands.erase import command

    return command.erase(EraseSettings.parse({"out": out, **options}))


@_takes(EvaluateSettings)
def evaluate(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.EvaluateResult | results.Plan":
    """Hold out users, and measure each method against the plain mean and a Bayesian average.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.evaluate import command

    return command.evaluate(EvaluateSettings.parse({"ratings": ratings, **options}), client)


@_takes(SuspectsSettings)
def suspects(
    ratings: Any = None, *, client: "Client | None" = None, **options: Any
) -> "results.SuspectsResult | results.Plan":
    """Find the accounts behind incidents, and rings of accounts that rate in lockstep.

    An input is one or more paths, globs or URLs, or a table in memory.
    """
    from distrep.commands.suspects import command

    return command.suspects(SuspectsSettings.parse({"ratings": ratings, **options}), client)


@_takes(DemoSettings)
def demo(**options: Any) -> "results.RankResult":
    """Rank, harmonize and report a generated log of film ratings."""
    from distrep.commands.rank import demo

    return demo.demo(DemoSettings.parse(options))
