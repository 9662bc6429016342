"""How options are parsed, and how a mistake in one is explained."""

import inspect
import os
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from distrep.errors import InputError


def option(default: Any, help: str, metavar: str | None = None, **rules: Any) -> Any:
    """Declare a setting with its help text and, for the command line, the name of its value."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar}, **rules)


def flag_of(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def as_flat_list(value: Any) -> list[Any]:
    """The values of a repeatable option, each of which may hold several with commas between."""
    return [part for entry in as_list(value) for part in as_list(split_commas(entry))]


def as_mapping(value: Any, example: str) -> dict[str, Any]:
    """From a mapping, or from entries written as KEY=VALUE."""
    if isinstance(value, dict):
        return {str(key): own for key, own in value.items()}
    if not all(isinstance(entry, str) and "=" in entry for entry in as_list(value)):
        raise ValueError(f"write it as {example}")
    return dict(entry.rsplit("=", 1) for entry in as_list(value))


def path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Location = Annotated[str, BeforeValidator(path_as_text)]
"""A local path or an fsspec URL."""

Input = Annotated[Any, BeforeValidator(path_as_text)]
"""A file, folder, glob or URL or, in Python, a table in memory."""

Inputs = Annotated[tuple[Input, ...], BeforeValidator(as_list)]
Repeated = Annotated[tuple[str, ...], BeforeValidator(as_list)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(split_commas)]


class Settings(BaseModel):
    """A set of options. A `tuple` or `dict` field is a repeatable flag, unless comma-separated."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    heading: ClassVar[str] = "Options"
    """Where help lists the options that this very class declares. Subclasses do not inherit it."""

    @classmethod
    def headings(cls) -> dict[str, str]:
        """The heading of each option."""
        headings: dict[str, str] = {}
        for base in cls.__mro__:
            for name in inspect.get_annotations(base).keys() & cls.model_fields.keys():
                headings.setdefault(name, vars(base).get("heading", Settings.heading))
        return headings

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        """Check options spelled as flags or as keywords. `None` leaves an option at its default."""
        fields = {flag_of(name): name for name in cls.model_fields}
        for key in options:
            if flag_of(key) not in fields:
                close = get_close_matches(flag_of(key), fields, n=1)
                remedy = f"Did you mean {close[0][2:]!r}?" if close else "See --help for the list."
                raise InputError(f"There is no option {key!r}. {remedy}")
            if isinstance(options[key], str) and not options[key]:
                # As from an unset shell variable. Ignored, it could drop a filter or an erasure.
                raise InputError(f"{flag_of(key)} is empty. Give it a value, or leave it out.")
        given = {fields[flag_of(key)]: value for key, value in options.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError("\n".join(map(_explain, error.errors()))) from None


def _explain(problem: Any) -> str:
    reason = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return reason
    return f"{flag_of(problem['loc'][0])} cannot be {problem['input']!r}: {reason}."
