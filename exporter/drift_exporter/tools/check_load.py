"""The load of a monitor's checks on its database is reckoned from the rows that it would hold now."""

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.cache.schedule import MAIN_PERIOD, OLDER_PERIOD, RECENT_SECONDS, TICK_SECONDS
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.requests import RowKind, Rows


def rows_scanned_a_day(timeline: Timeline, refresh: float) -> float:
    """The figure assumes that no check is put off for its cost."""
    settings, reference, now = timeline.plan.settings, timeline.reference, timeline.now

    def checks(period: int) -> float:
        return 86400 / refresh * min(1, max(1, refresh // TICK_SECONDS) / period)

    def scanned(kind: RowKind) -> tuple[float, float]:
        """The main window's rows come first, then those before it."""
        edge = now - settings.window
        main, older = (
            count_rows(timeline.source, Rows(kind, start, end, now))
            for start, end in ((edge, now), (edge - LONGEST_WINDOW_FACTOR * settings.window, edge))
        )
        recent = checks(1) * 2 * RECENT_SECONDS / settings.window
        return main * (checks(MAIN_PERIOD) + recent), older * checks(OLDER_PERIOD)

    main, older = scanned("predictions")
    of_reference = 0 if settings.reference.profile else reference.rows * checks(OLDER_PERIOD)
    if settings.labels is None:
        return main + older + of_reference
    # Reviews are checked with their predictions, and the main window's predictions with their reviews.
    return 3 * main + older + 2 * of_reference + 3 * sum(scanned("labels"))
