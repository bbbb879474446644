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
# Two versions serve together while at most this share of their rows came after their last shared step.
_MOST_ROWS_SINCE = 0.25
_MOST_DIGITS = 50


def _per_step(tally: Tally, version: str, steps: range) -> Floats:
    """Return the weight of a version's rows in each step, which the first cell counts."""
    own = select(tally, (tally.name == version) & (tally.cell == 0) & (tally.key == tally.origin))
    return np.maximum(np.bincount(own.key - steps.start, own.sums[1], len(steps)), 0)


def _matched(
    tally: Tally, versions: tuple[str, str], windows: Windows, layout: Layout
) -> list[dict[str, Counts]]:
    """Count both versions with each step weighing the same for both, as Mantel and Haenszel (1959) do."""
    steps = windows.steps
    weights = [_per_step(tally, version, steps) for version in versions]
    sides = []
    for version, own, other in zip(versions, weights, weights[::-1], strict=True):
        entries = select(tally, (tally.name == version) & (tally.origin >= steps.start))
        factor = np.nan_to_num(ratio(other, own + other) * (own > 0))[entries.origin - steps.start]
        sums = entries.sums * [factor > 0, factor, factor**2, factor]
        counts = sum_over(windows, compact(replace(entries, sums=sums, name=None)), layout.size)
        sides.append(layout.split(counts))
    return sides


@dataclass
class VersionPair:
    """Two versions that serve at once. Its lists of counts are in the order of `versions`."""

    frame: Frame
    versions: tuple[str, str]
    is_judged: Flags
    _feedback: dict[tuple[Stream, Length], list[dict[str, Counts]]] = field(default_factory=dict)

    @cached_property
    def predictions(self) -> list[dict[str, Counts]]:
        windows = self.frame.cut.steps
        layout = self.frame.plan.layouts[BY_VERSION]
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
        """Where the second version is the newer.

        The reference decides; else which began later, in seven windows; else names or traffic do.
        """
        frame = self.frame
        plan = frame.plan
        first_is_established, second_is_established = (
            version in _established(frame) for version in self.versions
        )
        if first_is_established != second_is_established:
            return frame.never | first_is_established

        assert plan.version is not None
        stop = frame.cut.steps.stop
        back = Windows(stop - LONGEST_WINDOW_FACTOR * plan.steps_per_window, stop)
        by_version = GroupBy(plan.version, VALUES_PER_KEY)
        tally = frame.timeline.tally(PREDICTIONS, (Everything(),), back.steps, by_version)
        steps = np.array(back.steps)
        weights = [
            back.holding(steps, steps) * _per_step(tally, version, back.steps) for version in self.versions
        ]
        # A version that is there in the first window may be far older.
        earliest_known = back.first + plan.steps_per_window
        first_began, second_began = (
            np.maximum(steps[(weight > 0).argmax(axis=-1)], earliest_known) for weight in weights
        )
        return np.where(
            first_began == second_began, self._second_seems_newer(*weights), second_began > first_began
        )

    def _second_seems_newer(self, first_weight: Floats, second_weight: Floats) -> Flags | bool:
        """Go by the numbers in the names if their words are the same, and else by which has less traffic."""
        first_words, first_numbers = _in_parts(self.versions[0])
        second_words, second_numbers = _in_parts(self.versions[1])
        if first_words == second_words:
            return second_numbers > first_numbers
        return np.asarray(second_weight.sum(axis=-1) < first_weight.sum(axis=-1))


def _in_parts(version: str) -> tuple[str, list[int]]:
    """Return a version's name without its digits and dots, and its numbers."""
    words = re.sub(r"[\d.]", "", version)
    numbers = [int(digits[:_MOST_DIGITS]) for digits in re.findall(r"\d+", version)]
    return words, numbers


def _established(frame: Frame) -> tuple[str | None, ...]:
    if frame.timeline.of_one_version:
        return ()  # Its reference is of whichever version serves most, which may be the newest.
    # A profile from a monitor that compared no versions knows only which of them were reviewed.
    known = frame.reference.slices.get(ESTABLISHED) or frame.reference.slices.get("version")
    return known.names if known else ()


def _serve_together(frame: Frame, tally: Tally, versions: tuple[str, str], inside: Flags) -> Flags:
    """Return the windows in which two versions shared enough steps, and did so lately.

    `inside` is [window, step].
    """
    first, second = (_per_step(tally, version, frame.cut.steps.steps) for version in versions)
    is_shared = inside & (first * second > 0)
    fewest_shared = 1 if frame.plan.batch else min(_FEWEST_SHARED_STEPS, inside.sum(axis=-1).min())
    overlap = is_shared.sum(axis=-1) >= fewest_shared

    weight = inside * (first + second)
    is_after_the_last_shared = is_shared[:, ::-1].cumsum(axis=-1)[:, ::-1] == 0
    weight_since = (weight * is_after_the_last_shared).sum(axis=-1)
    is_recent = weight_since <= _MOST_ROWS_SINCE * weight.sum(axis=-1)
    return np.asarray(overlap & is_recent)


def serving_pairs(frame: Frame) -> list[VersionPair]:
    """Pair the busiest version with each of the next few, unless both served as the reference began."""
    windows = frame.cut.steps
    tally = frame.timeline.tally_of(BY_VERSION, "rows", windows.steps)
    names, counts = sum_grouped(windows, tally, 1)
    rows = counts.rows[..., 0] * np.array([name is not None for name in names])
    serves = largest(rows, _MOST_VERSIONS) & (rows >= FEWEST_ROWS)
    is_busiest = largest(rows, 1)
    # For each two versions, the windows in which one is the busiest and the other serves beside it.
    meetings = (is_busiest & serves).T.astype(float) @ (serves & ~is_busiest)
    steps = np.array(windows.steps)
    inside = windows.holding(steps, steps)

    pairs = []
    for first, second in np.argwhere(np.triu(meetings + meetings.T)).tolist():
        versions = str(names[first]), str(names[second])
        if set(versions) <= set(_established(frame)):
            continue
        both_serve = serves[:, first] & serves[:, second]
        either_is_busiest = is_busiest[:, first] | is_busiest[:, second]
        is_judged = both_serve & either_is_busiest & _serve_together(frame, tally, versions, inside)
        if is_judged.any():
            pairs.append(VersionPair(frame, versions, is_judged))
    return pairs
