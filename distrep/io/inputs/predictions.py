"""Opens a table of a classifier's predictions, and reads outcomes however they are spelled."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from distrep.errors import InputError
from distrep.io import arrow
from distrep.io.arrow import Mask
from distrep.io.formats.headers import Hints, all_match
from distrep.io.formats.source import Request, Rows, Source
from distrep.io.inputs import whole_rows
from distrep.io.inputs.table import InputTable, Store
from distrep.io.meanings.classes import ClassColumn, ClassReader, check_named, read_classes
from distrep.io.meanings.columns import Columns, vocabulary
from distrep.io.meanings.numbers import NO_VALUE, NUMBER, NumberReader, OptionalColumn
from distrep.io.settings import PredictionSettings
from distrep.io.tally import Tally

_POSITIVE, _NEGATIVE = frozenset({"1", "yes", "t", "y"}), {"0", "-1", "no", "f", "n"}
_MOST_VALUES = 256
"""More distinct values than this are measurements or free text, and not outcomes."""
Kind = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class CaseBatch:
    prediction: np.ndarray | None
    """Like `label`, by the kind: whether it is positive, a code into `values`, or a number."""
    label: np.ndarray | None
    attributes: dict[str, ClassColumn]
    tally: Tally
    rows: pa.Table | None = None
    """After `Predictions.with_rows`, every column of the used rows, in one schema."""
    labelled: Mask | None = None
    """The rows that have a label, or `None` if all do."""
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    values: dict[str, list[str]] = field(default_factory=dict)


class Outcome:
    """A prediction or a label: two values, of which one is positive."""

    def __init__(
        self, role: str, name: str, table: InputTable, settings: PredictionSettings, kind: Kind
    ) -> None:
        own = settings.label_positive * (role == "label")
        self.role, self.rest_negative, self.kind = role, settings.rest_negative, kind
        self.where = f"The {role} column {name!r} of {table.location}"
        self.option = "--label-positive" if own else "--positive"
        self.positive = frozenset(map(canonical, own or settings.positive))
        if self.positive and not (own or settings.label_positive) and self._is_usual(name, table):
            self.positive = frozenset()

    def __call__(self, rows: Rows, column: str) -> tuple[Mask, Mask | None]:
        """Where the outcome is positive, and where it is missing."""
        cells = rows[column]
        is_whole = pa.types.is_integer(cells.type) or cells.type == pa.bool_()
        if is_whole and len(cells) and not cells.null_count and not self.positive:
            numbers = arrow.mask_of(cells) if cells.type == pa.bool_() else arrow.values_of(cells)
            if 0 <= (low := int(numbers.min())) <= (high := int(numbers.max())) <= 1:
                rows.tally += Tally(seen=frozenset((self.role, str(one)) for one in (low, high)))
                return numbers == 1, None
        codes, values = self.coded(rows, column)
        is_positive = np.array([*map(self.is_positive, values), False])
        return is_positive[codes], codes < 0 if codes.min(initial=0) < 0 else None

    def coded(self, rows: Rows, column: str) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the values as they are spelled, or −1 where it is missing."""
        raw, places = arrow.distinct(rows[column])
        # A dictionary may hold values that no row has.
        used = np.flatnonzero(np.bincount(places + 1, minlength=1)[1:])
        texts = arrow.as_text(raw.take(arrow.from_numpy(used[:_MOST_VALUES]))).to_pylist()
        if len(used) > _MOST_VALUES:
            raise self._refusal(set(map(canonical, texts)))
        values = {at: text.strip() for at, text in zip(used, texts, strict=True) if canonical(text)}
        rows.tally += Tally(seen=frozenset((self.role, value) for value in values.values()))
        codes = np.full(len(raw) + 1, -1, np.int32)
        codes[list(values)] = range(len(values))
        return places if len(values) == len(raw) else codes[places], list(values.values())

    def check(self, values: set[str]) -> None:
        """Refuse values that are not two outcomes, of which it is known which is positive."""
        is_settled = len(values - self.positive) < 2 if self.positive else _are_usual(values)
        if not (is_settled or (self.rest_negative and values & (self.positive or _POSITIVE))):
            raise self._refusal(values)

    def is_positive(self, value: str) -> bool:
        return canonical(value) in (self.positive or _POSITIVE)

    def _refusal(self, values: Collection[str]) -> InputError:
        holds = f"{self.where} holds {', '.join(repr(one[:40]) for one in sorted(values)[:6])}"
        if self.kind == "multiclass":
            return InputError(f"{holds}: too many outcomes. For amounts, give --kind regression.")
        remedy = f"Name each positive one with {self.option} VALUE"
        remedy += ", and give --rest-negative" * (len(values) > 2)
        remedy += ", or audit them all with --kind multiclass" * (2 < len(values) < _MOST_VALUES)
        if len(values) > 2 and all_match(NUMBER, values):
            remedy += ". For amounts, give --kind regression"
        if self.role == "prediction" and all_match(NUMBER, values) and not self.positive:
            return InputError(f"{holds}. For scores, give --threshold X. Are they codes? {remedy}.")
        return InputError(f"{holds}{': over two values' * (len(values) > 2)}. {remedy}.")

    def _is_usual(self, name: str, table: InputTable) -> bool:
        """Whether --positive is for the other column, and this one is plain yes and no."""
        values: set[str] = set()
        found = {columns: columns.named(name, f"--{self.role}") for columns in table.groups}
        for cells in (rows[found[one]] for one in found for rows in one.scan(found[one])):
            texts = arrow.as_text(arrow.decoded(cells).unique()[:_MOST_VALUES]).to_pylist()
            values = (values | set(map(canonical, texts))) - {""}
            if values & self.positive or len(values) > 1:
                break
        is_alone = len(values) == 1 and all_match(NUMBER, values | self.positive)
        return _are_usual(values) and not (values & self.positive or is_alone)


