"""This signal finds a bad window that was already over when its labels came, and so never paged."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Indicator
from drift_exporter.monitor.cuts import InsideLoad
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.loads import Load
from drift_exporter.monitor.signal import Clock, Signal
from drift_exporter.monitor.timeline import stated_patience
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.roles import FallWatcher
from drift_exporter.stats.counts import Flags, Floats, Integers
from drift_exporter.streams import LABELS, Stream


class Standing(NamedTuple):
    """How one indicator stood in each window of a frame."""

    indicator: Indicator
    is_bad: Flags
    badness: Floats
    """The worst window has the most."""
    values: list[str]
    events: Floats
    held_against: str


class Stretch(NamedTuple):
    """Some windows whose labels may all have come at once."""

    ends: Integers
    """Each window's predictions end at one of these times."""
    standings: list[Standing]


def _standings(frame: Frame, stream: Stream) -> list[Standing]:
    found = []
    for objective in frame[Indicators].stated():
        if objective.indicator.stream == stream:
            judged = objective.judged(objective.sides[0], "main")
            is_bad = objective.is_surely_missed("main")
            badness = -objective.worst_compliance("main").upper
            values = list(map(objective.scale.spell, judged.value.tolist()))
            target = f"an objective of {objective.spelled_targets}"
            found.append(Standing(objective.indicator, is_bad, badness, values, judged.rows, target))
    for watcher in frame.every(FallWatcher):
        for measure, has_fallen, size in watcher.falls(stream, "main"):
            now = measure.estimate("main")
            values = list(map(formats.amount, now.value.tolist()))
            before = f"{formats.amount(measure.reference_at(0))} in the reference"
            found.append(Standing(measure.indicator, has_fallen, size, values, now.rows, before))
    return found


class EarlierWindows(Signal):
    clock = Clock.PRESENT
    is_live_only = True

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.feedback)

    @cached_property
    def _step_ends(self) -> Integers:
        return self.frame.times // self.plan.step * self.plan.step

    def _in_load(self, stream: Stream, load: Load) -> Stretch:
        cut = InsideLoad(self.frame.timeline, stream, load)
        standings = _standings(Frame(self.plan, self.frame.reference, cut), stream)
        return Stretch(cut.times - load.delay * self.plan.step, standings)

    def _since(self, stream: Stream, first_end: int) -> Stretch:
        ends = np.arange(first_end, self._step_ends[-1] + 1, self.plan.step)
        return Stretch(ends, _standings(Frame.along(self.frame.timeline, ends), stream))

    def _of_loads(self, stream: Stream) -> Iterator[tuple[Stretch, Flags]]:
        """A load is news for a window, and for as long as little has come since."""
        loads = self.frame.rolling.loads(stream)
        stops = self._step_ends // self.plan.step
        latest = loads.latest(stops)
        window = self.plan.steps_per_window
        recent = loads.among(range(stops[0] - window, stops[-1]))
        for load in dict.fromkeys([*filter(None, latest), *recent]):
            is_new = (stops >= load.came.stop) & (stops < load.came.stop + window)
            is_news = is_new | np.array([load == newest for newest in latest])
            work_out = partial(self._in_load, stream, load)
            yield self.frame.timeline.settled(("in load", stream, load), work_out), is_news[:, None]

    def _of_undated(self, stream: Stream, patience: int) -> Iterator[tuple[Stretch, Flags]]:
        """Nothing says when labels without a time came, except that it may take them `expect_every`."""
        own_ends = self._step_ends[:, None]
        back = (patience - self.settings.slo_windows["main"]) // self.plan.step * self.plan.step
        if back > 0:
            work_out = partial(self._since, stream, self._step_ends[0] - back)
            key = "undated", stream, self._step_ends[0], self._step_ends[-1]
            stretch = self.frame.timeline.settled(key, work_out)
            # A window that still waits for some of its labels may have got the wrong answers first.
            labelled = self.frame.cut.review_times if stream == LABELS else self._step_ends
            yield stretch, (stretch.ends >= own_ends - back) & (stretch.ends <= labelled[:, None])

    def _stretches(self, stream: Stream) -> Iterator[tuple[Stretch, Flags]]:
        """Each stretch comes with the flags [own window, its window] of what may have been passed over."""
        if self.plan.is_undated(stream):
            return self._of_undated(stream, stated_patience(self.plan, stream) or 0)
        return self._of_loads(stream)

    @cached_property
    def _passed_over(self) -> list[tuple[Stretch, Standing, Flags]]:
        """Each indicator that was bad, with the flags [own window, its window] of where."""
        found = []
        for stream in self.plan.feedback:
            for stretch, is_unseen in self._stretches(stream):
                if bad := [was for was in stretch.standings if was.is_bad.any()]:
                    is_bad_now = {now.indicator.name: now.is_bad for now in _standings(self.frame, stream)}
                    for was in bad:
                        is_over = ~is_bad_now[was.indicator.name][:, None]
                        found.append((stretch, was, is_unseen & was.is_bad & is_over))
        return found

    def findings(self) -> Iterator[Finding]:
        for _, was, where in self._passed_over:
            yield Finding(
                "QualityAtRisk",
                "earlier_window",
                np.asarray(where.any(axis=-1)),
                EarlierWindows._words,
                topic=was.indicator.topic,
                is_transient=True,
            )

    def _words(self, _: str, at: int) -> Words:
        sentences = []
        for stretch, was, where in self._passed_over:
            if where[at].any():
                worst = int(np.argmax(np.where(where[at], was.badness, -np.inf)))
                end = formats.weekday_moment(stretch.ends[worst])
                start = formats.weekday_moment(stretch.ends[worst] - self.settings.slo_windows["main"])
                measured = f"the {was.indicator.wording.measure} was {was.values[worst]}"
                of_rows = f"{was.events[worst]:.0f} predictions of {start} to {end} UTC"
                sentences.append(f"{measured} for {of_rows}, against {was.held_against}.")
        first, *others = sentences or [EASING]
        return Words(
            "late labels show an earlier fall in quality",
            " ".join([first, *map(formats.capitalized, others)]),
            "beyond chance. The newest labelled window does not show it, so it does not page.",
            "Find out what changed at that time, and whether those answers need to be put right. "
            "`drift-exporter report --windows 1d` has a line for each day.",
            quality="",
            lead="What happened",
        )
