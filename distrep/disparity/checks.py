"""What stops a run: classes that cannot be compared, and too few raters with a known class."""

from collections.abc import Iterator, Mapping
from typing import Any

from distrep.classes import UNKNOWN, Classes
from distrep.disparity.results import Harmonization, RaterAttribute
from distrep.disparity.settings import CoverageSettings
from distrep.errors import InputError
from distrep.report.words import percent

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


def coverage_failures(
    gates: CoverageSettings,
    attributes: Mapping[str, RaterAttribute],
    harmonization: Harmonization | None,
    previous: Mapping[str, Any] | None,
) -> Iterator[str]:
    """`previous` is the stored summary of the run before, if there is one."""
    for name, attribute in attributes.items():
        harmonized = harmonization is not None and harmonization.attribute == name
        if harmonized and attribute.coverage < gates.min_coverage:
            yield (
                f"{name} is known for only {attribute.known_users:,} raters "
                f"({percent(attribute.coverage)}), too few to harmonize; --min-coverage is "
                f"{gates.min_coverage:g}. Check --users, or accept it with --min-coverage 0."
            )
    earlier = {name.casefold(): one for name, one in (previous or {}).get("attributes", {}).items()}
    for name, attribute in attributes.items():
        if before := earlier.get(name.casefold()):
            sizes = {one["class"]: one["users"] for one in before["classes"]}
            yield from _fall(name, attribute, sizes, gates.max_coverage_fall)


def _fall(
    name: str, attribute: RaterAttribute, before: Mapping[str, int], bound: float
) -> Iterator[str]:
    """Both must fall. New accounts lower only the share, and a shorter log only the number."""
    known = sum(before.values()) - before.get(UNKNOWN, 0)
    coverage = known / sum(before.values())
    if attribute.known_users < (1 - bound) * known and attribute.coverage < (1 - bound) * coverage:
        yield (
            f"The raters whose {name} is known fell from {known:,} ({percent(coverage)}) in the "
            f"last run to {attribute.known_users:,} ({percent(attribute.coverage)}); "
            f"--max-coverage-fall is {bound:g}. Check --users, or accept it with "
            "--max-coverage-fall 1."
        )