class CaseDecoder:
    def __init__(
        self, columns: Columns, settings: PredictionSettings, table: "Predictions"
    ) -> None:
        asked = {"prediction": settings.prediction, "label": settings.label}
        self.taken = {}
        for role, name in asked.items():
            if name:
                self.taken[role] = columns.named(name, f"--{role}")
                columns.require(self.taken[role], f"{role}s")
        self.predicted = self.taken.get("prediction", "")
        self.outcomes = {one: self.taken[one.role] for one in table.outcomes}
        self.threshold, self.kind = settings.threshold, table.kind
        self.amounts = {
            role: NumberReader(columns, column, settings.decimal)
            for role, column in self.taken.items()
            if all(role != one.role for one in table.outcomes)
        }
        for one in self.amounts.values():
            if self.kind == "regression" and one.words(columns)[1] > 0.5:
                raise InputError(f"{one.where} holds categories, not amounts. Change --kind.")
        self.numbers = [
            OptionalColumn(columns, *pair, settings.decimal, {}) for pair in table.numbers.items()
        ]
        self.classes = [ClassReader(columns, name, settings) for name in table.categories]
        coded = (*self.outcomes.values(), *(reader.column for reader in self.classes))
        plain = (*self.taken.values(), *(reader.column for reader in self.numbers))
        self.surveyed = table.survey.open_columns(columns) if table.survey else {}
        self.request = Request((*coded, *plain, *self.surveyed.values()), coded)
        self.taken |= {one.name: one.column for one in self.classes}
        self.taken |= {one.name: one.column for one in self.numbers}
        self.whole: whole_rows.WholeRows | None = None

    def __call__(self, rows: Rows) -> CaseBatch:
        found, values = {}, {}
        missing: dict[str, Mask | None] = {}
        for role, reader in self.amounts.items():
            found[role] = amounts = reader(rows)
            missing[role] = np.isnan(amounts)
            rows.skip("unreadable_score", np.isinf(amounts), reader.column)
        if self.threshold is not None:
            # At the column's own precision, so that a float32 0.7 reaches the threshold 0.7.
            found["prediction"] = found["prediction"] >= self.threshold
        for one, column in self.outcomes.items():
            if self.kind == "multiclass":
                found[one.role], values[one.role] = one.coded(rows, column)
                missing[one.role] = found[one.role] < 0
            else:
                found[one.role], missing[one.role] = one(rows, column)
        rows.skip("missing_prediction", missing.get("prediction"), self.predicted)
        if (unlabelled := missing.get("label")) is not None and unlabelled.any():
            found["labelled"] = ~unlabelled
        numbers = {reader.name: reader(rows) for reader in self.numbers}
        attributes = read_classes(rows, self.classes)
        kept = {name: rows.kept(flags) for name, flags in found.items()}
        return CaseBatch(
            kept.get("prediction"),
            kept.get("label"),
            attributes,
            rows.tally + whole_rows.types_met(rows, self.surveyed),
            self.whole(rows.kept(rows.table)) if self.whole else None,
            kept.get("labelled"),
            {name: rows.kept(column) for name, column in numbers.items()},
            values,
        )


