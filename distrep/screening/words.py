"""Sentences about incidents, for the terminal and the report."""

from collections import Counter

from distrep.report.words import amount, counted, decimal, item_name, quoted
from distrep.screening.results import Ending, Incident, Screening

NO_TIMES = "The ratings have no certain dates, so the screen could find no bursts."
# The screen merges a fortnight's ratings, so after that an incident is over.
_RECENT_DAYS = 14
_ENDINGS: dict[Ending, str] = {
    "cleared": "cleared by a moderator",
    "merged": "merged into another incident",
    "removed": "its item lost ratings",
    "faded": "no longer stands out",
}


def headline(screening: Screening) -> str:
    if not screening.incidents:
        return "The screen found no sign of coordinated ratings."
    fate = "capped" if screening.mode == "cap" else "listed, but not capped"
    earlier = screening.incidents - screening.new
    grown = f"{counted(screening.growing, 'known incident')} grew"
    if screening.new:
        were = "was" if screening.new == 1 else "were"
        besides = f", beside {earlier:,} known before" if earlier else ""
        besides = f", and {grown}" if screening.growing else besides
        return f"{counted(screening.new, 'new incident')} {were} {fate}{besides}."
    if screening.growing:
        return f"{grown}, and {'is' if screening.growing == 1 else 'are'} {fate}."
    remain = "remains" if earlier == 1 else "remain"
    return f"Nothing new. {counted(earlier, 'earlier incident')} {remain} {fate}."


def waiting(screening: Screening) -> str:
    """How much is left for a moderator, with a space before it."""
    if screening.open is None or not screening.incidents:
        return ""
    if not screening.open:
        return " None is open."
    return f" {screening.open:,} {'is' if screening.open == 1 else 'are'} open."


def endings(screening: Screening) -> tuple[str, str]:
    """How many incidents have ended, and why."""
    whys = Counter(one.why for one in screening.ended)
    reasons = "; ".join(f"{_ENDINGS[why]} ({count:,})" for why, count in whys.most_common())
    some = f", of the {len(screening.ended):,} largest" * (screening.ended_count > whys.total())
    return (
        f"{counted(screening.ended_count, 'incident')} ended since the last run.",
        f"Why{some}: {reasons}.",
    )


def ending(why: Ending) -> str:
    return _ENDINGS[why].capitalize()


def news(incident: Incident) -> str:
    return "new" if incident.is_new else "growing" if incident.is_growing else ""


def when(incident: Incident) -> str:
    if not incident.start or not incident.end:
        return ""
    days = dict.fromkeys(f"{time.day} {time:%b %Y}" for time in (incident.start, incident.end))
    return " to ".join(days)


def event(incident: Incident) -> str:
    side = "low" if incident.direction == "down" else "high"
    source = " from a crowd of new or little-used accounts" * (incident.kind == "crowd")
    days = when(incident)
    dated = f", {'from' if ' to ' in days else 'on'} {days}" if days else ""
    name = item_name(incident.item, incident.title)
    if incident.is_growing:
        return (
            f"{name} got {incident.added:,} more unusually {side} ratings. Its incident now holds "
            f"{incident.ratings:,}{dated}."
        )
    told = f"{name} got {incident.ratings:,} unusually {side} ratings{source}{dated}."
    if incident.is_new and (age := incident.age_days or 0) > _RECENT_DAYS:
        return f"{told} It is newly found, but ended {_span(age)} before the log’s newest rating."
    return told


def _span(days: int) -> str:
    if days >= 730:
        return counted(days // 365, "year")
    return counted(days // 30, "month") if days >= 60 else counted(days, "day")


def grounds(incident: Incident) -> list[str]:
    """What speaks for the cap."""
    found, later = [], counted(incident.later, "rating")
    if incident.by_moderator:
        found.append("A moderator confirmed it.")
    if incident.later_raters == "return":
        found.append(f"Later raters return to the earlier level ({later}).")
    if incident.usual is not None:
        found.append(f"Ordinary traffic explains {amount(incident.usual, 1)}.")
    if 2 * incident.first_timers > incident.ratings:
        found.append(f"{incident.first_timers:,} came from accounts that had just appeared.")
    return found


def doubts(incident: Incident) -> list[str]:
    """What speaks for its ratings being genuine."""
    if incident.usual is None:
        return []
    found = []
    if incident.later_raters == "agree":
        found.append(f"Later raters side with it ({counted(incident.later, 'rating')}).")
    elif not incident.later_raters and incident.end:
        later = counted(incident.later, "later rating")
        found.append(
            f"{later} cannot settle it." if incident.later else "No later rating can settle it yet."
        )
    if incident.is_thin:
        found.append("The item has too few other ratings to vouch for a full cap.")
    if 2 * incident.first_timers < incident.ratings:
        found.append("Most of its raters have a history.")
    return found + [origin(incident)] * bool(incident.mostly_from)


def origin(incident: Incident) -> str:
    return (
        f"Most of its raters declare {quoted(incident.mostly_from)}."
        if incident.mostly_from
        else ""
    )


def consequence(incident: Incident, mode: str) -> str:
    capped = f"{decimal(incident.score_capped, 2)} at rank {incident.rank_capped:,}"
    uncapped = f"{decimal(incident.score_uncapped, 2)} at rank {incident.rank_uncapped:,}"
    if mode == "cap":
        return f"It scores {capped}, and without the cap would score {uncapped}."
    return f"It scores {uncapped}, and with the cap would score {capped}."
