"""A column's name and values suggest what it is for."""

import re
from collections.abc import Callable, Iterator, Sequence

from drift_exporter.scaffold.guess import Sampled, is_time, type_of, why_not, words_in

PREDICTED = "predicted|predictions?|preds?|decision|output|forecast|yhat|hat"
TRUE = "actual|true|truth|ground|correct|corrected|observed|reviewed|gold|human|final"
LATER = "updated|modified|deleted|closed|resolved|reviewed|label+ed|expires?|birth|loaded|ingested"
SCORE = r"(.*_)?(confidence|probability|proba|prob|score)(_.*)?"
_HANDOFF = "needs?|escalated?|handoff|fallback|abstain(ed)?|flagged|refused|blocked|manual"
_MOST_JSON_KEYS = 200


def first_named(columns: Sequence[Sampled], *patterns: str) -> Sampled | None:
    """The earliest pattern that any column fits decides."""
    return next((column for pattern in patterns for column in columns if column.is_named(pattern)), None)


def subject_of(name: str) -> str:
    """The pattern matches what a table's rows are: `support.tickets` holds a ticket."""
    word = re.escape(words_in(name)[-1])
    return f"({word}|{word.removesuffix('s')}|{word.removesuffix('es')}|{word.removesuffix('ies')}y)"


def find_time(columns: Sequence[Sampled]) -> Sampled | None:
    times = [column for column in columns if column.filled and is_time(column)]
    # A day says less than the moment, and a column that is often NULL is filled in afterwards.
    times.sort(key=lambda c: (c.mentions(LATER), len(c.filled) < 0.9 * len(c.values), c.kind == "date"))
    early = [column for column in times if not column.mentions(LATER)]
    return first_named(
        early or times,
        "(predict|scor|infer).*",
        "(creat|request|logg|event).*|timestamp|ts|time",
        ".*",
    )


def find_id(columns: Sequence[Sampled], table: str) -> Sampled | None:
    unique = [column for column in columns if len(column.distinct) == len(column.values)]
    own = f"(.*_)?({subject_of(table)}|prediction|request|inference)_(id|uuid|key)"
    return (
        first_named(unique, "id|uuid", own) or first_named(columns, "id", own) or first_named(unique, ".*_id")
    )


def find_version(columns: Sequence[Sampled]) -> Sampled | None:
    few = [column for column in columns if 0 < len(column.distinct) <= 100]
    return first_named(few, "(.*_)?(model|prompt)_(version|revision)", "version", "model_(name|id|tag)")


def find_score(columns: Sequence[Sampled]) -> Sampled | None:
    shares = [
        c for c in columns if c.numbers and not c.is_flag and 0 <= min(c.numbers) <= max(c.numbers) <= 1
    ]
    return first_named(shares, "confidence|probability|proba|prob|score", SCORE)


def is_probability_of(score: Sampled, flag: Sampled) -> bool:
    """The flag must be a threshold on the score, which a confidence in either answer would not give."""
    by_flag: dict[bool, list[float]] = {True: [], False: []}
    for value, flagged in zip(score.values, flag.values, strict=True):
        if isinstance(value, int | float) and flagged is not None:
            by_flag[flagged in (1, "1", "true")].append(value)
    if not (by_flag[True] and by_flag[False]):
        return False
    # Leave room for a threshold that was moved.
    lowest = sorted(by_flag[True])[len(by_flag[True]) // 10]
    return lowest >= sorted(by_flag[False])[len(by_flag[False]) * 9 // 10]


def is_output(column: Sampled) -> bool:
    return column.mentions(PREDICTED) or column.is_named("(.*_)?(outcome|verdict|action)")


def is_handoff(column: Sampled) -> bool:
    return column.mentions(_HANDOFF) and (column.kind == "boolean" or set() < column.distinct <= {"0", "1"})


def is_truth(column: Sampled) -> bool:
    """The truth is known only after the prediction, so it is not an input."""
    named = column.mentions(f"{TRUE}|label|reviewer") or column.is_named("target|y")
    return named and not column.mentions(PREDICTED) and not is_handoff(column)


def find_latency(columns: Sequence[Sampled]) -> tuple[Sampled, str] | None:
    units = {"ms": "ms|millis|milliseconds", "s": "s|secs?|seconds", "us": "us|micros|microseconds"}
    numeric = [column for column in columns if column.numbers]
    for unit, spellings in units.items():
        if column := first_named(numeric, f"((.*_)?latency|elapsed|(response|inference)_time)_({spellings})"):
            return column, unit
    return None


def find_http_status(columns: Sequence[Sampled]) -> Sampled | None:
    codes = [c for c in columns if c.kind == "integer" and "200" in c.distinct and max(c.numbers) < 600]
    return first_named(codes, "(http_|response_)?status(_code)?")


def unpack_json(column: Sampled, extract: Callable[[str, str], str]) -> Iterator[Sampled]:
    """Each plain value at the top of a column of JSON objects becomes a column."""
    objects = [value for value in column.structures if isinstance(value, dict)]
    keys = dict.fromkeys(
        key for each in objects for key in each if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)
    )
    for key in list(keys)[:_MOST_JSON_KEYS]:
        values = [each.get(key) for each in objects]
        is_boolean = {type(value) for value in values} <= {bool, type(None)}
        name = f"{column.name}.{key}"
        yield Sampled(name, "boolean" if is_boolean else "json", values, extract(column.name, key))


def is_comparable(column: Sampled) -> bool:
    return why_not(column) is None and type_of(column) != "embedding"
