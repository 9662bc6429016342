"""A log that has been read and regrouped: what every method, screen and experiment works on."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from distrep.blocks.build import Bucket
from distrep.blocks.files import BlockFile
from distrep.blocks.items import Items
from distrep.blocks.profiles import Attribute
from distrep.blocks.sizing import TaskSizes, even_runs
from distrep.blocks.stored import Stored
from distrep.blocks.titles import Titles, find_titles
from distrep.io.inputs.log import LogInput
from distrep.io.schema import PLAIN, RATING, ROWS, WEIGHT
from distrep.io.tally import Tally
from distrep.runtime.records import LogRecord
from distrep.runtime.runner import Runner
from distrep.runtime.storage import Folder

T = TypeVar("T")

# Sums are made in stages, a task's share at a time, so that rounding errors stay under 1e-9.
_SHARE_RATINGS = 1 << 23
# A task pays for setting up its vectors, so with many items it takes a larger share.
_SHARE_RATINGS_PER_ITEM = 16


@dataclass(frozen=True)
class Log:
    """Nothing in it changes. A step that weighs or adds ratings returns a new `Log`.

    In a log that is grouped by item, users and items change places in `buckets` and `items`, and
    each attribute has one part, by user code. `record` and `input` keep the true names.
    """

    runner: Runner
    scratch: Folder
    task_sizes: TaskSizes
    input: LogInput
    buckets: list[Bucket]
    items: Items
    attributes: Mapping[str, Attribute]
    record: LogRecord
    tally: Tally
    categories: Mapping[str, list[str]]
    """For each column of categories, the name of each code."""
    item_width: int = 1
    """How many times more numbers than a model of ratings a pass holds for each of `items`."""

    @property
    def files(self) -> list[BlockFile]:
        return [bucket.blocks for bucket in self.buckets]

    @property
    def size(self) -> int:
        """The rows of the blocks. Under `--repeats all`, each may stand for several of the log."""
        return sum(file.ratings for file in self.files)

    @property
    def scale(self) -> tuple[float, float]:
        return self.record.scale

    @property
    def restore_ids(self) -> Callable[[pa.Array], pa.Array]:
        """Gives the ids in `buckets` the type that they have in the input. Tasks can carry it."""
        id_type = self.input.item_type if self.input.by_item else self.input.user_type
        return partial(id_type.restore, integer_like=all(b.integer_like for b in self.buckets))

    @property
    def scratch_names(self) -> set[str]:
        """The files that hold it. Those that a derived log adds can go when that log is spent."""
        names = {part.name for part in self.items.parts}
        names |= {part.cells.name for one in self.attributes.values() for part in one.members}
        for bucket in self.buckets:
            names |= {bucket.users.name, bucket.counts.name}
            names |= {column.name for column in bucket.blocks.columns.values()}
        return names

    def has(self, column: str) -> bool:
        return any(column in file.columns for file in self.files)

    def with_files(self, files: Sequence[BlockFile]) -> Self:
        """The same users and ratings, with other columns."""
        pairs = zip(self.buckets, files, strict=True)
        return replace(self, buckets=[replace(bucket, blocks=file) for bucket, file in pairs])

    def quiet(self) -> Self:
        """The same log, whose stages log no line each."""
        return replace(self, runner=replace(self.runner, log_level=logging.DEBUG))

    def unweighted(self) -> Self:
        return self.with_files([file.without(WEIGHT.name) for file in self.files])

    def row_by_row(self) -> Self:
        """As `unweighted`, but under `--repeats all` each row of the log weighs 1."""
        if not self.has(ROWS.name):
            return self.unweighted()
        files = [file.with_copy(WEIGHT.name, of=ROWS.name) for file in self.files]
        if self.has(PLAIN.name):
            files = [file.with_copy(RATING.name, of=PLAIN.name) for file in files]
        return self.with_files(files)

    def sweep(
        self, stage: str, visit: Callable[..., T], merge: Callable[[T, T], T], *aligned: Sequence
    ) -> T:
        """Merge `visit(files, *aligned)` over shares of the files and of lists by file."""
        files = self.files
        sizes = np.array([file.ratings for file in files])
        limit = max(_SHARE_RATINGS, _SHARE_RATINGS_PER_ITEM * self.items.count * self.item_width)
        tasks = [
            partial(visit, files[share], *(values[share] for values in aligned))
            for share in even_runs(sizes, self.runner.slots, limit)
        ]
        return self.runner.reduce(stage, tasks, merge)

    def share(self, vector: NDArray[Any]) -> Stored:
        """Put an array where every task can read it."""
        return Stored.save(self.scratch, "vector", vector)

    def stored_titles(self) -> Titles | None:
        """If there is a table of them. Each call reads it again."""
        source, rows = self.input.titles, self.task_sizes.batch_rows
        return find_titles(self.runner, self.scratch, source, self.items, rows) if source else None


def add_each(first: tuple, second: tuple) -> tuple:
    """A `merge` for tuples of sums."""
    return tuple(a + b for a, b in zip(first, second, strict=True))
