"""`freeze` writes a monitor's reference, with its learned limits, to a profile."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np

from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.places import Place
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import SECONDS_IN, format_duration, format_instant, parse_instant
from drift_exporter.config.versioned import VERSION_MARK, path_for
from drift_exporter.errors import InputError
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.plan import Plan, sliced_fields
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.limits import FEWEST_WINDOWS
from drift_exporter.monitor.reference.profile import open_profile, profile_stamp, write_profile
from drift_exporter.monitor.reference.profile_format import reference_hash
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.formats import printable
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.indicators import Indicators
from drift_exporter.sources.dimensions import filled_cells
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED, CategoricalBins
from drift_exporter.tools.profile_files import holds_something_else

Period = tuple[int, int]

# Without a period, a version is frozen from its first four weeks.
_DEFAULT_PERIOD = 4 * int(SECONDS_IN["w"])


def freeze_monitor(
    monitor: Monitor, path: Place, period: Period | None, now: int, version: str | None = None
) -> list[str]:
    """The lines say what was written. If anything fails, `path` is left as it was."""
    chosen = monitor.settings.reference
    if version is None:
        chosen = _what_to_read(chosen, period)
    else:
        chosen = _what_to_read_of(monitor, version, path, period, now)
    if chosen.end is not None and chosen.end > now:
        raise InputError(f"the period ends at {format_instant(chosen.end)}, which is yet to come")
    reader = monitor.altered(reference=chosen) if version is None else monitor.of_one_version(version, chosen)
    timeline = reader.timeline_at(now, since=now)
    if reader.problems:
        raise InputError("; ".join(reader.problems))

    reference = _without_identifiers(timeline.reference, timeline.plan)
    warnings = list(_warnings(timeline, chosen.period))
    if monitor.settings.reference.template and isinstance(path, Path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_profile(path, timeline.plan, reference, now)
    return [
        f"{monitor.name}: wrote {path}",
        f"  reference {reference_hash(reference)}: {reference.rows:,} rows, {reference.origin}",
        *raised_limits(reference.limits, reader.settings.thresholds),
        *(f"  warning: {warning}" for warning in warnings),
    ]


def _what_to_read(chosen: ReferenceSettings, period: Period | None) -> ReferenceSettings:
    if chosen.profile and not period:
        if not profile_stamp(chosen.profile):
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


def _what_to_read_of(
    monitor: Monitor, version: str, path: Place, period: Period | None, now: int
) -> ReferenceSettings:
    """Return a version's own holdout, if each has one, and the part of the period in which it served."""
    chosen = monitor.settings.reference
    if chosen.template and chosen.file:
        chosen = chosen.of_version(version)
        if period is None:
            return chosen
    elif period is None and chosen.profile and profile_stamp(path):
        return _what_to_read(chosen.model_copy(update={"profile": path}), None)

    start, end = period or (0, now)
    source = monitor.of_one_version(version, chosen).source
    source.inspect([(sliced_fields(monitor.settings)["version"], "text")])
    served = source.activity(Rows("predictions", start, end, now), None)
    if not len(served.key):
        when = f" from {format_instant(start)} to {format_instant(end)}" if period else ""
        raise InputError(f"no prediction{when} has the version {printable(version)}")
    # Windows from before it began, or after it ended, would teach that having no rows is normal.
    start = int(served.first[0])
    if end <= now:
        end = min(int(served.last[0]) + 1, end if period else start + _DEFAULT_PERIOD)
    return _what_to_read(chosen, (start, end))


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


def raised_limits(limits: Mapping[str, float], thresholds: Thresholds) -> Iterator[str]:
    by_subject: dict[str, list[str]] = {}
    for key, limit in limits.items():
        subject, threshold = key.rsplit(" ", 1)
        if limit > thresholds.every.get(threshold, math.inf):
            by_subject.setdefault(subject.replace(":", " ", 1), []).append(f"{threshold} {limit:g}")
    if by_subject:
        yield "  learned limits above the thresholds:"
        yield from (f"    {subject}: {', '.join(raised)}" for subject, raised in by_subject.items())
    elif limits:
        yield "  no learned limit is above its threshold"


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
        for objective in Frame.along(timeline, ends)[Indicators].stated():
            for at in np.flatnonzero(objective.is_surely_missed("main"))[:1]:
                breached.setdefault(
                    objective.name, (objective.worst_side("main", at).wrong_side, int(ends[at]))
                )
    for name, (side, time) in breached.items():
        yield f"the period is not wholly healthy: {name} was {side} its objective at {format_instant(time)}"


def destinations(
    monitors: list[Monitor], config: Path, output: Place | None, version: str | None = None
) -> list[Place]:
    paths = [_destination(monitor, config, output, version) for monitor in monitors]
    for monitor, path in zip(monitors, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f"several monitors use {path}; choose the one to freeze with --monitor")
        is_named = path == _named_profile(monitor, version)
        if isinstance(path, Path) and not (path.parent.is_dir() or (is_named and version is not None)):
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if not is_named and holds_something_else(path):
            raise InputError(f"{path} exists and is not a profile; choose another --output")
    return paths


def _named_profile(monitor: Monitor, version: str | None) -> Place | None:
    profile = monitor.settings.reference.profile
    return profile if profile is None or version is None else path_for(profile, version)


def _destination(monitor: Monitor, config: Path, output: Place | None, version: str | None) -> Place:
    settings = monitor.settings
    if version is None:
        if settings.reference.template:
            raise InputError(f"{monitor.name} has a reference for each version, so give --version")
        return output or settings.reference.profile or _beside(config, monitor.name)
    if settings.predictions.version is None:
        raise InputError(f"--version needs predictions.version in {monitor.name}, the version's column")
    return path_for(output or _template_of(monitor, config), version)


def _template_of(monitor: Monitor, config: Path) -> Place:
    reference = monitor.settings.reference
    if reference.profile and reference.template:
        return reference.template
    return _beside(config, monitor.name, f".{VERSION_MARK}")


def _beside(config: Path, name: str, version: str = "") -> Path:
    stem = re.sub(r"[^\w .-]", lambda found: quote(found[0], safe=""), name)
    return config.parent / f"{stem}{version}.profile.json"


def how_to_use(monitor: Monitor, path: Place, config: Path, version: str | None = None) -> Iterator[str]:
    used = _named_profile(monitor, version)
    if used is None or _resolved(used) != _resolved(path):
        if version is not None and path == path_for(template := _template_of(monitor, config), version):
            path = template
        name = os.path.relpath(path, config.parent) if isinstance(path, Path) else str(path)
        yield f"  to use it, set  reference: {{profile: {json.dumps(name, ensure_ascii=False)}}}"


def _resolved(place: Place) -> Place:
    return place.resolve() if isinstance(place, Path) else place
