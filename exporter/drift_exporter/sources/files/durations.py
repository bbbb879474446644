"""A duration is read as seconds, whether it is written as text or stored in one of Arrow's units."""

import base64
import struct

from drift_exporter.sources.files.quoting import literal, matches

_CLOCK = r"\d+:[0-5]\d:[0-5]\d(\.\d+)?"
_DAYS = r"-?\d+ days?"
_ISO_CLOCK = r"T(\d+H)?(\d+M)?\d+(\.\d+)?S|T(\d+H)?\d+M|T\d+H"
SURE = rf"{_DAYS},? \+?{_CLOCK}|-?P(-?\d+D)?({_ISO_CLOCK})"
"""This text can only be a duration, as pandas, Python or ISO 8601 writes one."""
POSSIBLE = rf"-?{_CLOCK}|{_DAYS}|-?P\d+D"
"""This text may as well name a category, such as a time slot or a plan."""

_PARTS = {
    r"(-?\d+)(?:D| day)": 86400,
    r"(\d+)(?:H|:\d\d:)": 3600,
    r"(\d+)(?:M|:[\d.]+$)": 60,
    r"([\d.]+)S?$": 1,
}
_ARROW_DURATION = 18
_ARROW_TICKS = (1, 10**3, 10**6, 10**9)


def seconds(value: str) -> str:
    """Other text becomes NULL. A minus before the days is theirs alone: -1 days +23:00:00 is an hour ago."""
    total = " + ".join(
        f"coalesce(TRY_CAST(regexp_extract({value}, {literal(part)}, 1) AS DECIMAL(27, 9)), 0) * {length}"
        for part, length in _PARTS.items()
    )
    sign = f"CASE WHEN regexp_matches({value}, '^-(P|\\d+:)') THEN -1 ELSE 1 END"
    exact = f"CAST(CAST({sign} * ({total}) AS VARCHAR) AS DOUBLE)"
    return f"CASE WHEN {matches(value, f'{SURE}|{POSSIBLE}')} THEN {exact} END"


def arrow_ticks(encoded_schema: bytes) -> dict[str, int]:
    """Each duration column gets its ticks in a second. Parquet itself holds them as plain integers."""
    data = base64.b64decode(encoded_schema)
    data = data[8 if data.startswith(b"\xff" * 4) else 4 :]

    # Arrow's schema is a FlatBuffer: a table points to a list of where its fields are, with 0 for none.
    def number(at: int, kind: str) -> int:
        return int(struct.unpack_from(f"<{kind}", data, at)[0])

    def follow(at: int) -> int:
        return at + number(at, "I")

    def field(table: int, index: int) -> int:
        places = table - number(table, "i")
        offset = number(places + 4 + 2 * index, "H") if 4 + 2 * index < number(places, "H") else 0
        return offset and table + offset

    columns, ticks = follow(field(follow(field(follow(0), 2)), 1)), {}
    for column in (follow(columns + 4 + 4 * at) for at in range(number(columns, "I"))):
        if number(field(column, 2), "B") == _ARROW_DURATION:
            name, unit = follow(field(column, 0)), field(follow(field(column, 3)), 0)
            spelled = data[name + 4 : name + 4 + number(name, "I")].decode()
            ticks[spelled] = _ARROW_TICKS[number(unit, "h") if unit else 1]
    return ticks