class Predictions:
    def __init__(
        self,
        settings: PredictionSettings,
        store: Store,
        numbers: Mapping[str, str],
        categories: Sequence[str] = (),
        survey: bool = False,
        kind: Kind = "binary",
    ) -> None:
        """`numbers` maps names to further numeric columns. `categories` are read as attributes
        are. With `survey`, a pass also notes the types that `with_rows` needs."""
        if settings.threshold is not None and not settings.prediction:
            raise InputError("--threshold needs a column of scores. Name it with --prediction.")
        self.numbers, self.kind = numbers, kind
        self.categories = list(dict.fromkeys((*settings.attribute_columns, *categories)))
        check_named(settings, self.categories)
        names = (settings.prediction, settings.label, *self.categories, *numbers.values())
        hints = Hints.of(settings, vocabulary((), names))
        self.table = table = InputTable("table", settings.table, hints, store)
        self.outcomes = []
        if settings.prediction and settings.threshold is None and kind != "regression":
            self.outcomes.append(Outcome("prediction", settings.prediction, table, settings, kind))
        if settings.label and kind != "regression":
            self.outcomes.append(Outcome("label", settings.label, table, settings, kind))
        self.survey = whole_rows.Survey(table.groups) if survey else None
        self.read_with(settings)

    def read_with(self, settings: PredictionSettings) -> None:
        """Only `bins` may differ from the settings that the table was opened with."""
        self._decoders = [CaseDecoder(columns, settings, self) for columns in self.table.groups]
        self.cases: Source[CaseBatch] = self.table.source(self._decoders)
        self.records = [self.table.record([decoder.taken for decoder in self._decoders])]
        self._settings = settings

    def check(self, tally: Tally) -> None:
        """Judge the table once all its rows are read."""
        location, settings = self.records[0].location, self._settings
        self.table.check(tally, settings.max_invalid)
        if self.kind != "binary":
            return
        seen = [{canonical(v) for k, v in tally.seen if k == one.role} for one in self.outcomes]
        for outcome, values in zip(self.outcomes, seen, strict=True):
            outcome.check(values)
        met, is_mixed = set[str]().union(*seen), False
        named = [one.positive for one in self.outcomes if one.positive]
        if len(named) == 2 and not (settings.label_positive or settings.rest_negative):
            # A column of one value is negative only if that is the other column's negative too.
            is_mixed = len(met - named[0]) > 1 and not all(values & named[0] for values in seen)
        if is_mixed or set(map(canonical, settings.positive + settings.label_positive)) - met:
            raise InputError(
                f"The outcomes in {location} are {sorted(met)[:8]}, and the values given do not "
                "settle which are positive. Correct --positive or --label-positive."
            )

    def with_rows(self, tally: Tally) -> Source[CaseBatch]:
        """The same cases with all their columns. `tally` is that of a pass with `survey`."""
        assert self.survey
        decoders = list(map(copy, self._decoders))
        for decoder, whole in zip(decoders, self.survey.settle(tally), strict=True):
            decoder.whole, decoder.surveyed = whole, {}
            decoder.request = Request(tuple(whole.columns.values()))
        return self.table.source(decoders)


def canonical(text: str | None) -> str:
    """One spelling for ` Yes` and `yes.`, or `1.0`, `+1` and `true`. Empty for a missing value."""
    text = unicodedata.normalize("NFC", (text or "").strip().casefold())
    if text in NO_VALUE - {"none", "-"}:
        return ""
    if re.fullmatch(NUMBER, number := text.replace("−", "-").replace(",", ".")):
        return f"{float(number) + 0:.15g}"
    return {"true": "1", "false": "0"}.get(text, text.removesuffix("."))


def _are_usual(values: set[str]) -> bool:
    return values <= _POSITIVE | _NEGATIVE and not {"0", "-1"} <= values
