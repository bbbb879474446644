"""These measures say how far each column has drifted, in any number of windows at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.frame import Cells, Frame
from drift_exporter.monitor.plan import Group, Plan, once_per_plan
from drift_exporter.monitor.wording.names import bin_names
from drift_exporter.signals.columns.histograms import (
    NamedShares,
    categorical_histogram,
    largest_move,
    numeric_histogram,
)
from drift_exporter.signals.columns.own_measures import Measure, apply_measure, import_measures
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.divergences import entropy, js, kl, psi
from drift_exporter.stats.holm import holm
from drift_exporter.stats.homogeneity import chi_square
from drift_exporter.stats.numeric import Ks, ks, mean, quantile, wasserstein
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.stats.wilson import wilson

# Distances on the coarse bins, by their published name.
DISTANCES = {"js": js, "kl": kl}


class BadValues(NamedTuple):
    share: Floats
    reference: Floats
    risen: Flags
    sure_rise: Floats


def bad_values(column: Watched, before: Floats, current: Counts) -> BadValues:
    """`before` is the share to expect, and `current` counts [good, bad]."""
    now, limits = wilson(current, column.thresholds.confidence), column.thresholds
    sure_rise = np.where(now.rows >= limits.min_reviews, now.lower - before, np.nan)
    return BadValues(now.share, before, sure_rise >= limits.bad_values, sure_rise)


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

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.psi)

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
        assert self.column.bins is not None
        return categorical_histogram(bin_names(self.column.bins), *self.coarse)

    @cached_property
    def change(self) -> NamedShares:
        return largest_move(self.histogram, self.medians, self.means).only(self.scored[:, None])

    def _if_scored(self, values: Floats) -> Floats:
        return np.where(self.scored, values, np.nan)


@once_per_plan
def _own_measures(plan: Plan) -> dict[str, Measure]:
    return import_measures(plan.settings.measures)


def compare_columns(
    frame: Frame, group: Group, columns: Sequence[Watched], fewest_rows: int
) -> list[ColumnDrift]:
    """This scores binned columns together, since Holm's correction runs across them."""
    if not columns:
        return []
    sides = [frame.sides(group, one.key) for one in columns]
    coarse = [
        (reference.merged(one.bins.groups), current.merged(one.bins.groups))
        for one, (reference, current) in zip(columns, sides, strict=True)
        if one.bins is not None
    ]
    before, now = (Counts.side_by_side(side) for side in zip(*coarse, strict=True))
    scored = (now.rows.sum(axis=-1) >= fewest_rows) & (before.rows.sum(axis=-1) > 0)
    index, p_value = (
        np.where(scored, x, np.nan) for x in (psi(before, now), chi_square(before, now).p_value)
    )
    distances = {name: np.where(scored, measure(before, now), np.nan) for name, measure in DISTANCES.items()}

    small, large, alpha = np.array(
        [(c.thresholds.psi_small, c.thresholds.psi_large, c.thresholds.p_value) for c in columns]
    ).T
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
        )
        for n, column in enumerate(columns)
    ]
