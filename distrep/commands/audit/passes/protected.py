"""The few rows that no sum of an audit counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from distrep.classes import Cell
from distrep.fairness.cases.counting import Attributes, look_up
from distrep.fairness.cases.crosstab import Crosstab
from distrep.io.predictions import CaseBatch


@dataclass(frozen=True)
class Protected:
    """The rows of each column whose `(other)` or `(unknown)` is under the minimum size.

    If they were counted, any total less the column's named classes would leave them. The privacy
    rule would then have to withhold a whole class of every other attribute.
    """

    is_protected: dict[str, dict[Cell, int]] = field(default_factory=dict)
    most_rows: int = 0

    @classmethod
    def of(cls, attributes: Attributes, crosstabs: Mapping[str, Crosstab]) -> Self:
        is_protected, rows = {}, 0
        for name, crosstab in crosstabs.items():
            classes = crosstab.classes
            small = [index for index, size in enumerate(classes.sizes) if size < classes.minimum]
            if len(attributes[name]) == 1 and small:
                spellings = crosstab.class_of_spelling.items()
                is_protected[name] = {cell: int(index in small) for cell, index in spellings}
                rows += sum(classes.sizes[index] for index in small)
        return cls(is_protected, rows)

    def others(self, batch: CaseBatch) -> NDArray[np.bool_] | slice:
        """An index of the rows that may be counted."""
        found = [look_up(batch, [name], cells) for name, cells in self.is_protected.items()]
        return ~np.any(found, axis=0) if found else slice(None)
