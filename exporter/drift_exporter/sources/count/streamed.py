"""A row store hands its rows over, and numpy counts them, a batch at a time."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from drift_exporter.sources.batch import Coded
from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.dimensions import Checksum, Dimension, Numbers
from drift_exporter.sources.requests import GroupBy, RowKind, Tally
from drift_exporter.sources.table import Reading
from drift_exporter.sources.tallies import sorted_by
from drift_exporter.stats.counts import Floats, Integers

# With this many rows to a group, sorting a column is several times quicker than a search for each value.
_ROWS_WORTH_SORTING = 1000
# Larger arrays would be mostly empty, and the allocator keeps their memory for each thread.
_MOST_DENSE_SLOTS = 20_000


def count_batch(
    cells: Cells, kind: RowKind, dimensions: Sequence[Dimension], group_by: GroupBy | None, *, weighted: bool
) -> Tally:
    """Rows are grouped by all that an entry has but its cell. Each dimension is then counted by group."""
    by = {"key": cells.key("t")}
    signs = cells.floats("sgn") if kind == "reviews" else None
    weights = cells.floats(Reading("weight")) if weighted else None
    if signs is not None:
        by |= {"origin": cells.key("rt"), "sign": signs.astype(np.int64)}
    if group_by:
        texts = cells.texts(group_by.field)
        names = Coded.of(texts.values)
        by["name"] = names.codes[texts.codes].astype(np.int64)
    groups = _Groups(list(by.values()))

    found = []
    for first, one in zip(accumulate((one.size for one in dimensions), initial=0), dimensions, strict=False):
        if (
            isinstance(one, Numbers)
            and not weighted
            and groups.are_large
            and not cells.stored_text(one.quantity)
        ):
            slots, sums = groups.count_by_sorting(*cells.binned(one), summed=one.summed)
        else:
            own_weights = None if isinstance(one, Checksum) else weights
            slots, sums = groups.count(cells.cell(one), one.size, own_weights, cells.value(one))
        found.append((groups.heads[slots // one.size], first + slots % one.size, sums))
    head, cell, sums = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
    return Tally(
        by["key"][head],
        by.get("origin", by["key"])[head],
        cell,
        sums if signs is None else sums * signs[head],
        np.array(names.values, object)[by["name"][head]] if group_by else None,
    )


class _Groups:
    """A slot is `group × cells + cell`. A count gives the slots that have rows, and their sums."""

    def __init__(self, by: Sequence[Integers]) -> None:
        self._order, starts = sorted_by(by)
        self._starts = np.flatnonzero(starts)
        self._of_row = np.empty(len(starts), np.int64)
        self._of_row[self._order] = starts.cumsum() - 1
        self.heads = self._order[self._starts]
        """Each group has one of its rows here."""
        self.are_large = 0 < _ROWS_WORTH_SORTING * len(self.heads) <= len(starts)

    def count(
        self, cell: Integers, size: int, weights: Floats | None, values: Floats | None
    ) -> tuple[Integers, Floats]:
        place = cell if len(self.heads) == 1 else self._of_row * size + cell
        slots = None
        if len(self.heads) * size > _MOST_DENSE_SLOTS:
            slots, place = np.unique(place, return_inverse=True)
        rows = np.bincount(place)
        weighed = [rows, rows] if weights is None else [np.bincount(place, weights**n) for n in (1, 2)]
        total = (
            0 * rows
            if values is None
            else np.bincount(place, values if weights is None else weights * values)
        )
        filled = np.flatnonzero(rows)
        return filled if slots is None else slots, np.array([rows, *weighed, total], float)[:, filled]

    def count_by_sorting(self, values: Floats, least: Floats, *, summed: bool) -> tuple[Integers, Floats]:
        sums, starts = np.zeros((2, len(self.heads), len(least) + 3)), np.zeros(len(least) + 3, np.int64)
        parts = np.split(values[self._order], self._starts[1:]) if len(self.heads) > 1 else [values]
        for group, ordered in enumerate(map(np.sort, parts)):
            starts[1:-2] = ordered.searchsorted(least)
            starts[-2:] = ordered.searchsorted(np.nan), len(ordered)  # NaN sorts last.
            sums[0, group, :-1] = starts[1:] - starts[:-1]
            if summed and len(filled := np.flatnonzero(sums[0, group, :-2])):
                sums[1, group, filled] = np.add.reduceat(ordered[: starts[-2]], starts[filled])
        slots = np.flatnonzero(sums[0])
        return slots, sums.reshape(2, -1)[[0, 0, 0, 1]][:, slots]
