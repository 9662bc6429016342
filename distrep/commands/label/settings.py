"""Options of `distrep label`."""

from typing import Annotated, ClassVar

from pydantic import BeforeValidator

from distrep.disparity.settings import HarmonizeSettings
from distrep.io.settings import WideSettings
from distrep.options import Input, Inputs, as_list, option
from distrep.outputs.settings import AgeGate, ClassGates, CsvSettings, ShrinkGate
from distrep.runtime.settings import RunSettings

_Values = Annotated[tuple[str, ...], BeforeValidator(lambda given: list(map(str, as_list(given))))]


class LabelSettings(
    CsvSettings, ClassGates, AgeGate, ShrinkGate, RunSettings, HarmonizeSettings, WideSettings
):
    labels: Inputs = option((), "Files, folders, globs or URLs that hold the labels.")
    label_column: str | None = option(None, "The column of labels.", "COL")
    unlabelled: _Values = option((), "A value that means 'no label'.", "VALUE")
    gold: Input = option(None, "Known categories, which fix items and judge raters.", "FILE")
    truth: Input = option(None, "Known categories, which only score the result.", "FILE")

    # The items of a log of labels are never in one place, so there is no table of them to join.
    items: ClassVar[None] = None  # type: ignore[misc]
    merge_by: ClassVar[None] = None  # type: ignore[misc]
    title_column: ClassVar[None] = None  # type: ignore[misc]
