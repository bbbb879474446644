"""These signals page for a value of a slice that surely misses an objective, and is worse than the rest."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from drift_exporter.addons.slice_objectives.keys import promised_slices
from drift_exporter.addons.slice_objectives.parts import BySlice, Promised, widening
from drift_exporter.addons.slice_objectives.words import row_of, words_of_a_slice
from drift_exporter.indicators.indicator import indicators_of
from drift_exporter.indicators.objective import Objective
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Clock, Metric, Pager, Series, Signal, Size
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.indicators import Indicators, record_of
from drift_exporter.signals.objectives import Objectives, series_of_objective
from drift_exporter.signals.pages import Pages
from drift_exporter.signals.slice_tables import MOST_REPORTED
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held
from drift_exporter.streams import Group


def _slices(plan: Plan) -> list[str]:
    return [name for name in promised_slices(plan.settings) if name in plan.slices]


def _steps_in(plan: Plan, length: Length) -> int:
    return -(-plan.settings.slo_windows[length] // plan.step)


class SliceObjectives(Signal):
    """The signal that counts, publishes and reports each objective by slice."""

    metrics = Objectives.metrics | {
        "drift_slo_slice_values": Metric(
            "Values of a slice that have enough events to be held to an objective", ("slo", "slice")
        )
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for indicator, name in product(indicators_of(plan), _slices(plan)):
            if indicator.promise and indicator.promise.sides:
                for key, dimension in {**indicator.counted, **indicator.promise.counted}.items():
                    yield indicator.stream.by(name), key, dimension

    @cached_property
    def every(self) -> list[BySlice]:
        pairs = product(self.frame[Indicators].stated(), _slices(self.plan))
        return [BySlice(objective, name) for objective, name in pairs]

    @cached_property
    def _latest(self) -> "SliceObjectives":
        """The same at the last step end, where these pages are decided."""
        return self.frame.at_step_ends()[SliceObjectives]

    @cached_property
    def judged_values(self) -> list[Integers]:
        """For each objective and slice, how many values each window can judge."""
        found = []
        for sliced in self.every:
            events = sliced.together.estimate("slow").rows.reshape(sliced.is_named.shape)
            found.append((sliced.is_named & (events >= sliced.together.fewest)).sum(axis=-1))
        return found

    @cached_property
    def _standing(self) -> list[tuple[Objective, Flags]]:
        """The values that page in some window, each with where."""
        pagers = self.frame.every(SlicePages)
        breaches = {subject: flags for pager in pagers for subject, flags in pager.breaches.items()}
        return [
            (sliced.of_value(index), breaches[subject])
            for sliced in self.every
            for index, subject in enumerate(sliced.subjects)
            if subject in breaches
        ]

    @cached_property
    def _worst(self) -> list[tuple[BySlice, Any, Any]]:
        """Each objective and slice, with its values' estimates and their margins, as [window, value]."""
        found = []
        for sliced in self.every:
            shape = sliced.is_named.shape
            estimates = np.reshape(sliced.together.estimate("main"), (4, *shape))
            margins = sliced.together.worst_compliance("main").upper.reshape(shape)
            found.append((sliced, estimates, np.where(sliced.is_named, margins, np.nan)))
        return found

    def series(self) -> Iterator[Series]:
        latest = self._latest
        windows = slice(-len(self.frame.times), None)
        for (sliced, _, _), judged in zip(latest._worst, latest.judged_values, strict=True):
            yield Series("drift_slo_slice_values", (sliced.whole.name, sliced.slice), judged[windows])
        # A page's link leads to the panels of its subject.
        for objective, stands in latest._standing:
            for series in series_of_objective(objective):
                yield series._replace(values=np.where(stands, series.values, np.nan)[windows])

    def report(self, report: Report, at: int) -> None:
        from_the_end = self.frame.from_the_end(at)
        breached = {finding.subject for finding in report.findings if finding.tier == "page"}
        for sliced, estimates, margins in self._latest._worst:
            margin = margins[from_the_end]
            is_breached = np.array([str(subject) in breached for subject in sliced.subjects], bool)
            lowest = np.argsort(margin, kind="stable")[:MOST_REPORTED]
            shown = [*np.flatnonzero(is_breached), *lowest[np.isfinite(margin[lowest])]]
            for index in dict.fromkeys(shown):
                place = sliced.subjects[index].place
                record = {"name": sliced.whole.name, "slice": place.slice, "slice_value": place.value}
                record |= record_of(estimates[:, :, index], from_the_end)
                record |= {"breached": bool(is_breached[index])}
                report.add("objective_slices", record, "Objectives by slice", row_of(sliced.together, record))


