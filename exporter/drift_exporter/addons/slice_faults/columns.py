"""The three ways in which a column breaks for one value of a slice, and not for the others."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.broken.signal import UNITS_FACTOR, around
from drift_exporter.addons.slice_faults.counting import FEWEST_ROWS, ByValue, size_key
from drift_exporter.addons.slice_faults.profile import Usual
from drift_exporter.monitor.findings import Mutable
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.sources.dimensions import Numbers, filled_cells
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.means import bin_means
from drift_exporter.streams import PREDICTIONS

# These were chosen on public data, on which PSI by slice raised dozens of needless alerts a year.
_RISE_IN_MISSING = 0.5
_NEARLY_ALL = 0.9
_MINORITY = 0.4
# A least value with this share of the reference is a floor, such as no rain, and may well fill a window.
_SHARE_OF_A_FLOOR = 0.01


class SliceFault(NamedTuple):
    """One kind of fault, in one value of a slice. Its arrays are [window]."""

    value: int
    """Its place among the reference's values."""
    column: str
    kind: str
    holds: Flags
    rows: Floats
    change: Callable[[int], str]
    """What happened in a window, from before to after."""

    @property
    def mutable(self) -> Mutable:
        return Mutable("column", self.column)


class Sides(NamedTuple):
    """The counts of one dimension, as [window, value, cell]. The reference has one window."""

    before: Counts
    now: Counts
    others_before: Counts
    others_now: Counts

    @property
    def has_enough(self) -> Flags:
        return np.asarray(
            np.all(np.broadcast_arrays(*(side.rows.sum(axis=-1) >= FEWEST_ROWS for side in self)), axis=0)
        )

    def only(self, cells: slice) -> "Sides":
        return Sides(*(side[..., cells] for side in self))


def _percent(share: float) -> str:
    return formats.brief_percent(share, 2)


