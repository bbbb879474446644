"""Columns that no longer go together, though each may look as it did."""

import json
from collections.abc import Iterator
from functools import cached_property, partial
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
from drift_exporter.monitor.reference.limits import FEWEST_WINDOWS, limit_key
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Metric, Series, Signal, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted, with_the_rest_counted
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
"""Columns get further partners only while there are fewer pairs than this."""
# A pair is a candidate if its sample comes within this of the least floor.
_SAMPLE_LEEWAY = 0.05
# A pair comes apart under the first share of its floor, and stays apart under the second.
_APART_SHARE = 1 / 4
_STILL_APART_SHARE = 1 / 2
# It must also be this far from its floor, so that chance does not explain it.
_STANDARD_ERRORS = 3
_LONG_ENOUGH = 4 * SECONDS_IN["w"] - SECONDS_IN["d"]
_MOST_PARTNERS = 3
_MOST_LISTED = 3
PAIRS = Part[list[tuple[str, str]]](
    ("bins", "pairs"), lambda pairs, _: pairs, lambda pairs: list(map(tuple, pairs))
)
"""The columns that may go together. The first of each pair is numeric."""


class Pair(NamedTuple):
    """A numeric column, and another that may go with it."""

    number: Watched
    other: Watched

    @property
    def key(self) -> str:
        return f"pair:{json.dumps([self.number.name, self.other.name])}"

    @property
    def is_ranked(self) -> bool:
        return isinstance(self.other.bins, NumericBins)

    @property
    def matters(self) -> bool:
        return self.number.matters and self.other.matters

    @property
    def muted_with(self) -> tuple[Mutable, ...]:
        return self.number.mutable, self.other.mutable


class PairDrift(NamedTuple):
    """A pair's association, in the reference and in each window."""

    pair: Pair
    floor: float
    """Nearly all of the reference's windows were at least this far from 0, and on this side of it."""
    reference: Floats
    current: Floats
    apart: Flags

    @property
    def is_still_apart(self) -> Flags:
        is_low = self.current / self.floor < _STILL_APART_SHARE
        return is_low & self.pair.matters


class Association(NamedTuple):
    """How closely a pair goes together. The arrays are [window]."""

    reference: Floats
    current: Floats
    error: Floats
    """The standard error of the current value, were it 0."""


def least_floor(settings: MonitorSettings) -> float:
    start, end = settings.reference.period or (0, 0)
    return LEAST_FLOOR if end - start >= _LONG_ENOUGH else LEAST_FLOOR_IF_SHORT


@once_per_plan
def watched_pairs(plan: Plan) -> list[Pair]:
    """Return the candidates until limits are learned, and from then on those that got a floor."""
    columns = {column.name: column for column in watched_columns(plan) if column.has_own_bins}
    pairs = [
        Pair(columns[number], columns[other])
        for number, other in plan.binning.get(PAIRS) or ()
        if number in columns and other in columns
    ]
    if not plan.limits:
        return pairs
    return [pair for pair in pairs if limit_key(pair.key, "floor") in plan.limits]


def _closest(strength: Floats, least: float) -> list[tuple[int, int]]:
    """Pair each column with its closest partner, and a few with more, so that pairs stay few."""
    numbers, columns = strength.shape
    square = np.zeros((columns, columns))
    square[:numbers] = strength.round(6)
    square = np.maximum(square, square.T) * (1 - np.eye(columns))
    partners_by_rank = np.argsort(-square, kind="stable").T[:_MOST_PARTNERS]
    chosen: set[tuple[int, int]] = set()
    for rank, partners in enumerate(partners_by_rank):
        for column, partner in enumerate(partners.tolist()):
            has_room = rank == 0 or len(chosen) < SPARE_PAIRS
            if has_room and square[column, partner] >= least:
                chosen.add((min(column, partner), max(column, partner)))
    return sorted(chosen)


def _learn_floor(least: float, associations: Floats) -> float:
    """Return how far from 0 nearly all windows stayed, or NaN if that is under `least` or unknown."""
    known = associations[np.isfinite(associations)]
    if 2 * len(known) < len(associations):
        return np.nan
    low, high = np.percentile(known, [1, 99])
    if low >= least:
        return float(low)
    if high <= -least:
        return float(high)
    return np.nan


