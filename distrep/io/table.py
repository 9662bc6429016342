"""Opens an input of any kind as one table: its parts, and the layouts that they come in."""

import hashlib
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.files import File, list_files
from distrep.io.formats.detect import Opener, is_data
from distrep.io.formats.hints import Hints
from distrep.io.formats.memory import arrow_part, pandas_part
from distrep.io.names import key_of
from distrep.io.parts import Layout, Part, Request
from distrep.io.source import Rows, read_rows
from distrep.runtime.records import SourceRecord
from distrep.runtime.redaction import without_secrets

SAMPLE_ROWS = 2000
_SCAN_ROWS = 1 << 18


@dataclass(frozen=True)
class InputTable:
    role: str
    location: str
    parts: tuple[Part, ...]
    """Those that share a layout are adjacent. An empty one is kept only if all are."""

    @classmethod
    def of(cls, role: str, location: str, parts: Sequence[Part]) -> "InputTable":
        if not parts:
            raise InputError(f"{location} has no usable row: it is empty. Check the path.")
        parts = [part for part in parts if part.rows] or parts[:1]
        headers = {part.layout.names for part in parts if part.layout.named}
        grouped: dict[Layout, list[Part]] = {}
        for part in parts:
            part = _with_keys(part if part.layout.named else _with_header(part, headers))
            alike = grouped.setdefault(part.layout, [])
            alike.append(replace(part, layout=alike[0].layout) if alike else part)
        return cls(role, location, tuple(part for alike in grouped.values() for part in alike))

    @cached_property
    def layouts(self) -> dict[Layout, list[Part]]:
        grouped: dict[Layout, list[Part]] = {}
        for part in self.parts:
            grouped.setdefault(part.layout, []).append(part)
        return grouped

    def file_of(self, layout: Layout) -> str:
        return self.layouts[layout][0].name

    def scan(
        self, layout: Layout, columns: Sequence[str], rows: int = _SCAN_ROWS
    ) -> Iterator[Rows]:
        """Read some columns here and now, for a question that must be settled before the job."""
        return read_rows(self.layouts[layout], Request(tuple(dict.fromkeys(columns))), rows)

    def sample(self, layout: Layout, column: str) -> pa.Array:
        """The values in the first rows of a column, without nulls."""
        first = next(self.scan(layout, [column], SAMPLE_ROWS), None)
        return first[column].drop_null() if first else pa.nulls(0, layout.type_of(column))

    def record(self, columns: Sequence[Mapping[str, str]], **details: str) -> SourceRecord:
        """Where layouts differ, each choice is listed."""
        files = {str(part.file): part.file for part in self.parts if part.file}
        pins = [f"{name} {file.size} {file.tag}" for name, file in sorted(files.items())]
        pins += [f"{part.name} {part.rows}" for part in self.parts if not part.file]
        dialects = [dict(layout.dialect) for layout in self.layouts]
        return SourceRecord(
            role=self.role,
            location=self.location,
            format=", ".join(dict.fromkeys(layout.format for layout in self.layouts)),
            files=len(files),
            bytes=sum(file.size for file in files.values()),
            fingerprint=hashlib.sha256(repr(pins).encode()).hexdigest()[:16],
            columns=_merged(columns),
            dialect=_merged(dialects) | details,
        )


@dataclass(frozen=True)
class Listing:
    """An input's files, listed once."""

    folder: str
    files: list[File]


def resolve(inputs: Sequence[Any], storage_options: Mapping[str, Any]) -> list[Any]:
    """Replace each location with its listing."""
    return [
        Listing(*list_files(entry, storage_options)) if isinstance(entry, str) else entry
        for entry in inputs
    ]


def describe(inputs: Sequence[Any]) -> str:
    names = [
        without_secrets(entry) if isinstance(entry, str) else f"the {type(entry).__name__}"
        for entry in inputs
    ]
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def open_parts(
    inputs: Sequence[Any], hints: Hints, storage_options: Mapping[str, Any]
) -> list[Part]:
    """The parts of resolved inputs. A file that is named twice is read once."""
    opener = Opener(hints)
    parts: list[Part] = []
    seen: set[str] = set()
    for entry in inputs:
        if not isinstance(entry, Listing):
            parts += _in_memory(entry)
            continue
        paths = {file.path.removeprefix(entry.folder): file for file in entry.files}
        if entry.folder and any("/_delta_log/" in path for path in paths):
            from distrep.io.formats.delta import open_delta

            parts += open_delta(entry.folder, paths, storage_options)
            continue
        _refuse_other_tables(entry.folder, paths)
        files = [file for path, file in paths.items() if not entry.folder or is_data(path)]
        parts += opener.open_all([file for file in files if str(file) not in seen])
        seen.update(str(file) for file in files)
    return parts


def open_table(
    role: str, inputs: Sequence[Any], hints: Hints, storage_options: Mapping[str, Any]
) -> InputTable:
    parts = open_parts(resolve(inputs, storage_options), hints, storage_options)
    return InputTable.of(role, describe(inputs), parts)


def _in_memory(table: Any) -> Sequence[Part]:
    name = describe([table])
    if "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame):
        return [pandas_part(table, name)]
    if hasattr(table, "__dask_graph__") and hasattr(table, "columns"):
        from distrep.io.formats.dask_frame import dask_parts

        return dask_parts(table)
    if hasattr(table, "__arrow_c_stream__"):
        try:
            stream = pa.RecordBatchReader.from_stream(table)
        except pa.ArrowInvalid:
            raise InputError(f"{name} is a single column. Give a table.") from None
        return [arrow_part(stream.read_all(), name)]
    raise InputError(
        f"A {type(table).__name__} cannot be read. Give a path, or a pandas, Arrow or Dask table."
    )


def _refuse_other_tables(folder: str, paths: Mapping[str, File]) -> None:
    """Their folders hold files that are no longer part of the table."""
    marks = {".metadata.json": "an Iceberg", "/hoodie.properties": "a Hudi"}
    for mark, kind in marks.items():
        if folder and any(path.endswith(mark) for path in paths):
            raise InputError(
                f"{folder} is {kind} table, whose files include deleted rows and which cannot be "
                "read here. Export it to Parquet or Delta."
            )


def _with_header(part: Part, headers: Set[tuple[str, ...]]) -> Part:
    """A file cut in pieces has its header in the first piece alone."""
    fitting = sorted(names for names in headers if len(names) == len(part.layout.names))
    if len({tuple(map(key_of, names)) for names in fitting}) > 1:
        raise InputError(
            f"{part.name} has no header, and the headers of the other files differ. Give it one."
        )
    if not fitting:
        return part
    return replace(part, layout=replace(part.layout, names=fitting[0], named=True))


def _with_keys(part: Part) -> Part:
    found = part.keys or (part.file.folder_keys if part.file else {})
    keys = {name: value for name, value in found.items() if name not in part.layout.names}
    return replace(part, keys=keys, layout=replace(part.layout, keys=tuple(keys))) if keys else part


def _merged(choices: Sequence[Mapping[str, str]]) -> dict[str, str]:
    merged: dict[str, dict[str, None]] = {}
    for choice in choices:
        for key, value in choice.items():
            merged.setdefault(key, {})[value] = None
    return {key: " or ".join(values) for key, values in merged.items()}
