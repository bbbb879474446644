"""These functions spell numbers, times and lists as people read them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import SupportsFloat

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.stats.counts import Floats

UNDEFINED = "–"
_MOST_DECIMALS = 4
# Ordinary words and emoji hold these: the soft hyphen, joiners, marks of direction, and the tags of flags.
_JOINERS = re.compile("[\u00ad\u061c\u180e\u200c-\u200f\u2060\U000e0020-\U000e007f]")
_ISOLATE = re.compile("\u2068[^\u2066-\u2069]*\u2069")


def defined(value: SupportsFloat) -> float | None:
    return float(value) if math.isfinite(value) else None


def value_at(values: Floats, at: int) -> float | None:
    """It gives one window's value. A reference that all windows share is held once."""
    return defined(values[at if len(values) > 1 else 0])


def percent(share: float | None, decimals: int = 1) -> str:
    """A share gets more decimals where that tells it from none or all, as in 0.03% and 99.99%."""
    if share is None:
        return UNDEFINED
    if round(share, 9) in (0, 1):
        return f"{abs(share):.0%}"
    while decimals < _MOST_DECIMALS and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{share:.{decimals}%}"


def setting(share: float) -> str:
    """A setting is a share that somebody chose, such as an objective."""
    return f"{100 * share:.10g}%"


def share_change(before: float | None, now: float | None, decimals: int = 0) -> str:
    if decimals == 0 and (percent(before, 0) == percent(now, 0) or 0 < max(before or 0, now or 0) < 0.05):
        decimals = 1
    return f"{percent(before, decimals)} → {percent(now, decimals)}"


def amount(value: float | None, digits: int = 3) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def figure(value: float | None) -> str:
    """A figure has four digits, or all those of its whole part."""
    return amount(value, 3 if abs(value or 0) >= 1000 else 4)


def amount_change(before: float | None, now: float | None, digits: int = 3) -> str:
    digits = next((n for n in range(digits, 10) if amount(before, n) != amount(now, n)), digits)
    return f"{amount(before, digits)} → {amount(now, digits)}"


def score(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:z.3f}" if abs(value) < 1000 else amount(value)


def p_value(value: float | None) -> str:
    return UNDEFINED if value is None else "<1e-300" if value < 1e-300 else f"{value:.2g}"


def points(change: float | None) -> str:
    return UNDEFINED if change is None else f"{100 * change:+z.1f} pts".replace("+0.0", "0.0")


def brief_percent(share: float, digits: int = 3) -> str:
    return f"{amount(100 * share, digits)}%"


def chance(p: float) -> str:
    return "p under 0.001" if p < 0.001 else f"p = {p:.2g}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def moment(seconds: float) -> str:
    """Times are shown in UTC."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00")


def weekday_moment(seconds: float) -> str:
    at = datetime.fromtimestamp(seconds, UTC)
    return f"{at:%a} {at.day} {at:%b %H:%M}"


def span(start: float, end: float) -> str:
    return " to ".join(dict.fromkeys(map(moment, (start, end)))) + " UTC"


def roughly(seconds: float) -> str:
    """A length of time is shown to two figures or so."""
    unit = next((unit for unit in "dhms" if seconds >= 2 * SECONDS_IN[unit]), "s" if seconds >= 1 else "ms")
    length = seconds / SECONDS_IN[unit]
    return f"{length:.0f}{unit}" if length >= 10 else f"{length:.2g}{unit}"


def exactly(seconds: float) -> str:
    """It spells a length of time in mixed units, such as `2d 1h`."""
    parts, rest = [], round(seconds)
    for unit in "dhms":
        whole, rest = divmod(rest, int(SECONDS_IN[unit]))
        parts += [f"{whole}{unit}"] * bool(whole)
    return " ".join(parts) or "0s"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def isolated(name: str) -> str:
    """A name that is written from right to left would otherwise turn the numbers after it round."""
    return f"\u2068{name}\u2069" if _has_right_to_left(_ISOLATE.sub("", name)) else name


def _has_right_to_left(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(mark) in ("R", "AL", "AN") for mark in text)


def printable(text: str) -> str:
    """Escape codes, line breaks and marks that reorder or hide text are spelled out, but for our isolates."""
    if text.isprintable():
        return text
    isolates = (found for found in _ISOLATE.finditer(text) if _has_right_to_left(found[0]))
    kept = {place for found in isolates for place in (found.start(), found.end() - 1)}
    return "".join(
        mark if place in kept or _is_written(mark) else repr(mark)[1:-1] for place, mark in enumerate(text)
    )


def _is_written(mark: str) -> bool:
    """A character that is unassigned here may be a newer emoji."""
    return mark.isprintable() or unicodedata.category(mark) in ("Zs", "Cn") or bool(_JOINERS.match(mark))
