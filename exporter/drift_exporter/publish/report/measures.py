"""The numbers that every kind of report has, from the counts of one window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.expectation import expected_from_score, impacts
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import Quality
from drift_exporter.publish.report import words
from drift_exporter.publish.report.columns import describe_columns, number
from drift_exporter.publish.report.model import Agreement, LeftOut, Rate, Report, Share, Sides, Slice, Trend
from drift_exporter.publish.report.words import defined
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.wilson import Interval

_MEASURES = {"roc_auc": "ROC AUC", "f1": "F1", "mae": "MAE", "rmse": "RMSE"}
MOST_SLICES = 10


def rates(plan: Plan, interval: Interval) -> list[Rate]:
    """One for each value of a flat interval."""
    countable = plan.settings.predictions.weight is None
    return [
        Rate(
            defined(share),
            defined(lower),
            defined(upper),
            round(defined(rows) or 0),
            round(defined(share * rows) or 0) if countable else None,
        )
        for share, lower, upper, rows in zip(*(part.tolist() for part in interval), strict=True)
    ]


def rate(plan: Plan, interval: Interval, at: int) -> Rate:
    return rates(plan, Interval(*(part[[at if len(part) > 1 else 0]] for part in interval)))[0]


def measured(
    report: Report, drift: Drift, quality: Quality | None, at: int, *, reviewed: bool = True
) -> Report:
    """Fills in what the counts say. Unless `reviewed`, the labels have no prediction to be held against."""
    plan, reviews = drift.plan, quality if reviewed else None
    columns = describe_columns(drift, quality, impacts(drift, reviews.reference) if reviews else {}, at)
    report = replace(
        report,
        rows=round(drift.rows[at]),
        enough_rows=bool(drift.enough[at]),
        confidence=plan.thresholds.confidence,
        features=[column for column in columns if column.role == "input"],
        outputs=[column for column in columns if column.role == "output"],
        targets=[column for column in columns if column.role == "target"],
        shares=[
            Share(one.name, rate(plan, one.reference, at), rate(plan, one.current, at), bool(one.shifted[at]))
            for one in drift.shares
        ],
        quality=[
            Sides(f"challenger differs on {name}", None, number(values, at))
            for name, values in drift.challengers.items()
        ],
    )
    if reviews is None:
        return report
    expected = expected_from_score(drift, reviews.reference)
    agreement = Agreement(
        rate(plan, reviews.reference.interval, at),
        rate(plan, reviews.current.interval, at),
        plan.settings.slo.agreement,
        None if expected is None else number(expected, at),
    )
    realized = [one for one in _realized(reviews, at) if one.current is not None]
    return replace(report, agreement=agreement, quality=[*realized, *report.quality])


def _realized(quality: Quality, at: int) -> Iterator[Sides]:
    before, now = quality.reference, quality.current
    several = len(now.fields) > 1
    for name, interval in now.fields.items() if several else ():
        yield Sides(f"agreement on {name}", number(before.fields[name].share, at), number(interval.share, at))
    for (measure, name), values in now.measures.items():
        title = _MEASURES.get(measure, measure.replace("_", " ")) + (f" of {name}" if several else "")
        yield Sides(title, number(before.measures[measure, name], at), number(values, at))


def weakest(slices: Sequence[Slice]) -> list[Slice]:
    """By the upper bound, so that a slice with three reviews does not lead."""
    reviewed = [one for one in slices if one.current.events]
    return sorted(reviewed, key=lambda one: (not one.weak, one.current.upper, one.current.share))[
        :MOST_SLICES
    ]


def unreadable(plan: Plan) -> list[LeftOut]:
    reasons = plan.unusable if isinstance(plan.unusable, Mapping) else {}
    by_name = {field.name: reason for field, reason in reasons.items()}
    return [
        LeftOut(name, by_name.get(name, "the reference holds no usable value of it"), group)
        for _, group, name in plan.unreadable
    ]


def trend(
    plan: Plan,
    times: Floats,
    psi: Mapping[str, Floats],
    objectives: Mapping[str, Interval],
    shares: Mapping[str, Interval],
    expected: Floats | None,
) -> Trend:
    return Trend(
        times.tolist(),
        {name: list(map(defined, values.tolist())) for name, values in psi.items()},
        {name: rates(plan, interval) for name, interval in objectives.items()},
        {name: rates(plan, interval) for name, interval in shares.items()},
        list(map(defined, (np.full(len(times), np.nan) if expected is None else expected).tolist())),
    )


def thresholds(plan: Plan, *, reviewed: bool = True) -> dict[str, str]:
    """How the verdicts were reached."""
    limits, settings = plan.thresholds, plan.settings
    method = {}
    if plan.binned:
        method["Drift"] = (
            f"Small from a PSI of {limits.psi_small:g} and large from {limits.psi_large:g}, if the "
            f"chi-square p-value is under {limits.p_value:g} after Holm's correction. "
            "The p-values shown are raw."
            + (f" A window needs {limits.min_rows:,} rows." if limits.min_rows > 1 else "")
        )
    if any(
        column.type == "embedding" for column in [*settings.features.values(), *settings.outputs.values()]
    ):
        method["Embeddings"] = (
            "They drift when a sample's centroid or spread is much further from the reference's "
            "than random parts of the reference are from each other."
        )
    if settings.labels and reviewed:
        pairs = [
            name + ("" if answer.within is None else f" (within {answer.within:g})")
            for name, answer in settings.labels.compare.items()
        ]
        method["Agreement"] = (
            f"A review agrees when it confirms {words.listed(pairs, 20)}. Intervals are Wilson's, at "
            f"{words.setting(limits.confidence)}. "
            f"A verdict needs {words.counted(limits.min_reviews, 'review')}."
        )
        method["Impact"] = (
            "The change in agreement that a feature's new mix alone predicts, in percentage points."
        )
        if settings.score:
            method["Expected"] = "The agreement that the scores predict, from the reference's reviews alone."
    if settings.predictions.weight:
        method["Weights"] = f"Shares are weighted by {settings.predictions.weight}; counts of rows are not."
    if settings.seasons:
        method["Seasons"] = (
            f"The reference is mixed from the seasons ({words.listed(list(settings.seasons))}, and ordinary "
            "times) as the window's traffic is."
        )
    return method
