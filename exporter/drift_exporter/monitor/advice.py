"""What `check` can tell about a monitor that works: the alerts that it can never fire, and why."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.quality import reference_reviews
from drift_exporter.monitor.timeline import Timeline

Reasons = Iterator[tuple[str, str]]


def silent_alerts(timeline: Timeline) -> list[tuple[str, str]]:
    return [
        *_for_want_of_config(timeline),
        *_for_want_of_reference(timeline),
        *_for_want_of_traffic(timeline),
    ]


def _for_want_of_config(timeline: Timeline) -> Reasons:
    settings = timeline.plan.settings
    if not settings.slo.objectives:
        yield "SLOBreach", "there is no slo, so nothing will ever page"
    if not settings.features:
        yield "InputDrift", "there are no features"
    elif settings.investigate_needs_output and not (settings.outputs or settings.shares):
        yield "InputDrift", "investigate_needs_output is on, and there are no outputs or shares"
    if not settings.outputs:
        yield "OutputDrift", "there are no outputs"
    if not (settings.features or settings.outputs):
        yield "FeatureDrift", "there are no features or outputs"
    if not settings.shares:
        yield "ShareShift", "there are no shares"
    if not (settings.features and settings.outputs and settings.slo.objectives):
        yield "RetrainCandidate", "it needs features, outputs and an slo"
    if not settings.labels:
        yield "QualityAtRisk, ConceptDrift, LabelsStalled", "there are no labels"
        return
    if not settings.features:
        yield "ConceptDrift", "there are no features"
    if not settings.score:
        yield "QualityAtRisk for expected agreement and ROC AUC", "there is no score"
    if not timeline.plan.fields.slices:
        yield "QualityAtRisk for a slice", "there are no slices and no version"
    if not settings.slo.agreement:
        yield "QualityAtRisk for a slice or expected agreement", "there is no slo.agreement"


def _for_want_of_reference(timeline: Timeline) -> Reasons:
    plan, sheet = timeline.plan, timeline.reference.predictions
    remedy = "the reference has none of it; give the reference a start and an end"
    for column in plan.binned:
        if not sheet[column.key].rows.any():
            yield f"{column.role.title()}Drift for {column.name}", remedy
        elif not column.matters:
            yield f"InputDrift for {column.name}", "its importance is under min_importance"
    for name in plan.fields.shares:
        if not sheet[f"share:{name}"].rows[..., :2].any():
            yield f"ShareShift for {name}", remedy
    if (
        plan.settings.labels
        and (reviews := reference_reviews(timeline).rows[0]) < plan.thresholds.min_reviews
    ):
        why = f"the reference has {reviews:.0f} reviews, under min_reviews"
        yield "ConceptDrift, and QualityAtRisk for expected agreement and ROC AUC", why


def _for_want_of_traffic(timeline: Timeline) -> Reasons:
    """Judged by the rate of the reference period, where there is one."""
    settings, limits = timeline.plan.settings, timeline.plan.thresholds
    if (period := settings.reference.period) is None:
        return
    seconds = min(period[1], timeline.now) - period[0]
    longest, slow = LONGEST_WINDOW_FACTOR * settings.window, settings.slo_windows["slow"]
    if (rows := timeline.reference.predictions["rows"].rows.sum() * longest / seconds) < limits.min_rows:
        why = f"at the reference's rate {format_duration(longest)} hold {rows:.0f} rows, under min_rows"
        yield "FeatureDrift, InputDrift, OutputDrift, ShareShift", why
    if settings.slo.agreement:
        reviews = np.sum(reference_reviews(timeline).rows) * slow / seconds
        if 0 < reviews < limits.min_reviews:
            why = f"at the reference's rate the slow window holds {reviews:.0f} reviews, under min_reviews"
            yield "SLOBreach for agreement", why
