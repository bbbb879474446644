"""These measures say how far each column has drifted, in any number of windows at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.frame import Cells, Frame
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.wording.names import MISSING, OTHER
from drift_exporter.signals.columns.histograms import (
    NamedShares,
    categorical_histogram,
    largest_move,
    numeric_histogram,
)
from drift_exporter.signals.columns.own_measures import Measure, apply_measure, import_measures
from drift_exporter.signals.columns.rare import RareValues
from drift_exporter.signals.columns.watched import PARTS_OF_A_WEEK, BadValues, OwnTest, Watched
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Flags, Floats, Integers, ratio
from drift_exporter.stats.divergences import entropy, js, kl, psi
from drift_exporter.stats.holm import holm
from drift_exporter.stats.homogeneity import chi_square
from drift_exporter.stats.numeric import Ks, ks, mean, quantile, wasserstein
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.stats.wilson import wilson
from drift_exporter.streams import PREDICTIONS, Stream

# Distances on the coarse bins, by their published name.
DISTANCES = {"js": js, "kl": kl}
# A normal column that moves by d deviations has a PSI of about d², and its mean rank moves by d / √(4π).
_PSI_PER_SQUARED_RANK = 12


def bad_values(column: Watched, before: Floats, current: Counts) -> BadValues:
    """`before` is the share to expect, and `current` counts [good, bad]."""
    now, limits = wilson(current, column.thresholds.confidence), column.thresholds
    sure_rise = np.where(now.rows >= limits.min_reviews, now.lower - before, np.nan)
    return BadValues(now.value, before, sure_rise >= limits.bad_values, sure_rise)


@dataclass(frozen=True)
class ColumnDrift:
    """Arrays are [window]. Scores are NaN where either side has too few rows."""

    column: Watched
    reference: Cells
    current: Cells
    """Both sides are in the column's fine cells."""
    coarse: tuple[Counts, Counts]
    psi: Floats
    p_value: Floats
    level: Floats
    coarse_distances: Mapping[str, Floats]
    own_measures: Mapping[str, Measure]
    rare: RareValues | None
    part_of_week: Integers
    own_test: OwnTest | None = None
    """Its type may test it besides, and its level is then the higher of the two."""

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.psi)

    @cached_property
    def is_still_off(self) -> Flags:
        return self._bins_are_off | (self.own_test.level >= 1 if self.own_test else False)

    @property
    def _bins_are_off(self) -> Flags:
        """A large drift has ended only when the column is back where the reference's windows usually were.

        A weekend may cancel a shift, so a number must also be where it was at that time of the week.
        """
        column = self.column
        usual = min(max(column.usual_psi, column.stated.psi_small / 2), column.thresholds.psi_small)
        if not np.isfinite(column.usual_ranks).any():
            return self.psi >= usual
        shift = self.mean_rank - np.array(column.usual_ranks)[self.part_of_week]
        return np.asarray((self.psi >= usual) | (self.scored & (_PSI_PER_SQUARED_RANK * shift**2 >= usual)))

    @property
    def mean_rank(self) -> Floats:
        """The windows' values lie so far up the reference's, from 0 to 1."""
        before, now = (side[:, :-1].shares for side in self.coarse)
        return np.asarray(((before.cumsum(axis=-1) - before / 2) * now).sum(axis=-1))

    @property
    def numeric(self) -> NumericBins | None:
        return self.column.bins if isinstance(self.column.bins, NumericBins) else None

    @property
    def finite(self) -> tuple[Counts, Counts]:
        """These are a numeric column's reference and windows, without the missing."""
        return self.reference.filled, self.current.filled

    @cached_property
    def ks(self) -> Ks | None:
        if self.numeric is None:
            return None
        test = ks(*self.finite, self.numeric.edges)
        return Ks(self._if_scored(test.statistic), self._if_scored(test.p_value))

    @cached_property
    def means(self) -> tuple[Floats, Floats] | None:
        return (mean(self.finite[0]), mean(self.finite[1])) if self.numeric else None

    @cached_property
    def medians(self) -> tuple[Floats, Floats] | None:
        if self.numeric is None:
            return None
        before, now = self.finite
        sides = Counts(np.concatenate([before.sums, now.sums], axis=1))
        # The two open bins have a mean, and no more.
        is_known = sides.shares[:, [0, -1]].max(axis=-1) < 0.5
        both = np.where(is_known, quantile(sides, self.numeric.edges, 0.5), np.nan)
        return both[: len(before.rows)], both[len(before.rows) :]

    @cached_property
    def entropies(self) -> tuple[Floats, Floats] | None:
        return None if self.numeric else (entropy(self.coarse[0]), entropy(self.coarse[1]))

    @cached_property
    def distances(self) -> dict[str, Floats]:
        found = dict(self.coarse_distances)
        if self.numeric and self.ks and self.means:
            found["ks"] = self.ks.statistic
            found["wasserstein"] = self._if_scored(wasserstein(*self.finite, self.numeric))
            found["mean_shift"] = self._if_scored(ratio(self.means[1] - self.means[0], self.numeric.spread))
        found |= self.own_test.distances if self.own_test else {}
        for name, measure in self.own_measures.items():
            found[name] = apply_measure(name, measure, *self.coarse, self.scored)
        return found

    @cached_property
    def bad_values(self) -> dict[str, BadValues]:
        kinds = self.column.bad_cells
        bad = np.array(list(kinds.values())).T
        before = self.reference.shares @ bad
        if isinstance(self.column.bins, CategoricalBins) and "unseen" in kinds:
            before[:, list(kinds).index("unseen")] += self.column.bins.novelty
        now = np.stack([self.current.sums @ ~bad, self.current.sums @ bad], axis=-1)
        every = bad_values(self.column, before, Counts(now))
        return {kind: BadValues._make(part[:, n] for part in every) for n, kind in enumerate(kinds)}

    @cached_property
    def histogram(self) -> NamedShares:
        if self.numeric:
            return numeric_histogram(self.numeric, *self.coarse)
        assert isinstance(self.column.bins, CategoricalBins)
        grown, before, now = self._with_grown
        return categorical_histogram(
            [*self.column.names([*self.column.bins.values, *grown]), OTHER, MISSING], before, now
        )

    @cached_property
    def _with_grown(self) -> tuple[Sequence[str], Counts, Counts]:
        return self.rare.with_grown(self.level >= 1) if self.rare else ([], *self.coarse)

    @cached_property
    def grown(self) -> NamedShares:
        """These values were too rare for a bin, and have grown common."""
        places = np.arange(len(self.histogram.names))[::-1] - len((OTHER, MISSING))
        return self.histogram.only((places >= 0) & (places < len(self._with_grown[0])))

    @cached_property
    def rare_values_moved(self) -> Flags:
        """Most of the drift lies within `(other)`."""
        return (self.level >= 1) & (self.psi > 2 * psi(*self.coarse))

    @cached_property
    def change(self) -> NamedShares:
        histogram = self.histogram
        if self.rare:
            # What `(other)` lost says less than which values gained it.
            has_grown = ~np.isnan(self.grown.current).all(axis=-1, keepdims=True)
            histogram = histogram.only(~has_grown | (np.array(histogram.names) != OTHER))
        return largest_move(histogram, self.medians, self.means).only(self.scored[:, None])

    def _if_scored(self, values: Floats) -> Floats:
        return np.where(self.scored, values, np.nan)


