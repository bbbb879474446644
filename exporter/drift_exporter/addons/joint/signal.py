"""This signal finds columns that no longer go together, though each may look as it did."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.joint.association import rank_correlation, rank_correlation_ratio, strengths
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.findings import Finding, Mutable
from drift_exporter.monitor.plan import Plan, field_named, once_per_plan
from drift_exporter.monitor.reference.content import Part
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.reference.limits import (
    FEWEST_WINDOWS,
    limit_key,
)
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Metric, Series, Signal, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import Watched, watched_columns
from drift_exporter.sources.dimensions import Cross, Dimension
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.streams import PREDICTIONS, Group

SAMPLE_ROWS = 1000
LEAST_FLOOR = 0.5
LEAST_FLOOR_IF_SHORT = 0.8
"""A few weeks may all be alike in a way that the next is not, so they vouch only for the closest pairs."""
SPARE_PAIRS = 30
_LONG_ENOUGH = 4 * SECONDS_IN["w"] - SECONDS_IN["d"]
_MOST_PARTNERS = 3
_MOST_LISTED = 3
PAIRS = Part[list[tuple[str, str]]](
    ("bins", "pairs"), lambda pairs, _: pairs, lambda pairs: list(map(tuple, pairs))
)
"""These columns may go together. The first of each pair is numeric."""


class Pair(NamedTuple):
    number: Watched
    other: Watched

    @property
    def key(self) -> str:
        return f"pair:{json.dumps([self.number.name, self.other.name])}"

    @property
    def is_ranked(self) -> bool:
        return isinstance(self.other.bins, NumericBins)

    @property
    def muted_with(self) -> tuple[Mutable, ...]:
        return self.number.mutable, self.other.mutable


class PairDrift(NamedTuple):
    pair: Pair
    floor: float
    """Nearly all of the reference's windows were at least this far from 0, and on this side of it."""
    reference: Floats
    current: Floats
    apart: Flags

    @property
    def is_still_apart(self) -> Flags:
        return self.current / self.floor < 1 / 2


def least_floor(settings: MonitorSettings) -> float:
    start, end = settings.reference.period or (0, 0)
    return LEAST_FLOOR if end - start >= _LONG_ENOUGH else LEAST_FLOOR_IF_SHORT


@once_per_plan
def watched_pairs(plan: Plan) -> list[Pair]:
    """These are the candidates until limits are learned, and from then on those that got a floor."""
    columns = {one.name: one for one in watched_columns(plan) if one.has_own_bins}
    pairs = (
        Pair(*map(columns.__getitem__, names))
        for names in plan.binning.get(PAIRS) or ()
        if columns.keys() >= set(names)
    )
    return [pair for pair in pairs if not plan.limits or limit_key(pair.key, "floor") in plan.limits]


def _closest(strength: Floats, least: float) -> list[tuple[int, int]]:
    """Each column gets its closest partner, so pairs never outnumber columns by much. A few get more."""
    whole = np.zeros((strength.shape[1],) * 2)
    whole[: len(strength)] = strength.round(6)
    whole = np.maximum(whole, whole.T) * (1 - np.eye(len(whole)))
    chosen: set[tuple[int, int]] = set()
    for rank, partners in enumerate(np.argsort(-whole, kind="stable").T[:_MOST_PARTNERS]):
        for one, other in enumerate(partners.tolist()):
            if whole[one, other] >= least and (not rank or len(chosen) < SPARE_PAIRS):
                chosen.add((min(one, other), max(one, other)))
    return sorted(chosen)


