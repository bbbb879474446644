"""This signal publishes and reports how each objective stands."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from drift_exporter.indicators.indicator import Indicator
from drift_exporter.indicators.objective import Objective
from drift_exporter.indicators.scale import Scale
from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.report import Cell, Rate, Report, Row, Tile, Trend
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain
from drift_exporter.signals.indicators import Indicators, record_of
from drift_exporter.stats.slo import FAST_BURN
from drift_exporter.stats.wilson import Interval

_SLO = ("slo", "window")


class Objectives(Signal):
    metrics = {
        "drift_slo_objective_ratio": Metric("The share of good events that is promised", ("slo",)),
        "drift_slo_window_seconds": Metric("Length of each window that objectives are held in", ("window",)),
        "drift_slo_events": Metric("Events that count toward the SLO", _SLO),
        **interval_metrics("drift_slo", "Share of good events", "the share of good events", _SLO),
        "drift_slo_objective_value": Metric("The target of any other objective; of two, the upper", ("slo",)),
        "drift_slo_value": Metric("The measured value of such an objective", _SLO),
        "drift_slo_lower_value": Metric("Lower bound of that value", _SLO),
        "drift_slo_upper_value": Metric("Upper bound of that value", _SLO),
        "drift_slo_limit": Metric(
            "A window is breached when this bound is past this value", (*_SLO, "bound")
        ),
        "drift_slo_burn_rate": Metric("The shortfall as a multiple of what the objective allows", _SLO),
    }

    def series(self) -> Iterator[Series]:
        stated = self.frame[Indicators].stated()
        for window, seconds in self.settings.slo_windows.items() if stated else ():
            yield Series("drift_slo_window_seconds", (window,), seconds)
        for objective in stated:
            yield from series_of_objective(objective)

    def trends(self) -> Iterator[Trend]:
        for objective in self.frame[Indicators].objectives.values():
            chart = chart_of(objective.indicator)
            is_share = objective.scale.is_percentage
            yield Trend(
                chart, "measured", objective.estimate("main"), ("objective", objective.target), is_share
            )
            for side in objective.sides[:-1]:
                level = np.full(len(self.frame.times), side.target)
                yield Trend(chart, "lower objective", level, is_share=is_share)

    def report(self, report: Report, at: int) -> None:
        breached = {finding.subject for finding in report.findings if finding.tier == "page"}
        if breached and not self.settings.page:
            report.notes.append("This monitor has page: false, so the breach goes to chat only.")
        objectives = self.frame[Indicators].objectives.values()
        for objective in objectives:
            self._add(report, objective, at, is_breached=objective.name in breached)
        ranked = sorted(objectives, key=lambda listed: (listed.name not in breached, not listed.sides))
        report.tiles[:0] = [_tile(listed, at, is_breached=listed.name in breached) for listed in ranked]

    def _add(self, report: Report, objective: Objective, at: int, *, is_breached: bool) -> None:
        windows = {}
        rows: list[Row] = []
        for length, title in self.frame.cut.titles.items():
            estimate = objective.estimate(length)
            if objective.unit == "ratio":
                windows[title], cells = self._as_a_rate(objective, estimate, at, report.interval_heading)
            else:
                windows[title], cells = _as_a_value(objective, estimate, at)
            verdict = _verdict(objective, length, at, is_breached=is_breached)
            rows.append({"Measure": objective.name, "Window": title, **cells, "Verdict": verdict})
        record = {
            "name": objective.name,
            "target": objective.target,
            "breached": is_breached,
            "windows": windows,
        }
        record |= {side.name: side.target for side in objective.sides}
        of_shares = "Agreement and objectives" if self.settings.labels else "Objectives"
        report.add(
            "objectives", record, of_shares if objective.unit == "ratio" else "Other objectives", *rows
        )

    def _as_a_rate(
        self, objective: Objective, estimate: Interval, at: int, heading: str
    ) -> tuple[object, Row]:
        rate = Rate.of(self.plan, estimate, at)
        return rate, {
            "#Good": rate.fraction,
            "#Share": formats.percent(rate.share),
            heading: rate.bounds,
            "#Objective": "" if objective.target is None else formats.setting(objective.target),
        }


def heading_of(indicator: Indicator) -> str:
    return formats.capitalized(plain(indicator.wording.measure))


def chart_of(indicator: Indicator) -> str:
    return indicator.wording.chart or f"{heading_of(indicator)} over time"


def telling_window(objective: Objective, at: int, *, is_breached: bool) -> Length:
    """Return the window that shows a breach best, or else the main one, unless only the slow one can tell."""
    if is_breached:
        return objective.strongest_window(at) or "main"
    has_slow_window = "slow" in objective.measure.frame.cut.titles
    return "slow" if has_slow_window and objective.estimate("main").rows[at] < objective.fewest else "main"


def _tile(objective: Objective, at: int, *, is_breached: bool) -> Tile:
    length = telling_window(objective, at, is_breached=is_breached)
    titles = objective.measure.frame.cut.titles
    record = record_of(objective.estimate(length), at)
    events = formats.counted(record["events"], objective.indicator.wording.events.removesuffix("s"))
    verdict = _verdict(objective, length, at, is_breached=is_breached)
    lines = [
        f"{verdict.text}, objective {objective.spelled_targets}" if objective.sides else "no objective",
        f"{titles[length]}: {events}" if len(titles) > 1 else events,
    ]
    if (before := objective.measure.reference_at(at)) is not None:
        lines.append(f"reference {objective.scale.spell(before)}")
    value = Cell(objective.scale.spell(record["value"]), verdict.status)
    return heading_of(objective.indicator), value, "\n".join(lines)


def series_of_objective(objective: Objective) -> Iterator[Series]:
    yield Series(f"drift_slo_objective_{objective.unit}", (objective.name,), objective.sides[-1].target)
    for length in SLO_LENGTHS:
        yield from _series_of(objective, length)


def _series_of(objective: Objective, length: Length) -> Iterator[Series]:
    labels = objective.name, length
    estimate = objective.estimate(length)
    yield Series("drift_slo_events", labels, estimate.rows)
    yield from interval_series("drift_slo", labels, estimate, objective.unit)
    yield Series("drift_slo_burn_rate", labels, np.maximum(1 - objective.worst_compliance(length).value, 0))
    allowance = FAST_BURN - 1 if length == "fast" else 0
    for side in objective.sides:
        limit = side.target - allowance * objective.scale.room(side)
        yield Series("drift_slo_limit", (*labels, "upper" if side.sign > 0 else "lower"), limit)


def _as_a_value(objective: Objective, estimate: Interval, at: int) -> tuple[object, Row]:
    record = record_of(estimate, at)
    return record, cells_of(objective.scale, record) | {"#Objective": objective.spelled_targets}


def cells_of(scale: Scale, record: Mapping[str, Any]) -> Row:
    """Return a table's cells for what `record_of` gives."""
    bounds = f"{scale.spell(record['lower'])} to {scale.spell(record['upper'])}"
    return {
        "#Events": f"{record['events']:,}",
        "#Value": scale.spell(record["value"]),
        "Bounds": "" if record["value"] is None else bounds,
    }


def _verdict(objective: Objective, length: Length, at: int, *, is_breached: bool) -> Cell:
    if not objective.sides:
        return Cell("")
    compliance = objective.worst_compliance(length)
    if np.isnan(compliance.value[at]):
        return Cell("no events", "blind")
    if compliance.value[at] >= 0:
        return Cell("met", "ok")
    if is_breached and compliance.upper[at] < 0:
        return Cell("breached", "page")
    return Cell(objective.worst_side(length, at).wrong_side, "info")
