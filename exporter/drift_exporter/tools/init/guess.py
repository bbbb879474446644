"""A sample of a relation's rows suggests which columns can be watched, and as what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from drift_exporter.addons.text.statistic import words_of
from drift_exporter.config.watched import Column
from drift_exporter.sources.times import ticks_per_second
from drift_exporter.tools.init.personal import PERSONAL_NAME, personal_values
from drift_exporter.tools.init.sample import Sampled
from drift_exporter.tools.init.spelling import are_codes

ID_NAME = r"(.*_)?(id|uuid|guid|pk|rowid)"
# Each of these has a few rows and never comes back, unlike a store or a product.
_PASSING_ID = (
    r"id|uuid|guid|pk|(.*_)?(order|transaction|txn|payment|invoice|booking|ticket|case|request|trace|span"
    r"|correlation|conversation|thread|message|event|query|prediction|inference)_(id|uuid|guid)"
)
_TIME_NAME = r".*_(at|on|ts)|at|ts|(.*_)?(time|timestamp|datetime|date|epoch|created|updated)(_.*)?"
_CODE_NAME = r"(.*_)?(id|code|type|class|category|label|target|status|zip|cluster|segment|version|prediction)"
_LONG_CODE_NAME = r"(.*_)?(id|code|zip|zipcode|postcode|sku)"
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?([$€£¥%]|[A-Za-z]{1,3})")
_MESSAGE_NAME = (
    r"(.*_)?(question|prompt|message|query|text|comment|utterance|answer|response|reply|completion"
    r"|input|output|content|request|body|subject|note|feedback)"
)
_MOST_CODES = 100
_LONGEST_CATEGORY = 60
_FEWEST_WORDS = 2.5
_WORDS_OF_A_SENTENCE = 4
_FEW_MESSAGES = 10
_TEXTS_READ = 300
_SHORTEST_EMBEDDING = 4
_LARGEST_BYTE = 255
_LONGEST_NAME = 200
_SMALLEST_PHONE = 1_000_000


@dataclass
class Guesses:
    columns: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each name has its reason, such as `an identifier`."""

    def leave_out(self, name: str, reason: str) -> None:
        del self.columns[name]
        self.left_out[name] = reason


def sort_columns(sample: Iterable[Sampled]) -> Guesses:
    guesses = Guesses()
    for column in sample:
        if reason := why_not(column):
            guesses.left_out[column.name] = reason
        else:
            guesses.columns[column.name] = Column(type=type_of(column))
    return guesses


def is_time(column: Sampled) -> bool:
    if column.kind in ("time", "date"):
        return True
    units = [ticks_per_second(value) for value in column.filled[:100]]
    # ISO text speaks for itself; a large number is a time only if its name says so.
    readable = [unit for unit in units if unit == 0 or (unit and column.is_named(_TIME_NAME))]
    return len(readable) > 0.8 * len(units)


def why_not(column: Sampled) -> str | None:
    """A column is left out if its drift would mean nothing, or its values should not be published."""
    if column.unopened:
        return column.unopened
    if len(column.name) > _LONGEST_NAME:
        return f"named with more than {_LONGEST_NAME} characters"
    if not column.filled:
        return "empty" if column.sees_all else f"empty in the {column.rows:,} rows that were looked at"
    if is_time(column):
        return "a time"
    if reason := why_personal(column):
        return reason
    if 2 * len(column.structures) > len(column.filled):
        return None if _is_embedding(column) else "JSON or a list"
    rows, distinct = len(column.filled), len(column.distinct)
    if _is_identifier(column) or _is_row_number(column):
        return "an identifier"
    if _is_numeric(column):
        return None
    texts = [str(value) for value in column.filled]
    if distinct > 20 and 2 * sum(map(bool, map(_WITH_UNIT.fullmatch, texts))) > rows:
        return "numbers with a unit such as % or kg, which must be removed first"
    if is_prose(column):
        return None
    if fmean(map(len, texts)) > _LONGEST_CATEGORY:
        return "long strings without words"
    if not _is_mostly_unique(column):
        return None
    return "names or short phrases" if fmean(text.count(" ") for text in texts) >= 1 else "an identifier"


