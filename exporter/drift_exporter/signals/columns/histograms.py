"""A histogram shows a column's bins as people see them, and what moved most."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.wording.names import AVERAGES, MISSING, OTHER, range_names
from drift_exporter.signals.grouping import largest
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.numeric_bins import NumericBins

MOST_BINS_SHOWN = 12

BothSides = tuple[Floats, Floats]


@dataclass(frozen=True)
class NamedShares:
    """Each side has named values, as [window, name]. NaN in `current` is not shown."""

    names: list[str]
    reference: Floats
    current: Floats

    def only(self, shown: Flags) -> "NamedShares":
        before, now = (np.where(shown, side, np.nan) for side in (self.reference, self.current))
        return NamedShares(self.names, before, now)

    def without_empty(self) -> "NamedShares":
        return self.only((self.reference > 0) | (self.current > 0))


def numeric_histogram(bins: NumericBins, reference: Counts, current: Counts) -> NamedShares:
    """The coarse bins are shown. If there are too many, the reference's thinnest neighbours are joined."""
    edges, rows = list(bins.coarse), reference.rows.mean(axis=0)[:-1].tolist()
    while len(edges) + 2 > MOST_BINS_SHOWN:
        thinnest = min(range(len(edges)), key=lambda edge: rows[edge] + rows[edge + 1])
        rows[thinnest : thinnest + 2] = [rows[thinnest] + rows[thinnest + 1]]
        del edges[thinnest]
    if len(edges) < len(bins.coarse):
        groups = np.cumsum([0, *(edge in edges for edge in bins.coarse), 1])
        reference, current = reference.merged(groups), current.merged(groups)
    names = [f"{place:02}: {name}" for place, name in enumerate(range_names(tuple(edges)), 1)]
    return NamedShares([*names, MISSING], reference.shares, current.shares).without_empty()


def categorical_histogram(names: list[str], reference: Counts, current: Counts) -> NamedShares:
    """Either side's largest categories are shown. The rest, and the too rare to name, join `(other)`."""
    before, now = np.broadcast_arrays(reference.shares, current.shares)
    other = len(names) - len((OTHER, MISSING))
    size = np.nan_to_num(np.fmax(before, now))[:, :other]
    named = largest(size, MOST_BINS_SHOWN - 2)
    named &= (reference.rows + current.rows)[:, :other] >= FEWEST_ROWS_NAMED
    sides = before.copy(), now.copy()
    for shares in sides:
        shares[:, other] += np.where(named, 0, shares[:, :other]).sum(axis=-1)
    return (
        NamedShares(names, *sides).without_empty().only(np.pad(named, [(0, 0), (0, 2)], constant_values=True))
    )


def largest_move(histogram: NamedShares, medians: BothSides | None, means: BothSides | None) -> NamedShares:
    """Each window names a bin, or the median where that tells more; failing a median, the mean."""
    before, now = np.nan_to_num(histogram.reference), np.nan_to_num(histogram.current)
    surprise = np.nan_to_num(ratio((now - before) ** 2, now + before))
    most = np.where(np.isnan(histogram.current), -1, surprise).argmax(axis=-1)
    chosen = np.arange(len(histogram.names)) == most[:, None]
    if medians is None or means is None:
        return histogram.only(chosen)

    averages = np.broadcast_arrays(*medians, *means)
    was, is_now = np.column_stack(averages[::2]), np.column_stack(averages[1::2])
    by_mean = np.isnan(is_now[:, 0])
    # A median that stayed in the middle of the reference says nothing of a change in the tails.
    middle_moved = np.abs((np.cumsum(now - before, axis=-1) * _holds_median(before)).sum(axis=-1))
    by_median = middle_moved >= np.abs(now - before).max(axis=-1) / 3
    average = np.column_stack([by_median, by_mean]) & (np.abs(is_now - was) > 0) & ~chosen[:, -1:]
    sides = np.hstack([histogram.reference, was]), np.hstack([histogram.current, is_now])
    shown = np.hstack([chosen & ~average.any(axis=-1, keepdims=True), average])
    return NamedShares([*histogram.names, *AVERAGES], *sides).only(shown)


def _holds_median(shares: Floats) -> Flags:
    reached = np.cumsum(shares, axis=-1) >= 0.499 * shares[:, :-1].sum(axis=-1, keepdims=True)
    holds: Flags = np.arange(shares.shape[-1]) == reached.argmax(axis=-1)[:, None]
    return holds
