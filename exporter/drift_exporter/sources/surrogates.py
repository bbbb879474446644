"""Half an emoji in JSON becomes U+FFFD, the replacement character.

JavaScript writes such a lone surrogate when it cuts a text short. JSON's grammar allows it, but it is no
character, and databases refuse the whole document.
"""

import re
from collections.abc import Callable

# An escaped backslash is matched too, since a `u` after it begins no escape.
_SOUND = r"(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)"
_SOUND_OR_LONE = _SOUND + r"|\\u[dD][89a-fA-F].."
_REPLACEMENT = r"\ufffd"


def mended(document: str) -> str:
    r"""Return JSON text without lone surrogates, and otherwise as it was written.

    >>> print(mended(r'["cut \ud83d", "whole \ud83d\ude00", 1.10]'))
    ["cut \ufffd", "whole \ud83d\ude00", 1.10]
    """
    return re.sub(_SOUND_OR_LONE, lambda escape: escape[1] or _REPLACEMENT, document)


def mended_sql(document: str, literal: Callable[[str], str]) -> str:
    """Return SQL that does the same in DuckDB or PostgreSQL."""
    # A replacement in SQL cannot choose, so all escapes get the mark, and the sound ones lose it again.
    mark = re.escape(_REPLACEMENT)
    passes = {_SOUND_OR_LONE: r"\1" + mark, _SOUND + mark: r"\1"}
    for pattern, replacement in passes.items():
        document = f"regexp_replace({document}, {literal(pattern)}, {literal(replacement)}, 'g')"
    return document
