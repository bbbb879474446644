"""The mean of each numeric column that has an objective, as an indicator."""

from collections.abc import Iterator
from functools import partial

from drift_exporter.addons.means.scale import TailedScale, caps
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording
from drift_exporter.indicators.scale import Sums
from drift_exporter.monitor.findings import Mutable
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Need, Plan, field_named
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.actions import LOOK_FOR_A_CHANGE
from drift_exporter.sources.dimensions import Dimension, Field, Numbers, Squared
from drift_exporter.stats.counts import Counts, Edge
from drift_exporter.stats.means import TAIL_EDGES
from drift_exporter.stats.numeric_bins import NumericBins, numeric_bins
from drift_exporter.streams import PREDICTIONS, Group


def _columns(settings: MonitorSettings) -> dict[str, Field]:
    return {name: field_named(settings, name) for name in settings.promised_columns}


class Means(Declarer):
    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name, column in _columns(settings).items():
            need = Need(column, "number", "objectives", "output", True, (PREDICTIONS.totals, f"mean:{name}"))
            yield need
            if name not in settings.columns:
                # Only here does the reference say how often it has a value.
                yield need._replace(counted_in=(PREDICTIONS.detail, f"column:{name}"))

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        """Learn bins for the columns that are not watched, since the reference's shape needs them."""
        for name, column in _columns(learning.settings).items():
            if name not in learning.binning.columns:
                (sample,) = learning.numbers(learning.places.get(column), [column])
                learning.binning.columns[name] = numeric_bins(sample)

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, column in _columns(plan.settings).items():
            bins = plan.binning.columns.get(name)
            if name not in plan.settings.columns and isinstance(bins, NumericBins):
                yield PREDICTIONS.detail, f"column:{name}", Numbers(column, bins.edges, summed=True)

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        for name, column in _columns(plan.settings).items():
            stated = plan.settings.slo.mean[name]
            promise = Promise.on_the_mean(name, stated)
            bins = plan.binning.columns.get(name)
            limits = (caps(bins, target, times) for target in stated.targets for times in TAIL_EDGES)
            edges = sorted({Edge(limit) for both in limits for limit in both})
            yield Indicator(
                name=f"mean:{name}",
                stream=PREDICTIONS,
                counted={
                    f"mean:{name}": Numbers(column, tuple(edges), summed=True),
                    f"mean:{name}²": Numbers(Squared(column), (), summed=True),
                },
                scale=partial(TailedScale, bins=bins),
                wording=Wording(f"mean of {quoted(name)}", "predictions", LOOK_FOR_A_CHANGE),
                better=promise.better if promise else 0,
                versus=Versus("mean", name, mute=Mutable("column", name)),
                promise=promise,
                reference=partial(_of_all_seasons, f"column:{name}"),
            )


def _of_all_seasons(key: str, frame: Frame) -> Sums:
    counts = frame.reference.predictions.get(key, Counts.of([[0, 0, 0]]))
    return [Counts(counts.sums.sum(axis=1, keepdims=True))]


SIGNALS = (Means,)
