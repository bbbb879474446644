"""An assessment as named, labelled series."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drift_exporter.monitor.assessment import Assessment, Reviewing
from drift_exporter.monitor.columns import ColumnDrift
from drift_exporter.monitor.embeddings import EmbeddingDrift
from drift_exporter.monitor.watched import Watched
from drift_exporter.stats.wilson import Interval, reviews_needed

PERIODS = ("reference", "current")


class Series(NamedTuple):
    metric: str
    labels: tuple[str, ...]
    """In the catalog's order, without `monitor`. An empty or lacking one is left out."""
    values: ArrayLike
    """One for each time, or one for all. What is not finite is left out."""


Many = Iterator[Series]


def series_of(assessment: Assessment, reference_hash: str) -> Many:
    yield Series("drift_reference_info", (reference_hash, assessment.reference.origin), 1)
    for part in (_findings, _traffic, _drift, _objectives):
        yield from part(assessment)
    if assessment.reviewing:
        yield from _reviews(assessment, assessment.reviewing)
        yield from _quality(assessment, assessment.reviewing)


def _labels(column: Watched) -> tuple[str, ...]:
    return column.role, column.name, column.group


def _interval(stem: str, labels: tuple[str, ...], interval: Interval) -> Many:
    yield Series(f"{stem}_ratio", labels, interval.share)
    yield Series(f"{stem}_lower_ratio", labels, interval.lower)
    yield Series(f"{stem}_upper_ratio", labels, interval.upper)


def _periods(metric: str, labels: tuple[str, ...], sides: tuple[ArrayLike, ArrayLike] | None) -> Many:
    for period, values in zip(PERIODS, sides or (), strict=False):
        yield Series(metric, (*labels, period), values)


def _findings(assessment: Assessment) -> Many:
    for key, stands in assessment.findings.items():
        names_a_slice = key[0] == "QualityAtRisk" and "=" in key[1]
        yield Series("drift_finding", key, np.where(stands, 1, np.nan if names_a_slice else 0))
    for group, cleared in assessment.cleared.items():
        yield Series("drift_cleared", (group,), cleared)
    causes = assessment.diagnosis.causes
    for cause in dict.fromkeys(causes):
        yield Series("drift_diagnosis", cause, [1 if cause == other else np.nan for other in causes])
    yield Series("drift_agreement_change_ratio", ("mix",), assessment.diagnosis.mix)
    yield Series("drift_agreement_change_ratio", ("rest",), assessment.diagnosis.rest)
    for name, value in assessment.plan.thresholds:
        yield Series("drift_threshold", (name,), value)


def _traffic(assessment: Assessment) -> Many:
    times, silence, service = assessment.times, assessment.silence, assessment.service
    yield Series("drift_reference_rows", (), assessment.reference.rows)
    yield Series("drift_window_rows", (), assessment.drift.rows)
    yield Series("drift_window_seconds", (), times - assessment.windows.first * assessment.plan.step)
    yield Series("drift_newest_row_timestamp_seconds", (), silence.newest)
    yield Series("drift_ingestion_lag_seconds", (), times - silence.newest)
    yield Series("drift_expect_every_seconds", ("predictions",), silence.expect_every)
    for version, rows in assessment.versions.items():
        yield Series("drift_version_rows", (version,), rows)
    yield Series("drift_throughput_per_second", (), service.per_second)
    if service.errors is not None:
        yield Series("drift_error_ratio", (), service.errors)
    for percentile, seconds in service.latency.items():
        yield Series("drift_latency_seconds", (str(percentile),), seconds)


def _drift(assessment: Assessment) -> Many:
    drift = assessment.drift
    for role, group, name in assessment.plan.unreadable:
        yield Series("drift_column_usable", (role, name, group), 0)
    for (group, name), blank in assessment.blanks.items():
        yield Series("drift_column_usable", ("other", name, group), np.where(blank, 0, np.nan))
    for one in drift.everything:
        labels = _labels(one.column)
        yield from _column(one)
        yield Series("drift_column_usable", labels, 1)
        if one.column.role == "input":
            yield Series("drift_importance_ratio", labels, one.column.importance)
    for column in assessment.plan.columns:
        if column.name in drift.challengers and column.quantity not in assessment.plan.unusable:
            yield Series(
                "drift_challenger_disagreement_ratio", _labels(column), drift.challengers[column.name]
            )
    for share in drift.shares:
        yield from _interval("drift_share", (share.name,), share.current)
        yield Series("drift_share_reference_ratio", (share.name,), share.reference.share)


