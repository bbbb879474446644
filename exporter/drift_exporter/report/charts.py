"""This module decides what each chart shows. The templates draw it."""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.wording import formats
from drift_exporter.report.drawing import SIZE, Scale, across, band, line, skyline, spaced, stairs
from drift_exporter.signals.columns.section import ColumnRecord, columns_in
from drift_exporter.signals.columns.signal import PSI_CHART
from drift_exporter.stats.wilson import Interval

_LINES = ("first", "second", "third")
_SPARK_POINTS = 42
_TAIL = 0.02
# Between these, a scale's arithmetic neither underflows nor overflows.
_NARROWEST = 1e-300
_FARTHEST = 1e300
_WIDTHS_ON_A_PHONE = {"": 260, "wide": 230, "wider": 190}
_LEADING = "Agreement over time"


class Mark(NamedTuple):
    style: str
    path: str
    label: str = ""
    """The legend shows this."""


@dataclass(frozen=True)
class Chart:
    title: str
    summary: str
    marks: list[Mark]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    tips: list[tuple[float, float, str]] = field(default_factory=list)
    """Each strip has a left edge and a width, in percent, and what pointing at it says."""
    caveat: str = ""

    @property
    def margin(self) -> str:
        """This class of the style sheet leaves room for the labels on the left."""
        longest = max((len(label) for _, label in self.y_ticks), default=0)
        return "wider" if longest > 9 else "wide" if longest > 5 else ""

    @property
    def x_labels(self) -> list[tuple[float, str]]:
        return spaced(self.x_ticks, _WIDTHS_ON_A_PHONE[self.margin])


def _level(value: float, scale: Scale) -> str:
    return f"M0,{SIZE - scale.place(value)}H{SIZE}"


def _time_ticks(times: list[float]) -> list[tuple[float, str]]:
    chosen = sorted({round(part * (len(times) - 1) / 2) for part in range(3)})
    labels = [formats.moment(times[index]) for index in chosen]
    if len({label[:10] for label in labels}) == 1:
        labels = [label[11:] for label in labels]
    elif len({label[11:] for label in labels}) == 1 or times[-1] - times[0] > 30 * 86400:
        labels = [label[:10] for label in labels]
    else:
        labels = [label[5:16] for label in labels]
    return [(across(index, len(times)) / 10, label) for index, label in zip(chosen, labels, strict=True)]


def _tips(times: list[float], texts: list[str]) -> list[tuple[float, float, str]]:
    width = 100 / max(1, len(times) - 1)
    return [
        (round((index - 0.5) * width, 2), round(width, 2), f"{formats.moment(time)}: {text}")
        for index, (time, text) in enumerate(zip(times, texts, strict=True))
    ]


def _listed(values: object) -> list[float | None]:
    return list(map(formats.defined, np.asarray(values).tolist()))


def over_time(report: Report) -> tuple[list[Chart], list[Chart]]:
    """This gives the charts that lead the page, and then the others."""
    if report.history is None:
        return [], []
    times, trends = report.history.times.tolist(), report.history.trends
    intervals = [one for one in trends if isinstance(one.values, Interval)]
    drawn = {one.chart: _banded(report, times, one, trends) for one in intervals}
    stated = (one.chart for one in trends if one.level[0] == "objective" and one.level[1] is not None)
    leading = [drawn.pop(next(stated, _LEADING), None), _drift(report, times, trends)]
    return list(filter(None, leading)), list(filter(None, drawn.values()))


def _banded(report: Report, times: list[float], trend: Trend, trends: list[Trend]) -> Chart | None:
    values, lower, upper, events = map(_listed, trend.values)
    if not (known := [value for value in values if value is not None]):
        return None
    beside = [one for one in trends if one.chart == trend.chart and one is not trend]
    others = {one.name: _listed(one.values) for one in beside}
    level_name, level = trend.level
    spell = formats.percent if trend.is_share else formats.amount
    # The band of a few reviews is wide, and would flatten the line; it is cut off instead.
    sides = [[bound for bound in side if bound is not None] for side in (lower, upper)]
    usual = [bound for side in sides if side for bound in (median(side), side[-1])]
    shown = [*known, *usual, level, *(value for other in others.values() for value in other)]
    scale = Scale.around(shown, 0.002, least=0, most=1) if trend.is_share else _scale_of_amounts(shown)
    marks = [Mark("band", band(lower, upper, scale), report.interval_heading if trend.is_share else "bounds")]
    if level is not None:
        marks.append(Mark("limit", _level(level, scale), f"{level_name} {spell(level).replace('.0%', '%')}"))
    marks += [Mark("second", line(other, scale), name) for name, other in others.items() if any(other)]
    texts = [
        f"{spell(value)} {'of' if trend.is_share else 'from'} {count or 0:,.0f} events"
        for value, count in zip(values, events, strict=True)
    ]
    return Chart(
        trend.chart,
        f"{spell(min(known))} to {spell(max(known))}, last {spell(known[-1])}",
        [*marks, Mark("first", line(values, scale), trend.name)],
        _time_ticks(times),
        scale.ticks(formats.setting if trend.is_share else None),
        _tips(times, texts),
    )


