"""A histogram shows a column's bins as people see them, and what moved most."""

from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.wording.names import AVERAGES, FEWEST_ROWS_NAMED, MISSING, OTHER, range_names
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


def _shown(names: list[str], reference: Floats, current: Floats, shown: Flags) -> NamedShares:
    return NamedShares(names, np.where(shown, reference, np.nan), np.where(shown, current, np.nan))


def _without_empty_extras(names: list[str], reference: Floats, current: Floats, shown: Flags) -> NamedShares:
    return _shown(names, reference, current, shown & ((reference > 0) | (current > 0)))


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
    return _without_empty_extras([*names, MISSING], reference.shares, current.shares, np.array(True))


def categorical_histogram(names: list[str], reference: Counts, current: Counts) -> NamedShares:
    """Either side's largest categories are shown. The rest, and the too rare to name, join `(other)`."""
    before, now = np.broadcast_arrays(reference.shares, current.shares)
    other = len(names) - len((OTHER, MISSING))
    size = np.nan_to_num(np.fmax(before, now))[:, :other]
    named = np.argsort(np.argsort(-size, kind="stable"), kind="stable") < MOST_BINS_SHOWN - 2
    named &= (reference.rows + current.rows)[:, :other] >= FEWEST_ROWS_NAMED
    sides = before.copy(), now.copy()
    for shares in sides:
        shares[:, other] += np.where(named, 0, shares[:, :other]).sum(axis=-1)
    return _without_empty_extras(names, *sides, np.pad(named, [(0, 0), (0, 2)], constant_values=True))


def largest_move(histogram: NamedShares, medians: BothSides | None, means: BothSides | None) -> NamedShares:
    """Each window names a bin, or the median where that tells more; failing a median, the mean."""
    before, now = np.nan_to_num(histogram.reference), np.nan_to_num(histogram.current)
    surprise = np.nan_to_num(ratio((now - before) ** 2, now + before))
    most = np.where(np.isnan(histogram.current), -1, surprise).argmax(axis=-1)
    chosen = np.arange(len(histogram.names)) == most[:, None]
    if medians is None or means is None:
        return _shown(histogram.names, histogram.reference, histogram.current, chosen)

    averages = np.broadcast_arrays(*medians, *means)
    was, is_now = np.column_stack(averages[::2]), np.column_stack(averages[1::2])
    by_mean = np.isnan(is_now[:, 0])
    # A median that stayed in the middle of the reference says nothing of a change in the tails.
    middle_moved = np.abs((np.cumsum(now - before, axis=-1) * _holds_median(before)).sum(axis=-1))
    by_median = middle_moved >= np.abs(now - before).max(axis=-1) / 3
    average = np.column_stack([by_median, by_mean]) & (np.abs(is_now - was) > 0) & ~chosen[:, -1:]
    return _shown(
        [*histogram.names, *AVERAGES],
        np.hstack([histogram.reference, was]),
        np.hstack([histogram.current, is_now]),
        np.hstack([chosen & ~average.any(axis=-1, keepdims=True), average]),
    )


def _holds_median(shares: Floats) -> Flags:
    reached = np.cumsum(shares, axis=-1) >= 0.499 * shares[:, :-1].sum(axis=-1, keepdims=True)
    holds: Flags = np.arange(shares.shape[-1]) == reached.argmax(axis=-1)[:, None]
    return holds
