"""Two versions are counted over the steps in which both served, and one of them is found to be the newer."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Layout
from drift_exporter.monitor.windows import VALUES_PER_KEY, Windows, sum_grouped, sum_over
from drift_exporter.signals.grouping import largest
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import GroupBy, Rows, Steps, Tally
from drift_exporter.sources.tallies import compact, select
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.streams import BY_VERSION, PREDICTIONS, Group, Stream

ESTABLISHED = "versions:established"
FEWEST_ROWS = 10
_MOST_VERSIONS = 5
# A cut-over from one version to the next falls within one step.
_FEWEST_SHARED_STEPS = 2
_MOST_ROWS_SINCE = 0.25


def _per_step(tally: Tally, version: str, steps: range) -> Floats:
    """This is the weight of a version's rows, which the first cell counts."""
    own = select(tally, (tally.name == version) & (tally.cell == 0) & (tally.key == tally.origin))
    return np.maximum(np.bincount(own.key - steps.start, own.sums[1], len(steps)), 0)


def _matched(
    tally: Tally, versions: tuple[str, str], windows: Windows, layout: Layout
) -> list[dict[str, Counts]]:
    """Each step weighs the same for both versions, as in the test of Mantel and Haenszel (1959)."""
    steps, sides = windows.steps, []
    weights = [_per_step(tally, version, steps) for version in versions]
    for version, own, other in zip(versions, weights, weights[::-1], strict=True):
        entries = select(tally, (tally.name == version) & (tally.origin >= steps.start))
        factor = np.nan_to_num(ratio(other, own + other) * (own > 0))[entries.origin - steps.start]
        sums = entries.sums * [factor > 0, factor, factor**2, factor]
        counts = sum_over(windows, compact(replace(entries, sums=sums, name=None)), layout.size)
        sides.append(layout.split(counts))
    return sides


@dataclass
class VersionPair:
    frame: Frame
    versions: tuple[str, str]
    is_judged: Flags
    _feedback: dict[tuple[Stream, Length], list[dict[str, Counts]]] = field(default_factory=dict)

    @cached_property
    def predictions(self) -> list[dict[str, Counts]]:
        windows, layout = self.frame.cut.steps, self.frame.plan.layouts[BY_VERSION]
        tally = self.frame.timeline.whole_tally(BY_VERSION, windows.steps)
        return _matched(tally, self.versions, windows, layout)

    def feedback(self, stream: Stream, length: Length) -> list[dict[str, Counts]]:
        if (stream, length) not in self._feedback:
            windows, tally = self._by_step(stream.by("version"), length)
            layout = self.frame.plan.layouts[stream.by("version")]
            self._feedback[stream, length] = _matched(tally, self.versions, windows, layout)
        return self._feedback[stream, length]

    def _by_step(self, group: Group, length: Length) -> tuple[Windows, Tally]:
        frame = self.frame
        if frame.cut.is_rolling:
            windows = frame.rolling.windows(group.stream, length)
            return windows, frame.timeline.whole_tally(group, windows.steps)
        # In fixed windows, feedback goes with its prediction however late it came.
        windows = frame.cut.steps
        step = frame.plan.step
        rows = Rows("reviewed", windows.steps.start * step, windows.steps.stop * step, frame.timeline.now)
        dimensions, by_version = frame.plan.breakdown(group)
        source = frame.cut.source.of_feedback(group.stream.source_name)
        count = partial(source.count, rows, dimensions, Steps(step), by_version)
        return windows, frame.timeline.settled((group, rows), count)

    @cached_property
    def second_is_newer(self) -> Flags:
        """The reference decides; else which began later, in seven windows; else names or traffic do."""
        frame, plan, (first, second) = self.frame, self.frame.plan, self.versions
        if (first in (established := _established(frame))) != (second in established):
            return frame.never | (first in established)
        assert plan.version is not None
        back = Windows(
            frame.cut.steps.stop - LONGEST_WINDOW_FACTOR * plan.steps_per_window, frame.cut.steps.stop
        )
        tally = frame.timeline.tally(
            PREDICTIONS, (Everything(),), back.steps, GroupBy(plan.version, VALUES_PER_KEY)
        )
        steps = np.array(back.steps)
        weights = [
            back.holding(steps, steps) * _per_step(tally, version, back.steps) for version in self.versions
        ]
        # One that is there in the first window may be far older.
        began = [
            np.maximum(steps[(one > 0).argmax(axis=-1)], back.first + plan.steps_per_window)
            for one in weights
        ]
        (words, numbers), (other_words, other_numbers) = map(_in_parts, self.versions)
        otherwise = (
            other_numbers > numbers
            if words == other_words
            else weights[1].sum(axis=-1) < weights[0].sum(axis=-1)
        )
        return np.where(began[0] == began[1], otherwise, began[1] > began[0])


def _in_parts(version: str) -> tuple[str, list[int]]:
    return re.sub(r"[\d.]", "", version), [int(digits[:50]) for digits in re.findall(r"\d+", version)]


def _established(frame: Frame) -> tuple[str | None, ...]:
    # A profile from a monitor that compared no versions knows only which of them were reviewed.
    known = frame.reference.slices.get(ESTABLISHED) or frame.reference.slices.get("version")
    return known.names if known else ()


def serving_pairs(frame: Frame) -> list[VersionPair]:
    """The busiest version is paired with each of the next few, unless both served as the reference began."""
    windows, steps = frame.cut.steps, np.array(frame.cut.steps.steps)
    tally = frame.timeline.tally_of(BY_VERSION, "rows", windows.steps)
    names, counts = sum_grouped(windows, tally, 1)
    rows = counts.rows[..., 0] * np.array([name is not None for name in names])
    serves, busiest = largest(rows, _MOST_VERSIONS) & (rows >= FEWEST_ROWS), largest(rows, 1)
    inside, pairs = windows.holding(steps, steps), []
    chosen = (busiest & serves).T.astype(float) @ (serves & ~busiest)
    for one, other in np.argwhere(np.triu(chosen + chosen.T)).tolist():
        versions = str(names[one]), str(names[other])
        if set(versions) <= set(_established(frame)):
            continue
        first, second = (_per_step(tally, version, windows.steps) for version in versions)
        shared, both = inside & (first * second > 0), inside * (first + second)
        since = (both * (shared[:, ::-1].cumsum(axis=-1)[:, ::-1] == 0)).sum(axis=-1)
        overlaps = shared.sum(axis=-1) >= (
            1 if frame.plan.batch else min(_FEWEST_SHARED_STEPS, inside.sum(axis=-1).min())
        )
        is_judged = serves[:, one] & serves[:, other] & (busiest[:, one] | busiest[:, other])
        is_judged &= overlaps & (since <= _MOST_ROWS_SINCE * both.sum(axis=-1))
        pairs += [VersionPair(frame, versions, is_judged)] * bool(is_judged.any())
    return pairs
