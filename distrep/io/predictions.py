"""Opens a table of a classifier's predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import Mask, value_type
from distrep.io.attributes import attribute_readers, check_bins, hints_of, number_format, wrong_type
from distrep.io.classes import AttributeReader, ClassColumn, read_classes
from distrep.io.columns import Columns
from distrep.io.names import vocabulary
from distrep.io.numbers import NumberColumn, NumberFormat
from distrep.io.outcomes import OutcomeReader, canonical, positive_for
from distrep.io.parts import Request
from distrep.io.seams import refuse_second_header
from distrep.io.settings import PredictionSettings
from distrep.io.source import Rows, Source
from distrep.io.table import InputTable, open_table
from distrep.io.tally import Tally
from distrep.io.whole_rows import WholeRows, settle_whole_rows
from distrep.runtime.records import SourceRecord


@dataclass(frozen=True)
class CaseBatch:
    prediction: Mask | None
    label: Mask | None
    attributes: dict[str, ClassColumn]
    tally: Tally
    rows: pa.Table | None = None
    """With `whole_rows`, every column of the used rows, in one schema for all batches."""
    labelled: Mask | None = None
    """The rows that have a label, or `None` if all do. For the others, `label` is false."""
    numbers: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    column: str
    numbers: NumberFormat
    threshold: float


@dataclass(frozen=True)
class CaseDecoder:
    score: Score | None
    outcomes: tuple[OutcomeReader, ...]
    attributes: tuple[AttributeReader, ...]
    whole: WholeRows | None
    numbers: tuple[NumberColumn, ...] = ()

    @property
    def request(self) -> Request:
        coded = [reader.column for reader in self.outcomes]
        coded += [reader.column for reader in self.attributes]
        if self.whole:
            return Request(tuple(self.whole.columns.values()))
        more = [reader.column for reader in self.numbers]
        if self.score is None:
            return Request(tuple(dict.fromkeys(coded + more)), frozenset(coded))
        plain = self.score.numbers.decimal != "," and self.score.column not in coded
        numbers = ((self.score.column, pa.float64()),) * plain
        return Request(
            tuple(dict.fromkeys([*coded, *more, self.score.column])), frozenset(coded), numbers
        )

    def __call__(self, rows: Rows) -> CaseBatch:
        found: dict[str, Mask] = {}
        shown = [reader.column for reader in (self.score, *self.outcomes) if reader]
        if self.score:
            scores = self.score.numbers(rows[self.score.column], rows.file_of(0))
            missing, unreadable = scores.faults()
            refuse_second_header(rows, unreadable)
            rows.skip("missing_prediction", missing, shown)
            rows.skip("unreadable_score", unreadable, shown)
            # At the column's own precision, so that a float32 0.7 reaches the threshold 0.7.
            found["prediction"] = scores.values >= self.score.threshold
        seen: set[tuple[str, str]] = set()
        for reader in self.outcomes:
            outcomes = reader(rows[reader.column], rows.file_of(0))
            if reader.role == "prediction":
                rows.skip("missing_prediction", outcomes.missing, shown)
            elif outcomes.missing is not None and outcomes.missing.any():
                found["labelled"] = ~outcomes.missing
            found[reader.role] = outcomes.is_positive
            seen |= {(reader.role, value) for value in outcomes.seen}
        numbers = {}
        for one in self.numbers:
            numbers[one.name], unusable = one(rows[one.column], rows.file_of(0))
            if one.name != "weight":
                unusable &= ~np.isnan(numbers[one.name])
            rows.skip("unusable_number", unusable, [one.column])
        attributes = read_classes(rows, self.attributes)
        kept = {role: rows.kept(flags) for role, flags in found.items()}
        return CaseBatch(
            prediction=kept.get("prediction"),
            label=kept.get("label"),
            labelled=kept.get("labelled"),
            numbers={name: rows.kept(values) for name, values in numbers.items()},
            attributes=attributes,
            tally=replace(rows.tally, outcomes=frozenset(seen)),
            rows=self.whole(rows.kept(rows.table)) if self.whole else None,
        )


@dataclass(frozen=True)
class Predictions:
    cases: Source[CaseBatch]
    records: list[SourceRecord]
    outcomes: tuple[OutcomeReader, ...]
    positive: str | None
    max_invalid: float
    label_positive: str | None = None

    @property
    def has_label(self) -> bool:
        return any(reader.role == "label" for reader in self.outcomes)

    def check(self, tally: Tally) -> None:
        """Judge the table once all its rows are read."""
        location = self.records[0].location
        tally.check(location, self.max_invalid)
        for reader in self.outcomes:
            reader.check([value for role, value in tally.outcomes if role == reader.role], location)
        seen = sorted({value for _, value in tally.outcomes})
        if self.positive and canonical(self.positive) not in seen:
            held = f" Its outcomes are {', '.join(map(repr, seen))}." * bool(seen)
            raise InputError(
                f"No label or prediction in {location} is {self.positive!r}.{held} Correct "
                "--positive, or leave it out."
            )
        if not self.label_positive and sum(bool(r.positive) for r in self.outcomes) == 2:
            self._check_constant_column(tally, location)

    def _check_constant_column(self, tally: Tally, location: str) -> None:
        """A column of one value is negative only if that is the other column's negative too."""
        predicted, true = (
            {value for role, value in tally.outcomes if role == reader.role}
            for reader in self.outcomes
        )
        if len(predicted | true) > 2 and canonical(self.positive) not in predicted & true:
            raise InputError(
                f"In {location}, the predictions are {sorted(predicted)} and the labels "
                f"{sorted(true)}, so --positive cannot settle both. Spell them alike."
            )


