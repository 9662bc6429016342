"""Writes the files that follow from the settings and results of the commands.

    distrep/api.pyi     every keyword of the public functions, with its type and help
    distrep/results.py  every class of result, under one name
    docs/options.md     every option of every command

Run `python tools/generate.py` after changing an option or a class of result.
"""

import importlib
import inspect
import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BeforeValidator, ByteSize

from distrep import api
from distrep.cli.flags import SettingsCommand
from distrep.cli.main import main
from distrep.commands.registry import COMMANDS
from distrep.options import Settings, path_as_text
from distrep.runtime.plan import Plan
from distrep.runtime.records import Record
from distrep.runtime.run import Run

ROOT = Path(__file__).parents[1]
NOTICE = "Written by tools/generate.py. Do not edit."

STUB_HEAD = f"""# {NOTICE}
# fmt: off
# ruff: noqa

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from typing import Any, Literal, overload

from distributed import Client

from distrep import results
"""

REFERENCE_HEAD = f"""<!-- {NOTICE} -->
# Options

This page lists every option of every command. `distrep COMMAND --help` prints the same.

In a job file, an option is a key without its leading dashes, as in `min-class-size = 20`. In
[Python](python.md) it is a keyword, as in `min_class_size=20`. In both, a repeatable option takes
one value or a list. Every command takes `--config FILE.toml`, which names a job file. Flags
override the file, and an unknown key is an error.
"""

PLAIN_TYPES: dict[Any, list[str]] = {
    NoneType: [],
    bool: ["bool"],
    int: ["int"],
    float: ["float"],
    str: ["str"],
    ByteSize: ["int", "str"],
    datetime: ["date", "str", "float"],
    timedelta: ["timedelta", "str", "float"],
}


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "distrep/api.pyi": "\n".join([STUB_HEAD, *map(declarations, COMMANDS)]),
        ROOT / "distrep/results.py": results_module(),
        ROOT / "docs/options.md": reference(),
    }


def declarations(command: str) -> str:
    """A function's stub. One that can return a plan has an overload for each value of `dry_run`."""
    function, settings = getattr(api, command), COMMANDS[command].settings()
    signature = inspect.signature(function)
    positional, keywords = [], {}
    for name, parameter in signature.parameters.items():
        kind = "Client | None" if name == "client" else keyword_type(settings, name)
        declared = f"{name}: {kind} = {default_text(parameter.default)}"
        if parameter.kind is parameter.KEYWORD_ONLY:
            keywords[name] = declared
        else:
            positional.append(declared)

    def declare(returns: str, body: str, **replaced: str) -> str:
        parameters = "".join(
            f"    {p},\n" for p in [*positional, "*", *(keywords | replaced).values()]
        )
        return f"def {command}(\n{parameters}) -> {returns}:{body}\n"

    docstring = function.__doc__.replace("\\", "\\\\")
    documented = "\n" + textwrap.indent(f'"""{docstring}\n"""', "    ")
    returns = signature.return_annotation
    result, plan, _ = returns.partition(" | results.Plan")
    if not plan:
        return declare(returns, documented)
    overloads = [
        declare(result, documented, dry_run="dry_run: Literal[False] | None = False"),
        declare("results.Plan", " ...", dry_run="dry_run: Literal[True]"),
        declare(returns, " ...", dry_run="dry_run: bool"),
    ]
    return "\n".join(f"@overload\n{overload}" for overload in overloads)


def default_text(default: Any) -> str:
    if isinstance(default, str):
        return json.dumps(default)
    return repr(default) if isinstance(default, NoneType | int | float) else "..."


def keyword_type(settings: type[Settings], name: str) -> str:
    """What a caller may pass for an option. `None` always leaves it at its default."""
    field = settings.model_fields[name]
    validators = settings.__pydantic_decorators__.field_validators.values()
    parsed = any(name in one.info.fields and one.info.mode != "after" for one in validators)
    forms = accepted(field.annotation, field.metadata, parsed)
    if "float" in forms and field.json_schema_extra == {"metavar": "TIME"} and "date" not in forms:
        forms.append("timedelta")
    return union([*forms, "None"])


