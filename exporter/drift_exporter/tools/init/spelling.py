"""Some numbers are names: version 1.10 is not version 1.1, though a price of 1.10 is one of 1.1."""

import re

from drift_exporter.tools.init.sample import Sampled

_CODE_NAME = (
    r"(.*_)?(version|ver|release|build|revision|rev|firmware|sdk|code|sku|icd(_\d+)?)(_(no|num|number|name))?"
)
_AMOUNT = (
    "price|prices|cost|amount|fee|fare|charge|total|tax|discount|balance|salary|wage|revenue|usd|eur|gbp"
    "|rate|ratio|share|percent|pct|score|probability|rating|weight|height|length|width|temperature|dose"
)
_MOST_NAMED_CODES = 100
# Without a name to go by, more values than this are taken for a measurement that was typed by hand.
_MOST_UNNAMED_CODES = 30


def are_codes(column: Sampled) -> bool:
    """Return whether a column's fractions are versions or codes, to be told apart as they are written."""
    distinct = len(column.distinct)
    if distinct > min(_MOST_NAMED_CODES, len(column.filled) / 2):
        return False
    if column.is_named(_CODE_NAME):
        return True
    if distinct > _MOST_UNNAMED_CODES or column.mentions(_AMOUNT):
        return False
    # A program writes numbers as short as can be, or all with the same decimals. 1.10 beside 1.2 is neither.
    decimals = [found[1] for text in column.spellings if (found := re.fullmatch(r"\d+\.(\d+)", text))]
    shortest = min(map(len, decimals), default=0)
    return any(digits.endswith("0") and len(digits) > shortest for digits in decimals)