def _column(one: ColumnDrift | EmbeddingDrift) -> Many:
    labels = _labels(one.column)
    yield Series("drift_level", labels, one.level)
    for measure, distance in one.distances.items():
        yield Series("drift_distance", (*labels, measure), distance)
    for kind, bad in one.bad_values.items():
        yield Series(f"drift_{kind}_ratio", labels, bad.share)
        yield Series("drift_bad_values_reference_ratio", (*labels, kind), bad.reference)
        yield Series("drift_bad_values", (*labels, kind), np.where(np.isnan(bad.share), np.nan, bad.risen))
    if isinstance(one, EmbeddingDrift):
        return
    yield Series("drift_psi", labels, one.psi)
    yield Series("drift_p_value", (*labels, "chi2"), one.p_value)
    if one.ks:
        yield Series("drift_p_value", (*labels, "ks"), one.ks.p_value)
    for name in ("psi_small", "psi_large", "p_value"):
        yield Series("drift_threshold", (name, *labels), getattr(one.column.thresholds, name))
    for metric, sides in (("drift_bin_ratio", one.histogram), ("drift_change_value", one.change)):
        for name, before, now in zip(sides.names, sides.reference.T, sides.current.T, strict=True):
            yield from _periods(metric, (*labels, name), (before, now))
    yield from _periods("drift_mean", labels, one.means)
    if one.column.role == "output":
        yield from _periods("drift_entropy", labels, one.entropies)


def _objectives(assessment: Assessment) -> Many:
    for name, slo in assessment.objectives.items():
        if slo.target is not None:
            yield Series("drift_slo_objective_ratio", (name,), slo.target)
            for window, interval in slo.windows.items():
                yield Series("drift_slo_events", (name, window), interval.rows)
                yield from _interval("drift_slo", (name, window), interval)


def _reviews(assessment: Assessment, reviewing: Reviewing) -> Many:
    agreement = assessment.objectives["agreement"]
    for window, interval in agreement.windows.items():
        yield Series("drift_reviews", (window,), interval.rows)
        yield Series("drift_agreeing_reviews", (window,), agreement.events[window].rows[:, 1])
        yield from _interval("drift_agreement", (window,), interval)
        for bound, time in zip(("earliest", "latest"), reviewing.disagreement_dates[window], strict=True):
            yield Series("drift_disagreement_timestamp_seconds", (window, bound), time)
    if agreement.target:
        yield Series("drift_reviews_needed", (), reviews_needed(agreement.target))
    for part in reviewing.slices:
        for window, every in part.windows.items():
            for index in np.flatnonzero(every.rows.any(axis=0)):
                labels, interval = (
                    (part.name, part.values[index], window),
                    Interval(*(x[:, index] for x in every)),
                )
                yield Series(
                    "drift_slice_reviews", labels, np.where(interval.rows > 0, interval.rows, np.nan)
                )
                yield from _interval("drift_slice_agreement", labels, interval)
    yield Series("drift_newest_review_timestamp_seconds", (), reviewing.silence.newest)
    yield Series("drift_expect_every_seconds", ("labels",), reviewing.silence.expect_every)
    if assessment.plan.settings.labels_are_untimed:
        yield Series("drift_evidence_age_seconds", (), assessment.times - reviewing.times)
    yield Series("drift_label_coverage_ratio", (), reviewing.coverage)
    if matured := reviewing.matured:
        yield from _periods(
            "drift_matured_coverage_ratio", (), (matured.reference.share, matured.current.share)
        )
    for detector, (events, last) in reviewing.detected.items():
        yield Series("drift_detector_events", (detector,), events)
        yield Series("drift_detector_last_event_timestamp_seconds", (detector,), last)


def _quality(assessment: Assessment, reviewing: Reviewing) -> Many:
    quality = reviewing.quality
    yield Series("drift_agreement_reference_ratio", (), quality.reference.interval.share)
    if reviewing.expected is not None:
        yield Series("drift_expected_agreement_ratio", (), reviewing.expected)
    dated = assessment.plan.settings.labels and assessment.plan.settings.labels.time
    for percentile in (50, 95) if dated else ():
        yield Series(
            "drift_review_delay_seconds", (str(percentile),), quality.current.delay(percentile / 100)
        )
    for name, interval in quality.current.fields.items():
        yield from _interval("drift_field_agreement", (name,), interval)
    for key, values in quality.current.measures.items():
        yield from _periods("drift_quality", key, (quality.reference.measures[key], values))
    for target in quality.targets:
        yield from _column(target)
    for feature in assessment.plan.features:
        labels, (p_value, distance) = _labels(feature), quality.concepts[feature.name]
        yield Series("drift_impact_ratio", labels, reviewing.impacts[feature.name])
        yield Series("drift_p_value", (*labels, "concept"), p_value)
        yield Series("drift_distance", (*labels, "concept"), distance)
