"""Values that can be read but are NULL in every row, so that whatever rests on them sees nothing.

Inputs and outputs are not among them, since they have a missing share of their own.
"""

from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import Quality
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows
from drift_exporter.sources.dimensions import Field
from drift_exporter.stats.counts import Flags, Floats, ratio

# A value that is rarely filled in may be absent by chance; with this many due, once in 20,000 windows.
_FEWEST_DUE = 10


def find_blanks(
    timeline: Timeline, windows: Windows, drift: Drift, quality: Quality | None
) -> dict[tuple[str, str], Flags]:
    """By group and name, of those that are blank in some window."""
    plan, before, now = timeline.plan, dict(drift.reference), dict(drift.current)
    if plan.service.size:
        now |= timeline.sheet("predictions", plan.service, windows)
    if quality:
        # Reviews have a `score` of their own, which the predictions' must outrank.
        before, now = {**quality.reference.sheet, **before}, {**quality.current.sheet, **now}
    found = {}
    for group, field, key, empty_cells in _candidates(plan):
        if key in now and field not in plan.unusable:
            (filled_before, rows_before), (filled, rows) = (
                _filled_and_rows(side, key, empty_cells) for side in (before, now)
            )
            was_due = ratio(filled_before, rows_before) * rows >= _FEWEST_DUE
            never_was = (filled_before == 0) & (rows_before + rows >= plan.thresholds.min_rows)
            if (blank := (rows > 0) & (filled == 0) & (was_due | never_was)).any():
                found[group, field.name] = blank
    return found


def _candidates(plan: Plan) -> Iterator[tuple[str, Field, str, int]]:
    """Each with its group, the key of its counts, and how many of their last cells hold no value."""
    fields = plan.fields
    yield from (("shares", field, f"share:{name}", 1) for name, field in fields.shares.items())
    yield from (("labels", pair.actual, f"field:{name}", 1) for name, pair in fields.compared.items())
    for name, pair in fields.challengers.items():
        yield "challengers", pair.actual, f"challenger:{name}", 1
    if fields.score:
        yield "score", fields.score, "score", 2
    if fields.error:
        yield "service", fields.error, "error", 1
    if fields.latency:
        yield "service", fields.latency, "latency", 2


def _filled_and_rows(sheet: Sheet, key: str, empty_cells: int) -> tuple[Floats, Floats]:
    rows = sheet[key].rows if key in sheet else np.zeros((1, 1))
    return rows[:, :-empty_cells].sum(axis=-1), rows.sum(axis=-1)
