"""How often another model's answer differs from an output."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.addons.challengers.keys import ChallengerKeys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.plan import Need, Plan, field_named
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import COLUMN, watched_columns
from drift_exporter.signals.quality import add_measure, needs_of_pair
from drift_exporter.sources.dimensions import Agreement, Dimension, Pair
from drift_exporter.stats.counts import Floats
from drift_exporter.streams import PREDICTIONS, Group


def _pairs(settings: MonitorSettings) -> dict[str, Pair]:
    stated = {name: ChallengerKeys.of(output) for name, output in settings.outputs.items()}
    return {
        name: Pair(field_named(settings, name), field_named(settings, keys.challenger), keys.within)
        for name, keys in stated.items()
        if keys.challenger
    }


class Challengers(Signal):
    metrics = {
        "drift_challenger_disagreement_ratio": Metric("Share of rows where the challenger differs", COLUMN),
    }

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name, pair in _pairs(settings).items():
            yield from needs_of_pair(pair, "challengers", (PREDICTIONS.detail, f"challenger:{name}"))

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, pair in _pairs(plan.settings).items():
            yield PREDICTIONS.detail, f"challenger:{name}", Agreement((pair,))

    @cached_property
    def _disagreement(self) -> dict[str, Floats]:
        """For each output, the share that differs among the rows that the challenger answered."""
        return {
            name: self.frame.current(PREDICTIONS.detail, f"challenger:{name}").filled.shares[:, 0]
            for name, pair in _pairs(self.settings).items()
            if self.plan.unusable.keys().isdisjoint((pair.predicted, pair.actual))
        }

    def series(self) -> Iterator[Series]:
        for column in watched_columns(self.plan):
            values = self._disagreement.get(column.name)
            if values is not None:
                yield Series("drift_challenger_disagreement_ratio", column.labels, values)

    def report(self, report: Report, at: int) -> None:
        for name, values in self._disagreement.items():
            add_measure(report, f"challenger differs on {name}", None, values, at, formats.percent)


SIGNALS = (Challengers,)
