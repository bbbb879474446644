"""This signal finds slices that are never scored, because each label goes to a later prediction."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.horizon import ask_about_ids
from drift_exporter.monitor.plan import sliced_fields
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.silence import what_happened
from drift_exporter.sources.dimensions import Everything, Field
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Flags
from drift_exporter.streams import PREDICTIONS


class UnscoredSlices(Signal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        labels = settings.labels
        if labels is None or labels.horizon is not None or settings.labels_are_inline:
            return False
        return bool(sliced_fields(settings))

    def _ask(self, field: Field, now: int) -> set[str | None]:
        start = max(0, now - self.settings.slo_windows["slow"])
        return self.frame.timeline.source.unscored_values(start, now, field)

    @cached_property
    def _unscored(self) -> dict[tuple[str, str], Flags]:
        """Each slice and value that goes unscored, with the windows in which that matters."""
        found = {}
        for name, field in self.plan.slices.items():
            key = "unscored", field, self.settings.slo_windows["slow"]
            values = sorted(ask_about_ids(self.frame.timeline.cache, key, partial(self._ask, field)), key=str)
            for value, title in zip(values, self.plan.names(field, values), strict=True):
                found[name, title] = (
                    self._still_serves(field, value) if name == "version" else ~self.frame.never
                )
        return found

    def _still_serves(self, field: Field, version: str | None) -> Flags:
        """A release may predict every open case again, which rightly leaves the old version unscored."""
        by_version = self.frame.cut.grouped(PREDICTIONS, field, Everything(), "extended")
        return by_version.aligned((version,)).rows[:, 0, 0] >= FEWEST_ROWS_NAMED

    def findings(self) -> Iterator[Finding]:
        holds = np.any([self.frame.never, *self._unscored.values()], axis=0)
        yield Finding("MonitorBlind", "unscored_slice", holds, UnscoredSlices._words, is_transient=True)

    def _words(self, _: str, at: int) -> Words:
        unscored = (place for place, holds in self._unscored.items() if holds[at])
        places = [f"{quoted(name)} is {quoted(value)}" for name, value in unscored]
        where = f" So nothing is scored where {formats.listed(places)}." if places else ""
        return what_happened(
            "some predictions are never scored",
            f"ids are predicted several times, and only the latest prediction gets the label.{where}",
            "Set `labels.horizon: all` to score every prediction, or `0s` if only the latest should be.",
            "Known only for the latest prediction of each id. The others can go wrong without a page.",
        )
