"""Options of `distrep audit`."""

import re
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, field_validator, model_validator

from distrep.commands.audit.measures import DEFAULT_GAPS, DEFAULT_RATIO, MEASURES, Kind
from distrep.fairness.cases.settings import OutcomeSettings
from distrep.fairness.metrics import Metric
from distrep.options import Repeated, as_list, as_mapping, flag_of, option, split_commas
from distrep.outputs.settings import CsvSettings

MOST_SEARCHED = 20
"""The search keeps a table for every three columns, and twenty make 1,140."""
_PERIOD = r"[A-Za-z]{0,2}\d{4}([-/. ]?[A-Za-z]?\d+)*"
"""Labels that begin with the year sort by time."""


def _turns_off(metric: Metric, bound: float) -> bool:
    """No two rates differ by more than 1."""
    return bound == 1 and metric.unit != "times"


class AuditSettings(CsvSettings, OutcomeSettings):
    kind: Kind = option("binary", "What the model predicts: yes or no, a category, or an amount.")
    favorable_value: Repeated = option((), "A multi-class outcome that is good to get.", "VALUE")
    reference: dict[str, str] = option(
        {}, "The class that an attribute's ratios are set against, as in sex=Male.", "NAME=CLASS"
    )
    score: Repeated = option((), "A score to examine, higher where 1 is more likely.", "COL")
    control: str | None = option(None, "Also compare classes within this column's values.", "COL")
    search: Repeated = option(
        (), "Look for the worst-treated subgroups among these columns.", "A,B,C"
    )
    fail_on_flag: bool = option(False, "Exit with code 3 if a class is flagged.")
    min_ratio: float = option(DEFAULT_RATIO, "The lowest impact ratio allowed.", "X", gt=0, le=1)
    max_gap: dict[str, NonNegativeFloat] = option(
        {}, "The bound on a metric's gap between classes, as in tpr=0.05.", "METRIC=X"
    )
    rule: Literal["four-fifths", "interval"] = option(
        "four-fifths", "With interval, a flag needs the whole interval past the bound."
    )
    period: str | None = option(None, "The period of the data, such as 2026-11.", "LABEL")

    @field_validator("favorable_value", mode="before")
    @classmethod
    def _as_texts(cls, values: Any) -> list[str]:
        return list(map(str, as_list(values)))

    @field_validator("period", mode="before")
    @classmethod
    def _check_period(cls, period: Any) -> str:
        if not re.fullmatch(_PERIOD, str(period)):
            raise ValueError("write it in figures, the year first, such as 2026-11 or 2026-Q4")
        return str(period)

    @field_validator("max_gap", mode="before")
    @classmethod
    def _parse_gaps(cls, value: Any) -> Any:
        bounds = as_mapping(value, "METRIC=X, such as tpr=0.05")
        return {name.strip().lower(): bound for name, bound in bounds.items()}

    @field_validator("reference", mode="before")
    @classmethod
    def _parse_reference(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: str(chosen) for name, chosen in value.items()}
        if not all(isinstance(entry, str) and "=" in entry for entry in as_list(value)):
            raise ValueError("write it as NAME=CLASS, such as sex=Male")
        halves = (entry.split("=", 1) for entry in as_list(value))
        pairs = {(name.strip(), chosen.strip()) for name, chosen in halves}
        if len({name.casefold() for name, _ in pairs}) < len(pairs):
            raise ValueError("an attribute has one reference")
        return dict(sorted(pairs))

    @field_validator("score")
    @classmethod
    def _drop_repeats(cls, columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(columns))

    @field_validator("search")
    @classmethod
    def _split_columns(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        columns = {name.casefold(): name for entry in entries for name in split_commas(entry)}
        if len(columns) > MOST_SEARCHED:
            raise ValueError(f"at most {MOST_SEARCHED} columns can be searched")
        return tuple(filter(None, columns.values()))

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.favorable_value and self.kind != "multiclass":
            raise ValueError(
                "--favorable-value needs --kind multiclass. Of two outcomes, --positive names one, "
                "and --favorable says whether it is the good one."
            )
        if self.kind == "binary":
            return self
        if not self.prediction:
            raise ValueError(f"--kind {self.kind} needs --prediction.")
        unused = ["threshold", "positive", "label_positive", "rest_negative", "score", "search"]
        for name in unused + ["favorable"] * (self.kind == "multiclass"):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{flag_of(name)} does not apply to --kind {self.kind}.")
        if not self.favorable_value and (self.reference or self.min_ratio != DEFAULT_RATIO):
            raise ValueError(
                "--reference and --min-ratio are for impact ratios, which need a binary model or "
                "--kind multiclass with --favorable-value."
            )
        return self

    @model_validator(mode="after")
    def _check_gaps(self) -> Self:
        known = MEASURES[self.kind]
        for name, bound in self.max_gap.items():
            if name not in known:
                raise ValueError(f"--max-gap names {name!r}. Choose among: {', '.join(known)}.")
            if not (self._can_measure(name) or _turns_off(known[name], bound)):
                needed = "--label" if self.prediction else "--prediction"
                raise ValueError(f"--max-gap {name} needs {needed}.")
            if known[name].unit == "times" and bound < 1:
                raise ValueError(f"--max-gap {name} is a ratio to the lowest, such as 1.25.")
            if known[name].unit != "times" and bound > 1:
                raise ValueError(f"--max-gap {name} is a share from 0 to 1, such as 0.05.")
        if self.fail_on_flag and not (self.kind == "binary" or self.favorable_value or self.bounds):
            remedy = (
                "--favorable-value" if self.kind == "multiclass" else "--max-gap mean_prediction=X"
            )
            raise ValueError(
                f"--fail-on-flag cannot fail, since no bound applies. Give --label or {remedy}."
            )
        return self

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        has_outcome = self.prediction or self.label
        if not has_outcome and (self.search or self.control or not self.score):
            raise ValueError(
                "There is no outcome to audit. Name its column with --prediction, or with --label "
                "to review labels alone."
            )
        if not self.attribute and (self.score or self.control or not self.search):
            raise ValueError("There are no classes to compare. Name a column with --attribute.")
        if self.favorable is None and (self.score or self.threshold is not None):
            raise ValueError(
                "A high score may be good for a person or bad, and every verdict depends on which. "
                "Give --favorable 1 if it is good, as for a credit score, or --favorable 0 if it "
                "is bad, as for a risk score."
            )
        audited = {name.casefold() for name in self.attributes}
        for name in self.reference:
            if name.casefold() not in audited:
                raise ValueError(
                    f"--reference is given for {name!r}, which is not audited. Add "
                    f"--attribute {name}."
                )
        return self

    @property
    def bounds(self) -> dict[str, float]:
        """The bound on the gap in each metric that has one, and that the table can give."""
        known = MEASURES[self.kind]
        return {
            name: bound
            for name, bound in (DEFAULT_GAPS[self.kind] | self.max_gap).items()
            if self._can_measure(name) and not _turns_off(known[name], bound)
        }

    def _can_measure(self, name: str) -> bool:
        return bool(self.prediction and (self.label or not MEASURES[self.kind][name].needs_label))

    @property
    def is_plain(self) -> bool:
        """Whether one pass over the table can be enough."""
        return not (self.weight_column or self.control or self.score or self.search)
