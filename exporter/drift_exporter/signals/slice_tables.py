"""This signal reports the slices in which agreement, and each other indicator, is worst."""

from collections import Counter

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.measure import Measure
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.report import Cell, Rate, Report, Row
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain
from drift_exporter.signals.agreement import AGREEMENT
from drift_exporter.signals.indicators import record_of
from drift_exporter.signals.objectives import cells_of
from drift_exporter.signals.slices import InSlice, Slices

_MOST_OF_AGREEMENT = 10
MOST_REPORTED = 5


def where(part: InSlice) -> str:
    return f"{formats.isolated(part.slice)} = {formats.isolated(part.value)}"


def length_to_show(measure: Measure, at: int) -> Length:
    """Return the main window or, if that has too few events, the slow one."""
    frame = measure.frame
    if "slow" not in frame.cut.titles or not measure.indicator.stream.is_feedback:
        return "main"
    return "slow" if measure.estimate("main").rows[at] < frame.plan.thresholds.min_reviews else "main"


class SliceTables(Signal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return Slices.is_on(settings)

    def report(self, report: Report, at: int) -> None:
        for measure in self.frame[Slices].measures:
            if measure.indicator.name == AGREEMENT:
                self._add_agreement(report, measure, at)
            else:
                self._add_worst(report, measure, at)

    def _add_worst(self, report: Report, measure: Measure, at: int) -> None:
        indicator = measure.indicator
        ranked = self.frame[Slices].worst_first(measure, length_to_show(measure, at), at, indicator.better)
        values_of = Counter(part.slice for _, part in ranked)
        # A slice with one value says no more than the whole.
        parts = [part for _, part in ranked if values_of[part.slice] > 1]
        for part in parts[:MOST_REPORTED]:
            record = record_of(part.current, at)
            row: Row = {"Measure": plain(indicator.wording.measure), "Slice": where(part)}
            place = {"indicator": indicator.name, "slice": part.slice, "slice_value": part.value}
            # An add-on that stores a reference by slice has its own table, which shows that too.
            rows = [] if indicator.stored_by_slice else [row | cells_of(measure.scale, record)]
            report.add("indicator_slices", place | record, "Other measures by slice", *rows)

    def _add_agreement(self, report: Report, measure: Measure, at: int) -> None:
        slices = self.frame[Slices]
        is_thin = length_to_show(measure, at) == "slow"
        main = {(part.slice, part.value): part for part in slices.of(measure, "main")}
        slow = {(part.slice, part.value): part for part in slices.of(measure, "slow")}
        found = []
        for place, part in (slow | main).items():
            has_few = place not in main or part.current.rows[at] < self.thresholds.min_reviews
            far_back = is_thin or (part.is_weak[at] and has_few)
            if (chosen := (slow if far_back else main).get(place)) and chosen.current.rows[at]:
                found.append(chosen)
        # The upper bound ranks them, so that a slice with three reviews does not lead.
        found.sort(key=lambda part: (not part.is_weak[at], part.current.upper[at], part.current.value[at]))
        for part in found[:_MOST_OF_AGREEMENT]:
            before = Rate.of(self.plan, part.reference, at)
            now = Rate.of(self.plan, part.current, at)
            is_weak = bool(part.is_weak[at])
            row: Row = {
                "Slice": where(part),
                "#Agree": now.fraction,
                "#Reference": formats.percent(before.share),
                "#Current": formats.percent(now.share),
                report.interval_heading: Cell(now.bounds, rate=now),
                "Verdict": Cell("weak", "investigate") if is_weak else "",
            }
            record = {
                "name": part.slice,
                "value": part.value,
                "reference": before,
                "current": now,
                "weak": is_weak,
            }
            report.add("slices", record, "Weakest slices", row)