@dataclass(frozen=True)
class SampledDrift:
    """The drift of a column that has no bins."""

    column: Watched
    own_test: OwnTest

    @property
    def level(self) -> Floats:
        return self.own_test.level

    @property
    def distances(self) -> dict[str, Floats]:
        return self.own_test.distances

    @property
    def bad_values(self) -> Mapping[str, BadValues]:
        return self.own_test.bad_values

    @property
    def is_still_off(self) -> Flags:
        return self.level >= 1


AnyDrift = ColumnDrift | SampledDrift


def missing_values(frame: Frame, column: Watched) -> BadValues:
    """Measure the NULLs of a column that has no bins, which needs no sample."""
    before, now = (side.split(side.missing) for side in frame.sides(PREDICTIONS, column.key))
    return bad_values(column, before.shares[:, 1], now)


@once_per_plan
def _own_measures(plan: Plan) -> dict[str, Measure]:
    return import_measures(plan.settings.measures)


def _scores(before: Counts, now: Counts) -> Floats:
    distances = (measure(before, now) for measure in DISTANCES.values())
    return np.array([psi(before, now), chi_square(before, now).p_value, *distances])


def compare_columns(
    frame: Frame, stream: Stream, columns: Sequence[Watched], fewest_rows: int
) -> list[ColumnDrift]:
    """This scores binned columns together, since Holm's correction runs across them."""
    if not columns:
        return []
    sides = [frame.sides(stream, column.key) for column in columns]
    coarse = [
        (reference.merged(column.bins.groups), current.merged(column.bins.groups))
        for column, (reference, current) in zip(columns, sides, strict=True)
        if column.bins is not None
    ]
    before, now = (Counts.side_by_side(side) for side in zip(*coarse, strict=True))
    scores = _scores(before, now)
    rare = {
        n: RareValues(frame, stream, column, column.bins, coarse[n])
        for n, column in enumerate(columns)
        if isinstance(column.bins, CategoricalBins) and column.bins.buckets
    }
    for n, (*spread, by_chance) in ((n, values.spread) for n, values in rare.items()):
        pooled, scores[..., n] = scores[0, :, n].copy(), _scores(*spread)
        scores[0, :, n] = np.maximum(pooled, scores[0, :, n] - by_chance)
    has_values = np.column_stack(
        [first.filled.rows.any(axis=-1) | second.filled.rows.any(axis=-1) for first, second in sides]
    )
    scored = (now.rows.sum(axis=-1) >= fewest_rows) & (before.rows.sum(axis=-1) > 0) & has_values
    index, p_value, *others = np.where(scored, scores, np.nan)
    distances = dict(zip(DISTANCES, others, strict=True))

    small, large, alpha = np.array(
        [(c.thresholds.psi_small, c.thresholds.psi_large, c.thresholds.p_value) for c in columns]
    ).T
    part_of_week = (
        frame.cut.steps.stop * frame.plan.step // (int(SECONDS_IN["w"]) // PARTS_OF_A_WEEK) % PARTS_OF_A_WEEK
    )
    size = np.where(index >= large, 2.0, index >= small)
    level = np.where(scored, size * (holm(p_value) < alpha), np.nan)
    return [
        ColumnDrift(
            column,
            *sides[n],
            coarse[n],
            index[:, n],
            p_value[:, n],
            level[:, n],
            {name: values[:, n] for name, values in distances.items()},
            _own_measures(frame.plan),
            rare.get(n),
            part_of_week,
        )
        for n, column in enumerate(columns)
    ]
