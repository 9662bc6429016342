"""Turns a set of settings into command-line options, and reads a job file."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from distrep.errors import InputError
from distrep.settings.base import Settings, as_list, flag_of


def parameters(settings: type[Settings], positional: str | None) -> Iterator[click.Parameter]:
    """Values stay text, for the settings to parse as they parse those of a job file."""
    for name, field in sorted(settings.model_fields.items(), key=lambda entry: entry[0]):
        if name != positional:
            yield _option(name, field)
        elif _repeats(field):
            yield click.Argument([name], nargs=-1, metavar=f"{name.upper()}...")
        else:
            yield click.Argument([name], required=False, metavar="DIR")
    yield click.Option(
        ["--config"], metavar="FILE.toml", help="A job file of options. Flags override it."
    )


def gather(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The job file's options, with the flags that were given laid over them."""
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    path = given.pop("config", None)
    try:
        filed = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"The job file {path} cannot be read: {error}. Check --config.") from None
    overridden = set(map(flag_of, given))
    return {key: value for key, value in filed.items() if flag_of(key) not in overridden} | given


def _option(name: str, field: FieldInfo) -> click.Option:
    flag, text = flag_of(name), field.description
    if field.annotation is bool:
        return click.Option([flag, name], is_flag=True, default=None, help=text)
    if field.default not in (None, (), {}):
        text = f"{text} Default: {','.join(map(str, as_list(field.default)))}."
    metavar = field.json_schema_extra["metavar"]  # type: ignore[index]
    if get_origin(field.annotation) is Literal:
        metavar = "|".join(get_args(field.annotation))
    return click.Option([flag, name], multiple=_repeats(field), metavar=str(metavar), help=text)


def _repeats(field: FieldInfo) -> bool:
    return get_origin(field.annotation) in (tuple, dict)
