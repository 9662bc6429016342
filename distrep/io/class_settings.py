"""Options that divide people into classes, for rankings and audits alike."""

from itertools import pairwise
from typing import Any

from pydantic import field_validator

from distrep.options import Repeated, Settings, as_list, option, split_commas


class ClassSettings(Settings):
    heading = "Classes"

    attribute: Repeated = option((), "Measure this attribute; a+b is a crossing.", "NAME")
    bins: dict[str, tuple[float, ...]] = option(
        {}, "Cut a numeric attribute into classes, as in age=18,25,35.", "NAME=EDGES"
    )
    min_class_size: int = option(10, "Pool classes with fewer people than this.", "N", ge=1)

    @field_validator("bins", mode="before")
    @classmethod
    def _parse_bins(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            if not all(isinstance(entry, str) and "=" in entry for entry in as_list(value)):
                raise ValueError("write it as NAME=18,25,35")
            value = dict(entry.rsplit("=", 1) for entry in as_list(value))
        return {
            name: [edges] if isinstance(edges, int | float) else split_commas(edges)
            for name, edges in value.items()
        }

    @field_validator("bins")
    @classmethod
    def _check_bins(cls, bins: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        if any(not edges or any(a >= b for a, b in pairwise(edges)) for edges in bins.values()):
            raise ValueError("give one or more edges, in rising order")
        return bins

    def named_attributes(self) -> tuple[str, ...]:
        return self.attribute

    @property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        """Each attribute to report, with its columns. A crossing brings its parts along."""
        reported: dict[str, tuple[str, ...]] = {}
        spellings: dict[str, str] = {}
        for name in self.named_attributes():
            columns = tuple(spellings.setdefault(one.casefold(), one) for one in columns_of(name))
            reported["+".join(columns)] = columns
            reported.update({column: (column,) for column in columns})
        return reported

    @property
    def attribute_columns(self) -> tuple[str, ...]:
        return tuple(name for name, columns in self.attributes.items() if len(columns) == 1)


def columns_of(attribute: str) -> tuple[str, ...]:
    """A plus sign that joins nothing, as in `lgbtq+`, is punctuation, which names match without."""
    parts = filter(None, map(str.strip, attribute.split("+")))
    return tuple({part.casefold(): part for part in parts}.values()) or (attribute,)
