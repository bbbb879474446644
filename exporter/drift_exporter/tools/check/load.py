"""This estimates how many rows the checks for late changes scan, assuming that none is put off."""

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.cache.schedule import (
    CHEAP_ROWS,
    MAIN_PERIOD,
    OLDER_PERIOD,
    RARE_PERIOD,
    RECENT_SECONDS,
    TICK_SECONDS,
)
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import rows_of
from drift_exporter.signals import budgets
from drift_exporter.sources.requests import Rows
from drift_exporter.streams import Stream


def rows_scanned_a_day(frame: Frame, refresh: float) -> float:
    timeline, settings, now = frame.timeline, frame.plan.settings, frame.timeline.now
    budgeted = {objective.indicator.stream for objective in frame[budgets.Budgets].objectives}
    main_start = now - settings.window
    older_start = main_start - LONGEST_WINDOW_FACTOR * settings.window
    budget_start = now - budgets.PERIOD

    def checks(period: int) -> float:
        return 86400 / refresh * min(1, max(1, refresh // TICK_SECONDS) / period)

    def scanned(stream: Stream) -> float:
        source, kind = rows_of(timeline.source, stream)
        recent = checks(1) * 2 * RECENT_SECONDS / settings.window
        total = count_rows(source, Rows(kind, main_start, now, now)) * (checks(MAIN_PERIOD) + recent)
        total += count_rows(source, Rows(kind, older_start, main_start, now)) * checks(OLDER_PERIOD)
        if budget_start < older_start and stream in budgeted:
            oldest = count_rows(source, Rows(kind, budget_start, older_start, now))
            each_hour = oldest * 3600 / (older_start - budget_start)
            total += oldest * checks(OLDER_PERIOD if each_hour <= CHEAP_ROWS else RARE_PERIOD)
        return total

    of_reference = 0 if settings.reference.profile else timeline.reference.rows * checks(OLDER_PERIOD)
    # Feedback is checked with its predictions.
    return sum(
        of_reference + (3 if stream.is_feedback else 1) * scanned(stream) for stream in frame.plan.streams
    )
