"""Builds the reference from a period of the predictions, a training set, or both."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN, format_instant
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.layout import Layout
from drift_exporter.monitor.learning_bins import count_rows, learn_columns, learn_labels
from drift_exporter.monitor.names import FEWEST_ROWS_NAMED
from drift_exporter.monitor.plan import DELAY_EDGES, Plan
from drift_exporter.monitor.reference import Reference
from drift_exporter.monitor.seasons import seasons_of
from drift_exporter.monitor.tallies import EMPTY, compact
from drift_exporter.monitor.windows import Grouped, Windows, sum_grouped, sum_over
from drift_exporter.sources.dimensions import Field, ReviewedWithin
from drift_exporter.sources.requests import GroupBy, Key, Rows, Source, Steps
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.location import quantile

NAMES_PER_STEP = 200
_ONE_WINDOW = Windows.each_of(np.zeros(1, dtype=np.int64))


def count_sheet(
    source: Source, rows: Rows, layout: Layout, key: Key = None, windows: Windows = _ONE_WINDOW
) -> dict[str, Counts]:
    """Counts without a cache: all the rows as one window, or the given windows of keys."""
    return layout.sheet(_count_cells(source, rows, layout, key, windows))


def _count_cells(
    source: Source, rows: Rows, layout: Layout, key: Key = None, windows: Windows = _ONE_WINDOW
) -> Counts:
    return sum_over(windows, compact(source.count(rows, layout.dimensions, key)), layout.size)


def count_slices(
    source: Source, rows: Rows, plan: Plan, key: Key = None, windows: Windows = _ONE_WINDOW
) -> dict[str, Grouped]:
    return {
        name: sum_grouped(
            windows, source.count(rows, [plan.agreement], key, GroupBy(field, NAMES_PER_STEP)), 3
        )
        for name, field in plan.fields.slices.items()
    }


def learn_reference(
    settings: MonitorSettings, source: Source, now: int, lacking: Collection[Field] = ()
) -> Reference:
    """Reads the reference as it stood at `now`. `lacking` is what the training set does not hold."""
    fields, chosen = Fields(settings), settings.reference
    training = Rows("training") if chosen.places else None
    period = _period(chosen.period, now) if chosen.period else None
    totals = {rows: count_rows(source, rows) for rows in (training, period) if rows}
    empty_parts = [_why_empty(settings, rows, source, now) for rows, total in totals.items() if not total]

    inputs = {fields.columns[name] for name in settings.features}
    places: dict[Field, Rows] = {}
    for field in (need.field for need in fields.describing_rows()):
        if training and field not in lacking and (field in inputs or not period):
            places[field] = training
        elif period and not (training and field in inputs):
            places[field] = period
    reviewed = replace(period, kind="reviewed") if period and settings.labels else None
    binning = learn_labels(learn_columns(settings, source, places, totals), fields, source, reviewed)
    plan = Plan(settings, binning)

    origin = " and ".join(_describe(settings, rows) for rows in totals)
    sheet = _count_rows(plan, source, places, period)
    empty_parts = empty_parts or list(_empty_seasons(settings, sheet["rows"]))
    reference = Reference(binning, origin, next(iter(totals.values())), sheet, empty_parts=tuple(empty_parts))
    if period:
        reference = replace(reference, longest_gaps=_longest_gaps(plan, source, period))
    return _with_reviews(reference, plan, source, period) if settings.labels else reference


def _period(period: tuple[int, int], now: int) -> Rows:
    return Rows("predictions", period[0], max(period[0], min(period[1], now)), now)


def _describe(settings: MonitorSettings, rows: Rows) -> str:
    if rows.kind == "training":
        chosen = settings.reference
        return (
            f"file {chosen.file.name}"
            if chosen.file
            else f"table {chosen.table}"
            if chosen.table
            else "query"
        )
    return f"{format_instant(rows.start)} to {format_instant(rows.end)}"


def _why_empty(settings: MonitorSettings, rows: Rows, source: Source, now: int) -> str:
    if rows.kind == "training":
        return f"the reference is empty: its {_describe(settings, rows)} has no rows"
    if rows.start >= now:
        return f"the reference is empty: it starts at {format_instant(rows.start)}, which is yet to come"
    newest = source.newest("predictions", now)
    hint = "there are none at all" if newest is None else f"the newest is from {format_instant(newest)}"
    return (
        f"the reference is empty: no prediction is dated {_describe(settings, rows)}; {hint}. "
        "Move it to a period that has rows, then run freeze so that retention cannot empty it"
    )


def _count_rows(
    plan: Plan, source: Source, places: Mapping[Field, Rows], period: Rows | None
) -> dict[str, Counts]:
    whole = plan.predictions
    trained = {field for field, rows in places.items() if rows.kind == "training"}
    fields = {column.key: plan.fields.columns[column.name] for column in plan.columns}
    fields |= {f"share:{name}": field for name, field in plan.fields.shares.items()}
    fields |= {"score": plan.fields.score} if plan.fields.score else {}

    sheet = whole.sheet(sum_over(_ONE_WINDOW, EMPTY, whole.size))
    if from_training := {key: part for key, part in whole.named.items() if fields.get(key) in trained}:
        sheet |= count_sheet(source, Rows("training"), Layout({"rows": whole.named["rows"]} | from_training))
    if period:
        dated = {key for key in whole.named if key not in fields or places.get(fields[key]) == period}
        layout = Layout({key: part for key, part in whole.named.items() if key in dated})
        seasonal = bool(plan.settings.seasons)
        sheet |= (
            _count_seasons(source, period, layout, plan) if seasonal else count_sheet(source, period, layout)
        )
    return sheet


def _count_seasons(source: Source, period: Rows, layout: Layout, plan: Plan) -> dict[str, Counts]:
    tally = source.count(period, layout.dimensions, Steps(plan.step))
    steps, entry_step = np.unique(tally.key, return_inverse=True)
    keys = seasons_of(steps, plan.settings)[entry_step]
    every = Windows.each_of(np.arange(len(plan.settings.seasons) + 1))
    sums = sum_over(every, compact(replace(tally, key=keys, origin=keys)), layout.size).sums
    if not sums[0, 0].any():  # The seasons cover the whole period.
        sums[:, 0] = sums.sum(axis=1)
    for index, season in enumerate(plan.settings.seasons.values(), 1):
        if season.reference:
            own = _period((season.reference.start, season.reference.end), period.as_of)
            sums[:, index] = _count_cells(source, own, layout).sums[:, 0]
    return layout.sheet(Counts(sums))


def _empty_seasons(settings: MonitorSettings, rows: Counts) -> Iterator[str]:
    for index, (name, season) in enumerate(settings.seasons.items(), 1):
        if not rows.rows[index].any():
            where = (
                "its reference"
                if season.reference
                else "the reference period; give it a reference of its own"
            )
            yield f"season {name} has no rows in {where}"


def _longest_gaps(plan: Plan, source: Source, period: Rows) -> dict[str, float]:
    gaps: dict[str, float] = {}
    for rows in [period, replace(period, kind="labels")] if plan.settings.labels else [period]:
        seen = source.activity(rows, Steps(plan.step))
        if len(seen.key):
            # The two ends make one gap, as in a repeating week; data that began late must not stretch it.
            ends = min(seen.first[0] - rows.start + rows.end - seen.last[-1], SECONDS_IN["w"])
            gaps[rows.kind] = float(np.max(seen.first[1:] - seen.last[:-1], initial=ends))
    return gaps


def _with_reviews(reference: Reference, plan: Plan, source: Source, period: Rows | None) -> Reference:
    if period is None:
        return replace(reference, reviews=plan.quality.sheet(sum_over(_ONE_WINDOW, EMPTY, plan.quality.size)))
    reviewed = replace(period, kind="reviewed")
    reviews, maturity = count_sheet(source, reviewed, plan.quality), None
    enough = reviews["agreement"].rows.sum() >= plan.thresholds.min_reviews
    if enough and plan.settings.labels and not plan.settings.labels.absent:
        delay = quantile(reviews["delay"][0, :-2], DELAY_EDGES, 0.95)
        maturity = (int(delay) // plan.step + 1) * plan.step
        reviews |= count_sheet(source, period, Layout({"matured": ReviewedWithin(maturity)}))
    slices = {name: _without_rare(named) for name, named in count_slices(source, reviewed, plan).items()}
    return replace(reference, reviews=reviews, slices=slices, maturity=maturity)


def _without_rare(named: Grouped) -> Grouped:
    common = named.counts.rows.sum(axis=(0, 2)) >= FEWEST_ROWS_NAMED
    return Grouped(tuple(compress(named.names, common)), Counts(named.counts.sums[:, :, common]))
