"""Finds the columns of the attributes that were asked for, and checks that they can be read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import is_text, value_type
from distrep.io.classes import AttributeReader
from distrep.io.columns import Columns
from distrep.io.formats.hints import Hints
from distrep.io.names import key_of
from distrep.io.numbers import NumberFormat, can_be_numbers, find_decimal
from distrep.io.settings import TableSettings
from distrep.io.table import InputTable

_NO_ANSWER = {"unknown", "(unknown)", "missing", "not stated", "refused", "prefer not to say"}
"""Among numbers that are cut into bins, these are missing markers too."""


def hints_of(settings: TableSettings, known_names: frozenset[str]) -> Hints:
    quote = {"double": '"', "single": "'", "none": "", None: None}[settings.quote]
    return Hints(
        known_names,
        settings.header,
        delimiter=settings.delimiter,
        quote=quote,
        encoding=settings.encoding,
        sheet=settings.sheet,
    )


def check_bins(settings: TableSettings, categories: Sequence[str] = ()) -> None:
    asked = {key_of(name) for name in (*settings.attribute_columns, *categories)}
    for name in settings.bins:
        if key_of(name) not in asked:
            raise InputError(
                f"--bins cuts {name!r}, which is not measured. Add --attribute {name}."
            )


def attribute_readers(
    table: InputTable,
    columns: Columns,
    settings: TableSettings,
    remedy: str = "",
    labels: Mapping[str, Mapping[str, str]] | None = None,
    categories: Sequence[str] = (),
) -> tuple[AttributeReader, ...]:
    """`labels` names the coded values of some columns."""
    bins = {key_of(name): edges for name, edges in settings.bins.items()}
    readers = []
    for name in dict.fromkeys((*settings.attribute_columns, *categories)):
        column = columns.named(name, "--attribute", remedy)
        kind = value_type(columns.layout.type_of(column))
        if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
            raise wrong_type(columns, column, "classes")
        if edges := bins.get(key_of(name)):
            numbers = number_format(table, columns, column, settings)
            numbers = replace(numbers, missing=numbers.missing | _NO_ANSWER)
            _check_numeric(table, columns, column, numbers)
            readers.append(AttributeReader(name, column, edges, numbers))
        else:
            readers.append(AttributeReader(name, column, labels=(labels or {}).get(column, {})))
    return tuple(readers)


def number_format(
    table: InputTable, columns: Columns, column: str, settings: TableSettings
) -> NumberFormat:
    kind = columns.layout.type_of(column)
    if not can_be_numbers(kind):
        raise wrong_type(columns, column, "numbers")
    if settings.decimal or not is_text(value_type(kind)):
        return NumberFormat("," if settings.decimal == "comma" else ".")
    return NumberFormat(find_decimal(table.sample(columns.layout, column)))


def wrong_type(columns: Columns, column: str, wanted: str) -> InputError:
    return InputError(
        f"The column {column!r} of {columns.file} holds {columns.layout.type_of(column)}, which "
        f"cannot be read as {wanted}. Choose another column."
    )


def _check_numeric(table: InputTable, columns: Columns, column: str, numbers: NumberFormat) -> None:
    """A few words among numbers are invalid rows, but a column of words cannot be cut."""
    where = f"the column {column!r} of {columns.file}"
    values = numbers(table.sample(columns.layout, column), where).values
    if np.isinf(values).sum() > np.isfinite(values).sum():
        raise InputError(
            f"--bins cuts numbers, but most values in {where} are not numbers. Leave --bins out "
            "to take them as classes."
        )
