"""Dask tables. Each partition is computed by the task that reads it, so none is gathered."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import dask.local
from dask.base import get_scheduler
from dask.optimization import cull
from dask.task_spec import DataNode, TaskRef
from dask.typing import Key

from distrep.io.formats.memory import pandas_part
from distrep.io.parts import Chunk, Part, Request

_NAME = "the Dask table"


class _Recipe:
    """The tasks that make one partition, and the results on a cluster that they start from."""

    def __init__(self, graph: dict[Key, Any], key: Key) -> None:
        self.key = key
        self.futures = {name: task for name, task in graph.items() if _is_future(task)}
        self.tasks = {name: task for name, task in graph.items() if name not in self.futures}

    def __getstate__(self) -> tuple[Key, list[Key], bytes]:
        return self.key, list(self.futures), cloudpickle.dumps(self.tasks)

    def __setstate__(self, state: tuple[Key, list[Key], bytes]) -> None:
        self.key, self.futures = state[0], dict.fromkeys(state[1])
        self.tasks = cloudpickle.loads(state[2])

    def compute(self) -> Any:
        stored = {name: DataNode(name, self._fetch(name)) for name in self.futures}
        return dask.local.get_sync(self.tasks | stored, self.key)

    def _fetch(self, name: Key) -> Any:
        if (future := self.futures[name]) is not None:
            return future.result()
        from distributed import worker_client

        # This gives up the worker's thread while waiting, in case the result must be made again.
        with worker_client() as client:
            return client.submit(_itself, TaskRef(name), pure=False).result()


@dataclass(frozen=True, kw_only=True)
class DaskPart(Part):
    recipe: _Recipe

    def read(self, request: Request, rows: int) -> Iterator[Chunk]:
        partition = pandas_part(self.recipe.compute(), self.name, self.layout)
        return partition.read(request, rows)


def dask_parts(frame: Any) -> Sequence[Part]:
    frame = frame.optimize()
    recipes = _recipes(frame)
    futures = [future for recipe in recipes for future in recipe.futures.values()]
    scheduler = futures[0].client.get if futures else get_scheduler(collections=[frame])
    client = getattr(scheduler, "__self__", None)
    if hasattr(client, "persist") and _share_work(recipes):
        frame = client.persist(frame)  # type: ignore[union-attr]
        recipes = _recipes(frame)
    lengths = list(frame.map_partitions(len).compute(scheduler=scheduler))
    # The first rows show what columns of Python objects hold, which Dask's own record does not.
    first = next(
        (recipe for recipe, rows in zip(recipes, lengths, strict=True) if rows), recipes[0]
    )
    layout = replace(pandas_part(first.compute(), _NAME).layout, format="Dask table")
    return [
        DaskPart(name=_NAME, layout=layout, rows=int(rows), recipe=recipe)
        for recipe, rows in zip(recipes, lengths, strict=True)
    ]


def _recipes(frame: Any) -> list[_Recipe]:
    graph = dict(frame.__dask_graph__())
    return [_Recipe(cull(graph, [key])[0], key) for key in frame.__dask_keys__()]


def _share_work(recipes: Sequence[_Recipe]) -> bool:
    """After a shuffle or a join, every partition would repeat the work of the others."""
    names = [name for recipe in recipes for name in recipe.tasks]
    return len(recipes) == 1 or len(names) > len(set(names))


def _itself(value: Any) -> Any:
    return value


def _is_future(task: Any) -> bool:
    return "distributed" in sys.modules and isinstance(task, sys.modules["distributed"].Future)
