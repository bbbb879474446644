"""This signal finds a bad window that was already over when its labels came, and so never paged."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import InsideLoad
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.loads import Load
from drift_exporter.monitor.plan import Feedback, Rated
from drift_exporter.monitor.signal import Finding, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.ratings import Ratings
from drift_exporter.stats.counts import Flags, Floats, Integers


class Measure(NamedTuple):
    """How one objective or rating stood in each window of a frame."""

    name: str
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
    measures: list[Measure]


def _measures(frame: Frame, counted: Feedback) -> list[Measure]:
    found = []
    for objective in frame[Objectives].stated():
        if objective.group.counted == counted:
            judged = objective.judged("main")
            is_bad = frame[Objectives].is_surely_missed(objective, "main")
            badness = -objective.compliance("main")[0].upper
            values = list(map(objective.spell, judged.share.tolist()))
            target = f"an objective of {objective.spell(objective.target)}"
            found.append(Measure(objective.measure, is_bad, badness, values, judged.rows, target))
    if isinstance(counted, Rated) and not found:
        ratings = frame[Ratings]
        is_bad, badness = ratings.has_fallen(counted.name, "main")
        now = ratings.moments(counted.name, "main")
        values = list(map(formats.amount, now.mean.tolist()))
        before = f"{formats.amount(ratings.reference[counted.name].mean[0])} in the reference"
        found.append(Measure(f"mean of {quoted(counted.name)}", is_bad, badness, values, now.rows, before))
    return found


class EarlierWindows(Signal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.labels or settings.ratings)

    @cached_property
    def _step_ends(self) -> Integers:
        return self.frame.times // self.plan.step * self.plan.step

    def _in_load(self, counted: Feedback, load: Load) -> Stretch:
        cut = InsideLoad(self.frame.timeline, counted, load)
        measures = _measures(Frame(self.plan, self.frame.reference, cut), counted)
        return Stretch(cut.times - load.delay * self.plan.step, measures)

    def _since(self, counted: Feedback, first_end: int) -> Stretch:
        ends = np.arange(first_end, self._step_ends[-1] + 1, self.plan.step)
        return Stretch(ends, _measures(Frame.along(self.frame.timeline, ends), counted))

    def _of_loads(self, counted: Feedback) -> Iterator[tuple[Stretch, Flags]]:
        """A load is news for a window, and for as long as little has come since."""
        loads = self.frame.rolling.loads(counted)
        stops = self._step_ends // self.plan.step
        latest = loads.latest(stops)
        window = self.plan.steps_per_window
        recent = loads.among(range(stops[0] - window, stops[-1]))
        for load in dict.fromkeys([*filter(None, latest), *recent]):
            is_new = (stops >= load.came.stop) & (stops < load.came.stop + window)
            is_news = is_new | np.array([load == newest for newest in latest])
            work_out = partial(self._in_load, counted, load)
            yield self.frame.timeline.settled(("in load", counted, load), work_out), is_news[:, None]

    def _of_undated(self, counted: Feedback, patience: int) -> Iterator[tuple[Stretch, Flags]]:
        """Nothing says when labels without a time came, except that it may take them `expect_every`."""
        own_ends = self._step_ends[:, None]
        back = (patience - self.settings.slo_windows["main"]) // self.plan.step * self.plan.step
        if back > 0:
            work_out = partial(self._since, counted, self._step_ends[0] - back)
            key = "undated", counted, self._step_ends[0], self._step_ends[-1]
            stretch = self.frame.timeline.settled(key, work_out)
            # A window that still waits for some of its labels may have got the wrong answers first.
            labelled = self._step_ends if isinstance(counted, Rated) else self.frame.rolling.review_times
            yield stretch, (stretch.ends >= own_ends - back) & (stretch.ends <= labelled[:, None])

    def _stretches(self, counted: Feedback) -> Iterator[tuple[Stretch, Flags]]:
        """Each stretch comes with the flags [own window, its window] of what may have been passed over."""
        verdicts = self.settings.ratings[counted.name] if isinstance(counted, Rated) else self.settings.labels
        assert verdicts is not None
        is_undated = verdicts.time is None if isinstance(counted, Rated) else self.settings.labels_are_untimed
        return (
            self._of_undated(counted, verdicts.expect_every or 0) if is_undated else self._of_loads(counted)
        )

    @cached_property
    def _passed_over(self) -> list[tuple[Stretch, Measure, Flags]]:
        """Each measure that was bad, with the flags [own window, its window] of where."""
        streams: list[Feedback] = [*map(Rated, self.settings.ratings)]
        if self.settings.labels:
            streams.append("reviews")
        found = []
        for counted in streams:
            for stretch, is_unseen in self._stretches(counted):
                if bad := [measure for measure in stretch.measures if measure.is_bad.any()]:
                    is_bad_now = {now.name: now.is_bad[:, None] for now in _measures(self.frame, counted)}
                    found += [(stretch, was, is_unseen & was.is_bad & ~is_bad_now[was.name]) for was in bad]
        return found

    def conclusions(self, standing: Mapping[tuple[str, str], Finding]) -> Iterator[Finding]:
        if not self.frame.is_rolling or not self._passed_over:
            return
        holds = np.any([where.any(axis=-1) for _, _, where in self._passed_over], axis=0)
        for objective in self.frame[Objectives].stated():
            if objective.group.counted != "predictions":
                holds &= ~standing["SLOBreach", objective.name].holds
        yield Finding("QualityAtRisk", "earlier_window", holds, EarlierWindows._words, is_transient=True)

    def _words(self, _: str, at: int) -> Words:
        sentences = []
        for stretch, measure, where in self._passed_over:
            if where[at].any():
                worst = int(np.argmax(np.where(where[at], measure.badness, -np.inf)))
                end = formats.weekday_moment(stretch.ends[worst])
                start = formats.weekday_moment(stretch.ends[worst] - self.settings.slo_windows["main"])
                sentences.append(
                    f"the {measure.name} was {measure.values[worst]} for {measure.events[worst]:.0f} "
                    f"predictions of {start} to {end} UTC, against {measure.held_against}."
                )
        return Words(
            "late labels show an earlier fall in quality",
            " ".join([sentences[0], *map(formats.capitalized, sentences[1:])]),
            "beyond chance. The newest labelled window does not show it, so it does not page.",
            "Find out what changed at that time, and whether those answers need to be put right. "
            "`drift-exporter report --windows 1d` has a line for each day.",
            quality="",
            lead="What happened",
        )
