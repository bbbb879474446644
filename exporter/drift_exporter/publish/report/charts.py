"""What each chart shows. The templates draw it."""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from drift_exporter.publish.report import words
from drift_exporter.publish.report.drawing import SIZE, Scale, across, band, line, skyline, stairs
from drift_exporter.publish.report.model import Column, Rate, Report

_LINES = ("first", "second", "third")
_SPARK_POINTS = 42
_TAIL = 0.02
_TITLES = {"success": "Requests that succeeded", "latency": "Requests within the latency limit"}


class Mark(NamedTuple):
    style: str
    path: str
    label: str = ""
    """For the legend."""


@dataclass(frozen=True)
class Chart:
    title: str
    summary: str
    marks: list[Mark]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    tips: list[tuple[float, float, str]] = field(default_factory=list)
    """The left edge and the width, in percent, of a strip, and what pointing at it says."""
    caveat: str = ""


def _level(value: float, scale: Scale) -> str:
    return f"M0,{SIZE - scale.place(value)}H{SIZE}"


def _time_ticks(times: list[float]) -> list[tuple[float, str]]:
    chosen = sorted({round(part * (len(times) - 1) / 2) for part in range(3)})
    labels = [words.moment(times[index]) for index in chosen]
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
        (round((index - 0.5) * width, 2), round(width, 2), f"{words.moment(time)}: {text}")
        for index, (time, text) in enumerate(zip(times, texts, strict=True))
    ]


def _rate_chart(
    report: Report,
    title: str,
    rates: list[Rate],
    limit: tuple[str, float | None],
    expected: list[float | None] | None = None,
) -> Chart | None:
    assert report.trend is not None
    shares, lower, upper = ([getattr(rate, part) for rate in rates] for part in ("share", "lower", "upper"))
    if not (known := [share for share in shares if share is not None]):
        return None
    # The band of a few reviews is wide, and would flatten the line; it is cut off instead.
    sides = [[bound for bound in side if bound is not None] for side in (lower, upper)]
    usual = [bound for side in sides for bound in (median(side), side[-1])]
    scale = Scale.around([*known, *usual, limit[1], *(expected or ())], 0.002, most=1)
    interval = f"{words.setting(report.confidence or 0)} interval"
    marks = [Mark("band", band(lower, upper, scale), interval)]
    if limit[1] is not None:
        marks.append(
            Mark(
                "limit", _level(limit[1], scale), f"{limit[0]} {words.percent(limit[1]).replace('.0%', '%')}"
            )
        )
    if expected and any(expected):
        marks.append(Mark("second", line(expected, scale), "expected"))
    marks.append(Mark("first", line(shares, scale), "measured"))
    return Chart(
        title,
        f"{words.percent(min(known))} to {words.percent(max(known))}, last {words.percent(known[-1])}",
        marks,
        _time_ticks(report.trend.times),
        scale.ticks(words.setting),
        _tips(report.trend.times, [f"{words.percent(rate.share)} of {rate.events:,}" for rate in rates]),
    )


def objectives(report: Report) -> dict[str, Chart]:
    if report.trend is None:
        return {}
    drawn = {
        slo.name: _rate_chart(
            report,
            _TITLES.get(slo.name, f"{slo.name.capitalize()} over time"),
            report.trend.objectives.get(slo.name, []),
            ("objective", slo.target),
            report.trend.expected if slo.name == "agreement" else None,
        )
        for slo in report.objectives
    }
    return {name: chart for name, chart in drawn.items() if chart}


def shares(report: Report) -> list[Chart]:
    if report.trend is None:
        return []
    drawn = [
        _rate_chart(
            report,
            f"Share: {one.name}",
            report.trend.shares.get(one.name, []),
            ("reference", one.reference.share),
        )
        for one in report.shares
    ]
    return list(filter(None, drawn))


def drift(report: Report) -> Chart | None:
    """The columns that matter most now or, where too few drift now, those that drifted most before."""
    trend = report.trend
    columns = [
        one
        for one in [*report.features, *report.outputs]
        if trend and any(value is not None for value in trend.psi.get(one.name, ()))
    ]
    if trend is None or not columns:
        return None
    peaks = {one.name: max(value or 0 for value in trend.psi[one.name]) for one in columns}
    columns.sort(key=lambda one: (0, 0) if one.level else (1, -peaks[one.name]))
    named, limit = columns[: len(_LINES)], columns[0].psi_large
    top = max(1.25 * limit, *(peaks[one.name] for one in named))
    scale = Scale.around([0, top], top)
    marks = [Mark("limit", _level(limit, scale), f"large from {words.amount(limit)}")]
    marks += [
        Mark(style, line(trend.psi[one.name], scale), one.name)
        for style, one in reversed(list(zip(_LINES, named, strict=False)))
    ]
    texts = [
        ", ".join(f"{one.name} {words.score(trend.psi[one.name][index])}" for one in named)
        for index in range(len(trend.times))
    ]
    return Chart(
        "Drift over time (PSI)",
        f"last {texts[-1]}",
        marks,
        _time_ticks(trend.times),
        scale.ticks(words.amount),
        _tips(trend.times, texts),
    )


def spark(report: Report, column: Column) -> list[Mark]:
    """A column's PSI over time, against its limit; with no history, its bins in small."""
    if report.trend is None or column.role == "target":
        sides = [one.current or 0 for one in column.bins], [one.reference or 0 for one in column.bins]
        scale = Scale(0, max([*sides[0], *sides[1]], default=1) or 1)
        return [Mark("filled", skyline(sides[0], scale)), Mark("before", skyline(sides[1], scale))]
    values = report.trend.psi.get(column.name, [])
    if not any(value is not None for value in values):
        return []
    values = values[:: -math.ceil(len(values) / _SPARK_POINTS)][::-1]
    scale = Scale(0, max(1.25 * column.psi_large, *(value or 0 for value in values)))
    return [Mark("limit", _level(column.psi_large, scale)), Mark("first", line(values, scale))]


def cumulative(column: Column) -> Chart | None:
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
    label = f"KS gap {words.score(column.ks)} at {words.amount(at, digits)}"
    marks = [
        Mark("gap", gap, label),
        Mark("first", stairs(curves.current, scale), "current"),
        Mark("before", stairs(curves.reference, scale), "reference"),
    ]
    ticks = scale.ticks(lambda value: words.amount(value, digits))
    caveat = "Rows beyond the reference's range are drawn at their mean." * (curves.beyond > _TAIL)
    return Chart(
        "Cumulative share", label, marks, ticks, [(0, "0%"), (50, "50%"), (100, "100%")], caveat=caveat
    )


def whiskers(report: Report) -> Scale:
    """One scale for the intervals of all slices."""
    objective = report.agreement.objective if report.agreement else None
    bounds = [value for one in report.slices for value in (one.current.lower, one.current.upper)]
    return Scale.around([*bounds, objective], 0.05, most=1)
