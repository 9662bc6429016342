"""What has changed since earlier audits in the same folder, rejected ones included."""

import re
from collections.abc import Container, Iterator
from itertools import islice

from distrep.classes import OTHER
from distrep.commands.audit.results import (
    AuditedAttribute,
    AuditedClass,
    AuditResult,
    AuditSummary,
    Period,
    PreviousAudit,
    PreviousClass,
)
from distrep.fairness import rates
from distrep.fairness.results import Interval
from distrep.runtime.layout import REJECTED, RUNS
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder

PERIODS = 12
"""A year of monthly audits."""
_RUNS_READ = 36
"""With `--period`, runs come in any order. Each carries its own trend, which reaches further."""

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
"""The options whose change is named beside a change in a rate, since it may be the cause."""


def with_history(now: AuditSummary, out: Folder | None, rejected: bool) -> AuditSummary:
    others = sorted(_comparable(now, out), key=lambda one: one.run.started) if out else []
    now = now.model_copy(update={"trend": _trend(now, others, rejected)})
    if now.period:
        earlier = [one for one in others if _order(one.period) < _order(now.period)]
        others = sorted(earlier, key=lambda one: _order(one.period))
    return _with_previous(now, others[-1]) if others else now


def _trend(now: AuditSummary, others: list[AuditSummary], rejected: bool) -> list[Period]:
    """No two of its points show an attribute in tables that are a few rows apart."""
    summaries = {one.run.started: one for one in others}
    points = {started: _point(one, bool(one.failed_gates)) for started, one in summaries.items()}
    # A run that is gone cannot be compared, so what any trend withheld of it stays withheld.
    for gone in (p for one in others for p in one.trend if p.started not in summaries):
        known = points.get(gone.started, gone)
        points[gone.started] = _without(known, known.values.keys() - gone.values.keys())
    # Of two audits of one period, the one that ran last stands.
    alike = (p for _, p in sorted(points.items()) if bool(p.period) == bool(now.period))
    latest, trend = {_order(p.label): p for p in alike}, [_point(now, rejected)]
    earlier = [order for order in sorted(latest) if order < _order(trend[0].label)]
    summaries[now.run.started] = now
    for point in (latest[order] for order in reversed(earlier[1 - PERIODS :])):
        revealing = {
            name
            for later in trend
            if {later.started, point.started} <= summaries.keys()
            for name in _few_rows_apart(summaries[later.started], summaries[point.started])
            if name in later.values
        }
        trend.insert(0, _without(point, revealing))
    return trend if earlier else []


def is_backfill(now: AuditSummary, current: Run | None) -> bool:
    """Whether the folder's current audit is of a later period, and so stays current."""
    if not (now.period and current):
        return False
    return _order(AuditResult.of(current).summary.period) > _order(now.period)


def _order(period: str | None) -> tuple[tuple[int, ...], str]:
    """2026.9 comes before 2026.10, and is the same as 2026-09. No period comes before any."""
    text = (period or "").casefold()
    return tuple(map(int, re.findall(r"\d+", text))), re.sub(r"[^a-z]", "", text)


def _comparable(now: AuditSummary, out: Folder) -> Iterator[AuditSummary]:
    """Rates of different things are not compared, such as approvals with refusals."""

    def subject(one: AuditSummary) -> tuple[object, ...]:
        good = {value.casefold() for value in one.favorable_values if one.kind != "binary"}
        return one.kind, one.favorable, one.has_prediction, one.headline, good

    for folder in (RUNS, REJECTED):
        runs = AuditResult.newest_first(out / folder, "audit")
        for then in (run.summary for run in islice(runs, _RUNS_READ if now.period else 1)):
            if subject(then) == subject(now) and now.attributes.keys() & then.attributes.keys():
                yield then


def _few_rows_apart(now: AuditSummary, then: AuditSummary) -> list[str]:
    """The attributes in which a class may be the earlier one with only a few rows more or fewer.

    Tables of other people seldom look like that: one count would rise where another falls.
    """
    names, steps = [], []
    for name, attribute in now.attributes.items():
        classes = then.attributes[name].classes if name in then.attributes else []
        earlier = {one.name.casefold(): one for one in classes}
        pairs = [
            (c, earlier[key]) for c in attribute.classes if (key := c.name.casefold()) in earlier
        ]
        if any(0 < abs(new.rows - old.rows) < now.min_class_size for new, old in pairs):
            names.append(name)
        # The pool of small classes shrinks when one of them grows out of it.
        for new, old in (pair for pair in pairs if pair[0].name != OTHER):
            steps.append(added := new.rows - old.rows)
            if new.favorable_rows is not None and old.favorable_rows is not None:
                favoured = new.favorable_rows - old.favorable_rows
                steps += [favoured, added - favoured]
    return [] if min(steps, default=0) < 0 < max(steps, default=0) else names


def _without(point: Period, attributes: Container[str]) -> Period:
    values = {name: own for name, own in point.values.items() if name not in attributes}
    return point.model_copy(update={"values": values})


def _point(summary: AuditSummary, rejected: bool) -> Period:
    key = summary.headline
    return Period(
        period=summary.period,
        started=summary.run.started,
        rejected=rejected,
        flags=len(list(summary.flags())),
        values={
            name: {c.name: value for c in attribute.classes if (value := c.rate(key)) is not None}
            for name, attribute in summary.attributes.items()
        },
    )


def _with_previous(now: AuditSummary, then: AuditSummary) -> AuditSummary:
    withheld = _few_rows_apart(now, then)
    shared = then.attributes.keys() - withheld
    attributes = {
        name: _attribute(attribute, then.attributes[name]) if name in shared else attribute
        for name, attribute in now.attributes.items()
    }
    changed = [key for key in _DECIDE_A_RATE if _setting(now, key) != _setting(then, key)]
    changed += [key for key in ("rule", "min_ratio") if getattr(now, key) != getattr(then, key)]
    changed += ["max_gap"] * (now.max_gaps != then.max_gaps)
    flags, earlier = _checks(now, "flagged"), _checks(then, "flagged")
    passed, still_flagged = _checks(now, "not flagged"), {key[:2] for key in flags}
    gone = {key: name for key, name in earlier.items() if key[:2] not in still_flagged}
    unjudged = {key[:2] for key in gone if key not in passed}
    previous = PreviousAudit(
        run=then.run.id,
        started=then.run.started,
        period=then.period,
        rejected=bool(then.failed_gates),
        changed_settings=changed,
        raised=list(dict.fromkeys(name for key, name in flags.items() if key not in earlier)),
        lifted=list(dict.fromkeys(name for key, name in gone.items() if key[:2] not in unjudged)),
        unjudged=list(dict.fromkeys(name for key, name in gone.items() if key[:2] in unjudged)),
        withheld=withheld,
    )
    return now.model_copy(update={"attributes": attributes, "previous": previous})


def _checks(summary: AuditSummary, verdict: str) -> dict[tuple[str, str, str], str]:
    """The class of each. Its commonest spelling may differ from one table to the next."""
    found = (one for one in summary.checks() if one.verdict == verdict)
    return {(one.attribute, one.name.casefold(), one.compared): one.name for one in found}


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
