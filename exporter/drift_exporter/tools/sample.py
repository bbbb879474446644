"""The predictions to review first are those of the kind that there is suddenly more of."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from drift_exporter.config.values import format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.measures import ColumnDrift, compare_columns
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.wilson import reviews_needed
from drift_exporter.streams import PREDICTIONS

# With no objective to aim near, the share that needs the most reviews.
_HARDEST_SHARE = 0.5
_OF_THE_LARGEST_GROWTH = 0.5
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


@dataclass(frozen=True)
class Sample:
    id_columns: tuple[str, ...]
    ids: list[tuple[str, ...]]
    wanted: int
    column: str
    drifted: bool
    bins: list[str]
    """It is empty where no bin grew, and the ids are then of any bin."""
    reference_share: float
    current_share: float


def choose_sample(monitor: Monitor, now: int, feature: str | None, size: int | None) -> Sample:
    """The sample is uniform over the window's unreviewed predictions in the bins that grew most."""
    if not monitor.settings.predictions.id:
        raise InputError("predictions.id is needed to say which rows to review")
    frame = Frame.along(monitor.timeline_at(now, since=now), np.array([now]))
    plan, rows = frame.plan, Rows("predictions", int(frame.cut.steps.first[0]) * frame.plan.step, now, now)
    if not frame.rows.any():
        raise InputError(
            f"no prediction is dated {format_instant(rows.start)} to {format_instant(now)}; "
            "choose another time with --at"
        )
    one = _choose_column(
        compare_columns(frame, PREDICTIONS, [one for one in watched_columns(plan) if one.bins], 1),
        feature,
    )
    assert one.column.bins is not None

    before, after = (side[0] for side in one.coarse)
    growth = after.shares - np.nan_to_num(before.shares)
    chosen = np.flatnonzero(growth >= _OF_THE_LARGEST_GROWTH * growth.max())
    cells = np.flatnonzero(np.isin(one.column.coarse_groups, chosen)).tolist()
    wanted = size or reviews_needed(plan.settings.slo.agreement or _HARDEST_SHARE)
    names, nameable = one.column.bin_names, before.rows + after.rows >= FEWEST_ROWS_NAMED
    return Sample(
        plan.settings.predictions.id,
        monitor.source.sample_unreviewed(rows, one.column.dimension(coarse=True), cells, wanted),
        wanted,
        f"the {one.column.derived.noun} of {one.column.name}" if one.column.derived else one.column.name,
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


def as_csv(rows: Iterable[tuple[str, ...]], *, for_terminal: bool = False) -> str:
    """What a spreadsheet would run as a formula gets a leading apostrophe. A negative number does not."""
    return "".join(_line(row, for_terminal) for row in rows)


def _line(row: tuple[str, ...], for_terminal: bool) -> str:
    written = io.StringIO()
    cells = [f"'{cell}" if _FORMULA.match(cell) else cell for cell in map(str, row)]
    # The writer quotes a carriage return only if its own line ending has one.
    csv.writer(written).writerow(map(formats.printable, cells) if for_terminal else cells)
    return written.getvalue().removesuffix("\r\n") + "\n"


def explain_sample(sample: Sample) -> str:
    said = formats.counted(len(sample.ids), "unreviewed prediction")
    if sample.bins:
        change = formats.share_change(sample.reference_share, sample.current_share)
        said += f" where {sample.column} is {' or '.join(sample.bins)} ({change} of traffic)"
    said += "."
    if len(sample.ids) < sample.wanted:
        said += f" That is all that the window holds; {sample.wanted:,} were wanted."
    if not sample.drifted:
        said += f" There is no sure drift in {sample.column}."
    return formats.printable(said)
