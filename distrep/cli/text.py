"""Keeps users' text inert on a terminal."""

from rich.text import Text


def plain(text: object) -> Text:
    """The text as written: no markup, and control characters shown as escapes."""
    visible = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
    return Text("".join(visible))
