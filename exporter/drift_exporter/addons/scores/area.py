"""ROC AUC as an indicator. It is no mean, so its scale is its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from drift_exporter.addons.scores.rankings import by_outcome, rankings
from drift_exporter.addons.scores.statistic import mean_area, roc_auc
from drift_exporter.indicators.indicator import Indicator, Promise, Wording
from drift_exporter.indicators.scale import Scale, Side, Sums
from drift_exporter.monitor.frame import Cells
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.actions import on_wrong_answers
from drift_exporter.sources.dimensions import Cross
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.stats.slo import share_deviation
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import LABELS

# Where the reference does not say, the two outcomes are taken to be equally common.
_EVEN_BALANCE = 0.25


@dataclass
class AreaScale(Scale):
    """The mean ROC AUC of some rankings."""

    rankings: Sequence[Cross]

    def _by_outcome(self, sums: Sums) -> list[Counts]:
        return [
            by_outcome(Cells(counts.sums.reshape(*counts.sums.shape[:2], ranking.outer.size, -1), ranking))
            for counts, ranking in zip(sums, self.rankings, strict=True)
        ]

    def estimate(self, sums: Sums) -> Interval:
        """Return the area. A window that lacks one of the two outcomes has none, and so no events."""
        counts = self._by_outcome(sums)
        area, error = mean_area([roc_auc(ranked) for ranked in counts])
        margin = STANDARD_ERRORS * error
        lower = np.clip(area - margin, 0, 1)
        upper = np.clip(area + margin, 0, 1)
        reviews = np.max([ranked.rows.sum(axis=(1, 2)) for ranked in counts], axis=0)
        return Interval(area, lower, upper, reviews * np.isfinite(area))

    def room(self, side: Side) -> float:
        return 1 - side.target

    def deviation(self, compliance: Floats, side: Side, windows: Sequence[Sums]) -> Floats:
        """Return how an area varies: as a share does, and more where one outcome is rare."""
        outcomes = self._by_outcome(self.before)[0].sum(-2).shares
        balance = float(np.nan_to_num(outcomes.prod())) or _EVEN_BALANCE
        area = np.minimum(side.target + compliance * self.room(side), 1)
        return np.asarray(share_deviation(area) / np.sqrt(3 * balance) / self.room(side))

    def spell(self, value: float | None) -> str:
        return formats.score(value)


def area_indicator(plan: Plan, target: float, of_class: str | None = None) -> Indicator:
    """Declare the ROC AUC of one class, or else the mean of all rankings."""
    name = "roc_auc" if of_class is None else f"roc_auc:{of_class}"
    keys = list(rankings(plan)) if of_class is None else [f"score_class:{of_class}"]
    counted = {key: rankings(plan)[key] for key in keys}
    return Indicator(
        name=name,
        stream=LABELS,
        counted=counted,
        scale=partial(AreaScale, rankings=list(counted.values())),
        wording=Wording(
            measure="ROC AUC" if of_class is None else f"ROC AUC of {quoted(of_class)}",
            events="reviews",
            too_bad="the model's scores separate cases too poorly",
            action=on_wrong_answers(plan),
            if_agreement_held="Agreement has held, so look at the score itself.",
        ),
        better=1,
        versus=None,
        promise=Promise(name, over=target),
    )
