"""Turns a command's settings into flags, and reads a job file."""

import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from distrep.commands.registry import COMMANDS
from distrep.errors import InputError
from distrep.options import Settings, as_list, flag_of

# Click keeps the last of a repeated flag. Flags with these kinds of value refuse a repeat instead.
_NAMES_DATA = ("FILE", "NAME", "COL")


class SettingsCommand(click.Command):
    """Values stay text, for the settings to parse as they parse those of a job file."""

    def __init__(self, settings: type[Settings], positional: str | None, **details: Any) -> None:
        fields = settings.model_fields
        self.settings = settings
        params: list[click.Parameter] = [
            _argument(name, field) if name == positional else _option(name, field)
            for name, field in fields.items()
        ]
        job_file = "A job file of options. Flags override it."
        params.append(click.Option(["--config"], metavar="FILE.toml", help=job_file))
        super().__init__(params=params, **details)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--wide` may stand alone, and must not take a file that follows it for its value."""
        for place, (word, after) in enumerate(pairwise([*args, ""])):
            if word == "--wide" and after not in ("users", "items"):
                args[place] = "--wide=users"
        return super().parse_args(ctx, args)

    def sections(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """Each flag and its help, under its heading. The command's own flags come first."""
        headings = self.settings.headings()
        rows: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in (Settings.heading, *headings.values())
        }
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                rows[headings.get(str(param.name), Settings.heading)].append(row)
        return {heading: listed for heading, listed in rows.items() if listed}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, rows in self.sections(ctx).items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=26)


def with_job_file(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The job file's options for this command, with the flags that were given laid over them."""
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    path = given.pop("config", None)
    try:
        filed = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"The job file {path} cannot be read: {error}. Check --config.") from None
    foreign = set(map(flag_of, filed)) - set(map(flag_of, arguments))
    if foreign:  # One job file serves every command. A key that none knows stays, to be refused.
        foreign &= {
            flag_of(key) for one in COMMANDS.values() for key in one.settings().model_fields
        }
    unused = foreign.union(map(flag_of, given))
    return {key: value for key, value in filed.items() if flag_of(key) not in unused} | given


def _argument(name: str, field: FieldInfo) -> click.Argument:
    if _repeats(field):
        return click.Argument([name], nargs=-1, metavar=f"{name.upper()}...")
    return click.Argument([name], required=False, metavar="DIR")


def _option(name: str, field: FieldInfo) -> click.Option:
    flag, text = flag_of(name), field.description
    if field.annotation is bool:
        return click.Option([flag, name], is_flag=True, default=None, help=text)
    if field.default not in (None, (), {}):
        text = f"{text} Default: {','.join(map(str, as_list(field.default)))}."
    if _repeats(field):
        text = f"{text} Repeatable."
    metavar = field.json_schema_extra["metavar"]  # type: ignore[index]
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            metavar = metavar or "|".join(map(str, get_args(kind)))
    once = not _repeats(field) and metavar in _NAMES_DATA
    return click.Option(
        [flag, name],
        multiple=once or _repeats(field),
        callback=_only_one if once else None,
        metavar=str(metavar),
        help=text,
    )


def _only_one(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    if len(set(values)) > 1:
        hint = " Cross two attributes as a+b." if param.name == "harmonize" else ""
        raise click.UsageError(f"{param.opts[0]} takes one value. Give it once.{hint}", context)
    return values[0] if values else None


def _repeats(field: FieldInfo) -> bool:
    return get_origin(field.annotation) in (tuple, dict)
