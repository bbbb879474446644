"""A column that only tells the time would drift for ever, so it is no feature."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from drift_exporter.sources.times import LAST_TIME, ticks_per_second
from drift_exporter.tools.init.guess import is_measurement, type_of
from drift_exporter.tools.init.periods import DAY, WEEK
from drift_exporter.tools.init.roles import is_run
from drift_exporter.tools.init.sample import Sampled

# A cycle has its length, its spelling for strftime, and the names of the columns that follow it.
_CYCLES = {
    "day": (DAY, "%H", r"(.*_)?(hour|hr|hour_of_day|time_of_day|daypart)(_(sin|cos))?"),
    "week": (WEEK, "%a", r"(.*_)?(weekday|weekend|day_?of_?week|dow|day_name)(_(sin|cos))?"),
}
_CALENDAR = "%Y", "%m", "%Y%m", "%V", "%G%V", "%U", "%d"
_CALENDAR_WORD = "year|yr|quarter|qtr|season|month|week|wk|day|period|yyyymm(dd)?|yearmonth|weeknum"
_CALENDAR_NAME = r"(.*_)?((day|week)_?of_?(year|month)|doy|woy|week_(number|num|no))"
_FEWEST_PAIRS = 10
_STRETCHES = 8


def seconds_of(time: Sampled) -> list[float]:
    """A row without a readable time gets 0."""
    return [at if 0 < (at := _seconds(value)) < LAST_TIME else 0 for value in time.values]


def _seconds(value: Any) -> float:
    if (ticks := ticks_per_second(value)) != 0:
        return float(value) / ticks if ticks else 0
    try:
        moment = datetime.fromisoformat(value.removesuffix("UTC").strip())
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Clock:
    """It knows when each row of a sample was predicted."""

    def __init__(self, times: Sequence[float], window: int) -> None:
        self._times, self._window = times, window
        self._parts: dict[str, list[str]] = {}

    def why_not(self, column: Sampled) -> str | None:
        if column.structures:
            return None
        if is_run(column, self._times):
            return "names a run"
        values = [
            None if value in (None, "") or not at else value
            for value, at in zip(column.values, self._times, strict=True)
        ]
        if column.is_named(_CALENDAR_NAME):
            return "follows the calendar"
        cycle = next((cycle for cycle, (*_, name) in _CYCLES.items() if column.is_named(name)), None)
        if not cycle and any(self._is(column, values, form) for form in _CALENDAR):
            return "follows the calendar"
        by_values = (cycle for cycle, (_, form, _) in _CYCLES.items() if self._is(column, values, form))
        if cycle := cycle or next(by_values, None):
            is_covered = self._window >= _CYCLES[cycle][0]
            return None if is_covered else f"follows the {cycle}, which outlasts the window"
        forms = (*_CALENDAR, "%j") if column.mentions(_CALENDAR_WORD) else ()
        if any(_tells(self._part(form), values) for form in forms):
            return "follows the calendar"
        if type_of(column) == "numeric":
            return "grows or shrinks with the time" if self._is_monotonic(values) else None
        is_passing = len(column.distinct) >= _STRETCHES and _tells(values, self._stretches)
        return "its values come and go with the time" if is_passing else None

    def _part(self, form: str) -> list[str]:
        if form not in self._parts:
            self._parts[form] = [format(datetime.fromtimestamp(at, UTC), form) for at in self._times]
        return self._parts[form]

    def _is(self, column: Sampled, values: Sequence[Any], form: str) -> bool:
        """Two values may be a flag that changed once, which is drift."""
        if not 2 < len(column.distinct) <= 400 or is_measurement(column):
            return False
        return _tells(self._part(form), values) and _tells(values, self._part(form))

    @cached_property
    def _stretches(self) -> list[int]:
        ranks = np.searchsorted(np.sort(self._times), self._times)
        return list(ranks * _STRETCHES // len(ranks))

    def _is_monotonic(self, values: Sequence[Any]) -> bool:
        pairs = [
            (at, value)
            for at, value in zip(self._times, values, strict=True)
            if isinstance(value, int | float) and math.isfinite(value)
        ]
        ranks = [np.searchsorted(np.sort(side), side) for side in zip(*pairs, strict=True)]
        if len(pairs) < 2 * _FEWEST_PAIRS or min(len(set(side)) for side in ranks) < 4:
            return False
        return bool(abs(np.corrcoef(np.array(ranks, float))[0, 1]) > 0.98)


def _tells(known: Sequence[Hashable], told: Sequence[Hashable]) -> bool:
    """Rows that are alike in the first differ in the second far more seldom than any two rows do."""
    groups = defaultdict(list)
    for key, value in zip(known, told, strict=True):
        if key is not None and value is not None:
            groups[key].append(value)
    differ = [one != other for group in groups.values() for one, other in pairwise(group)]
    counts = Counter(value for group in groups.values() for value in group)
    by_chance = 1 - sum((count / counts.total()) ** 2 for count in counts.values())
    return len(differ) * by_chance >= _FEWEST_PAIRS and sum(differ) < 0.3 * by_chance * len(differ)
