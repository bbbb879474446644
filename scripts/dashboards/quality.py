"""Where the model is wrong, whether that was to be expected, and how the service does."""

from typing import Any

from grafana_foundation_sdk.models.dashboard import Dashboard

from scripts.dashboards.board import board, column_link, variable
from scripts.dashboards.overview import MAIN, OBJECTIVE
from scripts.dashboards.panels import BLIND, NO_REVIEWS, SHARE, Query, banded, bars, dashed, gauge, lines

NO_SERVICE = "No service section in the config, or the exporter is blind"


def _where() -> list[Any]:
    chosen = 'slice="$slice"'
    upper = gauge("drift_slice_agreement_upper_ratio", MAIN, by="slice, value")
    impact = gauge("drift_impact_ratio", by="role, feature")
    return [
        bars(
            "Weakest slices, at best",
            "The upper Wilson bound of agreement in the main window, so that a few unlucky reviews do not "
            "top the list. A slice under the objective here is very likely under it.",
            Query(f"sort(bottomk(10, {upper}))", "{{slice}} = {{value}}"),
            SHARE,
            NO_REVIEWS,
        )
        .min(0)
        .max(1),
        lines(
            "Agreement by $slice",
            "Measured in the main window. Small slices jump about; see the reviews below. "
            "Choose another slice at the top.",
            [
                Query(gauge("drift_slice_agreement_ratio", chosen, MAIN, by="value"), "{{value}}"),
                dashed(OBJECTIVE, "objective", "red"),
            ],
            SHARE,
            NO_REVIEWS,
        ),
        lines(
            "Agreement by field",
            "Each compared column on its own. A review agrees only when all of them do.",
            [Query(gauge("drift_field_agreement_ratio", by="field"), "{{field}}")],
            SHARE,
            NO_REVIEWS,
            8,
        ),
        lines(
            "Impact of each feature",
            "The change in agreement that a feature's change of mix alone predicts: the lowest ten.",
            [Query(f"bottomk(10, {impact})", "{{feature}}")],
            SHARE,
            "Needs reviews in the reference",
            8,
        ).data_links([column_link()]),
        lines(
            "Reviews by $slice",
            "How many reviews stand behind each line above.",
            [Query(gauge("drift_slice_reviews", chosen, MAIN, by="value"), "{{value}}")],
            "short",
            NO_REVIEWS,
            8,
        ).min(0),
    ]


def _why() -> list[Any]:
    return [
        lines(
            "Expected against measured",
            "Expected agreement comes from the model's scores and needs no reviews. If only the measured "
            "line falls, the model is confidently wrong.",
            [
                *banded("drift_agreement", "measured", MAIN),
                dashed(gauge("drift_expected_agreement_ratio"), "expected", "purple"),
                dashed(OBJECTIVE, "objective", "red"),
            ],
            SHARE,
            NO_REVIEWS,
        ),
        lines(
            "Change in agreement, split",
            "Against the reference. mix: traffic moved toward easier or harder cases. rest: the same kinds "
            "of case now go differently.",
            [Query(gauge("drift_agreement_change_ratio", by="part"), "{{part}}")],
            SHARE,
            NO_REVIEWS,
        ),
        lines(
            "$measure against the reference",
            "Measured against reviews. Choose another measure at the top.",
            [
                Query(
                    gauge("drift_quality", 'measure="$measure"', 'period="current"', by="field"),
                    "{{field}} current",
                ),
                dashed(
                    gauge("drift_quality", 'measure="$measure"', 'period="reference"', by="field"),
                    "{{field}} reference",
                ),
            ],
            "none",
            NO_REVIEWS,
        ),
        lines(
            "Review delay",
            "Time from a prediction to its review. Agreement lags the model by about this long.",
            [Query(gauge("drift_review_delay_seconds", by="percentile"), "p{{percentile}}")],
            "s",
            NO_REVIEWS,
        ).min(0),
    ]


def _service_level() -> list[Any]:
    objective = gauge("drift_slo_objective_ratio", by="slo")
    good = gauge("drift_slo_ratio", by="slo, window")
    allowed = gauge("drift_slo_objective_value", by="slo")
    burn = (
        f"(1 - {good}) / on (slo) group_left () (1 - {objective})\n"
        f"or {gauge('drift_slo_value', by='slo, window')} / on (slo) group_left () {allowed}"
    )
    return [
        lines(
            "Objectives",
            "The share of good events in the main window, for each SLO, against its objective.",
            [
                Query(gauge("drift_slo_ratio", MAIN, by="slo"), "{{slo}}"),
                dashed(objective, "{{slo}} objective"),
            ],
            SHARE,
            "No SLO on a share, or the exporter is blind",
            8,
        ),
        lines(
            "Error objectives",
            "A regression's MAE or RMSE in the main window, against its objective.",
            [
                Query(gauge("drift_slo_value", MAIN, by="slo"), "{{slo}}"),
                dashed(allowed, "{{slo}} objective"),
            ],
            "short",
            "No slo.mae or slo.rmse, or the exporter is blind",
            8,
        ).min(0),
        lines(
            "Burn rate",
            "Bad events, or the error, as a multiple of what the objective allows. Above 1 it is missed.",
            [Query(burn, "{{slo}}, {{window}}")],
            "suffix:×",
            "No SLO in the config, or the exporter is blind",
            8,
        ).min(0),
        lines(
            "Throughput",
            "Predictions a second, averaged over the window.",
            [Query(gauge("drift_throughput_per_second"), "predictions")],
            "reqps",
            BLIND,
            8,
        ).min(0),
        lines(
            "Failed requests",
            "The share of the window's requests that failed.",
            [Query(gauge("drift_error_ratio"), "failed")],
            SHARE,
            NO_SERVICE,
            8,
        )
        .min(0)
        .axis_soft_max(0.01),
        lines(
            "Latency",
            "Percentiles over the window.",
            [Query(gauge("drift_latency_seconds", by="percentile"), "p{{percentile}}")],
            "s",
            NO_SERVICE,
            8,
        ).min(0),
    ]


def quality() -> Dashboard:
    monitor = 'monitor="$monitor"'
    return board(
        "drift-quality",
        "Model quality",
        "Slices, expected against measured agreement, and service level.",
        {"Where is it wrong?": _where(), "Why?": _why(), "Service level": _service_level()},
        variable("slice", "drift_slice_reviews", monitor),
        variable("measure", "drift_quality", monitor),
    )
