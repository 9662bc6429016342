"""Puts each figure of an audit to the privacy rule of `fairness/privacy.py`.

The rule takes a reader to know who is in which class, stratum, subgroup and band of scores, and
who has a label, so it needs a census of the people in each combination of those.
"""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from math import prod

from distrep.fairness.privacy import Census, Condition, Disclosure

CLASS, BAND, SUBGROUP = "class", "band", "subgroup"
"""With an attribute, a score or a subgroup's number, each names a column. Band 0 is no score."""
STRATUM, LABELLED = "stratum", "labelled"

MOST_STRATA_SHOWN = 24
"""A table of rates by class and stratum is given up to this many of either, as a page has room."""
_MOST_CELLS = 1 << 16
"""Up to this many cells, checking a set against all of them takes about a millisecond."""
_MOST_KEYS = 1 << 62
"""A cell is numbered by one integer."""

Sizes = dict[Hashable, int]
"""How many codes each of some columns has."""


def census_columns(sizes: Sizes, attributes: Mapping[str, Sequence[str]], rows: int) -> list[Sizes]:
    """One census of all columns, unless it could have too many cells.

    Each crossing then has censuses of its own, with its parts, for each score.
    """
    crossings = {(CLASS, name) for name, columns in attributes.items() if len(columns) > 1}
    cells = prod(size for column, size in sizes.items() if column not in crossings)
    if min(cells, rows) <= _MOST_CELLS and prod(sizes.values()) < _MOST_KEYS:
        return [sizes]
    if sizes.get(STRATUM, 0) > MOST_STRATA_SHOWN:
        return census_columns({k: n for k, n in sizes.items() if k != STRATUM}, attributes, rows)
    bands = [column for column in sizes if isinstance(column, tuple) and column[0] == BAND]
    shared = sizes.keys() - {*bands, *((CLASS, name) for name in attributes)}
    sets = {name: set(columns) for name, columns in attributes.items()}
    families = [
        {(CLASS, part) for part in sets if sets[part] <= columns}
        for columns in sets.values()
        if not any(columns < other for other in sets.values())
    ]
    return [
        {column: size for column, size in sizes.items() if column in {*shared, *family, band}}
        for family in families or [set()]
        for band in bands or [()]
    ]


class Publication:
    """The predictions, the labels and each score are secrets of their own."""

    def __init__(
        self, censuses: Sequence[Census], minimum: int, has_prediction: bool, scores: Iterable[str]
    ) -> None:
        self.strata_are_safe = minimum == 1 or all(
            STRATUM in one.sizes and (one.people >= minimum).all() for one in censuses
        )
        """Whether every cell of every stratum has the minimum, so that no sum singles out few."""
        bands = [(BAND, score) for score in scores]
        subgroups = [
            k for one in censuses for k in one.sizes if isinstance(k, tuple) and k[0] == SUBGROUP
        ]

        def secret(people: Condition, unused: Container[Hashable]) -> Disclosure:
            """No figure of these people is a sum over a value of an `unused` column."""
            held = [census for census in censuses if census.has(people)]
            # Only the sums of whole classes and strata are at hand to stand in for withheld ones.
            others = {*bands, *subgroups, LABELLED}
            fitted = [one.among(people, others) for one in held if one.sizes.keys() - others]
            return Disclosure([one.among(people, unused) for one in held], minimum, fitted)

        # Rates by stratum are those of the predictions or, without any, of the labels.
        unshown = [STRATUM] * any(one.sizes.get(STRATUM, 0) > MOST_STRATA_SHOWN for one in censuses)
        self.labels = secret({LABELLED: 1}, [STRATUM] if has_prediction else unshown)
        self.outcomes = secret({}, [*bands, *unshown]) if has_prediction else self.labels
        self.scores = {}
        for band in bands:
            scored = range(1, max(one.sizes.get(band, 0) for one in censuses))
            self.scores[band[1]] = secret({band: scored}, [*bands, STRATUM])
            self.scores[band[1]].admit({})  # Half of all rows lie above the median.

    def admit_stratum(self, name: str, index: int, stratum: int) -> bool:
        return self.outcomes.admit({(CLASS, name): index, STRATUM: stratum})

    def admit_errors(self, people: Condition) -> bool:
        """Errors give sums of these people's labels, and of the labelled ones' predictions."""
        if self.outcomes is self.labels:
            return self.labels.admit(people)
        return self.labels.admit(people, (self.outcomes, {**people, LABELLED: 1}))

    def admit_bands(self, score: str, name: str, index: int, bands: Iterable[int]) -> bool:
        """Calibration gives sums of a class's labels, and of its labelled rows' scores."""
        people: Condition = {(CLASS, name): index}
        scores = self.scores[score], {**people, LABELLED: 1}
        return self.labels.admit({**people, (BAND, score): [k + 1 for k in bands]}, scores)
