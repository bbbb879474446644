"""What a comparison's report says of the two models' quality."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.addons.regression.errors import first_regression
from drift_exporter.addons.regression.scale import blame_huge_errors, usual_cap
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.indicators.mean import finite
from drift_exporter.monitor.alerts import ALERTS, Status
from drift_exporter.monitor.report import Cell, Report, Row, WordedFinding
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, plain, quoted
from drift_exporter.report.tables import QUALITY_OF_MODELS
from drift_exporter.tools.compare.answers import Answers
from drift_exporter.tools.compare.quality import ANSWERED, Difference, Estimate, Quality, Verdict

_OUTPUTS = "outputs"
_SIDES = ("the reference", "the current data")
_STATUSES: dict[Verdict, Status] = {
    "worse": "investigate",
    "better": "ok",
    "within chance": "ok",
    "not judged": "blind",
}


def finding(name: str, subject: str, summary: str, what: str) -> WordedFinding:
    return WordedFinding(name, subject, ALERTS[name].tier, Words(summary, what))


class QualityWords:
    """Words one comparison of quality, and adds it to a report."""

    def __init__(self, quality: Quality, answers: Answers) -> None:
        self._quality = quality
        self._target = plain(quoted(answers.target))
        self._prediction = plain(quoted(answers.prediction or ""))
        self._is_regression = answers.within is not None
        self._shown = [difference for difference in quality.differences if _says_something(difference)]
        self._worse = [difference for difference in self._shown if difference.verdict == "worse"]

    def judge(self, report: Report) -> None:
        """Add the findings and the reasons for blindness, from which the report's status follows."""
        report.blind += self._reasons_for_blindness()
        if report.blind:
            return
        if self._worse:
            moves = formats.listed([_move(difference) for difference in self._worse])
            worse = finding("QualityAtRisk", "prediction", "the model is worse", f"{moves}.")
            report.findings.insert(0, worse)
        elif (fewest := min(self._quality.labelled_rows)) < Thresholds().min_reviews:
            what = f"one side has only {formats.counted(fewest, 'labelled row')}."
            report.findings.append(finding("TooLittleData", "reviews", "too few labels to judge", what))
        elif self._huge_errors:
            what = "they are too few to tell from chance."
            report.findings.append(finding("TooLittleData", "reviews", "some errors are huge", what))
        else:
            self._clear_outputs(report)

    def describe(self, report: Report) -> None:
        """Add the numbers to a report that is otherwise complete, and put them in its headline."""
        for difference in self._shown:
            report.add("quality", _record(difference), QUALITY_OF_MODELS, _row(difference))
        report.tiles[:0] = map(_tile, self._shown)
        if self._huge_errors:
            report.notes.append(f"The MAE rose. {self._huge_errors}")
        report.method["Quality"] = self._method()
        if report.blind:
            return
        if self._worse:
            report.headline = report.findings[0].words.sentence
        elif report.status == "investigate":
            report.headline = f"{report.headline} {self._sentence()}"
        else:
            report.headline = f"{self._sentence()} {report.headline}"

    def _reasons_for_blindness(self) -> Iterator[str]:
        lead = "Quality cannot be judged"
        unlabelled = [
            side for side, rows in zip(_SIDES, self._quality.labelled_rows, strict=True) if not rows
        ]
        reference = self._shown[0].reference
        if unlabelled:
            value = "a number" if self._is_regression else "a value"
            yield f"{lead}: no row of {' or '.join(unlabelled)} has {value} in {self._target}."
        elif self._is_regression and not reference.events:
            yield f"{lead}: no labelled row of the reference has a number in {self._prediction}."
        elif not self._is_regression and not reference.value:
            yield (
                f"{lead}: {self._prediction} never agrees with {self._target} in the reference. "
                "See that both spell the classes alike."
            )
        elif not self._worse and any(difference.p_value is None for difference in self._shown):
            yield f"{lead}: there are too few answers, or their errors are too large to add up."

    def _clear_outputs(self, report: Report) -> None:
        """Other answers are the point of a new model, so they need no look once its quality holds."""
        kept = [found for found in report.findings if found.tier == "info" or found.subject != _OUTPUTS]
        if len(kept) < len(report.findings):
            report.notes.append("The model's answers changed. That is no finding, since they are no worse.")
        report.findings = kept

    def _sentence(self) -> str:
        first = self._shown[0]
        if self._huge_errors:
            return f"{formats.capitalized(_move(first))}, by a few huge errors."
        if better := [difference for difference in self._shown if difference.verdict == "better"]:
            return f"The model is better: {formats.listed([_move(difference) for difference in better])}."
        return (
            f"{_title(first)} is {_spelled(first, first.current.value)}, "
            f"against {_spelled(first, first.reference.value)} in the reference, which is within chance."
        )

    @cached_property
    def _huge_errors(self) -> str:
        """A sentence on the errors beyond the test's cap, if the MAE rose and they make up most of it."""
        first = self._shown[0]
        if not self._is_regression or first.gain >= 0:
            return ""
        plan = self._quality.plan
        cap = usual_cap(plan, first_regression(plan.settings))
        return blame_huge_errors(finite(first.current_sums[0])[0], cap)

    def _method(self) -> str:
        thresholds = self._quality.thresholds
        pair = f"{self._prediction} against {self._target}"
        if self._is_regression:
            counted = f"{pair}, as numbers. The errors are of the labelled rows that have a prediction."
        else:
            counted = f"{pair}, as classes. A labelled row without a prediction is wrong."
        bounds = f"Bounds are at {self._shown[0].scale.certainty}."
        correction = " after Holm's correction" if self._is_regression else ""
        sure = f"A change is sure if its p-value is under {thresholds.p_value:g}{correction}."
        return f"{counted} {bounds} {sure}"


