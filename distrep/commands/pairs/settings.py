"""Options of `distrep pairs`."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from distrep.disparity.settings import HarmonizeSettings
from distrep.io.settings import JudgementSettings
from distrep.options import CommaList, Inputs, option
from distrep.outputs.settings import CsvSettings
from distrep.ranking.settings import GateSettings, PlaceSettings
from distrep.runtime.settings import RunSettings


class PairsSettings(
    CsvSettings, GateSettings, RunSettings, PlaceSettings, HarmonizeSettings, JudgementSettings
):
    votes: Inputs = option((), "Files, folders, globs or URLs that hold the votes.")
    left_column: str | None = option(None, "The column of left items.", "COL")
    right_column: str | None = option(None, "The column of right items.", "COL")
    winner_column: str | None = option(None, "The column of outcomes, or of winning items.", "COL")
    loser_column: str | None = option(None, "The column of losing items.", "COL")
    outcomes: CommaList | None = option(
        None,
        "The values for a left win, a right win and any ties, as in 1,2,0.",
        "A,B,C",
        min_length=2,
    )
    method: Literal["weighted", "plain"] = option(
        "weighted", "Weigh raters by reputation, or all alike."
    )
    prior: float = option(
        4, "Votes' worth of pull towards an item's rivals. It fades as votes come.", "M", ge=1e-6
    )
    side: float | None = option(
        None, "The bias towards the left, in log-odds. Default: estimated.", "X", ge=-10, le=10
    )
    max_iterations: int = option(1000, "Give up on a fit after this many passes.", "N", ge=1)

    # A rater may meet the same two items any number of times, so no vote replaces another.
    repeats: ClassVar[None] = None  # type: ignore[misc]
    withdrawals: ClassVar[None] = None  # type: ignore[misc]

    @model_validator(mode="after")
    def _check_harmonize(self) -> Self:
        if self.harmonize and self.method == "plain":
            raise ValueError("--method plain has no reputations to harmonize. Leave one out.")
        return self
