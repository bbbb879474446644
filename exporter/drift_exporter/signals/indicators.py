"""This signal counts every indicator, and publishes them all in one family of series."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from drift_exporter.indicators.indicator import indicators_of
from drift_exporter.indicators.measure import Measure
from drift_exporter.indicators.objective import Objective
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.series import interval_series
from drift_exporter.monitor.signal import Clock, Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import Group

_PLACE = ("indicator", "window", "slice", "value")
FAMILY = {
    "drift_indicator_value": Metric("An indicator's value, overall and in each slice", _PLACE),
    "drift_indicator_lower_value": Metric("Lower bound of that value", _PLACE),
    "drift_indicator_upper_value": Metric("Upper bound of that value", _PLACE),
    "drift_indicator_events": Metric("Events behind that value", _PLACE),
}
_BETTER = {1: "higher", 0: "neither", -1: "lower"}


def family_series(labels: tuple[str, ...], estimate: Interval, events: Floats) -> Iterator[Series]:
    yield from interval_series("drift_indicator", labels, estimate, "value")
    yield Series("drift_indicator_events", labels, events)


class Indicators(Signal):
    metrics = FAMILY | {
        "drift_indicator_reference_value": Metric("An indicator's value in the reference", ("indicator",)),
        "drift_indicator_objective_value": Metric(
            "The target that an indicator must stay over or under", ("indicator", "side")
        ),
        "drift_indicator_info": Metric(
            "1, with how to show an indicator, and the name of its objective",
            ("indicator", "title", "unit", "better", "slo"),
        ),
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for indicator in indicators_of(plan):
            yield from indicator.dimensions()

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {indicator.name: Measure(self.frame, indicator) for indicator in indicators_of(self.plan)}

    @cached_property
    def objectives(self) -> dict[str, Objective]:
        """The objectives by their indicator's name, with those that are only listed."""
        return {
            name: Objective(measure, measure.indicator.promise)
            for name, measure in self.measures.items()
            if measure.indicator.promise
        }

    def stated(self, clock: Clock | None = None) -> list[Objective]:
        """Return the objectives that have a target: all of them, or those that go by this clock."""
        stated = (objective for objective in self.objectives.values() if objective.sides)
        return [objective for objective in stated if clock in (None, objective.clock)]

    def estimate(self, name: str, length: Length) -> Interval:
        """Return an indicator's value, with the bounds that its objective goes by if it has one."""
        return (self.objectives.get(name) or self.measures[name]).estimate(length)

    def series(self) -> Iterator[Series]:
        for name, measure in self.measures.items():
            indicator = measure.indicator
            sides = indicator.promise.sides if indicator.promise else []
            slo = indicator.promise.name if indicator.promise and sides else ""
            title = formats.capitalized(plain(indicator.wording.measure))
            unit = "ratio" if measure.scale.is_percentage else "value"
            yield Series("drift_indicator_info", (name, title, unit, _BETTER[indicator.better], slo), 1)
            yield Series("drift_indicator_reference_value", (name,), measure.scale.reference.value)
            for side in sides:
                yield Series("drift_indicator_objective_value", (name, side.name), side.target)
            for window, length in measure.windows.items():
                estimate = self.estimate(name, length)
                yield from family_series((name, window), estimate, estimate.rows)

    def report(self, report: Report, at: int) -> None:
        for name, measure in self.measures.items():
            record = {"name": name, "reference": formats.value_at(measure.scale.reference.value, at)}
            estimate = self.estimate(name, measure.windows["main"])
            report.facts.setdefault("indicators", []).append(record | record_of(estimate, at))


def record_of(estimate: Interval, at: int) -> dict[str, Any]:
    """Return one window of an estimate as the JSON format has it."""
    value, lower, upper, events = (formats.value_at(part, at) for part in estimate)
    return {"value": value, "lower": lower, "upper": upper, "events": round(events or 0)}
