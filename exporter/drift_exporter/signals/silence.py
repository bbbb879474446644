"""Each stream's rows are expected every so often."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.evidence import labelled_until
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning, count_rows
from drift_exporter.monitor.signal import Metric
from drift_exporter.monitor.timeline import Timeline, rows_of
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.sources.requests import Rows, Steps
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Flags, Floats, Integers
from drift_exporter.streams import LABELS, PREDICTIONS, Stream

UNWATCHED = "Unknown. A model that goes wrong now will not page."
EXPECT_EVERY = {"drift_expect_every_seconds": Metric("Longest normal silence of a stream", ("stream",))}
_MOST_WORDS = 3


@dataclass(frozen=True)
class Silence:
    times: Integers
    newest: Floats
    expect_every: float
    too_long: Flags

    def sentences(self, noun: str, at: int) -> str:
        last = f"there are no recent {noun}s"
        if newest := formats.value_at(self.newest, at):
            last = f"the newest {noun} is from {formats.weekday_moment(newest)} UTC"
        return f"{last}. A silence of up to {formats.exactly(self.expect_every)} is normal."


def what_happened(summary: str, what: str, action: str, quality: str = "") -> Words:
    """These words are of something that the monitor lacks, and not of a change in the model."""
    return Words(summary, what, action=action, quality=quality, lead="What happened")


def lateness(frame: Frame, stream: Stream, at: int) -> str:
    """Say how old the evidence is, if feedback came in a load or labels without a time lag behind."""
    if load := frame.cut.latest_loads(stream)[at]:
        newest = formats.weekday_moment(load.predicted.stop * frame.plan.step)
        counted = f"so they count by their predictions' time, up to {newest} UTC"
        return f"The latest labels came in one load, {counted}."
    minutes = round((frame.times[at] - frame.cut.review_times[at]) / 60)
    if stream != LABELS or not minutes:
        return ""
    return f"Labels come late, so the newest labelled predictions are {formats.exactly(60 * minutes)} old."


def words_for_numbers(timeline: Timeline, stream: Stream) -> tuple[Counter[str], int]:
    """Count the words that recent feedback has in place of a number, and then those with one."""
    source, kind = rows_of(timeline.source, stream)
    now = timeline.now
    start = now - int(max(timeline.plan.settings.window, timeline.patience(stream)))
    words = source.words_in_labels(start, now)
    return words, count_rows(source, Rows(kind, start, now, now)) if words else 0


def such_as(words: Counter[str]) -> str:
    """Give the commonest words as examples. A rare one may be private."""
    common = sorted(word for word, rows in words.most_common(_MOST_WORDS) if rows >= FEWEST_ROWS_NAMED)
    return f", such as {formats.listed(list(map(quoted, common)))}," if common else ""


def blame_words(timeline: Timeline, stream: Stream, what: str, key: str) -> Words | None:
    """Name words as the reason why few numbers come, if they are."""
    words, numbers = words_for_numbers(timeline, stream)
    if words.total() < max(FEWEST_ROWS_NAMED, numbers):
        return None
    return what_happened(
        f"{what} holds words, and not numbers",
        f"its values are words{such_as(words)} where numbers are needed. Those rows are left out.",
        f"Give {key} an `sql` expression that makes a number of each word.",
        "Uncertain. Without those rows, answers that get worse may go unseen.",
    )


def learn_longest_gap(learning: Learning, reference: Reference, stream: Stream) -> None:
    if (period := learning.period) is None:
        return
    source, kind = rows_of(learning.source, stream)
    seen = source.activity(replace(period, kind=kind), Steps(learning.settings.step_seconds))
    if len(seen.key):
        # The two ends make one gap, as in a repeating week; data that began late must not stretch it.
        ends = min(seen.first[0] - period.start + period.end - seen.last[-1], SECONDS_IN["w"])
        reference.longest_gaps[stream.name] = float(np.max(seen.first[1:] - seen.last[:-1], initial=ends))


def measure_silence(timeline: Timeline, stream: Stream, times: Integers) -> Silence:
    settings, limit = timeline.plan.settings, timeline.patience(stream)
    labels = settings.labels if stream == LABELS else None
    newest = timeline.last_seen(stream, times)
    latest = labelled_until(timeline, times) if labels and settings.labels_are_untimed else newest
    too_long = ~(times - latest <= limit)
    verdicts = timeline.plan.feedback.get(stream)
    if verdicts and np.isnan(latest[0]):
        # The first label is overdue only once some prediction has waited for it.
        after = labels.absent.after if labels and labels.absent else 0
        wait = int(limit) + max(verdicts.horizon_seconds, after)
        too_long &= ~np.isnan(latest) | timeline.began_before(PREDICTIONS, times - wait)
    return Silence(times, newest, limit, too_long)
