"""Which versions have served, by the predictions alone."""

import math
import re
from collections import Counter

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.plan import sliced_fields
from drift_exporter.monitor.windows import VALUES_PER_KEY
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import Breakdown, GroupBy, Tally
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.streams import PREDICTIONS

# Versions that are this near to the busiest, or nearer than chance, serve as much as it does.
_NEAR = 0.1
_MOST_DIGITS = 50


def _by_name(version: str | None) -> tuple[str, list[int], str]:
    """Return a key by which v10 comes after v9."""
    name = version or ""
    numbers = [int(digits[:_MOST_DIGITS]) for digits in re.findall(r"\d+", name)]
    return re.sub(r"\d+", "", name), numbers, name


class Serving:
    """The rows of each version, step by step."""

    def __init__(self, cache: Cache, settings: MonitorSettings) -> None:
        self._cache = cache
        self._settings = settings
        breakdown = Breakdown((Everything(),), GroupBy(sliced_fields(settings)["version"], VALUES_PER_KEY))
        self._counting = Counting((PREDICTIONS, breakdown), "predictions", None, breakdown)

    def between(self, start: int, end: int) -> Tally:
        step = self._settings.step_seconds
        return self._cache.tally(self._counting, range(start // step, -(-end // step)))

    def busiest(self, time: int) -> list[str | None]:
        """Return the version that serves most of the latest window with rows, if there is any such.

        Of an even split, the last by name serves, so that chance does not switch between the two.
        """
        for factor in range(1, LONGEST_WINDOW_FACTOR + 1):
            tally = self.between(time - factor * self._settings.window, time)
            if tally.name is not None:
                break
        else:
            return []
        # A batch job's window is its latest run, which has one version as a rule.
        first_step = tally.key.max() if self._settings.predictions.batch else tally.key.min()
        rows: Counter[str | None] = Counter()
        for step, name, count in zip(tally.key, tally.name, tally.sums[0], strict=True):
            rows[name] += int(count) if step >= first_step else 0
        most = max(rows.values())
        margin = min(max(_NEAR * most, STANDARD_ERRORS * math.sqrt(2 * most)), most / 2)
        return [max((name for name, count in rows.items() if count >= most - margin), key=_by_name)]

    def newest_first(self, time: int) -> list[str]:
        """Return the versions that served within seven windows, by when each began in those."""
        tally = self.between(time - LONGEST_WINDOW_FACTOR * self._settings.window, time)
        began: dict[str, int] = {}
        for step, name in zip(tally.key.tolist(), () if tally.name is None else tally.name, strict=True):
            if name is not None:
                began[name] = min(step, began.get(name, step))
        return sorted(began, key=lambda name: (began[name], _by_name(name)), reverse=True)
