"""How numbers and users' text are written. `None` is always "undefined", never a number."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

UNDEFINED = "undefined"

# Control characters, and the marks that make the text after them run backwards.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """The text with its control characters spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert_lines(text: str) -> str:
    """As `inert`, for a message of several lines."""
    return "\n".join(map(inert, text.split("\n")))


def clip(text: str, length: int = 120) -> str:
    """Shorten from the middle, since long names and paths often differ only at their ends."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def quoted(name: str) -> str:
    return f"“{inert(clip(name, 80))}”"


def item_name(item: str, title: str | None) -> str:
    return quoted(title) if title else f"Item {quoted(item)}"


def listing(phrases: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 7 more`."""
    if len(phrases) > most:
        phrases = [*phrases[: most - 1], f"{len(phrases) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def names(classes: Sequence[str], most: int = 4) -> str:
    return listing([quoted(name) for name in classes], most)


def counted(number: int, noun: str) -> str:
    """`1 class`, `1,200 classes`."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def decimal(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    sign = "+" if signed and round(value, digits) else ""
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def amount(value: float, digits: int = 4) -> str:
    """The size of a difference. A tiny one is written as `under 0.0001`, never as 0."""
    step = 10**-digits
    return f"under {step:.{digits}f}" if 0 < abs(value) < step else decimal(abs(value), digits)


def percent(share: float | None, digits: int = 1) -> str:
    """A share, which rounding never turns into 0% or 100%."""
    if share is None:
        return UNDEFINED
    step = 10 ** -(digits + 2)
    if 0 < share < step:
        return f"<{step:.{digits}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def points(gap: float | None, *, signed: bool = False) -> str:
    """A difference of shares, in percentage points."""
    return decimal(None if gap is None else 100 * gap, 1, signed=signed)


def short_percent(share: float) -> str:
    """For a round share, such as a setting or a tick."""
    return f"{100 * share:g}%"


def moment(time: datetime) -> str:
    time = time.astimezone(UTC) if time.tzinfo else time
    return f"{time.day} {time:%B %Y, %H:%M} UTC"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def byte_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
