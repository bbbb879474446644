"""How far back some rows are read. Files that end before that are not fetched from a bucket."""

from dataclasses import dataclass
from typing import NamedTuple

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.sources.times import DAY

# The search for a page's start goes back four slow windows, and the findings there look back four more.
_WINDOWS_READ = 8 * LONGEST_WINDOW_FACTOR
_ERROR_BUDGET = 28 * DAY


class Reach(NamedTuple):
    """Both times are midnights, so that the set of files changes once a day."""

    oldest: int
    today: int


@dataclass(eq=False)
class Reader:
    """One table's use of some files, which other tables may share."""

    time: str | None = None
    """The column of its rows' times."""
    reach: Reach | None = None
    """Without one, it reads every file."""


def reach_of(settings: MonitorSettings, since: int, now: int) -> Reach:
    """Return what a monitor may read, to judge the windows that end from `since` to `now`."""
    looking_back = _WINDOWS_READ * settings.window + 2 * settings.slo_windows["slow"]
    starts = [since - max(looking_back + (settings.predictions.expect_every or 0), _ERROR_BUDGET)]
    if settings.reference.period:
        starts.append(settings.reference.period[0])
        starts += [season.reference.start for season in settings.seasons.values() if season.reference]
    # A label's prediction is older than the label, and so are the labels that it replaces.
    delays = (
        labels.longest_delay + labels.horizon_seconds + (labels.absent.after if labels.absent else 0) + DAY
        for labels in settings.feedback.values()
    )
    oldest = min(starts) - max(delays, default=0)
    return Reach(oldest // DAY * DAY, now // DAY * DAY)
