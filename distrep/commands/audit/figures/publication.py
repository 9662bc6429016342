"""Puts each figure of an audit to the privacy rule of `fairness/privacy.py`."""

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from distrep.commands.audit.figures.rule import WITHHELD
from distrep.commands.audit.passes.census import BAND, CLASS, LABELLED, STRATUM, SUBGROUP
from distrep.commands.audit.passes.subgroups import Found
from distrep.commands.audit.results import Search, Subgroup
from distrep.fairness.privacy import Census, Condition, Disclosure, blurred
from distrep.fairness.rates import Rate
from distrep.fairness.results import Interval

FEW_SHARED = "too few cases have a value of the control that both classes have"


class Publication:
    """The predictions, the labels and each score are secrets of their own."""

    def __init__(
        self, censuses: Sequence[Census], minimum: int, has_prediction: bool, scores: Iterable[str]
    ) -> None:
        self.labels = Disclosure([census.among({LABELLED: 1}) for census in censuses], minimum)
        self.outcomes = Disclosure(censuses, minimum) if has_prediction else self.labels
        self.scores = {}
        for score in scores:
            column = BAND, score
            scored = [
                census.among({column: range(1, census.codes[column].max(initial=0) + 1)})
                for census in censuses
                if column in census.codes
            ]
            self.scores[score] = Disclosure(scored, minimum)
            self.scores[score].admit({})  # Half of all rows lie above the median.

    def reserve_totals(self, strata: int) -> None:
        """Count each stratum's total as published. Any attribute shown in full gives those away,
        so the first attribute would otherwise cost a later one a whole class."""
        for stratum in range(strata):
            self.outcomes.admit({STRATUM: stratum})

    def admit_stratum(self, name: str, index: int, stratum: int) -> bool:
        return self.outcomes.admit({(CLASS, name): index, STRATUM: stratum})

    def admit_bands(self, score: str, name: str, index: int, bands: range) -> bool:
        return self.labels.admit({(CLASS, name): index, (BAND, score): [k + 1 for k in bands]})

    def search(self, found: Found) -> Search:
        """A subgroup that may show no figure is still named, as a class keeps its verdict."""
        subgroups = []
        for k, one in enumerate(found.subgroups):
            earlier: Condition = {
                (SUBGROUP, j): 0 for j in range(k) if found.subgroups[j].harm == one.harm
            }
            # Two kinds of error together give the sum of the predictions too.
            secrets = [self.outcomes, *[self.labels] * one.harm.needs_label]
            figures: dict[str, Any] = {}
            if all(secret.admit({**earlier, (SUBGROUP, k): 1}) for secret in secrets):
                rate = Rate(one.inside[1], one.inside.sum(), one.inside.sum())
                figures = {"rows": rate.whole, "rate": rate.value, "interval": rate.interval}
                if all(secret.admit({**earlier, (SUBGROUP, k): 0}) for secret in secrets):
                    figures["rate_of_rest"] = one.rest[1] / one.rest.sum()
                    figures["p_adjusted"] = one.p_adjusted
            conditions = found.named(one.conditions)
            subgroups.append(Subgroup(harm=one.harm.name, conditions=conditions, **figures))
        return Search(columns=list(found.columns), tested=found.tested, subgroups=subgroups)


def withhold(
    secret: Disclosure, name: str, order: list[int], but: Container[int]
) -> dict[int, str]:
    """Offer an attribute's classes in this order, `but` some, and return those refused."""
    return {i: WITHHELD for i in order if i not in but and not secret.admit({(CLASS, name): i})}


class Strata(NamedTuple):
    """What a comparison of two classes within the control may show."""

    too_few: bool
    """Whether one of them has under the minimum in the strata that they share."""
    has_thin: bool

    @classmethod
    def of(cls, rows: NDArray, minimum: int, index: int, other: int) -> Self:
        """`rows` is shaped [stratum, class]."""
        pair = rows[:, [index, other]]
        shared = pair[pair.all(axis=1)].sum(axis=0)
        return cls(bool(shared.min() < minimum), bool(((pair > 0) & (pair < minimum)).any()))

    def figure(self, value: float, interval: Interval) -> tuple[float, Interval]:
        return blurred(value, interval) if self.has_thin else (value, interval)
