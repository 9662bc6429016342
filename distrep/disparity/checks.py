"""Refuses attributes whose classes are too many, or too few to harmonize."""

from collections.abc import Mapping

from distrep.classes import UNKNOWN, Classes
from distrep.errors import InputError

# These keep the summary, and the memory that it takes, within bounds.
MOST_ATTRIBUTES = 100
MOST_CLASSES = 3_000


def require_comparable(classes: Mapping[str, Classes], harmonized: str | None) -> None:
    """Refuse attributes as soon as their classes are known, and before any scoring."""
    total = sum(len(of_attribute.names) for of_attribute in classes.values())
    if len(classes) > MOST_ATTRIBUTES or total > MOST_CLASSES:
        raise InputError(
            f"The {len(classes):,} attributes have {total:,} classes between them, and one run "
            f"compares at most {MOST_ATTRIBUTES} attributes and {MOST_CLASSES:,} classes. Measure "
            "fewer with --attribute, join classes with --bins, or raise --min-class-size."
        )
    if harmonized:
        require_two_classes(harmonized, classes[harmonized])


def require_two_classes(attribute: str, classes: Classes) -> None:
    if len(classes.compared) < 2:
        sizes = dict(zip(classes.names, classes.sizes, strict=True))
        raters = sum(classes.sizes)
        raise InputError(
            f"Harmonizing {attribute!r} needs two classes of at least {classes.minimum} raters, "
            f"and there are fewer. The class is known for {raters - sizes.get(UNKNOWN, 0):,} of "
            f"{raters:,} raters. Check --users, lower --min-class-size, or join classes with "
            "--bins."
        )
