"""What an edit changed, key by key, in words that are safe to log."""

import re
from collections.abc import Iterator

from drift_exporter.config.document import parse_as_written

_DATABASE_URL = ("database", "url")
_LONGEST_VALUE = 200
# A secret may follow these: the rest of a URL, or a literal in SQL.
_MAY_HOLD_A_SECRET = re.compile(r"""(://|["'@?]|\$\w*\$).+""", re.DOTALL)


def changes(old: bytes, new: bytes) -> Iterator[str]:
    """Yield a line for each key that differs between two configs that load. Variables stay as written."""
    return _changes_under((), parse_as_written(old), parse_as_written(new))


def _changes_under(keys: tuple[str, ...], old: object, new: object) -> Iterator[str]:
    if old == new:
        return
    old_section = old or {}
    new_section = new or {}
    if isinstance(old_section, dict) and isinstance(new_section, dict):
        for key in old_section | new_section:
            yield from _changes_under((*keys, key), old_section.get(key), new_section.get(key))
    elif keys in (_DATABASE_URL, _DATABASE_URL[:1]):  # The URL may stand for its whole section.
        yield f"{'.'.join(keys)}: (hidden) -> (hidden)"
    else:
        yield f"{'.'.join(keys)}: {_shown(old)} -> {_shown(new)}"


def _shown(value: object) -> str:
    if not value:
        return "(not set)"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_shown(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    line = " ".join(str(value).split())
    safe = _MAY_HOLD_A_SECRET.sub(r"\1…", line)
    return safe if len(safe) <= _LONGEST_VALUE else f"{safe[:_LONGEST_VALUE]}…"
