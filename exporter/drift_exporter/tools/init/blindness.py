"""`check` fails a config that can never measure, and `init` writes none."""

import math
from collections.abc import Iterator

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.reference.learning import count_rows
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.formats import counted
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.silence import measure_silence
from drift_exporter.sources.dimensions import Field, filled_cells
from drift_exporter.sources.requests import Rows, Source
from drift_exporter.streams import PREDICTIONS, Group
from drift_exporter.tools.init.periods import DAY, FEWEST_ROWS

_FEWEST_LABELS = 10
_THROUGHOUT = "in all of the reference and the latest window"


def why_blind(timeline: Timeline) -> Iterator[str]:
    """Each cause comes with its remedy. A stream that has only paused has none."""
    settings, source, now = timeline.plan.settings, timeline.source, timeline.now
    if (newest := source.newest("predictions", now)) is None:
        return
    end = int(newest) + 1
    if settings.features or settings.outputs or settings.shares:
        yield from _too_thin(timeline, end)
    periods = [(max(0, end - settings.window), end), *filter(None, [settings.reference.period])]
    judged = [Rows("predictions", *period, now) for period in periods]
    yield from _absent_keys(timeline, judged)
    yield from _never_filled(timeline, judged)
    has_reviews = settings.labels and timeline.reference.reviews["agreement"].rows.any()
    if settings.labels and settings.labels.audit and source.newest("labels", now) is None:
        yield "no label meets labels.audit yet; correct it, or leave the labels out until one does"
    if not has_reviews and (unjoined := why_unjoined(settings, source, now)):
        yield unjoined
    for stream, rows in settings.other_feedback.items():
        as_labels = settings.with_labels(rows), source.of_feedback(stream.name)
        has_rows = timeline.reference.reviews[f"{stream.prefix}rows"].rows.any()
        if not has_rows and (unjoined := why_unjoined(*as_labels, now, stream.config_key)):
            yield unjoined


def _too_thin(timeline: Timeline, end: int) -> Iterator[str]:
    """The latest two stretches of traffic are asked, so that one lull does not decide."""
    settings, source, now = timeline.plan.settings, timeline.source, timeline.now
    needed, longest = timeline.plan.thresholds.min_rows, LONGEST_WINDOW_FACTOR * settings.window

    def before(end: int, seconds: int = longest) -> Rows:
        return Rows("predictions", max(0, end - seconds), end, now)

    if count_rows(source, before(end, settings.window)) >= needed:
        return
    most = float(count_rows(source, before(end)))
    if (earlier := source.newest("predictions", max(0, end - longest))) is not None:
        most = max(most, count_rows(source, before(int(earlier) + 1)))
    elif most < needed:
        # A young table is taken to go on at its pace so far.
        first = source.activity(before(end), None).first[0]
        most = max(most, (most - 1) * longest / (end - first)) if most > 1 else needed
    has_stopped = measure_silence(timeline, PREDICTIONS, np.array([now])).too_long[0]
    if has_stopped and (period := settings.reference.period):
        rows = timeline.reference.predictions["rows"].rows.sum()
        most = max(most, rows * min(1, longest / (min(period[1], now) - period[0])))
    if most < needed:
        fewer = min(needed, max(FEWEST_ROWS, int(most / 2) // 10 * 10))
        days = math.ceil(fewer * longest / most / 2 / DAY)
        changes = [f"thresholds.min_rows: {fewer}"] * (fewer < needed)
        changes += [f"window: {format_duration(days * DAY)}"] * bool(2 * fewer > most)
        yield (
            f"drift can never be measured: a window of {format_duration(settings.window)} reaches back "
            f"{format_duration(longest)} at most, which holds about {counted(most, 'row')}, and it needs "
            f"{needed:,}. Lengthen the window or lower min_rows, as with {' and '.join(changes)}"
        )


def _absent_keys(timeline: Timeline, judged: list[Rows]) -> Iterator[str]:
    """JSON has no list of its keys, so a misspelt one is only ever NULL."""
    settings = timeline.plan.settings
    slices = [
        name for name in settings.slices if any(need.field == Field(name) for need in timeline.plan.needs)
    ]
    names = [settings.predictions.version, settings.predictions.weight, *slices]
    watched = settings.features | settings.outputs
    for name in (name for name in names if name and "." in name and name not in watched):
        found = (timeline.source.count_values(rows, [Field(name)], 1) for rows in judged)
        if not any(values for (values,) in found):
            yield f"{name} has no value in the reference or the latest window; check its spelling and case"


def _never_filled(timeline: Timeline, judged: list[Rows]) -> Iterator[str]:
    """One empty column among others is only a warning. A score, a share or the service's columns are not."""
    plan = timeline.plan

    def is_blank(group: Group, key: str) -> bool:
        dimension = plan.layouts[group].named[key]
        tallies = (timeline.source.count(rows, [dimension]) for rows in judged)
        return not any((tally.cell < filled_cells(dimension)).any() for tally in tallies)

    def has_values(field: Field) -> bool:
        found = (timeline.source.count_values(rows, [field], 2) for rows in judged)
        return any(value for (values,) in found for value in values)

    for need in plan.needs:
        place = need.counted_in
        if (
            place
            and need.purpose in ("service", "score", "shares", "objectives")
            and need.field not in plan.unusable
            and is_blank(*place)
            and (not need.may_be_null or has_values(need.field))
        ):
            yield f"{need.field.name} is NULL, or cannot be read as a {need.use}, {_THROUGHOUT}"
    columns = [one for one in watched_columns(plan) if one.is_measured]
    if columns and all(is_blank(PREDICTIONS.detail, one.key) for one in columns):
        yield "no feature or output has a value in the reference or the latest window; check their spelling"


def why_unjoined(settings: MonitorSettings, source: Source, now: int, key: str = "labels") -> str | None:
    labels = settings.labels
    if labels is None or settings.labels_are_inline or (newest := source.newest("labels", now)) is None:
        return None
    # The newest labels usually settle it, at little cost.
    for back in (settings.window, max(labels.longest_delay, settings.slo_windows["slow"])):
        start, end = max(0, int(newest) - back), int(newest) + 1
        if count_rows(source, Rows("reviews", start, end, now)):
            return None
    if (rows := count_rows(source, Rows("labels", start, end, now))) < _FEWEST_LABELS:
        return None
    ours, theirs = (", ".join(ids) for ids in (settings.predictions.id, labels.id or settings.predictions.id))
    return (
        f"none of the latest {rows:,} labels joins a prediction. {key}.id ({theirs}) must hold the values "
        f"of predictions.id ({ours}), and a label must come within {key}.max_delay "
        f"({format_duration(labels.max_delay)}) after its prediction"
    )
