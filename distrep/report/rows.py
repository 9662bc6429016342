"""Chooses which attributes and classes a page draws, where there are too many."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, compress
from typing import Protocol, TypeVar

from distrep.report.words import clip

MOST_ROWS = 24
"""A chart of this many classes still fits one screen."""

# Keeps a page within a second and 2 MB: two attributes of 256 classes, four of 24, or 14 of two.
_BUDGET = 144

A = TypeVar("A", bound="_HasClasses")


class _HasClasses(Protocol):
    @property
    def classes(self) -> Sequence[object]: ...


def drawable(attributes: Mapping[str, A]) -> dict[str, A]:
    """The attributes that get a section. The others are left to the findings."""
    spent = accumulate(_cost(len(attribute.classes)) for attribute in attributes.values())
    return dict(compress(attributes.items(), (cost <= _BUDGET for cost in spent)))


def undrawn(attributes: Mapping[str, A]) -> str:
    """A page's note on the attributes that get no section, if there are any."""
    names = ", ".join(map(clip, list(attributes)[len(drawable(attributes)) :]))
    return f"There is no room to draw {names}. Every figure is in summary.json." if names else ""


def _cost(classes: int) -> int:
    """An attribute's size in chart rows: its axes, its drawn classes, and its tables of all."""
    return 8 + min(classes, MOST_ROWS) + classes // 8


def choose(sizes: Mapping[str, int], most: int, named: Collection[str] = ()) -> list[str]:
    """The classes that the findings name and then the largest, in their own order."""
    chosen = set(sorted(sizes, key=lambda name: (name not in named, -sizes[name]))[:most])
    return [name for name in sizes if name in chosen]


def omission(drawn: int, classes: int, also: str = " and those that stand out") -> str:
    if drawn == classes:
        return ""
    return f" Only {drawn} of the {classes} classes are drawn: the largest{also}."
