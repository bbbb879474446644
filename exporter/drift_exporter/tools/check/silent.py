"""Which of the core's alerts can never fire for a monitor. An add-on's `advice` says so of its own."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import sliced_fields
from drift_exporter.monitor.reference.limits import why_not_learned
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.data_quality import DataQuality
from drift_exporter.signals.shares import Shares
from drift_exporter.signals.volume import FEWEST_TO_TELL, Volume
from drift_exporter.streams import PREDICTIONS

NOT_IN_THE_REFERENCE = "the reference has none of it; give the reference a start and an end"


class Lack(IntEnum):
    CONFIG = auto()
    REFERENCE = auto()
    TRAFFIC = auto()


class SilentAlert(NamedTuple):
    """Alerts that can never fire."""

    lack: Lack
    alerts: str
    why: str


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    for of_one_kind in (_traffic, _shares, _columns, _bad_values, _agreement, _objectives):
        yield from of_one_kind(frame)


def _seconds_of_reference(frame: Frame) -> int | None:
    period = frame.plan.settings.reference.period
    return period and min(period[1], frame.timeline.now) - period[0]


def _traffic(frame: Frame) -> Iterator[SilentAlert]:
    plan = frame.plan
    if (seconds := _seconds_of_reference(frame)) and not plan.batch:
        longest = LONGEST_WINDOW_FACTOR * plan.settings.window
        rows = frame.reference.predictions["rows"].rows.sum() * longest / seconds
        if rows < plan.thresholds.min_rows:
            why = f"at the reference's rate {format_duration(longest)} hold {rows:.0f} rows, under min_rows"
            yield SilentAlert(Lack.TRAFFIC, "FeatureDrift, InputDrift, OutputDrift, ShareShift", why)


def _shares(frame: Frame) -> Iterator[SilentAlert]:
    if not frame.plan.settings.shares:
        yield SilentAlert(Lack.CONFIG, "ShareShift", "there are no shares")
    for name in frame.plan.settings.shares:
        if not frame.before(PREDICTIONS, Shares.key(name)).filled.rows.any():
            yield SilentAlert(Lack.REFERENCE, f"ShareShift for {name}", NOT_IN_THE_REFERENCE)


def _columns(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if not settings.features:
        yield SilentAlert(Lack.CONFIG, "InputDrift", "there are no features")
    elif settings.investigate_needs_output and not (settings.outputs or settings.shares):
        why = "investigate_needs_output is on, and there are no outputs or shares"
        yield SilentAlert(Lack.CONFIG, "InputDrift", why)
    if not settings.outputs:
        yield SilentAlert(Lack.CONFIG, "OutputDrift", "there are no outputs")
    if not settings.columns:
        yield SilentAlert(Lack.CONFIG, "FeatureDrift", "there are no features or outputs")
    for column in (column for column in watched_columns(frame.plan) if column.bins):
        if not frame.reference.predictions[column.key].rows.any():
            yield SilentAlert(
                Lack.REFERENCE, f"{column.role.title()}Drift for {column.name}", NOT_IN_THE_REFERENCE
            )
        elif not column.matters:
            why = "its importance is under min_importance"
            yield SilentAlert(Lack.REFERENCE, f"InputDrift for {column.name}", why)


def _bad_values(frame: Frame) -> Iterator[SilentAlert]:
    not_learned = why_not_learned(frame.plan.settings)
    for need in frame.plan.needs:
        if (
            need.may_be_null
            and need.counted_in
            and not frame[DataQuality].is_in_reference(need.counted_in[1])
        ):
            alert = f"DataQuality for a lasting rise of NULLs in {need.field.name}"
            yield SilentAlert(Lack.REFERENCE, alert, not_learned)
    quietest = frame[Volume].quietest
    if np.isnan(quietest):
        yield SilentAlert(Lack.REFERENCE, "DataQuality for volume", not_learned)
    elif quietest < FEWEST_TO_TELL:
        why = f"the reference's quietest window has only {formats.counted(quietest, 'row')}"
        yield SilentAlert(Lack.TRAFFIC, "DataQuality for volume", why)


def _agreement(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    fewest = frame.plan.thresholds.min_reviews
    if not settings.labels:
        alerts = ["ConceptDrift"]
        if not settings.feedback:
            alerts = [*([] if settings.slo.is_stated else ["QualityAtRisk"]), *alerts, "LabelsStalled"]
        yield SilentAlert(Lack.CONFIG, ", ".join(alerts), "there are no labels")
        return
    if not settings.slo.agreement:
        alerts_of_it = "QualityAtRisk for a slice or expected agreement"
        yield SilentAlert(Lack.CONFIG, alerts_of_it, "there is no slo.agreement")
    if (reviews := frame[ReviewAgreement].reference.rows[0]) < fewest:
        why = f"the reference has {reviews:.0f} reviews, under min_reviews"
        yield SilentAlert(
            Lack.REFERENCE, "ConceptDrift, and QualityAtRisk for expected agreement and ROC AUC", why
        )
    if settings.slo.agreement and (seconds := _seconds_of_reference(frame)):
        reviews *= settings.slo_windows["slow"] / seconds
        if 0 < reviews < fewest:
            why = f"at the reference's rate the slow window holds {reviews:.0f} reviews, under min_reviews"
            yield SilentAlert(Lack.TRAFFIC, "SLOBreach for agreement", why)
    if not sliced_fields(settings):
        yield SilentAlert(Lack.CONFIG, "QualityAtRisk for a slice", "there are no slices and no version")


def _objectives(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if not settings.slo.is_stated:
        yield SilentAlert(Lack.CONFIG, "SLOBreach", "there is no slo, so nothing will ever page")
    elif not settings.page:
        yield SilentAlert(Lack.CONFIG, "SLOBreach on the pager", "page is false, so it goes to chat only")
