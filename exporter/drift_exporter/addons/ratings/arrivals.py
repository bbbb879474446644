"""Whether each rating keeps coming."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.addons.ratings.keys import ratings_of, stream_of
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.silence import (
    EXPECT_EVERY,
    Silence,
    blame_words,
    learn_longest_gap,
    measure_silence,
    what_happened,
)
from drift_exporter.signals.traffic import Traffic
from drift_exporter.stats.counts import Floats
from drift_exporter.streams import Stream


class RatingArrivals(Signal):
    metrics = EXPECT_EVERY | {
        "drift_newest_rating_timestamp_seconds": Metric("Time of the newest rating", ("rating",))
    }
    is_live_only = True

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        for name in ratings_of(plan.settings):
            learn_longest_gap(learning, reference, stream_of(name))

    @cached_property
    def _silences(self) -> dict[str, Silence]:
        frame = self.frame
        return {
            name: measure_silence(frame.timeline, stream_of(name), frame.times)
            for name in ratings_of(self.settings)
        }

    def _joined(self, stream: Stream) -> Floats:
        """Count the slow window's ratings that belong to a prediction."""
        return self.frame.current(stream.totals, "rows", "slow").rows[:, 0]

    def findings(self) -> Iterator[Finding]:
        """Yield where ratings stop; or arrive, yet none matches a prediction, or too few do ever to page."""
        frame = self.frame
        slow_start = frame.times - self.settings.slo_windows["slow"]
        for name, silence in self._silences.items():
            stream = stream_of(name)
            joined = self._joined(stream)
            are_useless = (joined == 0) & (silence.newest >= slow_start)
            too_few = joined < self.thresholds.min_reviews
            if name in self.settings.slo.mean and too_few.any():
                are_useless |= too_few & frame.timeline.began_before(stream, slow_start)
            stalled = silence.too_long | are_useless
            if stalled.any():
                stalled = frame[Traffic].unless_silent(stalled, silence)
            yield Finding("LabelsStalled", stream, stalled, RatingArrivals._stalled)

    def _stalled(self, stream: Stream, at: int) -> Words:
        name = stream.path[-1]
        what = f"the rating {quoted(name)}"
        return blame_words(self.frame.timeline, stream, what, "the rating") or what_happened(
            f"{what} has stopped or thinned out",
            f"{self._silences[name].sentences('rating', at)} "
            f"In the slow window, {self._joined(stream)[at]:.0f} belong to a prediction.",
            "Check the job that loads these ratings, that they are numbers or flags, and that their ids "
            "match those of the predictions. If they are always this rare, raise their `expect_every`.",
            "Uncertain. Without this rating, answers that get worse may go unseen.",
        )

    def series(self) -> Iterator[Series]:
        for name, silence in self._silences.items():
            yield Series("drift_newest_rating_timestamp_seconds", (name,), silence.newest)
            yield Series("drift_expect_every_seconds", (stream_of(name).name,), silence.expect_every)
