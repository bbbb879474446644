"""Limits are learned from the reviews of the reference's own predictions, which have been read already."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.sources.dimensions import Cross, Lag
from drift_exporter.sources.requests import Breakdown, Fingerprint, Hashing, Rows, Source, Steps, Tally
from drift_exporter.sources.reviews.joins import EARLY
from drift_exporter.sources.tallies import select


def with_own_reviews(source: Source, settings: MonitorSettings) -> Source:
    """Return a view of the source in which only the reference period's latest reviews ever arrive."""
    return cast(Source, _View(source, settings, None)) if settings.reference.period else source


class _View:
    def __init__(self, source: Source, settings: MonitorSettings, feedback: str | None) -> None:
        self._whole = source
        self._source = source.of_feedback(feedback)
        self._settings = settings
        self._feedback = feedback
        self._others: dict[str | None, _View] = {feedback: self}
        self._by_arrival: dict[tuple[Breakdown, Steps], Tally] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def of_feedback(self, name: str | None) -> "_View":
        if name not in self._others:
            self._others[name] = _View(self._whole, self._settings, name)
        return self._others[name]

    def count_steps(
        self, rows: Rows, breakdowns: Sequence[Breakdown], key: Steps, hashing: Hashing
    ) -> Iterator[tuple[list[Tally], dict[int, Fingerprint]]]:
        if rows.kind != "reviews" or key.parts > 1:
            return self._source.count_steps(rows, breakdowns, key, hashing)
        if (breakdowns[0], key) not in self._by_arrival:
            self._by_arrival[breakdowns[0], key] = self._count(breakdowns[0], key, rows.as_of)
        tally = self._by_arrival[breakdowns[0], key]
        steps = rows.keys(key)
        return iter([([select(tally, (tally.key >= steps.start) & (tally.key < steps.stop))], {})])

    def _count(self, breakdown: Breakdown, key: Steps, now: int) -> Tally:
        """Count by the prediction's step and the steps from there to its review, and add the two."""
        settings = self._settings
        (labels,) = (
            rows for stream, rows in settings.feedback.items() if stream.source_name == self._feedback
        )
        latest = max(labels.longest_delay, labels.absent.after if labels.absent else 0)
        early = EARLY // key.seconds + 1
        lag = Lag(early + latest // key.seconds + 2, early)
        start, end = settings.reference.period or (0, 0)
        crossed = [Cross(dimension, lag) for dimension in breakdown.dimensions]
        tally = self._source.count(Rows("reviewed", start, end, now), crossed, key, breakdown.group_by)
        arrival = tally.key + tally.cell % lag.size - early
        return replace(tally, key=arrival, origin=arrival, cell=tally.cell // lag.size)