class ColumnInSlice:
    """One column in each value of one slice."""

    def __init__(self, frame: Frame, column: Watched, usual: Usual, by_value: ByValue) -> None:
        self._frame = frame
        self._column = column
        self._usual = usual
        self._by_value = by_value
        self._filled = filled_cells(column.dimension(coarse=True))

    def _sides(self, key: str) -> Sides:
        known = self._usual.counts[key]
        before = known[:, :-1]
        now, others_now = self._by_value.own_and_others(key)
        return Sides(before, now, Counts(known.sum(-2).sums[:, :, None] - before.sums), others_now)

    @cached_property
    def _bins(self) -> Sides:
        return self._sides(self._column.key)

    def faults(self) -> Iterator[SliceFault]:
        yield from self._missing()
        if size_key(self._column) in self._usual.counts:
            yield from self._other_units()
        if isinstance(self._column.bins, CategoricalBins):
            yield from self._one_category(self._column.bins)
        elif self._column.has_own_bins:
            yield from self._one_number()

    def _faults(
        self, kind: str, holds: Flags, sides: Sides, change: Callable[[int, int], str]
    ) -> Iterator[SliceFault]:
        rows = sides.now.rows.sum(axis=-1)
        for index in np.flatnonzero(holds.any(axis=0)).tolist():
            yield SliceFault(
                index, self._column.name, kind, holds[:, index], rows[:, index], partial(change, index)
            )

    def _missing(self) -> Iterator[SliceFault]:
        sides = self._bins
        before, now, others_before, others_now = (
            side.shares[..., self._filled :].sum(axis=-1) for side in sides
        )
        rise = now - before - np.maximum(others_now - others_before, 0)

        def change(index: int, at: int) -> str:
            return (
                f"went from missing in {_percent(before[0, index])} of rows to {_percent(now[at, index])}; "
                f"elsewhere it is missing in {_percent(others_now[at, index])}"
            )

        return self._faults("missing", sides.has_enough & (rise >= _RISE_IN_MISSING), sides, change)

    def _other_units(self) -> Iterator[SliceFault]:
        sides = self._sides(size_key(self._column)).only(slice(1))
        before, now, others_before, others_now = (ratio(side.total, side.weight)[..., 0] for side in sides)
        move = now - before
        move_apart = move - (others_now - others_before)
        is_far = np.minimum(abs(move), abs(move_apart)) >= np.log(UNITS_FACTOR)

        def change(index: int, at: int) -> str:
            usual, found, elsewhere = (
                formats.amount(float(np.exp(size)))
                for size in (before[0, index], now[at, index], others_now[at, index])
            )
            sizes = f"its typical size went from {usual} to {found}; elsewhere it is {elsewhere}"
            return f"looks like other units: {sizes}"

        return self._faults("units", sides.has_enough & is_far, sides, change)

    def _crowded(self, least_share: float) -> tuple[Sides, Flags, list[Floats]]:
        """Return where one bin has so much of a value's filled rows, though little before or elsewhere.

        The list has that bin's place, and its shares before, now and elsewhere.
        """
        sides = self._bins.only(slice(self._filled))
        fullest = sides.now.weight.argmax(axis=-1)[..., None]
        before, now, elsewhere = (
            np.take_along_axis(np.broadcast_to(side.shares, sides.now.rows.shape), fullest, -1)[..., 0]
            for side in (sides.before, sides.now, sides.others_now)
        )
        holds = sides.has_enough & (now >= least_share) & (np.maximum(before, elsewhere) < _MINORITY)
        return sides, holds, [fullest[..., 0], before, now, elsewhere]

    def _one_category(self, bins: CategoricalBins) -> Iterator[SliceFault]:
        sides, holds, (fullest, before, now, elsewhere) = self._crowded(_NEARLY_ALL)
        names = self._column.names(bins.values)

        def change(index: int, at: int) -> str:
            cell = int(fullest[at, index])
            value = quoted(names[cell]) if cell < len(names) else "a rare or new value"
            return (
                f"is {value} in {_percent(now[at, index])} of rows, up from {_percent(before[at, index])}; "
                f"elsewhere it is so in {_percent(elsewhere[at, index])}"
            )

        return self._faults("one value", holds, sides, change)

    def _one_number(self) -> Iterator[SliceFault]:
        # Weights leave rounding dust, and the values themselves are counted next.
        sides, in_one_bin, _ = self._crowded(_NEARLY_ALL)
        in_one_bin &= np.count_nonzero(sides.now.rows, axis=-1) == 1
        numbers = np.full(in_one_bin.shape, np.nan)
        for index in np.flatnonzero(in_one_bin.any(axis=0)).tolist():
            windows = np.flatnonzero(in_one_bin[:, index])
            means = self._by_value.mean_of(self._column.key, index, windows)
            candidates = [float(f"{mean:.11g}") for mean in means]
            edges = tuple(sorted({edge for number in candidates for edge in around(number)}))
            rows = self._by_value.counted(Numbers(self._column.field, edges), index).rows[:, :-2]
            for at, number in zip(windows, candidates, strict=True):
                low, high = map(edges.index, around(number))
                if rows[at, low + 1 : high + 1].sum() == rows[at].sum() and not self._is_floor(number):
                    numbers[at, index] = number
        usual_means = ratio(sides.before.total.sum(axis=-1), sides.before.weight.sum(axis=-1))

        def change(index: int, at: int) -> str:
            return (
                f"is stuck at {formats.amount(float(numbers[at, index]), 4)} in every row; "
                f"before, it varied around {formats.amount(float(usual_means[0, index]))}"
            )

        return self._faults("one value", np.isfinite(numbers), sides, change)

    def _is_floor(self, number: float) -> bool:
        """Return whether this is the reference's least value, and a common one."""
        fine = self._frame.before(PREDICTIONS, self._column.key).filled[-1]
        lowest = int((fine.rows > 0).argmax())
        return bool(fine.shares[lowest] >= _SHARE_OF_A_FLOOR and np.isclose(bin_means(fine)[lowest], number))