def open_predictions(
    settings: PredictionSettings,
    storage_options: Mapping[str, Any],
    whole_rows: bool = False,
    numbers: Mapping[str, str] | None = None,
    categories: Sequence[str] = (),
) -> Predictions:
    """`numbers` maps names to further numeric columns. `categories` are read as attributes are."""
    if not settings.table:
        raise InputError("There is no table to read. Give a file, a folder, a glob or a URL.")
    if settings.threshold is not None and not settings.prediction:
        raise InputError("--threshold needs a column of scores. Name it with --prediction.")
    check_bins(settings, categories)
    names = vocabulary((), [settings.prediction, settings.label, *settings.attribute_columns])
    table = open_table("table", settings.table, hints_of(settings, names), storage_options)
    decoders = {
        layout: _decoder(
            table, Columns(layout, table.file_of(layout)), settings, numbers or {}, categories
        )
        for layout in table.layouts
    }
    if whole_rows:
        wholes = settle_whole_rows(table, settings)
        decoders = {key: replace(decoder, whole=wholes[key]) for key, decoder in decoders.items()}
    taken = [
        ({"prediction": decoder.score.column} if decoder.score else {})
        | {reader.role: reader.column for reader in decoder.outcomes}
        | {reader.name: reader.column for reader in decoder.attributes}
        for decoder in decoders.values()
    ]
    outcomes = next(iter(decoders.values())).outcomes
    cases = Source(table.parts, decoders)
    return Predictions(
        cases,
        [table.record(taken)],
        outcomes,
        settings.positive,
        settings.max_invalid,
        settings.label_positive,
    )


def _decoder(
    table: InputTable,
    columns: Columns,
    settings: PredictionSettings,
    further: Mapping[str, str],
    categories: Sequence[str],
) -> CaseDecoder:
    score, outcomes = None, []
    for role, given in (("prediction", settings.prediction), ("label", settings.label)):
        if not given:
            continue
        column = columns.named(given, f"--{role}")
        if pa.types.is_nested(value_type(columns.layout.type_of(column))):
            raise wrong_type(columns, column, f"{role}s")
        if role == "prediction" and settings.threshold is not None:
            numbers = number_format(table, columns, column, settings)
            score = Score(column, numbers, settings.threshold)
        elif role == "label" and settings.label_positive:
            outcomes.append(OutcomeReader(role, column, canonical(settings.label_positive)))
        else:
            outcomes.append(OutcomeReader(role, column, _positive(table, given, settings)))
    more = tuple(
        NumberColumn(name, column, number_format(table, columns, column, settings), {})
        for name, given in further.items()
        for column in [columns.named(given, "an option")]
    )
    attributes = attribute_readers(table, columns, settings, categories=categories)
    return CaseDecoder(score, tuple(outcomes), attributes, None, more)


def _positive(table: InputTable, name: str, settings: PredictionSettings) -> str | None:
    """The value that is positive in one column, alike in all layouts."""

    def chunks() -> Iterator[pa.Array]:
        for layout in table.layouts:
            if column := Columns(layout, table.file_of(layout)).find(name):
                yield from (rows[column] for rows in table.scan(layout, [column]))

    return positive_for(canonical(settings.positive) or None, chunks())
