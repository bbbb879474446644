"""This signal finds a regression's error far above the reference's, where no page says so."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.regression.errors import (
    Errors,
    error_targets,
    mae_of,
    reference_shape,
    regressions,
)
from drift_exporter.addons.regression.scale import blame_huge_errors, usual_cap
from drift_exporter.addons.regression.statistic import mean_error
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.mean import finite
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.signal import LabelSignal, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.actions import READ_WRONG_ANSWERS
from drift_exporter.signals.agreement import risk
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.streams import LABELS

# However wild the reference was, errors this many times as large matter.
_LARGEST_LEARNED_FACTOR = 5


class Growth(NamedTuple):
    """These are multiples of the reference's MAE."""

    measured: Floats
    least: Floats


class ErrorGrowth(LabelSignal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.compares_numbers

    def _losses(self, column: str) -> Counts:
        return finite(mae_of(self.frame, column).sums("extended")[0])

    @cached_property
    def _growth(self) -> dict[str, Growth]:
        frame, found = self.frame, {}
        for name in regressions(self.settings):
            shape, reviews = reference_shape(frame, name), frame.before(LABELS, "agreement")
            losses = self._losses(name)
            now = mean_error(losses, shape, shape.mean, 1)
            # The reference's own MAE may be a standard error too low.
            most = shape.mean * (1 + ratio(shape.deviation, np.sqrt(reviews.filled.rows.sum())))
            sizes = ratio(now.value, shape.mean), ratio(now.lower, most)
            counts = frame.has_enough_reviews & self._misses_any_objective(name)
            found[name] = Growth(*(np.where(counts, size, np.nan) for size in sizes))
        return found

    def _misses_any_objective(self, name: str) -> Flags:
        """Errors may grow as far as an objective allows. A few huge ones can miss it, and yet not page."""
        targets = error_targets(self.settings) if name == next(iter(regressions(self.settings))) else {}
        measures = self.frame[Errors].measures
        missed = [measures[kind, name][1] > target for kind, target in targets.items()]
        return np.asarray(np.any(missed, axis=0)) if missed else ~self.frame.never

    def findings(self) -> Iterator[Finding]:
        """The error must be `error_factor` times as large, and surely half-way there."""
        (measured, least), factor = (
            np.stack(list(self._growth.values()), axis=1),
            self.thresholds["error_factor"],
        )
        holds = ((measured >= factor) & (least**2 >= factor)).any(axis=0)
        lasts = ((measured**2 >= factor) & (least >= 1)).any(axis=0)
        yield risk("error", holds, ErrorGrowth._grown, lasts=lasts)

    def _grown(self, _subject: str, at: int) -> Words:
        summary = "the model's errors have grown"
        name, (_, least) = max(self._growth.items(), key=lambda one: np.nan_to_num(one[1].least[at]))
        if not least[at] >= 1:
            return Words(summary, EASING, action=READ_WRONG_ANSWERS, quality="")
        before, now = (
            formats.figure(formats.value_at(side, at)) for side in self.frame[Errors].measures["mae", name]
        )
        losses = self._losses(name)[at]
        blamed = blame_huge_errors(losses, usual_cap(self.plan, name))
        return Words(
            summary,
            f"the MAE of {quoted(name)} went from {before} to {now}, "
            f"over the last {losses.rows.sum():.0f} reviews.",
            f"it is at least {formats.amount(least[at], 2)} times as large "
            f"({STANDARD_ERRORS} standard errors){self.frame.has_lasted}",
            READ_WRONG_ANSWERS + " To be paged for this, set `slo.mae`." * (not error_targets(self.settings)),
            quality="",
            details=[f"Likely cause: {blamed}"] * bool(blamed),
        )

    def sizes(self) -> Iterator[Size]:
        factors = np.fmax.reduce([growth.least for growth in self._growth.values()])
        yield Size("reviews", "error_factor", factors, ceiling=_LARGEST_LEARNED_FACTOR)
