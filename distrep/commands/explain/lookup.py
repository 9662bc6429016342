"""Finds published rankings, and one item in them, without reading more than it must."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distrep.arrays import DECIMALS
from distrep.errors import InputError
from distrep.io.arrow import Mask, from_texts, mask_of, values_of
from distrep.ranking.published import BASES, Row, open_items, read_column, rows_where
from distrep.report.words import clip, inert
from distrep.runtime.layout import LINK, RUN_ID, RUNS, SUMMARY
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from distrep.screening.results import spelled

# As many titles as a message can offer and still be read.
_OFFERED = 8
_BACKSLASH = "\\"


def find_run(where: Any, storage_options: Mapping[str, Any]) -> Run:
    """A result, the folder of a run, or the latest ranking published in a folder."""
    run = where if isinstance(where, Run) else _run_at(Folder.at(str(where), storage_options))
    if not run.is_readable:
        raise InputError(f"The summary of {run.folder} cannot be read. Name another run.")
    if run.command not in BASES:
        raise InputError(
            f"{run.folder} is a run of `distrep {run.command}`. Name a run of `distrep rank` or "
            "`distrep pairs`."
        )
    return run


def find_other(run: Run, where: Any, storage_options: Mapping[str, Any]) -> Run | None:
    """The run named by id or by place or, without a name, the ranking before `run`."""
    runs = run.folder.parent
    if where is None:
        return run.before("items.parquet")
    if where == LINK:
        where = _run_at(runs.parent, [run.command])
    elif isinstance(where, str) and RUN_ID.fullmatch(name := where.removeprefix(f"{RUNS}/")):
        where = _run_at(runs / name)
    if (other := find_run(where, storage_options)).command != run.command:
        raise InputError(
            f"The scores of `distrep {other.command}` are on another scale. Give --against a run "
            f"of `distrep {run.command}`."
        )
    return other


def _run_at(folder: Folder, commands: Iterable[str] = BASES) -> Run:
    if folder.has(SUMMARY):  # `latest` is a link to a run, and a run is known by its own name.
        return Run(
            replace(folder, path=os.path.realpath(folder.path)) if folder.is_local else folder
        )
    current = filter(None, (Run.current(folder, command) for command in commands))
    if run := next(current, None) or Run.latest(folder):
        return run
    raise InputError(
        f"There is no published run at {folder}. Name the --out of a ranking, or a run in it."
    )


def find_item(run: Run, item: str) -> Row | None:
    wanted = from_texts([item])[0]
    return next(rows_where(run, "item", lambda ids: mask_of(pc.equal(spelled(ids), wanted))), None)


def find_title(run: Run, text: str) -> Row | None:
    """The item with this title in any letter case, or else the only one with all its words."""
    with open_items(run) as file:
        if "title" not in file.schema_arrow.names:
            return None
    # A number alone is more likely a mistaken id than a part of a title.
    words = [] if text.strip().isdigit() else re.findall(r"\w+", text)
    whole = [rf"^\s*\Q{text.strip().replace(_BACKSLASH, '')}\E\s*$"]
    parts = [rf"(^|[^\pL\pN]){word}($|[^\pL\pN])" for word in words]
    for patterns in filter(None, (whole, parts)):
        found = list(islice(rows_where(run, "title", partial(_matches, patterns)), _OFFERED + 1))
        if len(found) > 1:
            lines = (f"{row['item']}: {clip(row['title'])}" for row in found[:_OFFERED])
            offers = "".join(f"\n  {inert(line)}" for line in lines)
            raise InputError(f"Several titles fit {text!r}. Give --item one of their ids:{offers}")
        if found:
            return found[0]
    return None


def _matches(patterns: list[str], titles: pa.Array) -> Mask:
    found = (pc.match_substring_regex(titles, pattern, ignore_case=True) for pattern in patterns)
    return np.all([mask_of(one) for one in found], axis=0)


def rivals_of(run: Run, row: Row) -> slice:
    """The rows that an item is ranked among: those of its component, or else all with a place."""
    with open_items(run) as file:
        placed = file.metadata.num_rows - run.stored_summary()["ranking"].get("unplaced", 0)
    if "component" not in row:
        return slice(0, placed)
    components = values_of(read_column(run, "component"))[:placed]
    return slice(*np.searchsorted(components, [row["component"], row["component"] + 1]).tolist())


def rank_at(run: Run, rivals: slice, rank: int, rank_score: float) -> int:
    """The rank that the item at `rank` would have with another rank score. Ties go by id."""
    scores = values_of(read_column(run, "rank_score"))[rivals].round(DECIMALS)
    level, own = np.round(rank_score, DECIMALS), rank - 1
    higher, tied = np.count_nonzero(scores > level), np.count_nonzero(scores == level)
    ahead = higher - (scores[own] > level)
    if tied:
        ids = read_column(run, "item")[rivals]
        ids = getattr(ids, "storage", ids)  # Arrow compares a UUID only as its bytes.
        ahead += pc.sum(pc.less(ids.slice(higher, tied), ids[own])).as_py()
    return int(ahead) + 1
