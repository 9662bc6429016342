"""The public functions. Each takes the fields of its command's settings as keywords.

Editors and type checkers read `api.pyi`, in which `tools/generate.py` spells those keywords out.
A function imports its command when it is called, since the commands load Dask and Numba.
"""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from distrep.commands.registry import COMMANDS
from distrep.runtime.settings import RunSettings

_INPUTS = "An input is one or more paths, globs or URLs, or a table in memory."


def _function(name: str, result: str, remark: str = _INPUTS) -> Callable[..., Any]:
    """Its signature and docstring list the options, for `help` and notebooks."""
    command = COMMANDS[name]
    settings, first = command.settings(), command.positional
    is_job = issubclass(settings, RunSettings)

    def function(*given: Any, **options: Any) -> Any:
        # Other keywords are left to the settings, which explain a misspelt one better.
        signature.bind(*given, **{key: None for key in options if key == first})
        client = [options.pop("client", None)] if is_job else []
        options.update(zip([first], given, strict=False))
        return command.function()(settings.parse(options), *client)

    fields = settings.model_fields
    parameters = [Parameter(first, Parameter.POSITIONAL_OR_KEYWORD, default=None)] if first else []
    defaults = {"client": None} if is_job else {}
    defaults |= {key: field.default for key, field in fields.items() if key != first}
    parameters += [Parameter(key, Parameter.KEYWORD_ONLY, default=d) for key, d in defaults.items()]
    returns = f"results.{result} | results.Plan" if is_job else f"results.{result}"
    function.__signature__ = signature = Signature(parameters, return_annotation=returns)

    helps = {key: field.description for key, field in fields.items()}
    helps["client"] = "A ready Dask client to run on."
    arguments = "\n".join(f"    {key}: {helps[key]}" for key in signature.parameters)
    function.__doc__ = "\n\n".join(filter(None, [command.help, remark, f"Args:\n{arguments}"]))
    function.__name__ = function.__qualname__ = name  # A process pool pickles it by this name.
    return function


demo = _function("demo", "RankResult", "")
rank = _function("rank", "RankResult")
label = _function("label", "LabelResult")
pairs = _function("pairs", "PairsResult")
explain = _function("explain", "Explanation", "A result may stand in place of a folder or a run.")
suspects = _function("suspects", "SuspectsResult")
erase = _function("erase", "Erasure", "`exclude_users` is a file of ids, or the ids themselves.")
evaluate = _function("evaluate", "EvaluateResult")
attack = _function("attack", "AttackResult")
audit = _function("audit", "AuditResult")
complete = _function("complete", "CompleteResult")
