"""A column's name and values suggest what it is for."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from drift_exporter.tools.init.guess import ID_NAME, is_prose, is_time, type_of, why_not, why_personal
from drift_exporter.tools.init.sample import NEARLY_ALL, Sampled, words_in

PREDICTED = "predicted|predictions?|preds?|decision|outputs?|forecast|estimated?|yhat|hat"
TRUE = "actual|true|truth|ground|correct|corrected|observed|reviewed|gold|human|final"
LATER = "updated|modified|deleted|closed|resolved|reviewed|label+ed|expires?|birth|loaded|ingested"
SCORE = r"(.*_)?(confidence|probability|proba|prob|score)(_.*)?"
OPINION = "thumbs?|(up)?voted?|liked?|helpful(ness)?|satisfaction|csat"
NO_VERDICT = r".*_(id|at|ms|count|tokens|cost|version|model)"
_HANDOFF = "needs?|escalated?|handoff|fallback|abstain(ed)?|flagged|refus(ed|al)|blocked|manual"
_OUTCOME = (
    r"((is|was|has|did)_)?(approved|accepted|rejected|declined|denied|churn(ed)?|default(ed)?|converted|clicked"
    r"|purchased|cancell?ed|refunded|repaid|fraud(ulent)?|spam|readmitted|survived)|(.*_)?outcome"
)
_GENERATED = (
    r"(.*_)?(answer|reply|response|completion|generation|cost)(_.*)?|(output|total)_tokens|tokens(_out)?"
    r"|(finish|stop)_reason"
)
_RUN = r"(.*_)?(batch|run|job)(_(id|uuid|key|name|number|no|date|day|ts|time|timestamp|at))?"
_LATENCY = "(.*_)?latency|elapsed|(response|inference|processing|execution)_(time|duration)"
_UNITS = {"ms": "ms|millis|milliseconds", "s": "s|secs?|seconds", "us": "us|micros|microseconds"}


class Latency(NamedTuple):
    column: Sampled
    unit: str


def first_named(columns: Sequence[Sampled], *patterns: str) -> Sampled | None:
    """Return the first column that fits the earliest pattern which any does."""
    return next((column for pattern in patterns for column in columns if column.is_named(pattern)), None)


def _fullest_first(columns: Iterable[Sampled]) -> list[Sampled]:
    return sorted(columns, key=lambda column: -round(column.filled_share, 1))


def _nearly_all_within(column: Sampled, low: float, high: float) -> bool:
    inside = sum(low <= number <= high for number in column.numbers)
    return inside > 0 and inside >= NEARLY_ALL * len(column.numbers)


def subject_of(name: str) -> str:
    """The pattern matches what a table's rows are: `support.tickets` holds a ticket."""
    word = re.escape(words_in(name)[-1])
    return f"({word}|{word.removesuffix('s')}|{word.removesuffix('es')}|{word.removesuffix('ies')}y)"


def find_time(columns: Sequence[Sampled]) -> Sampled | None:
    times = [column for column in columns if column.filled and is_time(column)]
    # A day says less than the moment, and a column that is often NULL is filled in afterwards.
    times.sort(key=lambda c: (c.mentions(LATER), c.filled_share < 0.9, c.kind == "date"))
    # The time at which a table was loaded is the same in all its rows.
    times = [column for column in times if len(column.distinct) > 1] or times
    early = [column for column in times if not column.mentions(LATER)]
    return first_named(
        early or times,
        "(predict|scor|infer).*",
        # A forecast also has the time that it is about.
        "(forecast_)?(made|generated)(_.*)?|forecast(ed)?_(at|on)",
        "(creat|request|logg|event).*|timestamp|ts|time",
        "(forecast_)?(issued?|origin|cutoff|as_of|run)(_.*)?",
        ".*",
    )


def find_ids(columns: Sequence[Sampled], table: str, run: Sampled) -> list[Sampled]:
    """The likeliest comes first. A batch job's id is unique only within a run."""
    own = f"(.*_)?({subject_of(table)}|prediction|request|inference)_(id|uuid|key)"
    named = [one for one in columns if one is not run and one.filled and one.is_named(f"{ID_NAME}|{own}")]
    unique = [one for one in named if one.filled_share == 1 and one.distinct_share == 1]
    is_batched = 5 * len(run.distinct) <= len(run.values)
    once_a_run = [
        one
        for one in named
        if is_batched
        and len(set(map(repr, zip(one.values, run.values, strict=True)))) > 0.99 * len(one.values)
    ]
    likely = [
        *(first_named(some, "id|uuid", own) for some in (unique, named)),
        *(one for one in unique if one.is_named(".*_id")),
        *once_a_run,
    ]
    return list(dict.fromkeys(filter(None, likely)))