def accepted(kind: Any, metadata: Sequence[Any] = (), parsed: bool = False) -> list[str]:
    """The types from which a value of this kind is made. A kind that is not known takes anything.

    A value that is `parsed` before it is checked may be written as on the command line.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    parsers = [rule.func for rule in metadata if isinstance(rule, BeforeValidator)]
    # A parser in the type handles only the outer value; a field's own may handle its parts too.
    parts_parsed, parsed = parsed, parsed or bool(parsers)
    text = ["str"] if parsed else []
    if origin is Annotated:
        return accepted(arguments[0], [*metadata, *arguments[1:]], parsed)
    if origin in (Union, UnionType):
        return [form for one in arguments for form in accepted(one, metadata, parsed)]
    if origin is Literal:
        return [f"Literal[{', '.join(map(default_text, arguments))}]", *text]
    if origin in (tuple, list):
        one = accepted(arguments[0], parsed=parts_parsed)
        alone = one if parsed and arguments[-1] is ... else []
        return [*alone, f"Sequence[{union(one)}]", *text]
    if origin is dict:
        # A mapping's keys are invariant, so only `Any` admits both text and numbers.
        values = union(accepted(arguments[1], parsed=parsed))
        return [f"Mapping[Any, {values}]", *text, *["Sequence[str]"] * parsed]
    if kind is str and parsed:
        return ["str", "PathLike[str]" if path_as_text in parsers else "float"]
    return [*PLAIN_TYPES.get(kind, ["Any"]), *text]


def union(forms: Sequence[str]) -> str:
    return "Any" if "Any" in forms else " | ".join(dict.fromkeys(forms))


def results_module() -> str:
    """`import X as X` tells type checkers that the name is public."""
    kinds = sorted(result_classes(), key=lambda kind: (kind.__module__, kind.__name__))
    names: dict[str, type] = {}
    for kind in kinds:
        if (other := names.setdefault(kind.__name__, kind)) is not kind:
            raise SystemExit(f"{other} and {kind} have one name. Rename the newer one.")
    imports = [f"from {kind.__module__} import {name} as {name}" for name, kind in names.items()]
    lines = [
        '"""What each command returns, and the `summary.json` of its runs, as typed classes."""',
        "",
        f"# {NOTICE}",
        "# fmt: off",
        "# ruff: noqa",
        "",
        *imports,
    ]
    return "\n".join(lines) + "\n"


def result_classes() -> set[type]:
    """The classes of each feature's `results.py`, and those of their fields."""
    found: set[type] = set()

    def visit(kind: Any) -> None:
        for argument in get_args(kind):
            visit(argument)
        if inspect.isclass(kind) and kind.__module__.startswith("distrep.") and kind not in found:
            found.add(kind)
            if issubclass(kind, Record):
                for field in kind.model_fields.values():
                    visit(field.annotation)

    for path in ROOT.glob("distrep/*/**/results.py"):
        module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if kind.__module__ == module.__name__ or issubclass(kind, Record):
                visit(kind)
    return {kind for kind in found | {Plan, Run} if not kind.__name__.startswith("_")}


def reference() -> str:
    """Each command with its own options, and then the groups that several commands share."""
    commands = {name: main.get_command(click.Context(main), name) for name in COMMANDS}
    sections = {name: dict(option_rows(command)) for name, command in commands.items()}
    takers: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, groups in sections.items():
        for heading, rows in groups.items():
            for row in rows:
                takers[heading][row].append(name)
    shared = [
        heading
        for heading in takers
        if heading != Settings.heading
        and sum(heading in groups for groups in sections.values()) > 1
    ]

    parts = [REFERENCE_HEAD]
    for name, command in commands.items():
        usage = " ".join(["distrep", name, *command.collect_usage_pieces(click.Context(command))])
        own = [
            row for heading, rows in sections[name].items() if heading not in shared for row in rows
        ]
        parts += [f"## distrep {name}\n", f"`{usage}`\n", f"{command.help}\n"]
        if own:
            parts.append(table(["Option", "Meaning"], own))
        if links := [link(heading) for heading in shared if heading in sections[name]]:
            parts.append(f"It also takes the options under: {', '.join(links)}.\n")
    for heading in shared:
        rows = [(*row, ", ".join(names)) for row, names in takers[heading].items()]
        parts += [f"## {heading}\n", table(["Option", "Meaning", "Commands"], rows)]
    return "\n".join(parts)


def option_rows(command: SettingsCommand) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for heading, rows in command.sections(click.Context(command)).items():
        listed = [row for row in rows if row[0].split()[0] not in ("--help", "--config")]
        yield heading, [(f"`{flag}`", text) for flag, text in listed]


def link(heading: str) -> str:
    anchor = "".join(c for c in heading.lower().replace(" ", "-") if c.isalnum() or c == "-")
    return f"[{heading}](#{anchor})"


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, "utf-8")
