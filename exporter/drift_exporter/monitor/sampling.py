"""Which predictions to review first: those of the kind that there is suddenly more of."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.config.values import format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.columns import ColumnDrift, compare_columns
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.names import FEWEST_ROWS_NAMED, bin_names
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.wilson import reviews_needed

# With no objective to aim near, the share that needs the most reviews.
_HARDEST_SHARE = 0.5
_OF_THE_LARGEST_GROWTH = 0.5


@dataclass(frozen=True)
class Sample:
    id_columns: tuple[str, ...]
    ids: list[tuple[str, ...]]
    wanted: int
    column: str
    drifted: bool
    bins: list[str]
    """Empty where no bin grew, and the ids are of any."""
    reference_share: float
    current_share: float


def choose_sample(monitor: Monitor, now: int, feature: str | None, size: int | None) -> Sample:
    """A uniform sample of the window's unreviewed predictions in the bins that grew most."""
    if not monitor.settings.predictions.id:
        raise InputError("predictions.id is needed to say which rows to review")
    timeline = monitor.timeline_at(now)
    plan, windows = timeline.plan, timeline.extended("predictions", np.array([now]))
    rows = Rows("predictions", int(windows.first[0]) * plan.step, now, now)
    current = timeline.sheet("predictions", plan.predictions, windows)
    if not current["rows"].rows.any():
        raise InputError(
            f"no prediction is dated {format_instant(rows.start)} to {format_instant(now)}; "
            "choose another time with --at"
        )
    one = _choose_column(compare_columns(plan.binned, timeline.expected(windows), current, 1), feature)
    assert one.column.bins is not None

    before, after = (side[0] for side in one.coarse)
    growth = after.shares - np.nan_to_num(before.shares)
    chosen = np.flatnonzero(growth >= _OF_THE_LARGEST_GROWTH * growth.max())
    cells = np.flatnonzero(np.isin(one.column.coarse_groups, chosen)).tolist()
    wanted = size or reviews_needed(plan.settings.slo.agreement or _HARDEST_SHARE)
    names, nameable = bin_names(one.column.bins), before.rows + after.rows >= FEWEST_ROWS_NAMED
    return Sample(
        plan.settings.predictions.id,
        monitor.source.sample_unreviewed(rows, one.column.dimension(coarse=True), cells, wanted),
        wanted,
        one.column.name,
        bool(one.level[0] >= 1),
        [names[n] if nameable[n] else "a rare value" for n in chosen if growth[n] > 0],
        float(before.shares[chosen].sum()),
        float(after.shares[chosen].sum()),
    )


def _choose_column(columns: list[ColumnDrift], name: str | None) -> ColumnDrift:
    if not columns:
        raise InputError("a sample needs a numeric or categorical column that can be read")
    if name is None:
        # An input that drifted is nearer the cause than an output.
        return max(
            columns,
            key=lambda one: (
                bool(one.level[0] >= 1),
                one.column.role == "input",
                np.nan_to_num(one.level[0]),
                np.nan_to_num(one.psi[0]),
            ),
        )
    known = {one.column.name: one for one in columns}
    if name not in known:
        raise InputError(f"{name} is not a column with bins; choose one of {', '.join(known)}")
    return known[name]
