"""A sentence for each finding that stands."""

from collections.abc import Sequence
from typing import cast

from drift_exporter.monitor.findings import TIERS
from drift_exporter.publish.report import words
from drift_exporter.publish.report.model import STATUSES, Column, Finding, Report, Status

_PASSED = "It is back within its limits; the finding is held a little longer."
_FIXED = {
    ("TooLittleData", "rows"): "The window has, or lately had, too few rows to measure drift.",
    ("TooLittleData", "reviews"): "There are too few reviews to say whether the model is right.",
    (
        "LabelsStalled",
        "labels",
    ): "Reviews are later than labels.expect_every, have thinned out, or do not count.",
    (
        "MonitorBlind",
        "no_rows",
    ): "Predictions have stopped arriving, for longer than predictions.expect_every.",
    ("MonitorBlind", "too_few_rows"): "Even seven windows hold too few predictions to measure drift.",
    ("MonitorBlind", "ambiguous_labels"): "Ids recur, so labels need labels.horizon or a fuller id.",
    ("MonitorBlind", "no_reference"): "The reference has no rows. Move it, then run freeze.",
    ("MonitorBlind", "reference_shrank"): "The reference has lost rows. Run freeze, or move it.",
    ("QualityAtRisk", "agreement"): "Agreement is surely lower than in the reference.",
    ("QualityAtRisk", "slow_burn"): "The slow window is under its objective.",
    ("QualityAtRisk", "expected"): "The model's own scores predict agreement under the objective.",
    ("QualityAtRisk", "roc_auc"): "ROC AUC is surely lower than in the reference.",
    ("QualityAtRisk", "error_rate"): "The share of reviews that disagree has stepped up.",
}


def tier_of(name: str) -> Status:
    return cast(Status, TIERS.get(name, "investigate"))


def describe_findings(report: Report, standing: Sequence[tuple[str, str]]) -> list[Finding]:
    """The most urgent first."""
    found = [
        Finding(name, subject, tier_of(name), _sentence(report, name, subject)) for name, subject in standing
    ]
    return sorted(found, key=lambda finding: -STATUSES.index(finding.tier))


def drift_clause(columns: Sequence[Column]) -> str:
    """Of columns in their ranked order."""
    levels = [column.level for column in columns if column.level is not None]
    if not columns:
        return "No column is compared"
    if not any(levels):
        return "No column drifted" if levels else "Drift is not measured"
    worst = [column for column in columns if column.level == max(levels)]
    several = f"{len(worst)} of {len(levels)} columns, led by " if len(worst) > 1 else ""
    return f"{worst[0].verdict.capitalize()} in {several}{worst[0].name} ({worst[0].moved})"


def _sentence(report: Report, name: str, subject: str) -> str:
    if (name, subject) in _FIXED:
        return _FIXED[name, subject]
    match name:
        case "SLOBreach":
            return _breach(report, subject)
        case "FeatureDrift":
            return _drift([column for column in report.columns if column.name == subject][:1], subject)
        case "InputDrift" | "OutputDrift":
            columns = report.features if name == "InputDrift" else report.outputs
            return _drift([column for column in columns if column.group == subject], subject)
        case "ShareShift":
            share = next(share for share in report.shares if share.name == subject)
            change = words.share_change(share.reference.share, share.current.share)
            return f"The share {subject} shifted: {change}." + ("" if share.shifted else f" {_PASSED}")
        case "DataQuality":
            return _bad_values(report, subject)
        case "ConceptDrift":
            tested = [column for column in report.features if column.concept_distance]
            if not tested:
                return f"There was concept drift. {_PASSED}"
            worst = min(tested, key=lambda column: (column.concept_p_value, -(column.concept_distance or 0)))
            return (
                f"The same inputs now have other answers: by {worst.name}, "
                f"{words.percent(worst.concept_distance, 0)} of the labels changed."
            )
        case "QualityAtRisk" if "=" in subject:
            return f"Agreement is surely under the objective where {subject.replace('=', ' is ', 1)}."
    return f"{name} stands for {subject}."


def _drift(columns: Sequence[Column], subject: str) -> str:
    drifted = any(column.level for column in columns)
    return f"{drift_clause(columns)}." if drifted else f"There was drift in {subject}. {_PASSED}"


def _breach(report: Report, name: str) -> str:
    slo = next(one for one in report.objectives if one.name == name)
    assert slo.target is not None
    under = {
        title: rate
        for title, rate in slo.windows.items()
        if rate.upper is not None and rate.upper < slo.target
    }
    if not under:
        return f"The {name} objective was breached a short while ago; the finding is held a little longer."
    title, rate = min(under.items(), key=lambda entry: entry[1].upper or 0)
    where = f" in the {title} window" if len(slo.windows) > 1 else ""
    return (
        f"The {name} objective of {words.setting(slo.target)} is breached: "
        f"{words.percent(rate.share)} ({words.bounds(rate)}){where}."
    )


def _bad_values(report: Report, group: str) -> str:
    risen = [
        f"{column.name} ({bad.name.replace('_', ' ')} {words.share_change(bad.reference, bad.current)})"
        for column in report.columns
        for bad in column.bad_values
        if column.group == group and bad.name in column.bad_values_risen[-1:]
    ]
    lost = [one.name for one in report.left_out if one.group == group]
    parts = [f"Bad values rose in {words.listed(risen, 3)}."] if risen else []
    parts += [f"Cannot measure {words.listed(lost)}."] if lost else []
    return " ".join(parts) or f"There were bad values in {group}. {_PASSED}"
