"""The scalar types of a config: durations, instants, zones and category values."""

import re
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, TypeAdapter, WithJsonSchema

SECONDS_IN = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001, "us": 0.000001}
_DURATION_PART = r"(\d+(?:\.\d+)?) ?(ms|us|[wdhms]) ?"


class Unquoted(str):
    """Text that a config wrote without quotes."""


def parse_duration(text: object) -> float:
    """Seconds in a duration such as `90s`, `24h` or `1h30m`."""
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError(f"{text!r} is not a duration; write a number and a unit, such as 30s, 5m, 24h or 7d")
    seconds = sum(float(amount) * SECONDS_IN[unit] for amount, unit in re.findall(_DURATION_PART, text))
    if not 0 < seconds <= 3660 * SECONDS_IN["d"]:
        raise ValueError(f"{text} must be longer than zero and at most ten years")
    return seconds


def parse_whole_seconds(text: object) -> int:
    seconds = parse_duration(text)
    if seconds != int(seconds):
        raise ValueError(f"{text} must be a whole number of seconds")
    return int(seconds)


def _horizon(text: object) -> int | Literal["all"]:
    if text == "all":
        return "all"
    if re.fullmatch(r"0+ ?[wdhms]", str(text)):
        return 0
    try:
        return parse_whole_seconds(text)
    except ValueError as error:
        raise ValueError(f"{error}; or write `all`, to score every earlier prediction") from None


def format_duration(seconds: float) -> str:
    """The shortest exact spelling in one unit: `36h`, `90s`."""
    unit = next((unit for unit in "dhm" if seconds and seconds % SECONDS_IN[unit] == 0), "s")
    return f"{seconds / SECONDS_IN[unit]:.10g}{unit}"


def parse_instant(value: object) -> int:
    """Epoch seconds of an ISO 8601 date or time, which is in UTC unless it says otherwise."""
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, date):
        raise ValueError(f"{value!r} is not an ISO 8601 time, such as 2026-03-02 or 2026-03-02T14:00Z")
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    try:
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp())
    except OverflowError:
        raise ValueError(f"{value} is outside the years 1 to 9999 in UTC") from None


def format_instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def spell(value: object) -> str:
    """The one spelling that a category has everywhere: booleans are 1 and 0, and 2.0 is 2."""
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else value)
    if not isinstance(value, str | int | date):
        raise ValueError("must be a single value")
    if isinstance(value, bool):
        value = int(value)
    return {"true": "1", "false": "0"}.get(str(value), str(value))


def _category(value: object) -> str:
    """Without quotes, True is a boolean and 2.0 a number; `no` and `007` are text."""
    if isinstance(value, Unquoted):
        if not value:
            raise ValueError("has no value")
        if value.lower() in ("true", "false"):
            return spell(value.lower())
        if re.fullmatch(r"-?(0|[1-9]\d*)\.\d+", value):
            return spell(float(value))
    return spell(value)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; use a name such as UTC or Europe/Paris") from None
    return name


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_DURATION_SCHEMA = WithJsonSchema({"type": "string", "pattern": f"^({_DURATION_PART})+$"})

Duration = Annotated[float, BeforeValidator(parse_duration), _DURATION_SCHEMA]
Seconds = Annotated[int, BeforeValidator(parse_whole_seconds), _DURATION_SCHEMA]
Horizon = Annotated[
    int | Literal["all"],
    BeforeValidator(_horizon),
    WithJsonSchema({"type": "string", "pattern": f"^(all|({_DURATION_PART})+)$"}),
]
Instant = Annotated[int, BeforeValidator(parse_instant), WithJsonSchema({"type": "string"})]
Category = Annotated[
    str, BeforeValidator(_category), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
Zone = Annotated[str, AfterValidator(_known_zone)]
Share = Annotated[float, Field(gt=0, lt=1)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Sql = Annotated[str, Field(min_length=1)]
_BY_CLASS = Annotated[dict[Category, Share], Field(min_length=1, max_length=50)]
ShareOrByClass = Annotated[
    float | dict[str, float],
    # A union would report the mistakes of both its sides.
    PlainValidator(
        lambda given: TypeAdapter(_BY_CLASS if isinstance(given, dict) else Share).validate_python(given),
        json_schema_input_type=Share | _BY_CLASS,
    ),
]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
