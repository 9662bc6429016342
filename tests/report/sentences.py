from distrep.report.findings import find, typed
from distrep.report.words import inert


def findings(summary):
    """The findings of a summary, or of its JSON, as plain text."""
    return [inert(f"{found.lead} {found.detail}".strip()) for found in find(typed(summary))]
