"""This signal watches whether each rating keeps coming."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.plan import Plan, Rated
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.signal import Finding, Metric, Series, Signal
from drift_exporter.monitor.timeline import name_of
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.silence import (
    Silence,
    blame_words,
    learn_longest_gap,
    measure_silence,
    what_happened,
)
from drift_exporter.signals.traffic import Traffic
from drift_exporter.stats.counts import Floats


class RatingArrivals(Signal):
    metrics = {"drift_newest_rating_timestamp_seconds": Metric("Time of the newest rating", ("rating",))}

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.ratings)

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        for name in plan.settings.ratings:
            learn_longest_gap(learning, reference, Rated(name))

    @cached_property
    def _silences(self) -> dict[Rated, Silence]:
        streams = map(Rated, self.settings.ratings)
        return {rated: measure_silence(self.frame.timeline, rated, self.frame.times) for rated in streams}

    def _joined(self, rated: Rated) -> Floats:
        return self.frame.current(rated, "rows", "slow").rows[:, 0]

    def findings(self) -> Iterator[Finding]:
        """Ratings stop; or they arrive, yet none matches a prediction, or too few do ever to page."""
        frame, slow = self.frame, self.settings.slo_windows["slow"]
        for rated, silence in self._silences.items() if frame.is_rolling else ():
            useless = (self._joined(rated) == 0) & (silence.newest >= frame.times - slow)
            too_few = self._joined(rated) < self.thresholds.min_reviews * (
                rated.name in self.settings.slo.mean
            )
            if too_few.any():
                useless |= too_few & frame.timeline.began_before(rated, frame.times - slow)
            if (stalled := silence.too_long | useless).any():
                stalled = frame[Traffic].unless_silent(stalled, silence)
            yield Finding("LabelsStalled", name_of(rated), stalled, RatingArrivals._stalled)

    def _stalled(self, subject: str, at: int) -> Words:
        rated = Rated(subject.partition("=")[2])
        what = f"the rating {quoted(rated.name)}"
        return blame_words(self.frame.timeline, rated, what, "the rating") or what_happened(
            f"{what} has stopped or thinned out",
            f"{self._silences[rated].sentences('rating', at)} "
            f"In the slow window, {self._joined(rated)[at]:.0f} belong to a prediction.",
            "Check the job that loads these ratings, that they are numbers or flags, and that their ids "
            "match those of the predictions. If they are always this rare, raise their `expect_every`.",
            "Uncertain. Without this rating, answers that get worse may go unseen.",
        )

    def series(self) -> Iterator[Series]:
        for rated, silence in self._silences.items():
            yield Series("drift_newest_rating_timestamp_seconds", (rated.name,), silence.newest)
            yield Series("drift_expect_every_seconds", (name_of(rated),), silence.expect_every)
