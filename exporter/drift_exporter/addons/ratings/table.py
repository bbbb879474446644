"""A report's table of ratings, overall and in the worst slices."""

from drift_exporter.indicators.measure import Measure
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.slice_tables import MOST_REPORTED, length_to_show, where
from drift_exporter.signals.slices import InSlice, Slices


def add_rating(report: Report, name: str, measure: Measure, at: int) -> None:
    length = length_to_show(measure, at)
    if length == "slow":
        report.method[f"Rating {name}"] = "The window has too few, so the table shows the slow window."
    subject = str(measure.indicator.stream)
    has_fallen = any(found.key == ("QualityAtRisk", subject) for found in report.findings)
    whole = InSlice("", "", measure.scale.reference, measure.estimate(length), measure.frame.never)
    _add(report, name, whole, at, has_fallen=has_fallen)
    if slices := measure.frame.get(Slices):
        for _, part in slices.worst_first(measure, length, at, measure.indicator.better)[:MOST_REPORTED]:
            _add(report, name, part, at, has_fallen=False)


def _add(report: Report, name: str, part: InSlice, at: int, *, has_fallen: bool) -> None:
    mean, lower, upper, ratings = (formats.value_at(numbers, at) for numbers in part.current)
    before = formats.value_at(part.reference.value, at)
    if has_fallen:
        verdict = Cell("got worse", "investigate")
    elif ratings:
        verdict = Cell("")
    else:
        verdict = Cell("no ratings", "blind")
    row: Row = {
        "Rating": name,
        "Where": where(part) if part.slice else "overall",
        "#Ratings": f"{ratings:,.0f}",
        "#Reference": formats.amount(before),
        "#Current": formats.amount(mean),
        "Bounds": "" if lower is None else f"{formats.amount(lower)} to {formats.amount(upper)}",
        "Verdict": verdict,
    }
    record = {
        "name": name,
        "slice": part.slice or None,
        "value": part.value or None,
        "reference": before,
        "current": mean,
        "lower": lower,
        "upper": upper,
        "events": round(ratings or 0),
    }
    report.add("ratings", record, "Ratings", row)
