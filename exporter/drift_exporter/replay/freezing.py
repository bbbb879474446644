"""Freezing makes a monitor's reference, with its learned limits, ready for a profile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN, format_duration, format_instant, parse_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.profile import open_profile, write_profile
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.names import FEWEST_ROWS_NAMED
from drift_exporter.replay.chunks import chunks
from drift_exporter.replay.learned_limits import FEWEST_WINDOWS, learn_limits
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.objectives.signal import Objectives
from drift_exporter.sources.dimensions import filled_cells
from drift_exporter.stats.categorical_bins import CategoricalBins

Period = tuple[int, int]


@dataclass(frozen=True)
class Frozen:
    settings: MonitorSettings
    reference: Reference
    warnings: list[str]


def freeze_monitor(monitor: Monitor, path: Path, period: Period | None, now: int) -> Frozen:
    """If anything fails, from reading the rows to writing the profile, `path` is left as it was."""
    chosen = _what_to_read(monitor.settings.reference, period)
    if chosen.end is not None and chosen.end > now:
        raise InputError(f"the period ends at {format_instant(chosen.end)}, which is yet to come")
    reader = monitor.altered(reference=chosen)
    timeline = reader.timeline_at(now)
    if reader.problems:
        raise InputError("; ".join(reader.problems))

    limits = learn_limits(timeline, *chosen.period) if chosen.period else {}
    reference = replace(_without_identifiers(timeline.reference, timeline.plan), limits=limits)
    warnings = list(_warnings(timeline, chosen.period))
    write_profile(path, timeline.plan, reference, now)
    return Frozen(reader.settings, reference, warnings)


def _what_to_read(chosen: ReferenceSettings, period: Period | None) -> ReferenceSettings:
    if chosen.profile and not period:
        if not chosen.profile.exists():
            raise InputError(f"{chosen.profile} does not exist yet, so give --start and --end")
        stored = open_profile(chosen.profile)
        if stored.get("training_set") or not stored.get("period"):
            raise InputError(
                f"{chosen.profile} was frozen from a training set; name that set under reference again, "
                "or give --start and --end to compare with a period in its place"
            )
        period = parse_instant(stored["period"][0]), parse_instant(stored["period"][1])
    if period is None:
        return chosen
    return chosen.model_copy(update={"start": period[0], "end": period[1], "profile": None})


def _without_identifiers(reference: Reference, plan: Plan) -> Reference:
    """A column loses its list of known values if they mostly stand for a few rows each."""
    columns = dict(reference.binning.columns)
    for column in watched_columns(plan):
        if isinstance(bins := column.bins, CategoricalBins) and bins.known:
            rows = reference.predictions[column.key].rows.sum(axis=0)
            unbinned, filled = rows[len(bins.values)], rows[: filled_cells(column.dimension())].sum()
            if filled / 2 < unbinned < FEWEST_ROWS_NAMED * len(set(bins.known) - set(bins.values)):
                columns[column.name] = replace(bins, known=None)
    return replace(reference, binning=replace(reference.binning, columns=columns))


def _warnings(timeline: Timeline, period: Period | None) -> Iterator[str]:
    window = timeline.plan.settings.window
    if period is None:
        yield "no limits were learned; give --start and --end of a healthy period in production"
        return
    start, end = period
    if end - start < FEWEST_WINDOWS * window:
        yield f"no limits were learned, since the period is under {format_duration(FEWEST_WINDOWS * window)}"
    elif window >= SECONDS_IN["h"] and end - start < SECONDS_IN["w"]:
        yield "the period is under a week, so the limits may not allow for weekends"
    if end + (timeline.reference.maturity or 0) > timeline.now:
        yield "reviews of the period are still arriving; freeze again later to include them"
    breached: dict[str, tuple[str, int]] = {}
    for ends in chunks(timeline, start + window, end):
        objectives = Frame.along(timeline, ends)[Objectives]
        for name, one in objectives.by_name.items():
            if one.target and (missed := objectives.is_surely_missed(one, "main")).any():
                breached.setdefault(name, (one.wrong_side, int(ends[missed][0])))
    for name, (side, time) in breached.items():
        yield f"the period is not wholly healthy: {name} was {side} its objective at {format_instant(time)}"