class SlicePages(Pager):
    """The pages, which are decided at step ends."""

    def _by_slice(self, frame: Frame) -> list[BySlice]:
        return [sliced for sliced in frame[SliceObjectives].every if sliced.whole.clock is self.clock]

    @cached_property
    def breaches(self) -> dict[Promised, Flags]:
        return self._breaches(0)

    def _breaches(self, earlier_steps: int) -> dict[Promised, Flags]:
        """Return where each value that pages does so, from so many steps before the frame's."""
        frame = self.frame
        if not frame.cut.is_rolling:
            return self._in_fixed_windows()
        ends = np.arange(frame.times[0] - earlier_steps * self.plan.step, frame.times[-1] + 1, self.plan.step)
        if ends[-1] > frame.timeline.now:
            return self._work_out(ends)  # A step that is still open may change.
        return frame.timeline.settled(
            ("slice pages", self.clock, ends[0], ends[-1]), lambda: self._work_out(ends)
        )

    def _in_fixed_windows(self) -> dict[Promised, Flags]:
        found = {}
        for sliced in self._by_slice(self.frame):
            whole_is_breached = self.frame[Pages].paged(sliced.whole.indicator.topic, 0)
            for index in _suspects(sliced, "main"):
                holds = _stands_out(sliced, index, "main") & ~whole_is_breached
                found[sliced.subjects[index]] = holds
        return {subject: holds for subject, holds in found.items() if holds.any()}

    def _work_out(self, ends: Integers) -> dict[Promised, Flags]:
        slow = _steps_in(self.plan, "slow")
        found = {}
        # A page begins within a slow window of any time at which it stands.
        recent = Frame.along(self.frame.timeline, ends, slow)
        if any(_suspects(sliced, *recent.cut.titles) for sliced in self._by_slice(recent)):
            frame = Frame.along(self.frame.timeline, ends, 2 * slow)
            for sliced in self._by_slice(frame):
                for index in _suspects(sliced, *frame.cut.titles):
                    found[sliced.subjects[index]] = _pages(frame, sliced, index)[-len(ends) :]
        return {subject: stands for subject, stands in found.items() if stands.any()}

    def paged(self, topic: str, earlier_steps: int) -> Flags:
        names = [sliced.whole.name for sliced in self._by_slice(self.frame) if _topic(sliced) == topic]
        never = np.zeros(earlier_steps + len(self.frame.times), dtype=bool)
        breaches = self._breaches(earlier_steps) if names else {}
        on_topic = (flags for subject, flags in breaches.items() if subject.objective in names)
        return np.asarray(np.any([never, *on_topic], axis=0))

    def findings(self) -> Iterator[Finding]:
        topics = {sliced.whole.name: _topic(sliced) for sliced in self._by_slice(self.frame)}
        for subject, holds in self.breaches.items():
            topic = topics[subject.objective]
            yield Finding(
                "SLOBreach", subject, holds, SlicePages.words, must_last=False, topic=topic, is_transient=True
            )

    def words(self, subject: Promised, at: int) -> Words:
        (sliced,) = (
            sliced
            for sliced in self._by_slice(self.frame)
            if (sliced.whole.name, sliced.slice) == (subject.objective, subject.place.slice)
        )
        return words_of_a_slice(sliced, subject, at)

    def sizes(self) -> Iterator[Size]:
        """Yield what each value's scale learns, which is how far its own windows vary."""
        for sliced in self._by_slice(self.frame):
            whole = sliced.whole
            if not list(whole.scale.sizes(whole.measure.sums("plain"))):
                continue
            for index, subject in enumerate(sliced.subjects):
                for size in whole.scale.sizes(sliced.of_value(index).measure.sums("main")):
                    yield size._replace(subject=str(subject), values=size.values * widening(whole.scale))


class SlicePagesOfLabels(SlicePages):
    clock = Clock.LABELS


def _topic(sliced: BySlice) -> str:
    return sliced.whole.indicator.topic


def _suspects(sliced: BySlice, *lengths: Length) -> list[int]:
    """Return the values that surely miss the objective in any window of these lengths."""
    if not sliced.subjects:
        return []
    missed = np.any([sliced.together.is_surely_missed(length) for length in lengths], axis=0)
    return list(np.flatnonzero((missed.reshape(sliced.is_named.shape) & sliced.is_named).any(axis=0)))


def _stands_out(sliced: BySlice, index: int, length: Length) -> Flags:
    """Return where a named value surely misses the objective, and is surely worse than the other rows."""
    own = sliced.of_value(index)
    rest = sliced.of_the_rest(index)
    is_worse = own.worst_compliance(length).upper < rest.worst_compliance(length).value
    return np.asarray(sliced.is_named[:, index] & own.is_surely_missed(length) & is_worse)


def _pages(frame: Frame, sliced: BySlice, index: int) -> Flags:
    """Return where a value pages. A window that remembers an earlier page begins none, as that is no news."""
    plan = frame.plan
    objective = sliced.of_value(index)
    whole_has_paged = frame[Pages].paged(_topic(sliced), 0)

    def is_news(length: Length, told: Flags) -> Flags:
        return _stands_out(sliced, index, length) & ~held(told, _steps_in(plan, length) + plan.hold_steps)

    slow = _steps_in(plan, "slow")
    is_over = ~objective.breaches(fearing_the_worst=False)
    lately = is_news("fast", whole_has_paged) | is_news("main", whole_has_paged)
    has_just_ended = is_over & np.append(False, held(lately, slow, is_over)[:-1])
    has_recovered = objective.worst_compliance("main").value >= 0
    slowly = is_news("slow", whole_has_paged | has_just_ended) & ~has_recovered
    return held(lately | slowly, slow, is_over)


SIGNALS = (SliceObjectives, SlicePages, SlicePagesOfLabels)
