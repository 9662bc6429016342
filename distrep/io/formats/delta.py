"""Delta tables: the log says which Parquet files are part of the table now."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from distrep.errors import InputError, RunFailed
from distrep.io.files import File
from distrep.io.formats.parquet import ParquetOpener
from distrep.io.parts import Part
from distrep.runtime.redaction import without_secrets

_HARMLESS = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "typeWidening", "variantType"}
_CHECKED = {"deletionVectors", "columnMapping"}
"""Reader features that a table may declare without using them."""
_S3_OPTIONS = {
    "key": "aws_access_key_id",
    "secret": "aws_secret_access_key",
    "token": "aws_session_token",
    "endpoint_url": "aws_endpoint_url",
    "region_name": "aws_region",
}


def open_delta(
    folder: str, listed: Mapping[str, File], storage_options: Mapping[str, Any]
) -> list[Part]:
    """`listed` holds every file below `folder`, by the rest of its path."""
    if not any(path.startswith("/_delta_log/") for path in listed):
        raise InputError(f"{folder} has a Delta table below it. Name that table's own folder.")
    fs = next(iter(listed.values())).fs
    location = str(File(fs, folder, 0, ""))
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{location} is a Delta table. To read it, run: pip install 'distrep[delta]'"
        ) from None
    try:
        table = DeltaTable(location, storage_options=_translated(storage_options))
        _refuse_what_is_not_honoured(table, location)
        actions = pa.table(table.get_add_actions(flatten=True))
    except DeltaError as error:
        cause = without_secrets(str(error))
        raise InputError(f"The log of the Delta table {location} cannot be read: {cause}") from None

    opener, parts = ParquetOpener(), []
    partitions = table.metadata().partition_columns
    values = {name: actions[f"partition.{name}"].cast(pa.string()) for name in partitions}
    fields = pa.schema(table.schema().to_arrow())
    for place, path in enumerate(actions["path"].to_pylist()):
        file = listed.get("/" + unquote(path)) or listed.get("/" + path)
        if file is None:
            raise _unlisted(location, path)
        with file.open() as handle:
            part = opener(file, handle)
        # A column that was added to the table after this file was written is null in it.
        keys = dict.fromkeys(name for name in fields.names if name not in part.layout.names)
        keys |= {name: column[place].as_py() for name, column in values.items()}
        details = (("version", str(table.version())),)
        layout = replace(
            part.layout,
            format="Delta",
            dialect=details,
            key_types=tuple((name, fields.field(name).type) for name in keys),
        )
        parts.append(replace(part, keys=keys, layout=layout))
    return sorted(parts, key=lambda part: part.name)


def _refuse_what_is_not_honoured(table: Any, location: str) -> None:
    unknown = set(table.protocol().reader_features or ()) - _HARMLESS - _CHECKED
    used = [json.dumps(name) for name in sorted(unknown)]
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        used.append("column mapping")
    declared = "deletionVectors" in (table.protocol().reader_features or ())
    if declared and not used and any(batch.num_rows for batch in table.deletion_vectors()):
        used.append("deletion vectors")
    if used:
        raise InputError(
            f"The Delta table {location} uses {' and '.join(used)}, which cannot be honoured here. "
            "Export it to Parquet, or rewrite it with REORG TABLE ... APPLY (PURGE)."
        )


def _unlisted(location: str, path: str) -> Exception:
    if "://" in path or path.startswith(("/", "file:")):
        return InputError(f"{location} is a shallow clone, whose files lie elsewhere. Export it.")
    return RunFailed(f"The Delta table {location} changed, or lacks its file {path}. Run again.")


def _translated(storage_options: Mapping[str, Any]) -> dict[str, str]:
    """deltalake has a client of its own, with other names for s3fs's options."""
    flat = {**storage_options, **storage_options.get("client_kwargs", {})}
    options = {
        _S3_OPTIONS.get(name, name): value for name, value in flat.items() if isinstance(value, str)
    }
    if options.get("aws_endpoint_url", "").startswith("http://"):
        options["aws_allow_http"] = "true"
    if flat.get("anon"):
        options["aws_skip_signature"] = "true"
    return options