def _says_something(difference: Difference) -> bool:
    """That every row has an answer goes without saying."""
    sides = difference.reference, difference.current
    return difference.indicator.name != ANSWERED or any(side.value not in (1, None) for side in sides)


def _title(difference: Difference) -> str:
    return formats.capitalized(plain(difference.indicator.wording.measure))


def _spelled(difference: Difference, value: float | None) -> str:
    return formats.percent(value) if difference.scale.is_percentage else difference.scale.spell(value)


def _bounds(difference: Difference, side: Estimate) -> str:
    if side.value is None:
        return formats.UNDEFINED
    return f"{_spelled(difference, side.lower)} to {_spelled(difference, side.upper)}"


def _move(difference: Difference) -> str:
    has_risen = difference.gain * difference.indicator.better > 0
    before = _spelled(difference, difference.reference.value)
    now = _spelled(difference, difference.current.value)
    measure = difference.indicator.wording.the_measure
    return plain(f"{measure} {'rose' if has_risen else 'fell'} from {before} to {now}")


def _record(difference: Difference) -> dict[str, object]:
    """Return the JSON format's record, which begins as those of a monitor's `quality` do."""
    reference = difference.reference
    current = difference.current
    return {
        "name": difference.indicator.name,
        "reference": reference.value,
        "current": current.value,
        "reference_lower": reference.lower,
        "reference_upper": reference.upper,
        "reference_events": reference.events,
        "current_lower": current.lower,
        "current_upper": current.upper,
        "current_events": current.events,
        "p_value": difference.p_value,
        "verdict": difference.verdict,
    }


def _row(difference: Difference) -> Row:
    reference = difference.reference
    current = difference.current
    return {
        "Measure": _title(difference),
        "#Reference": f"{_spelled(difference, reference.value)} ({_bounds(difference, reference)})",
        "#Current": f"{_spelled(difference, current.value)} ({_bounds(difference, current)})",
        "#Rows": f"{reference.events:,} → {current.events:,}",
        "#p-value": formats.p_value(difference.p_value),
        "Verdict": Cell(difference.verdict, _STATUSES[difference.verdict]),
    }


def _tile(difference: Difference) -> tuple[str, str, str]:
    before = _spelled(difference, difference.reference.value)
    return _title(difference), _spelled(difference, difference.current.value), f"against {before}"