def is_run(column: Sampled, times: Sequence[float]) -> bool:
    """A batch job's run is named as one, has many rows, and is over before the next begins."""
    if (
        not column.is_named(_RUN)
        or column.kind == "boolean"
        or not 1 < len(column.distinct) <= len(column.filled) / 5
        or why_personal(column)
    ):
        return False
    in_order = [run for _, run in sorted(zip(times, map(str, column.values), strict=True))]
    return sum(map(str.__ne__, in_order, in_order[1:])) < 2 * len(column.distinct)


def find_version(columns: Sequence[Sampled]) -> Sampled | None:
    few = [column for column in columns if 0 < len(column.distinct) <= 100 and not why_personal(column)]
    named = first_named(few, "(.*_)?(model|prompt)_(version|revision)", "version", "model_(name|id|tag)")
    return named or first_named(
        [one for one in few if " " not in "".join(one.distinct)], "prompt(_(id|name))?"
    )


def find_score(columns: Sequence[Sampled]) -> Sampled | None:
    shares = _fullest_first(
        column for column in columns if not column.is_flag and _nearly_all_within(column, 0, 1)
    )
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


def is_input(column: Sampled) -> bool:
    """Return whether it lies inside the model's input, where its own name says nothing of its part."""
    return bool(column.key) and column.name.partition(".")[0].lower() in ("input", "inputs")


def is_in_a_request(column: Sampled) -> bool:
    outermost = "_".join(words_in(column.name.partition(".")[0]))
    return bool(re.fullmatch("request(_(body|payload|json|data))?|inputs?|payload|instances|body", outermost))


def is_predicted(column: Sampled) -> bool:
    return column.mentions(PREDICTED) or bool(column.key and column.words[0] in ("response", "result"))


def is_outcome(column: Sampled) -> bool:
    """An outcome is the model's decision or the truth, and in neither case an input."""
    return column.is_named(_OUTCOME)


def is_output(column: Sampled) -> bool:
    return is_predicted(column) or is_outcome(column) or column.is_named("(.*_)?(verdict|action)")


def generated_among(columns: Sequence[Sampled]) -> list[Sampled]:
    """A language model's answer, and what it cost, are outputs. Elsewhere such names may be inputs."""
    named = [one for one in columns if one.is_named(_GENERATED)]
    talks = any(is_prose(one) for one in columns if one in named or one.mentions("question|prompt"))
    return named if talks or any(one.mentions("tokens") for one in columns) else []


def is_handoff(column: Sampled) -> bool:
    return column.mentions(_HANDOFF) and (column.kind == "boolean" or set() < column.distinct <= {"0", "1"})


def is_truth(column: Sampled) -> bool:
    """The truth is known only after the prediction, so it is not an input."""
    named = column.mentions(f"{TRUE}|label|reviewer") or column.is_named("target|y")
    return named and not is_predicted(column) and not is_handoff(column)


def find_latency(columns: Sequence[Sampled]) -> Latency | None:
    found = (
        Latency(column, unit)
        for column in _fullest_first(columns)
        for unit, spellings in _UNITS.items()
        if column.numbers and column.is_named(f"({_LATENCY})_({spellings})")
    )
    return next(found, None)


def find_http_status(columns: Sequence[Sampled]) -> Sampled | None:
    codes = _fullest_first(
        column
        for column in columns
        if column.kind == "integer" and "200" in column.distinct and _nearly_all_within(column, 0, 599)
    )
    return first_named(codes, "(http_|response_)?status(_code)?")


def find_failure(columns: Sequence[Sampled]) -> Sampled | None:
    flags = [column for column in columns if column.is_flag]
    return (
        first_named(flags, "((is|has|had|request)_)?(error|errored|failed)")
        if generated_among(columns)
        else None
    )


def is_comparable(column: Sampled) -> bool:
    return why_not(column) is None and type_of(column) in ("numeric", "categorical")
