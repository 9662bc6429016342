"""What has changed since the previous audit."""

from distrep.commands.audit.results import (
    AuditedAttribute,
    AuditedClass,
    AuditSummary,
    PreviousAudit,
    PreviousClass,
)
from distrep.fairness import rates
from distrep.fairness.results import Interval

_DECIDE_A_RATE = (
    "prediction",
    "threshold",
    "positive",
    "label",
    "label_positive",
    "weight_column",
    "bins",
    "reference",
    "score",
    "control",
)


def with_previous(now: AuditSummary, then: AuditSummary) -> AuditSummary:
    """Rates of different things are not compared, such as approvals with refusals."""
    if (now.favorable, now.has_prediction) != (then.favorable, then.has_prediction):
        return now
    if not now.attributes.keys() & then.attributes.keys():
        return now
    attributes = {
        name: _attribute(attribute, then.attributes[name]) if name in then.attributes else attribute
        for name, attribute in now.attributes.items()
    }
    changed = [key for key in _DECIDE_A_RATE if _setting(now, key) != _setting(then, key)]
    flags, earlier = _flags(now), _flags(then)
    flagged = {key[:2] for key in flags}
    lifted = [v for k, v in earlier.items() if k[0] in now.attributes and k[:2] not in flagged]
    previous = PreviousAudit(
        run=then.run.id,
        started=then.run.started,
        changed_settings=changed,
        raised=list(dict.fromkeys(name for key, name in flags.items() if key not in earlier)),
        lifted=list(dict.fromkeys(lifted)),
    )
    return now.model_copy(update={"attributes": attributes, "previous": previous})


def _flags(summary: AuditSummary) -> dict[tuple[str, str, str], str]:
    """Each flag's class. Its commonest spelling may differ from one table to the next."""
    return {(by, name.casefold(), rate): name for by, name, rate in summary.flags()}


def _setting(summary: AuditSummary, key: str) -> object:
    value = summary.run.settings.get(key)
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    return None if value in ([], {}) else value


def _attribute(now: AuditedAttribute, then: AuditedAttribute) -> AuditedAttribute:
    earlier = {one.name.casefold(): one for one in then.classes}
    classes = [
        one.model_copy(update={"previous": _class(one, earlier.get(one.name.casefold()))})
        for one in now.classes
    ]
    return now.model_copy(update={"classes": classes, "previous_reference": then.reference})


def _class(now: AuditedClass, then: AuditedClass | None) -> PreviousClass | None:
    if then is None or then.favorable_rate is None or now.favorable_rate is None:
        return None
    return PreviousClass(
        rows=then.rows,
        favorable_rate=then.favorable_rate,
        impact_ratio=then.impact_ratio,
        verdict=then.verdict,
        change=now.favorable_rate - then.favorable_rate,
        change_interval=rates.difference_interval(
            now.favorable_rate, _interval(now), then.favorable_rate, _interval(then)
        ),
    )


def _interval(one: AuditedClass) -> Interval:
    """Runs of release 0.1 hold no interval for the favourable rate."""
    plain = rates.Rate((one.favorable_rate or 0) * one.rows, one.rows, one.rows)
    return one.intervals.get("favorable_rate", plain.interval)
