"""Change detectors, run on the reviews in order of arrival. A restart moves no event."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from drift_exporter.addons.detectors.statistic import DETECTORS, Detectors, replay
from drift_exporter.monitor.cache.kept import kept_by_key
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.signal import LabelSignal, Metric, Series
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.actions import read_wrong_answers
from drift_exporter.signals.agreement import ReviewAgreement, risk
from drift_exporter.signals.roles import Diagnoser
from drift_exporter.sources.dimensions import Arrival, Cross, Dimension, filled_cells
from drift_exporter.sources.tallies import select
from drift_exporter.stats.counts import Flags, Floats, Integers
from drift_exporter.streams import LABELS, Group

ARRIVAL_SLOTS = 360
EPOCH_WINDOWS = 4


def detect(timeline: Timeline, steps: range, detector: str) -> Integers:
    """Return the steps, among these closed ones, in which the detector saw errors rise.

    Time is cut into epochs, counted from 1970. Each epoch has its own replay, which warms up on the epoch
    before. It also answers for the last window of that warm-up, so that no change falls between two
    replays. An event within a window of the one before is the same change.
    """
    window = timeline.plan.steps_per_window
    length = EPOCH_WINDOWS * window
    first_epoch = (steps.start - window) // length
    last_epoch = (steps.stop - 1 + window) // length
    seen: set[int] = set()
    for epoch in range(first_epoch, last_epoch + 1):
        fed = range((epoch - 1) * length, min((epoch + 1) * length, steps.stop))
        found = timeline.settled(("detectors", detector, fed), partial(_rises, timeline, fed, detector))
        seen |= {step for step in found if step >= epoch * length - window}
    ordered = np.array(sorted(seen), dtype=np.int64)
    is_new = np.diff(ordered, prepend=ordered[:1] - window - 1) > window
    events: Integers = ordered[is_new & (ordered >= steps.start)]
    return events


def _rises(timeline: Timeline, steps: range, detector: str) -> list[int]:
    """Feed a new detector the reviews of these steps, and return the steps with an event."""
    by_step = timeline.settled(("errors in order", steps), partial(_errors_by_step, timeline, steps))
    if not by_step:
        return []
    detectors = Detectors([detector])
    return [step for step, errors in by_step.items() if detectors.feed(errors)]


def _errors_by_step(timeline: Timeline, steps: range) -> dict[int, Flags]:
    agreement = timeline.plan.agreement
    tally = timeline.tally_of(LABELS.totals, "arrival", steps)
    errors = {}
    for step, arrived in kept_by_key(select(tally, tally.origin == tally.key)).items():
        slots = np.bincount(arrived.cell, arrived.sums[0], ARRIVAL_SLOTS * agreement.size)
        filled = slots.reshape(ARRIVAL_SLOTS, -1)[:, : filled_cells(agreement)]
        errors[step] = replay(np.maximum(filled, 0), seed=step)
    return errors


class ErrorRate(LabelSignal):
    metrics = {
        "drift_detector_events": Metric("Rises in the error rate seen in the slow window", ("detector",)),
        "drift_detector_last_event_timestamp_seconds": Metric("Time of the last such rise", ("detector",)),
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        yield LABELS.totals, "arrival", Cross(Arrival(ARRIVAL_SLOTS), plan.agreement)

    @cached_property
    def _event_ends(self) -> dict[str, Floats]:
        """When each detector's events' steps ended, as [window, event], or NaN outside the slow window."""
        slow = self.frame.rolling.windows(LABELS, "slow")
        closed = self.frame.rolling.review_times // self.plan.step
        ends = {}
        for name in DETECTORS:
            steps = detect(self.frame.timeline, range(slow.steps.start, int(closed[-1])), name)
            is_inside = slow.holding(steps, steps) & (steps < closed[:, None])
            ends[name] = np.where(is_inside, (steps + 1) * self.plan.step, np.nan)
        return ends

    def _last_event(self, detector: str) -> Floats:
        return np.asarray(np.fmax.reduce(self._event_ends[detector], axis=-1, initial=np.nan))

    def findings(self) -> Iterator[Finding]:
        frame = self.frame
        if frame.cut.is_rolling:
            windows = frame.rolling.windows(LABELS, "plain")
            events = detect(frame.timeline, windows.steps, "adwin")
            rose = windows.holding(events, events).any(axis=-1)
        else:
            # Fixed windows have no order of arrival to run a detector on.
            diagnoser = frame.get(Diagnoser)
            rose = diagnoser.has_fallen if diagnoser else frame.never
        # A detector also sees each evening's rush, so the window around its event has to be worse too.
        holds = rose & frame[ReviewAgreement].has_fallen_enough
        yield risk("error_rate", holds, ErrorRate._rose)

    def _rose(self, _: str, at: int) -> Words:
        when = ""
        method = ""
        if self.frame.cut.is_rolling:
            method = " (ADWIN)"
            if noticed := formats.value_at(self._last_event("adwin"), at):
                when = f", as noticed on {formats.weekday_moment(noticed)} UTC"
        return Words(
            "the error rate stepped up",
            f"reviews began to disagree more often{when}.{self.frame[ReviewAgreement].fall_sentence}",
            f"the step is beyond chance{method}, which alone pages nobody.",
            read_wrong_answers(self.plan),
        )

    def series(self) -> Iterator[Series]:
        for name, ends in self._event_ends.items():
            yield Series("drift_detector_events", (name,), np.isfinite(ends).sum(axis=-1))
            yield Series("drift_detector_last_event_timestamp_seconds", (name,), self._last_event(name))


SIGNALS = (ErrorRate,)
