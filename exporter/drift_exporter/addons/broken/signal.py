"""The marks of a broken pipeline: a stuck column, far values, new units, a lost class.

Learned limits must be wide on real data, so these do not depend on them, and reviews do not clear them.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from drift_exporter.addons.broken.typical_size import typical_size
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.limits import has_learned_all, limit_key
from drift_exporter.monitor.signal import Series, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.roles import Fault, FaultFinder
from drift_exporter.signals.columns.series import METRICS
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.sources.dimensions import Field, Numbers
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Edge, Flags, Floats, Integers, ratio
from drift_exporter.stats.numeric_bins import log_edges
from drift_exporter.stats.persistence import longest_runs
from drift_exporter.streams import PREDICTIONS

# A value must be alone, or absent, for this many times as many rows as ever in the reference.
RUNS_IN_A_WINDOW = 3
# Rows that are lacking count only where this many were expected.
FEWEST_EXPECTED = 10
# A value with no more than this share of the reference is taken as one that the reference lacks.
_RARE_SHARE = 0.02
# Numbers that differ by no more than this share of their size are the same value.
_ALIKE = 1e-9
# A column is far out when this share of its rows lie this many widths outside the reference's range.
FAR_SHARE = 0.25
FAR_WIDTHS = 3
# A positive value is also far when it is this many times smaller than the reference's least.
_FAR_FACTOR = 10
_JUST_OVER_ZERO = 1e-300
# A swap takes this PSI in both columns, and over this share of rows outside the range.
_PSI_OF_A_SWAP = 2
_OUTSIDE_IN_A_SWAP = 0.5
# Other units move the typical size by these factors, from the reference's and from its oddest window's.
UNITS_FACTOR = 10
BEYOND_ODDEST_WINDOW = 3
# The reference's bins are too wide for values that have left it, so a size from them has this leeway.
_ROUGH_FACTOR = 2
# Four bins to a factor of ten, on both sides of zero. Zero has a bin to itself.
_SIZES = [edge.value for edge in log_edges(1e-15, 1e20, 4)]
_EDGES_BY_SIZE = (*(Edge(-size) for size in _SIZES[::-1]), Edge(0), Edge(0, above=True), *map(Edge, _SIZES))
_VERDICTS = {
    "stuck": "stuck",
    "far": "far out of range",
    "units": "other units",
    "vanished": "a value vanished",
}


class BrokenInputs(FaultFinder):
    """A finder of faults in each binned column. Each check returns its sentences, by window."""

    metrics = {"drift_bad_values": METRICS["drift_bad_values"]}

    @property
    def _columns(self) -> list[ColumnDrift]:
        return [drift for drift in self.frame[Columns].by_bins if drift.column.has_own_bins]

    @property
    def _numeric_columns(self) -> list[ColumnDrift]:
        return [drift for drift in self._columns if drift.numeric]

    @cached_property
    def faults(self) -> list[Fault]:
        found = []
        for drift in self._columns:
            for kind, sentences in self._sentences_by_kind(drift).items():
                holds = self.frame.never.copy()
                holds[list(sentences)] = True
                # A whole window with one value, or without one, has lasted already.
                must_last = kind in ("far", "units")
                found.append(Fault(drift.column, kind, _VERDICTS[kind], holds, sentences, must_last))
        return found

    def _sentences_by_kind(self, drift: ColumnDrift) -> dict[str, dict[int, str]]:
        kinds = {}
        if drift.numeric:
            kinds["far"] = self._far(drift)
            kinds["units"] = self._units(drift)
        if self.knows_runs:
            kinds["stuck"] = self._stuck(drift)
            if not drift.numeric:
                kinds["vanished"] = self._vanished(drift, kinds["stuck"])
        return kinds

    @property
    def knows_runs(self) -> bool:
        """Whether it is known how long a value usually lasts, which takes a reference with a period."""
        return bool(self.settings.reference.period) or has_learned_all(self.plan.limits)

    def _longest_run(self, drift: ColumnDrift, kind: str, cell: int) -> float:
        return self.plan.limits.get(limit_key(drift.column.key, f"{kind}:{cell}"), 0)

    def _stuck(self, drift: ColumnDrift) -> dict[int, str]:
        before, now = drift.finite
        is_alone = drift.scored & (np.count_nonzero(now.rows, axis=-1) == 1)
        if not is_alone.any():
            return {}
        usual = np.broadcast_to(before.shares, now.rows.shape)
        runs = [self._longest_run(drift, "alone", cell) for cell in range(now.rows.shape[-1])]
        second_longest_run = sorted([0, *runs])[-2]
        only_cells = {}
        for at in np.flatnonzero(is_alone).tolist():
            cell = int(now.rows[at].argmax())
            rows = now.rows[at].sum()
            # A number that the reference lacks may last as long as others did, as a weekly price does.
            run = runs[cell] if usual[at, cell] > _RARE_SHARE else max(runs[cell], second_longest_run)
            others_were_expected = (1 - usual[at, cell]) * rows >= FEWEST_EXPECTED
            has_lasted = rows >= RUNS_IN_A_WINDOW * run
            if others_were_expected and has_lasted and np.nanmax(usual[at]) < 1:
                only_cells[at] = cell
        return {
            at: f"is stuck at {value} in all {now.rows[at].sum():,.0f} rows that have a value"
            for at, value in self._only_values(drift, only_cells).items()
        }

    def _only_values(self, drift: ColumnDrift, only_cells: Mapping[int, int]) -> dict[int, str]:
        """Return, for each window whose rows in its only cell all have one value, that value as text."""
        bins = drift.column.bins
        if isinstance(bins, CategoricalBins):
            names = drift.column.names(bins.values)
            return {at: quoted(names[cell]) for at, cell in only_cells.items() if cell < len(names)}
        assert bins is not None and drift.means is not None
        _, means = drift.means
        windows_overlap = self.frame.cut.is_rolling and not self.plan.batch
        sure, likely = {}, {}
        for at, cell in only_cells.items():
            value = float(f"{means[at]:.11g}")
            is_inner_bin = 0 < cell < len(bins.edges)
            # A bin holds many values. Only a mean that stays, as the window moves, is worth another count.
            nearby_means = means[max(0, at - 1) : at + 2] if windows_overlap else [value]
            stays = np.isclose(nearby_means, value, rtol=_ALIKE, atol=0).sum() >= min(2, len(nearby_means))
            if is_inner_bin and bins.edges[cell - 1].value == bins.edges[cell].value:
                sure[at] = value
            elif stays:
                likely[at] = value
        if likely:
            shares = shares_at(self.frame, drift.column.field, likely.values())
            sure |= {at: value for at, value in likely.items() if shares[value][at] == 1}
        return {at: formats.amount(value, 4) for at, value in sure.items()}

    def _split_at(self, drift: ColumnDrift, low: float, high: float) -> Counts:
        """Count [window, (below, between, above)], in another pass over the column."""
        edges = (Edge(low), Edge(high, above=True))
        return self.frame.cut.counted(Numbers(drift.column.field, edges))[:, : len(edges) + 1]

    def _far(self, drift: ColumnDrift) -> dict[int, str]:
        """Find values far outside the reference's range, or in another column's place."""
        assert drift.numeric is not None
        before, now = drift.finite
        seen = np.flatnonzero(before.rows[:, 1:-1].any(axis=0))
        if not len(seen):
            return {}
        low = drift.numeric.edges[seen[0]].value
        high = drift.numeric.edges[seen[-1] + 1].value
        total = np.where(drift.scored, drift.current.weight.sum(axis=-1), np.nan)
        below = now.weight[:, : seen[0] + 1].sum(axis=-1)
        above = now.weight[:, seen[-1] + 2 :].sum(axis=-1)
        outside = ratio(below + above, total)
        if not (high > low and (outside > FAR_SHARE).any()):
            return {}

        assert drift.means is not None
        _, means = drift.means
        share = ratio(self._far_weight(drift, low, high, means), total)
        usual = f"its range of {formats.amount(low, 4)} to {formats.amount(high, 4)}"
        found = {
            at: f"is far outside {usual} in {formats.brief_percent(share[at])} of rows; "
            f"its mean is {formats.amount(float(means[at]), 4)}"
            for at in np.flatnonzero(share > FAR_SHARE).tolist()
        }
        for other in self._numeric_columns:
            swapped = (outside > _OUTSIDE_IN_A_SWAP) & _has_come_to(drift, other) & _has_come_to(other, drift)
            sentence = f"has left {usual} for that of {quoted(other.column.name)}, as if the two were swapped"
            found |= dict.fromkeys(np.flatnonzero(swapped).tolist(), sentence)
        return found

    def _far_weight(self, drift: ColumnDrift, low: float, high: float, means: Floats) -> Floats:
        """Return each window's weight of rows that are far from the range of `low` to `high`."""
        reach = FAR_WIDTHS * (high - low)
        weight: Floats = self._split_at(drift, low - reach, high + reach).weight[:, [0, 2]].sum(axis=-1)
        reaches_past_zero = low - reach < 0 < low
        if reaches_past_zero and (means < low).any():
            weight += self._split_at(drift, _JUST_OVER_ZERO, low / _FAR_FACTOR).weight[:, 1]
        return weight

    def _units(self, drift: ColumnDrift) -> dict[int, str]:
        """Find a typical size that is far from the reference's, and beyond its oddest window's."""
        column = drift.column
        before = np.broadcast_to(typical_size(drift.finite[0]), drift.scored.shape)
        smallest = self.plan.limits.get(limit_key(column.key, "smallest"), np.inf)
        largest = self.plan.limits.get(limit_key(column.key, "largest"), 0)
        lower = np.minimum(before / UNITS_FACTOR, smallest / BEYOND_ODDEST_WINDOW)
        upper = np.maximum(before * UNITS_FACTOR, largest * BEYOND_ODDEST_WINDOW)
        roughly = typical_size(drift.finite[1])
        is_suspect = (roughly <= _ROUGH_FACTOR * lower) | (_ROUGH_FACTOR * roughly >= upper)
        if not (drift.scored & is_suspect).any():
            return {}
        by_size = self.frame.cut.counted(Numbers(column.field, _EDGES_BY_SIZE, summed=True))
        now = typical_size(by_size[:, : len(_EDGES_BY_SIZE) + 1])
        has_other_units = drift.scored & ((now <= lower) | (now >= upper))
        return {
            at: f"looks like other units: its typical size went from {formats.amount(float(before[at]))} "
            f"to {formats.amount(float(now[at]))}"
            for at in np.flatnonzero(has_other_units).tolist()
        }

    def _vanished(self, drift: ColumnDrift, stuck: Mapping[int, str]) -> dict[int, str]:
        assert isinstance(drift.column.bins, CategoricalBins)
        values = drift.column.bins.values
        before, now = drift.finite
        rows = now.rows.sum(axis=-1, keepdims=True)
        usual = before.shares[:, : len(values)]
        is_absent = now.rows[:, : len(values)] == 0
        was_expected = usual * rows >= FEWEST_EXPECTED
        is_gone = drift.scored[:, None] & is_absent & was_expected
        if not is_gone.any():
            return {}
        runs = np.array([self._longest_run(drift, "absent", cell) for cell in range(len(values))])
        is_gone &= rows >= RUNS_IN_A_WINDOW * runs

        names = drift.column.names(values)
        usual = np.broadcast_to(usual, is_gone.shape)
        found = {}
        for at in np.flatnonzero(is_gone.any(axis=-1)).tolist():
            if at not in stuck:
                gone = [
                    f"{quoted(names[cell])} (usually {formats.brief_percent(usual[at, cell], 2)} of rows)"
                    for cell in np.flatnonzero(is_gone[at])
                ]
                found[at] = f"no longer has {formats.listed(gone)}"
        return found

    def sizes(self) -> Iterator[Size]:
        yield from self._runs_by_step()
        for drift in self._numeric_columns:
            sizes = typical_size(drift.finite[1])
            sizes = sizes[drift.scored & np.isfinite(sizes)]
            yield Size(drift.column.key, "smallest", sizes, np.min)
            yield Size(drift.column.key, "largest", sizes, np.max)

    def _runs_by_step(self) -> Iterator[Size]:
        """Yield, for each step, its rows and then its only cell or which categories it lacks."""
        for column in watched_columns(self.plan):
            if not column.has_own_bins:
                continue
            rows = self.frame.current(PREDICTIONS.detail, column.key, "step").filled.rows
            rows = rows[rows.any(axis=-1)]
            totals = rows.sum(axis=-1)
            only_cell = np.where(np.count_nonzero(rows, axis=-1) == 1, rows.argmax(axis=-1), -1)
            yield Size(column.key, "alone", np.column_stack([totals, only_cell]), _runs_alone)
            if isinstance(column.bins, CategoricalBins):
                is_absent = rows[:, : len(column.bins.values)] == 0
                yield Size(column.key, "absent", np.column_stack([totals, is_absent]), _runs_absent)

    def series(self) -> Iterator[Series]:
        scored = {drift.column.name: drift.scored for drift in self._columns}
        for fault in self.faults:
            values = np.where(scored[fault.column.name], fault.holds, np.nan)
            yield Series("drift_bad_values", (*fault.column.labels, fault.kind), values)