def why_personal(column: Sampled) -> str | None:
    """Return why a column's values must not be published, if its name or they themselves give a reason."""
    if column.kind in ("time", "date") or is_measurement(column) or column.is_flag:
        return None
    if column.is_named(PERSONAL_NAME):
        return "personal or secret"
    if column.kind in ("number", "integer") and max(column.numbers, default=0) < _SMALLEST_PHONE:
        return None
    return personal_values("_".join(column.words), column.spelled_scalars)


def _is_mostly_unique(column: Sampled) -> bool:
    return (len(column.filled) >= 10 and column.distinct_share > 0.9) or (
        len(column.distinct) > _MOST_CODES and not _repeats(column)
    )


def _count_words(text: str) -> int:
    """Chinese and the like have no spaces, but a web address is no sentence."""
    return len(text.split()) if text.isascii() else len(words_of(text))


def is_prose(column: Sampled) -> bool:
    """It has several words, and is too long, too varied or too plainly a message to be a category."""
    texts = [value for value in column.filled[:_TEXTS_READ] if isinstance(value, str)]
    if not texts or (words := fmean(map(_count_words, texts))) < _FEWEST_WORDS:
        return False
    is_message = column.is_named(_MESSAGE_NAME) and len(column.distinct) > _FEW_MESSAGES
    return (
        is_message
        or fmean(map(len, texts)) > _LONGEST_CATEGORY
        or len(column.distinct) > _MOST_CODES * (1 if words >= _WORDS_OF_A_SENTENCE else 10)
        or _is_mostly_unique(column)
    )


def type_of(column: Sampled) -> Literal["numeric", "categorical", "embedding", "text"]:
    if _is_embedding(column):
        return "embedding"
    if is_prose(column):
        return "text"
    is_few = len(column.distinct) <= min(_MOST_CODES, len(column.filled) / 2)
    is_code = (is_few and column.is_named(_CODE_NAME)) or (
        column.is_named(_LONG_CODE_NAME) and _repeats(column)
    )
    if column.is_flag or not _is_numeric(column) or (is_code and not is_measurement(column)):
        return "categorical"
    return "categorical" if are_codes(column) else "numeric"


def _is_numeric(column: Sampled) -> bool:
    """Text counts too, if it is numbers but for a few markers such as N/A."""
    if column.kind in ("number", "integer"):
        return True
    if column.kind == "boolean" or any(re.match(r"0\d", text) for text in column.distinct):
        return False
    numbers = len(set(column.numbers))
    return numbers >= 2 * (len(column.distinct) - numbers) or numbers > max(10, len(column.distinct) / 2)


def is_measurement(column: Sampled) -> bool:
    return _is_numeric(column) and not all(number.is_integer() for number in column.numbers)


def _repeats(column: Sampled) -> bool:
    """A part of a table shows fewer repeats than all of it has."""
    return column.distinct_share <= (0.5 if column.sees_all else 0.9)


def _is_identifier(column: Sampled) -> bool:
    if column.is_named(_PASSING_ID) and len(column.distinct) > _MOST_CODES:
        return True
    return column.is_named(ID_NAME) and not _repeats(column)


def _is_row_number(column: Sampled) -> bool:
    """Row numbers never repeat, and leave few gaps."""
    numbers = column.numbers
    if len(numbers) < 20 or len(numbers) != len(column.distinct) or is_measurement(column):
        return False
    rows = len(numbers) if column.rare else column.rows * len(numbers) / len(column.values)
    return max(numbers) - min(numbers) < 1.5 * rows and column.distinct_share == 1


def _is_embedding(column: Sampled) -> bool:
    vectors = column.structures[:50]
    numbers = [number for vector in vectors for number in vector]
    if len({len(vector) for vector in vectors}) != 1 or len(vectors[0]) < _SHORTEST_EMBEDDING:
        return False
    if not all(type(number) in (int, float) for number in numbers):
        return False
    # Whole numbers name items or tokens, unless they are bytes that repeat, as pixels and flags do.
    are_whole = all(number >= 0 and number % 1 == 0 for number in numbers)
    are_bytes = max(numbers) <= _LARGEST_BYTE and any(len(set(vector)) < len(vector) for vector in vectors)
    return are_bytes or not are_whole
