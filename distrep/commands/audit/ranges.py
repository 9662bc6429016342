"""Finds ranges for a searched column that holds too many numbers to count one by one."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from distrep.commands.audit.settings import AuditSettings
from distrep.commands.audit.subgroups import RANGE_SHARES
from distrep.fairness.cases.binning import MOST_BINS, ValueSample, rounded_apart
from distrep.fairness.cases.counting import merged, split_table
from distrep.io.formats.headers import key_of
from distrep.io.formats.source import Request, Rows, Split
from distrep.io.inputs.predictions import Predictions
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import NumberReader
from distrep.runtime.runner import Runner

_BATCH_ROWS = 1 << 16
"""Twenty columns of this length fit in the least memory that a task can have."""


def find_ranges(
    runner: Runner, predictions: Predictions, settings: AuditSettings
) -> dict[str, tuple[float, ...]]:
    """The edges of each such column, as `--bins` would give them. This reads the whole column."""
    taken = {key_of(name) for name in (*settings.bins, *settings.attribute_columns)}
    taken.add(key_of(settings.control or ""))
    names = [name for name in settings.search if key_of(name) not in taken]
    if not names:
        return {}
    table = predictions.table
    source = table.source([_Numbers(columns, names, settings) for columns in table.groups])
    tasks = [partial(_sample, split) for split in split_table(runner, source)]
    return {
        name: tuple(rounded_apart(np.quantile(sample.values(MOST_BINS), RANGE_SHARES)).tolist())
        for name, sample in runner.reduce("find ranges", tasks, merged).items()
        if len(sample.hashes) > MOST_BINS and np.isfinite([sample.low, sample.high]).all()
    }


class _Numbers:
    def __init__(self, columns: Columns, names: list[str], settings: AuditSettings) -> None:
        found = {name: columns.named(name, "--search") for name in names}
        self.request = Request(tuple(found.values()))
        self.readers = {
            # With the mark given, a column of words such as "1,000" raises no question.
            name: NumberReader(columns, column, settings.decimal or "point")
            for name, column in found.items()
            if not str(columns.kind(column)).startswith(("time", "date", "duration"))
        }

    def __call__(self, rows: Rows) -> Mapping[str, np.ndarray]:
        return {name: read(rows) for name, read in self.readers.items()}


def _sample(split: Split[Mapping[str, np.ndarray]]) -> dict[str, ValueSample]:
    samples: dict[str, ValueSample] = {}
    for batch in split.read(_BATCH_ROWS):
        for name, numbers in batch.items():
            if len(numbers):
                samples[name] = samples.get(name, ValueSample()).fed(numbers)
    return samples
