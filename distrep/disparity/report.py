"""The part of a ranking's page that compares classes of raters."""

from collections.abc import Iterator, Mapping

from distrep.disparity.findings import gaps, widest
from distrep.disparity.gap_panels import gap_topic
from distrep.disparity.ranking_audit_panels import service_topics
from distrep.disparity.reputation_panels import reputation_topic
from distrep.disparity.results import RaterAttribute
from distrep.report.layout import Section, Topic
from distrep.report.rows import drawable
from distrep.report.words import clip


def class_sections(attributes: Mapping[str, RaterAttribute], liked_from: float) -> list[Section]:
    return [
        Section(f"Raters by {clip(name)}", list(_raters(attribute, liked_from)))
        for name, attribute in drawable(attributes).items()
    ]


def _raters(attribute: RaterAttribute, liked_from: float) -> Iterator[Topic]:
    stages = {stage: found for stage in ("before", "after") if (found := gaps(attribute, stage))}
    named = {name for found in stages.values() for name in widest(found)}
    yield reputation_topic(attribute, named)
    if stages:
        yield gap_topic(attribute, stages, named)
    yield from service_topics(attribute, liked_from)
