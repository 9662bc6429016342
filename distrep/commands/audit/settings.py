"""Options of `distrep audit`."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from distrep.fairness.cases.settings import OutcomeSettings
from distrep.options import Repeated, as_list, option, split_commas

MOST_SEARCHED = 20


class AuditSettings(OutcomeSettings):
    reference: dict[str, str] = option(
        {}, "The class that an attribute's ratios are set against, as in sex=Male.", "NAME=CLASS"
    )
    weight_column: str | None = option(None, "A weight for each row, as in a survey.", "COL")
    score: Repeated = option((), "A score to examine, higher where 1 is more likely.", "COL")
    control: str | None = option(None, "Also compare classes within this column's values.", "COL")
    search: Repeated = option(
        (), "Look for the worst-treated subgroups among these columns.", "A,B,C"
    )
    fail_on_flag: bool = option(False, "Exit with code 3 if a class is flagged.")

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
    def categories(self) -> tuple[str, ...]:
        """The columns that are read as classes are, without being audited."""
        return tuple(dict.fromkeys(filter(None, (self.control, *self.search))))