def _scale_of_amounts(values: list[float | None]) -> Scale:
    """Return a scale for values of any sign and size. It is wide enough that a steady line looks steady."""
    size = max(abs(value) for value in values if value is not None)
    least_width = max(size / 100, _NARROWEST) if size else 1
    return Scale.around(values, least_width, least=-_FARTHEST, most=_FARTHEST)


def _drift(report: Report, times: list[float], trends: list[Trend]) -> Chart | None:
    """It draws the columns that matter most now, and then those that drifted most before."""
    psi = {one.name: _listed(one.values) for one in trends if one.chart == PSI_CHART}
    columns = [
        one
        for one in columns_in(report, "input", "output")
        if any(value is not None for value in psi.get(one.name, ()))
    ]
    if not columns:
        return None
    peaks = {one.name: max(value or 0 for value in psi[one.name]) for one in columns}
    columns.sort(key=lambda one: (0, 0) if one.level else (1, -peaks[one.name]))
    named, limit = columns[: len(_LINES)], columns[0].psi_large
    top = max(1.25 * limit, *(peaks[one.name] for one in named))
    scale = Scale.around([0, top], top)
    marks = [Mark("limit", _level(limit, scale), f"large from {formats.amount(limit)}")]
    marks += [
        Mark(style, line(psi[one.name], scale), one.name)
        for style, one in reversed(list(zip(_LINES, named, strict=False)))
    ]
    texts = [
        ", ".join(f"{formats.isolated(one.name)} {formats.score(psi[one.name][index])}" for one in named)
        for index in range(len(times))
    ]
    return Chart(
        PSI_CHART,
        f"last {texts[-1]}",
        marks,
        _time_ticks(times),
        scale.ticks(),
        _tips(times, texts),
    )


def spark(report: Report, column: ColumnRecord) -> list[Mark]:
    """A spark shows a column's PSI over time against its limit or, with no history, its bins in small."""
    if report.history is None or column.role == "target":
        sides = [one.current or 0 for one in column.bins], [one.reference or 0 for one in column.bins]
        scale = Scale(0, max([*sides[0], *sides[1]], default=1) or 1)
        return [Mark("filled", skyline(sides[0], scale)), Mark("before", skyline(sides[1], scale))]
    own = (one.values for one in report.history.trends if (one.chart, one.name) == (PSI_CHART, column.name))
    values = _listed(next(own, []))
    if not any(value is not None for value in values):
        return []
    values = values[:: -math.ceil(len(values) / _SPARK_POINTS)][::-1]
    scale = Scale(0, max(1.25 * column.psi_large, *(value or 0 for value in values)))
    return [Mark("limit", _level(column.psi_large, scale)), Mark("first", line(values, scale))]


def cumulative(column: ColumnRecord) -> Chart | None:
    if (curves := column.curves) is None:
        return None
    at, before, now = curves.gap
    ends = [
        next((value for value, share in side if share >= reach), side[-1][0])
        for side in (curves.reference, curves.current)
        for reach in (_TAIL, 1 - _TAIL)
    ]
    low, high = min(at, *ends), max(at, *ends)
    margin = max((high / 25 - low / 25) or abs(high) / 10 or 1, abs(high) * 1e-9, 1e-300)
    if not math.isfinite((high + margin) - (low - margin)):
        return None
    scale = Scale(low - margin, high + margin)
    digits = max(3, 1 + math.ceil(math.log10(max(abs(scale.low), abs(scale.high)) / scale.step)))
    gap = f"M{scale.place(at)},{SIZE - round(SIZE * before)}V{SIZE - round(SIZE * now)}"
    label = f"KS gap {formats.score(column.ks)} at {formats.amount(at, digits)}"
    marks = [
        Mark("gap", gap, label),
        Mark("first", stairs(curves.current, scale), "current"),
        Mark("before", stairs(curves.reference, scale), "reference"),
    ]
    ticks = scale.ticks()
    caveat = "Rows beyond the reference's range are drawn at their mean." * (curves.beyond > _TAIL)
    return Chart(
        "Cumulative share", label, marks, ticks, [(0, "0%"), (50, "50%"), (100, "100%")], caveat=caveat
    )


def whiskers(report: Report) -> Scale:
    """The intervals of all slices share one scale."""
    objective = report.facts["agreement"]["objective"]
    bounds = [
        value for one in report.facts["slices"] for value in (one["current"].lower, one["current"].upper)
    ]
    return Scale.around([*bounds, objective], 0.05, least=0, most=1)