def _describe_move(drift: PairDrift, at: int) -> str:
    pair = drift.pair
    measure = "correlation" if pair.is_ranked else "correlation ratio"
    before = formats.value_at(drift.reference, at)
    if before is None:
        before = drift.floor
    return (
        f"{quoted(pair.number.name)} and {quoted(pair.other.name)}: "
        f"their {measure} went from {before:z.2f} to {drift.current[at]:z.2f}"
    )


class Joint(Signal):
    """The signal that watches pairs of columns which went together in the reference."""

    is_of_one_version = True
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
        settings = learning.settings
        period = learning.period
        columns = learning.binning.columns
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
        if not (period and spreads and learning.totals[period]):
            return
        if period.end - period.start < FEWEST_WINDOWS * settings.window:
            return
        _, numbers, texts = learning.source.sample_rows(
            period,
            {field_named(settings, name): spread for name, spread in spreads.items()},
            [field_named(settings, name) for name in values],
            SAMPLE_ROWS,
            {0: learning.totals[period]},
        )
        codes = [
            [named.index(text) if text in named else -1 for text in column]
            for named, column in zip(values.values(), texts, strict=True)
        ]
        strength = strengths(numbers, np.array(codes, dtype=np.int64))
        chosen = _closest(strength, least_floor(settings) - _SAMPLE_LEEWAY)
        names = [*spreads, *values]
        learning.binning.put(PAIRS, [(names[number], names[other]) for number, other in chosen])

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for pair in watched_pairs(plan):
            yield PREDICTIONS.detail, pair.key, Cross(*(column.dimension(coarse=True) for column in pair))

    def _measure(self, pair: Pair) -> Association:
        before, now = (side.filled for side in self.frame.sides(PREDICTIONS, pair.key))
        measure = rank_correlation if pair.is_ranked else rank_correlation_ratio
        rows = now.rows.sum(axis=(1, 2))
        is_scored = self.frame.has_enough_rows & (rows >= self.thresholds.min_reviews)
        return Association(
            reference=measure(before),
            current=np.where(is_scored, measure(now), np.nan),
            error=1 / np.sqrt(np.maximum(rows, 1)),
        )

    @cached_property
    def drifts(self) -> list[PairDrift]:
        if not self.plan.limits:
            return []
        return [self._drift_of(pair) for pair in watched_pairs(self.plan)]

    def _drift_of(self, pair: Pair) -> PairDrift:
        floor = self.plan.limits[limit_key(pair.key, "floor")]
        before, now, error = self._measure(pair)
        has_fallen = now / floor < _APART_SHARE
        is_sure = abs(now - floor) > _STANDARD_ERRORS * error
        return PairDrift(pair, floor, before, now, apart=has_fallen & is_sure & pair.matters)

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
        apart.sort(key=lambda drift: drift.current[at] / drift.floor)
        moves = [_describe_move(drift, at) for drift in apart[:_MOST_LISTED]]
        moves = with_the_rest_counted(moves, len(apart))
        return Words(
            "columns that went together no longer do",
            moves or EASING,
            f"nearly no window of the reference came close to that{self.frame.has_lasted}" if moves else "",
            "Look upstream for a join that pairs the wrong rows, swapped columns or a flipped sign. "
            "A column that is in several of these pairs is the likely one.",
        )

    def sizes(self) -> Iterator[Size]:
        learn = partial(_learn_floor, least_floor(self.settings))
        for pair in watched_pairs(self.plan):
            yield Size(pair.key, "floor", self._measure(pair).current[self.frame.has_enough_rows], learn)

    def series(self) -> Iterator[Series]:
        for pair, _, before, now, _ in self.drifts:
            yield from period_series("drift_association", (pair.number.name, pair.other.name), before, now)

    def report(self, report: Report, at: int) -> None:
        apart_first = sorted(self.drifts, key=lambda drift: not drift.apart[at])
        for drift in apart_first[:SPARE_PAIRS]:
            before = formats.value_at(drift.reference, at)
            now = formats.value_at(drift.current, at)
            names = [column.name for column in drift.pair]
            if drift.apart[at]:
                verdict = Cell("apart", "investigate")
            elif now is None:
                verdict = Cell("not scored")
            else:
                verdict = Cell("together", "ok")
            row: Row = {
                "Columns": " and ".join(names),
                "#Reference": formats.score(before),
                "#Current": formats.score(now),
                "Verdict": verdict,
            }
            record = {
                "columns": names,
                "reference": before,
                "current": now,
                "floor": drift.floor,
                "apart": bool(drift.apart[at]),
            }
            report.add("pairs", record, "Columns that go together", row)


SIGNALS = (Joint,)
