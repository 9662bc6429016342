"""What `distrep erase` did. It has no page."""

from distrep.commands.erase.results import Erasure
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body

_REMINDER = "Give the same list to later runs as --exclude-users, or they will publish these users."


def body(result: Erasure) -> Body:
    verb = "Would remove" if result.dry_run else "Removed"
    answer = (
        f"{result.matched:,} of {result.listed:,} listed ids matched. "
        f"Runs searched: {result.runs:,}. "
        f"{verb} rows: {result.rows_removed:,}, in files: {result.files_changed:,}."
    )
    findings = [
        Finding(f"Not cleaned: {place.location}.", place.reason, brief=True)
        for place in result.not_cleaned
    ]
    findings.append(Finding(_REMINDER))
    return Body("Erasure", {}, [], [Answer("What was erased?", answer)], findings=findings)