class Joint(Signal):
    metrics = {
        "drift_association": Metric(
            "Rank correlation, or correlation ratio, of two columns", ("feature", "other", "period")
        )
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        types = [column.type for column in (settings.features | settings.outputs).values()]
        return "numeric" in types and types.count("numeric") + types.count("categorical") > 1

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        settings, period, columns = learning.settings, learning.period, learning.binning.columns
        watched = settings.features | settings.outputs
        spreads = {
            name: bins.spread
            for name, bins in columns.items()
            if isinstance(bins, NumericBins) and bins.spread and watched[name].type == "numeric"
        }
        values = {
            name: bins.values
            for name, bins in columns.items()
            if isinstance(bins, CategoricalBins) and bins.values
        }
        if (
            not (period and spreads and learning.totals[period])
            or period.end - period.start < FEWEST_WINDOWS * settings.window
        ):
            return
        _, numbers, texts = learning.source.sample_rows(
            period,
            {field_named(settings, name): spread for name, spread in spreads.items()},
            [field_named(settings, name) for name in values],
            SAMPLE_ROWS,
            {0: learning.totals[period]},
        )
        bins = [
            [named.index(text) if text in named else -1 for text in column]
            for named, column in zip(values.values(), texts, strict=True)
        ]
        names, strength = [*spreads, *values], strengths(numbers, np.array(bins, dtype=np.int64))
        chosen = _closest(strength, least_floor(settings) - 0.05)
        learning.binning.put(PAIRS, [(names[one], names[other]) for one, other in chosen])

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for pair in watched_pairs(plan):
            yield PREDICTIONS.detail, pair.key, Cross(*(one.dimension(coarse=True) for one in pair))

    def _measure(self, pair: Pair) -> tuple[Floats, Floats, Floats]:
        """The reference's and the windows' come with the standard error of the latter, were it 0."""
        before, now = (side.filled for side in self.frame.sides(PREDICTIONS, pair.key))
        measure, rows = (
            rank_correlation if pair.is_ranked else rank_correlation_ratio,
            now.rows.sum(axis=(1, 2)),
        )
        is_scored = self.frame.has_enough_rows & (rows >= self.thresholds.min_reviews)
        return measure(before), np.where(is_scored, measure(now), np.nan), 1 / np.sqrt(np.maximum(rows, 1))

    @cached_property
    def drifts(self) -> list[PairDrift]:
        found = []
        for pair in watched_pairs(self.plan) if self.plan.limits else ():
            floor, (before, now, error) = self.plan.limits[limit_key(pair.key, "floor")], self._measure(pair)
            apart = (now / floor < 1 / 4) & (abs(now - floor) > 3 * error)
            found.append(PairDrift(pair, floor, before, now, apart & all(one.matters for one in pair)))
        return found

    def findings(self) -> Iterator[Finding]:
        for drift in self.drifts:
            may_open = self.frame[Columns].may_open_input_drift
            yield Finding(
                "InputDrift",
                "joint",
                drift.apart & may_open,
                Joint._apart,
                lasts=drift.is_still_apart & may_open,
                muted_with=drift.pair.muted_with,
            )

    def _apart(self, _: str, at: int) -> Words:
        heard = (drift for drift in self.drifts if is_heard(self.frame, *drift.pair.muted_with)[at])
        apart = [drift for drift in heard if drift.is_still_apart[at]]
        apart.sort(key=lambda one: one.current[at] / one.floor)
        moves = [
            f"{quoted(pair.number.name)} and {quoted(pair.other.name)}: their "
            f"{'correlation' if pair.is_ranked else 'correlation ratio'} went from "
            f"{formats.value_at(before, at) or floor:z.2f} to {now[at]:z.2f}"
            for pair, floor, before, now, _ in apart[:_MOST_LISTED]
        ]
        return Words(
            "columns that went together no longer do",
            moves + [f"and {len(apart) - len(moves)} more"] * (len(apart) > len(moves)) or EASING,
            f"nearly no window of the reference came close to that{self.frame.has_lasted}" * bool(moves),
            "Look upstream for a join that pairs the wrong rows, swapped columns or a flipped sign. "
            "A column that is in several of these pairs is the likely one.",
        )

    def sizes(self) -> Iterator[Size]:
        least = least_floor(self.settings)

        def floor(values: Floats) -> float:
            known = values[np.isfinite(values)]
            if 2 * len(known) < len(values):
                return np.nan
            low, high = np.percentile(known, [1, 99])
            return float(low if low >= least else high if high <= -least else np.nan)

        for pair in watched_pairs(self.plan):
            yield Size(pair.key, "floor", self._measure(pair)[1][self.frame.has_enough_rows], floor)

    def series(self) -> Iterator[Series]:
        for pair, _, before, now, _ in self.drifts:
            yield from period_series("drift_association", (pair.number.name, pair.other.name), before, now)

    def report(self, report: Report, at: int) -> None:
        for pair, floor, *sides, apart in sorted(self.drifts, key=lambda one: not one.apart[at])[
            :SPARE_PAIRS
        ]:
            before, now = (formats.value_at(np.asarray(side), at) for side in sides)
            names = [one.name for one in pair]
            verdict = Cell("not scored") if now is None else Cell("together", "ok")
            row: Row = {
                "Columns": " and ".join(names),
                "#Reference": formats.score(before),
                "#Current": formats.score(now),
                "Verdict": Cell("apart", "investigate") if apart[at] else verdict,
            }
            record = {
                "columns": names,
                "reference": before,
                "current": now,
                "floor": floor,
                "apart": bool(apart[at]),
            }
            report.add("pairs", record, "Columns that go together", row)


SIGNALS = (Joint,)
