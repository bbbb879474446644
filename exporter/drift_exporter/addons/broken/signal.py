"""This signal finds the marks of a broken pipeline: a stuck column, far values, new units, a lost class.

Learned limits must be wide on real data, so these do not depend on them, and reviews do not clear them.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from drift_exporter.addons.broken.typical_size import typical_size
from drift_exporter.monitor.reference.limits import has_learned_all, limit_key
from drift_exporter.monitor.signal import Series, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.columns.measures import ColumnDrift
from drift_exporter.signals.columns.roles import Fault, FaultFinder
from drift_exporter.signals.columns.series import METRICS
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.sources.dimensions import Numbers
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Edge, Flags, Floats, Integers, ratio
from drift_exporter.stats.numeric_bins import log_edges
from drift_exporter.stats.persistence import longest_runs
from drift_exporter.streams import PREDICTIONS

RUNS_IN_A_WINDOW = 3
FEWEST_EXPECTED = 10
FAR_WIDTHS = 3
FAR_SHARE = 0.25
_ALIKE = 1e-9
_PSI_OF_A_SWAP = 2
UNITS_FACTOR = 10
BEYOND_ODDEST_WINDOW = 3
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
    metrics = {"drift_bad_values": METRICS["drift_bad_values"]}

    @property
    def _columns(self) -> list[ColumnDrift]:
        return [one for one in self.frame[Columns].by_bins if one.column.has_own_bins]

    @cached_property
    def faults(self) -> list[Fault]:
        found = []
        for one in self._columns:
            kinds = {"far": self._far(one), "units": self._units(one)} if one.numeric else {}
            if self.knows_runs:
                kinds["stuck"] = stuck = self._stuck(one)
                kinds |= {} if one.numeric else {"vanished": self._vanished(one, stuck)}
            for kind, sentences in kinds.items():
                holds = self.frame.never.copy()
                holds[list(sentences)] = True
                # A whole window with one value, or without one, has lasted already.
                must_last = kind in ("far", "units")
                found.append(Fault(one.column, kind, _VERDICTS[kind], holds, sentences, must_last))
        return found

    @property
    def knows_runs(self) -> bool:
        """Without a period there is no telling how long a value usually lasts."""
        return bool(self.settings.reference.period) or has_learned_all(self.plan.limits)

    def _longest_run(self, one: ColumnDrift, kind: str, cell: int) -> float:
        return self.plan.limits.get(limit_key(one.column.key, f"{kind}:{cell}"), 0)

    def _stuck(self, one: ColumnDrift) -> dict[int, str]:
        before, now = one.finite
        if not (is_alone := one.scored & (np.count_nonzero(now.rows, axis=-1) == 1)).any():
            return {}
        found, usual = {}, np.broadcast_to(before.shares, now.rows.shape)
        runs = [self._longest_run(one, "alone", cell) for cell in range(now.rows.shape[-1])]
        for at in np.flatnonzero(is_alone).tolist():
            cell, rows = int(now.rows[at].argmax()), now.rows[at].sum()
            # A number that the reference lacks may last as long as others did, as a weekly price does.
            run = runs[cell] if usual[at, cell] > 0.02 else max(runs[cell], sorted([0, *runs])[-2])
            is_news = (1 - usual[at, cell]) * rows >= FEWEST_EXPECTED and rows >= RUNS_IN_A_WINDOW * run
            if is_news and np.nanmax(usual[at]) < 1 and (value := self._only_value(one, at, cell)):
                found[at] = f"is stuck at {value} in all {rows:,.0f} rows that have a value"
        return found

    def _only_value(self, one: ColumnDrift, at: int, cell: int) -> str:
        bins = one.column.bins
        if isinstance(bins, CategoricalBins):
            return quoted(one.column.names(bins.values)[cell]) if cell < len(bins.values) else ""
        assert bins is not None and one.means is not None
        value = float(f"{one.means[1][at]:.11g}")
        if 0 < cell < len(bins.edges) and bins.edges[cell - 1].value == bins.edges[cell].value:
            return formats.amount(value, 4)
        # A bin holds many values. Only a mean that stays, as the window moves, is worth another count.
        means = (
            one.means[1][max(0, at - 1) : at + 2]
            if self.frame.cut.is_rolling and not self.plan.batch
            else [value]
        )
        if np.isclose(means, value, _ALIKE, 0).sum() < min(2, len(means)):
            return ""
        counts = self._between(one, value - abs(value) * _ALIKE, value + abs(value) * _ALIKE)[at]
        return formats.amount(value, 4) if not counts.rows[[0, 2]].any() else ""

    def _between(self, one: ColumnDrift, *bounds: float) -> Counts:
        """This takes another pass over the column. Each two bounds enclose a bin."""
        edges = tuple(Edge(bound, above=bool(place % 2)) for place, bound in enumerate(bounds))
        return self.frame.cut.counted(Numbers(one.column.field, edges))[:, : len(edges) + 1]

    def _far(self, one: ColumnDrift) -> dict[int, str]:
        """Far is three widths of the range away, a tenth of a positive least value, or another's place."""
        if not (one.numeric and len(seen := np.flatnonzero(one.finite[0].rows[:, 1:-1].any(axis=0)))):
            return {}
        low, high = one.numeric.edges[seen[0]].value, one.numeric.edges[seen[-1] + 1].value
        now, total = one.finite[1].weight, np.where(one.scored, one.current.weight.sum(axis=-1), np.nan)
        outside = ratio(now[:, : seen[0] + 1].sum(axis=-1) + now[:, seen[-1] + 2 :].sum(axis=-1), total)
        if not (high > low and (outside > FAR_SHARE).any()):
            return {}
        assert one.means is not None
        means, reach = one.means[1], FAR_WIDTHS * (high - low)
        weight = self._between(one, low - reach, high + reach).weight[:, [0, 2]].sum(axis=-1)
        if low - reach < 0 < low and (means < low).any():
            weight += self._between(one, 1e-300, low / 10).weight[:, 1]
        share, usual = (
            ratio(weight, total),
            f"its range of {formats.amount(low, 4)} to {formats.amount(high, 4)}",
        )
        found = {
            at: f"is far outside {usual} in {formats.brief_percent(share[at])} of rows; "
            f"its mean is {formats.amount(float(means[at]), 4)}"
            for at in np.flatnonzero(share > FAR_SHARE).tolist()
        }
        for other in (other for other in self._columns if other.numeric):
            swapped = (outside > 0.5) & _has_come_to(one, other) & _has_come_to(other, one)
            sentence = f"has left {usual} for that of {quoted(other.column.name)}, as if the two were swapped"
            found |= dict.fromkeys(np.flatnonzero(swapped).tolist(), sentence)
        return found

    def _units(self, drift: ColumnDrift) -> dict[int, str]:
        """The typical size is tenfold from the reference's, and threefold beyond its oddest window's."""
        column = drift.column
        before = np.broadcast_to(typical_size(drift.finite[0]), drift.scored.shape)
        smallest = self.plan.limits.get(limit_key(column.key, "smallest"), np.inf)
        largest = self.plan.limits.get(limit_key(column.key, "largest"), 0)
        lower = np.minimum(before / UNITS_FACTOR, smallest / BEYOND_ODDEST_WINDOW)
        upper = np.maximum(before * UNITS_FACTOR, largest * BEYOND_ODDEST_WINDOW)
        # The reference's bins are too wide for values that have left it, so they only raise the suspicion.
        roughly = typical_size(drift.finite[1])
        if not (drift.scored & ((roughly <= 2 * lower) | (2 * roughly >= upper))).any():
            return {}
        by_size = self.frame.cut.counted(Numbers(column.field, _EDGES_BY_SIZE, summed=True))
        now = typical_size(by_size[:, : len(_EDGES_BY_SIZE) + 1])
        return {
            at: f"looks like other units: its typical size went from {formats.amount(float(before[at]))} "
            f"to {formats.amount(float(now[at]))}"
            for at in np.flatnonzero(drift.scored & ((now <= lower) | (now >= upper))).tolist()
        }

    def _vanished(self, one: ColumnDrift, stuck: Mapping[int, str]) -> dict[int, str]:
        assert isinstance(one.column.bins, CategoricalBins)
        (before, now), values = one.finite, one.column.bins.values
        rows, usual = now.rows.sum(axis=-1, keepdims=True), before.shares[:, : len(values)]
        gone = one.scored[:, None] & (now.rows[:, : len(values)] == 0) & (usual * rows >= FEWEST_EXPECTED)
        if not gone.any():
            return {}
        gone &= rows >= RUNS_IN_A_WINDOW * np.array(
            [self._longest_run(one, "absent", n) for n in range(len(values))]
        )
        names, usual = one.column.names(values), np.broadcast_to(usual, gone.shape)
        return {
            at: "no longer has "
            + formats.listed(
                [
                    f"{quoted(names[n])} (usually {formats.brief_percent(usual[at, n], 2)} of rows)"
                    for n in np.flatnonzero(gone[at])
                ]
            )
            for at in np.flatnonzero(gone.any(axis=-1)).tolist()
            if at not in stuck
        }

    def sizes(self) -> Iterator[Size]:
        yield from self._runs_by_step()
        for drift in (drift for drift in self._columns if drift.numeric):
            sizes = typical_size(drift.finite[1])
            sizes = sizes[drift.scored & np.isfinite(sizes)]
            yield Size(drift.column.key, "smallest", sizes, np.min)
            yield Size(drift.column.key, "largest", sizes, np.max)

    def _runs_by_step(self) -> Iterator[Size]:
        """Each step gives its rows, then its only cell or which categories it lacks."""
        for one in (one for one in watched_columns(self.plan) if one.has_own_bins):
            rows = self.frame.current(PREDICTIONS.detail, one.key, "step").filled.rows
            rows = rows[rows.any(axis=-1)]
            alone = np.where(np.count_nonzero(rows, axis=-1) == 1, rows.argmax(axis=-1), -1)
            yield Size(one.key, "alone", np.column_stack([rows.sum(axis=-1), alone]), _runs_alone)
            if isinstance(one.bins, CategoricalBins):
                absent = rows[:, : len(one.bins.values)] == 0
                yield Size(one.key, "absent", np.column_stack([rows.sum(axis=-1), absent]), _runs_absent)

    def series(self) -> Iterator[Series]:
        scored = {drift.column.name: drift.scored for drift in self._columns}
        for fault in self.faults:
            values = np.where(scored[fault.column.name], fault.holds, np.nan)
            yield Series("drift_bad_values", (*fault.column.labels, fault.kind), values)


def _has_come_to(one: ColumnDrift, other: ColumnDrift) -> Flags:
    """A column has left its usual values, and its mean is nearer to the other's usual one than to its own."""
    assert one.means is not None and other.means is not None
    (before, now), (others, _) = one.means, other.means
    return np.asarray((one.psi >= _PSI_OF_A_SWAP) & (abs(now - others) < abs(now - before)))


def _by_cell(cells: Integers, flags: Flags, rows: Floats) -> dict[int, float]:
    return {
        cell: run for cell, run in zip(cells.tolist(), longest_runs(flags, rows).tolist(), strict=True) if run
    }


def _runs_alone(steps: Floats) -> dict[int, float]:
    cells = np.unique(steps[steps[:, 1] >= 0, 1]).astype(np.int64)
    return _by_cell(cells, steps[:, 1] == cells[:, None], steps[:, 0])


def _runs_absent(steps: Floats) -> dict[int, float]:
    return _by_cell(np.arange(steps.shape[1] - 1), steps[:, 1:].T > 0, steps[:, 0])


SIGNALS = (BrokenInputs,)
