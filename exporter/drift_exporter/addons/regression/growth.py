"""A regression's error far above the reference's, where no page says so."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.regression.errors import (
    Errors,
    error_targets,
    first_regression,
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
from drift_exporter.signals.actions import read_wrong_answers
from drift_exporter.signals.agreement import risk
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.streams import LABELS

# However wild the reference was, errors this many times as large matter.
_LARGEST_LEARNED_FACTOR = 5


class Growth(NamedTuple):
    """The MAE and its lower bound, as multiples of the reference's. Its arrays are [window]."""

    measured: Floats
    least: Floats


class ErrorGrowth(LabelSignal):
    is_of_one_version = True

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.compares_numbers

    def _losses(self, column: str) -> Counts:
        return finite(mae_of(self.frame, column).sums("extended")[0])

    @cached_property
    def _growth(self) -> dict[str, Growth]:
        return {column: self._growth_of(column) for column in regressions(self.settings)}

    def _growth_of(self, column: str) -> Growth:
        shape = reference_shape(self.frame, column)
        reviews_before = self.frame.before(LABELS, "agreement").filled.rows.sum()
        now = mean_error(self._losses(column), shape, objective=shape.mean, power=1)
        # The reference's own MAE may be a standard error too low.
        most_before = shape.mean * (1 + ratio(shape.deviation, np.sqrt(reviews_before)))
        is_judged = self.frame.has_enough_reviews & self._misses_any_objective(column)
        return Growth(
            measured=np.where(is_judged, ratio(now.value, shape.mean), np.nan),
            least=np.where(is_judged, ratio(now.lower, most_before), np.nan),
        )

    def _misses_any_objective(self, column: str) -> Flags:
        """Return where the column misses an objective, or everywhere if it has none.

        Errors may grow as far as an objective allows. A few huge ones can miss it, and yet not page.
        """
        targets = error_targets(self.settings) if column == first_regression(self.settings) else {}
        measures = self.frame[Errors].measures
        missed = [measures[kind, column][1] > target for kind, target in targets.items()]
        return np.asarray(np.any(missed, axis=0)) if missed else ~self.frame.never

    def findings(self) -> Iterator[Finding]:
        """Yield a risk where an error is `error_factor` times as large, and surely half-way there."""
        measured, least = np.stack(list(self._growth.values()), axis=1)
        factor = self.thresholds["error_factor"]
        holds = ((measured >= factor) & (least**2 >= factor)).any(axis=0)
        lasts = ((measured**2 >= factor) & (least >= 1)).any(axis=0)
        yield risk("error", holds, ErrorGrowth._grown, lasts=lasts)

    def _grown(self, _subject: str, at: int) -> Words:
        summary = "the model's errors have grown"
        column = max(self._growth, key=lambda name: np.nan_to_num(self._growth[name].least[at]))
        least = self._growth[column].least[at]
        if not least >= 1:
            return Words(summary, EASING, action=read_wrong_answers(self.plan), quality="")
        sides = self.frame[Errors].measures["mae", column]
        before, now = (formats.figure(formats.value_at(side, at)) for side in sides)
        losses = self._losses(column)[at]
        blamed = blame_huge_errors(losses, usual_cap(self.plan, column))
        action = read_wrong_answers(self.plan)
        if not error_targets(self.settings):
            action += " To be paged for this, set `slo.mae`."
        return Words(
            summary,
            f"the MAE of {quoted(column)} went from {before} to {now}, "
            f"over the last {losses.rows.sum():.0f} reviews.",
            f"it is at least {formats.amount(least, 2)} times as large "
            f"({STANDARD_ERRORS} standard errors){self.frame.has_lasted}",
            action,
            quality="",
            details=[f"Likely cause: {blamed}"] if blamed else [],
        )

    def sizes(self) -> Iterator[Size]:
        factors = np.fmax.reduce([growth.least for growth in self._growth.values()])
        yield Size("reviews", "error_factor", factors, ceiling=_LARGEST_LEARNED_FACTOR)
