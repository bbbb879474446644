"""Several signals hold a model's answers against other answers, and share these parts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from drift_exporter.indicators.indicator import Declarer, Indicator
from drift_exporter.monitor.plan import Need, Plan
from drift_exporter.monitor.report import Change, Report, Row
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import LabelSignal, Metric, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.indicators import Indicators
from drift_exporter.sources.dimensions import Pair
from drift_exporter.sources.requests import Use
from drift_exporter.stats.counts import Floats
from drift_exporter.streams import Group

Measures = dict[tuple[str, str], tuple[Floats, Floats]]
"""These map a measure and a compared column to the reference's value and each window's."""
Spelling = Callable[[float | None], str]


def needs_of_pair(
    pair: Pair, purpose: str, counted_in: tuple[Group, str], *, is_vital: bool = False
) -> Iterator[Need]:
    use: Use = "text" if pair.within is None else "number"
    yield Need(pair.predicted, use, purpose, is_vital=is_vital)
    yield Need(pair.actual, use, purpose, is_vital=is_vital, counted_in=counted_in)


def add_measure(
    report: Report,
    title: str,
    before: Floats | None,
    now: Floats,
    at: int,
    spell: Spelling = formats.score,
) -> None:
    reference = None if before is None else formats.value_at(before, at)
    current = formats.value_at(now, at)
    if current is not None or before is None:
        row: Row = {"Measure": title, "#Reference": spell(reference), "#Current": spell(current)}
        report.add("quality", Change(title, reference, current), "Quality", row)


class QualitySignal(LabelSignal):
    """This kind of signal publishes its measures as `drift_quality`, and in a report's table of quality."""

    metrics = {"drift_quality": Metric("Quality measured against reviews", ("measure", "field", "period"))}
    titles: ClassVar[Mapping[str, str]] = {}
    """How a report names those measures that are not plain words."""

    @cached_property
    def measures(self) -> Measures:
        raise NotImplementedError

    def series(self) -> Iterator[Series]:
        for key, sides in self.measures.items():
            yield from period_series("drift_quality", key, *sides)

    def report(self, report: Report, at: int) -> None:
        for (measure, column), sides in self.measures.items():
            title = self.titles.get(measure, measure.replace("_", " "))
            if len(self.plan.compared) > 1:
                title = f"{title} of {column}"
            add_measure(report, title, *sides, at, self.spelling(measure, column))

    def spelling(self, measure: str, column: str) -> Spelling:
        """Return the function that writes a measure's values."""
        return formats.score


class QualityIndicators(QualitySignal, Declarer):
    """A signal whose indicators are also published as `drift_quality`, and listed in the table of quality."""

    @classmethod
    def indicators(cls, plan: Plan) -> Iterable[Indicator]:
        return cls.of_columns(plan).values()

    @classmethod
    def of_columns(cls, plan: Plan) -> dict[tuple[str, str], Indicator]:
        """Return each indicator by its measure and its compared column."""
        raise NotImplementedError

    @cached_property
    def measures(self) -> Measures:
        found: Measures = {}
        for key, indicator in self.of_columns(self.plan).items():
            measure = self.frame[Indicators].measures[indicator.name]
            found[key] = measure.scale.reference.value, measure.estimate("extended").value
        return found

    def spelling(self, measure: str, column: str) -> Spelling:
        indicator = self.of_columns(self.plan)[measure, column]
        return self.frame[Indicators].measures[indicator.name].scale.spell