def shares_at(frame: Frame, field: Field, values: Iterable[float]) -> dict[float, Floats]:
    """Return each value's share of each window's numbers. One more pass over the column counts them all."""
    bounds = {value: around(value) for value in values}
    edges = tuple(sorted({edge for both in bounds.values() for edge in both}))
    rows = frame.cut.counted(Numbers(field, edges)).rows[:, : len(edges) + 1]
    return {
        value: ratio(rows[:, edges.index(low) + 1 : edges.index(high) + 1].sum(axis=-1), rows.sum(axis=-1))
        for value, (low, high) in bounds.items()
    }


def around(value: float) -> tuple[Edge, Edge]:
    """Return the edges of a bin that holds only this value, give or take rounding."""
    margin = abs(value) * _ALIKE
    return Edge(value - margin), Edge(value + margin, above=True)


def _has_come_to(drift: ColumnDrift, other: ColumnDrift) -> Flags:
    """Return where a column has left its usual values, for a mean nearer to the other's usual one."""
    assert drift.means is not None and other.means is not None
    before, now = drift.means
    others_before, _ = other.means
    is_nearer_to_the_other = abs(now - others_before) < abs(now - before)
    return np.asarray((drift.psi >= _PSI_OF_A_SWAP) & is_nearer_to_the_other)


def _longest_by_cell(cells: Integers, flags: Flags, rows: Floats) -> dict[int, float]:
    """Return the rows in each cell's longest run of flagged steps. The flags are [cell, step]."""
    runs = longest_runs(flags, rows)
    return {cell: run for cell, run in zip(cells.tolist(), runs.tolist(), strict=True) if run}


def _runs_alone(steps: Floats) -> dict[int, float]:
    rows, only_cell = steps.T
    cells = np.unique(only_cell[only_cell >= 0]).astype(np.int64)
    return _longest_by_cell(cells, only_cell == cells[:, None], rows)


def _runs_absent(steps: Floats) -> dict[int, float]:
    rows = steps[:, 0]
    is_absent = steps[:, 1:].T > 0
    return _longest_by_cell(np.arange(len(is_absent)), is_absent, rows)


SIGNALS = (BrokenInputs,)
