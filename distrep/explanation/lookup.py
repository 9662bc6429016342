"""Finds published rankings, and one item in them, without reading more than it must."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from distrep.arrays import DECIMALS
from distrep.errors import InputError
from distrep.io.arrow import contiguous, from_texts, is_text, mask_of, values_of
from distrep.runtime.pointer import LINK
from distrep.runtime.run import RUN_ID, RUNS, SUMMARY, Run
from distrep.runtime.storage import Folder


def find_run(where: Any, storage_options: Mapping[str, Any]) -> Run:
    """A result of `rank`, the folder of a run, or the latest ranking published in a folder."""
    run = where if isinstance(where, Run) else _run_at(Folder.at(str(where), storage_options))
    if not _is_ranking(run):
        command = run.stored_summary()["command"]
        raise InputError(
            f"{run.folder} is a run of `distrep {command}`. Name a run of `distrep rank`."
        )
    return run


def find_other(run: Run, where: Any, storage_options: Mapping[str, Any]) -> Run | None:
    """The run named by id or by place or, without a name, the ranking before `run`."""
    runs = replace(run.folder, path=run.folder.path.rpartition("/")[0])
    if where is None:
        return Run.last_before(runs, "rank", run.moment)
    if where == LINK:
        where = _run_at(replace(runs, path=runs.path.rpartition("/")[0]))
    elif isinstance(where, str) and RUN_ID.fullmatch(name := where.removeprefix(f"{RUNS}/")):
        where = _run_at(runs / name)
    return find_run(where, storage_options)


def _run_at(folder: Folder) -> Run:
    if folder.has(SUMMARY):  # `latest` is a link to a run, and a run is known by its own name.
        return Run(
            replace(folder, path=os.path.realpath(folder.path)) if folder.is_local else folder
        )
    if run := Run.latest(folder):  # Another command may have published here since.
        if _is_ranking(run):
            return run
        return Run.last_before(folder / RUNS, "rank", run.moment) or run
    raise InputError(
        f"There is no published run at {folder}. Name the --out of `distrep rank`, or a run in it."
    )


def _is_ranking(run: Run) -> bool:
    return run.stored_summary()["command"] == "rank"


def find_item(run: Run, item: str) -> dict[str, Any] | None:
    """The item's row of `items.parquet`."""
    wanted = from_texts([item])[0]
    with _items_of(run) as file:
        for group in range(file.num_row_groups):
            ids = _spelled(contiguous(file.read_row_group(group, ["item"])["item"]))
            if len(found := np.flatnonzero(mask_of(pc.equal(ids, wanted)))):
                return file.read_row_group(group).slice(int(found[0]), 1).to_pylist()[0]
    return None


def rank_at(run: Run, rank: int, rank_score: float) -> int:
    """The rank that the item at `rank` would have with another rank score. Ties go by id."""
    with _items_of(run) as file:
        scores = values_of(contiguous(file.read(["rank_score"])["rank_score"])).round(DECIMALS)
        level, own = np.round(rank_score, DECIMALS), rank - 1
        higher, tied = np.count_nonzero(scores > level), np.count_nonzero(scores == level)
        ahead = higher - (scores[own] > level)
        if tied:
            ids = file.read(["item"])["item"]
            ahead += pc.sum(pc.less(ids.slice(higher, tied), ids[own])).as_py()
    return int(ahead) + 1


@contextmanager
def _items_of(run: Run) -> Iterator[pq.ParquetFile]:
    try:
        with run.folder.fs.open(run.folder.path_of("items.parquet")) as source:
            yield pq.ParquetFile(source)
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The items of {run.folder} cannot be read: {error}. Rank again."
        ) from None


def _spelled(ids: pa.Array) -> pa.Array:
    """Ids as a summary shows them."""
    if is_text(ids.type) or pa.types.is_integer(ids.type):
        return ids.cast(pa.string())
    return from_texts(map(str, ids.to_pylist()))
