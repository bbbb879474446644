"""Every series that the exporter publishes. All are gauges, and all have the label `monitor`."""

from typing import NamedTuple


class Metric(NamedTuple):
    help: str
    labels: tuple[str, ...] = ()


COLUMN = ("role", "feature", "group")
SLO = ("slo", "window")
SLICE = ("slice", "value", "window")

# These say whether the exporter can see. They stay when everything else is withdrawn.
HEALTH = {
    "drift_up": Metric("1 if the last refresh succeeded"),
    "drift_stale": Metric("1 if findings are withdrawn, or there are none yet, for want of a good refresh"),
    "drift_last_success_timestamp_seconds": Metric("When the last good refresh ended"),
    "drift_refresh_duration_seconds": Metric("How long the last refresh took"),
    "drift_config_reload_success": Metric("0 if the config file's last edit was rejected"),
    "drift_build_info": Metric("The exporter's version", ("version",)),
}

# These are cached from the last good refresh.
MEASURED = {
    "drift_check_age_seconds": Metric(
        "Age of the oldest check that held counts still match the rows", ("steps",)
    ),
    "drift_finding": Metric("1 while a finding stands", ("finding", "subject")),
    "drift_cleared": Metric("1 if reviews have cleared a group's large drift", ("group",)),
    "drift_diagnosis": Metric("1 for the current diagnosis and its slice", ("state", "slice", "value")),
    "drift_threshold": Metric("A threshold in force, per column where it applies", ("name", *COLUMN)),
    "drift_reference_info": Metric("The reference's content hash and origin", ("hash", "origin")),
    "drift_reference_rows": Metric("Rows in the reference"),
    "drift_window_rows": Metric("Rows in the window"),
    "drift_window_seconds": Metric("Length of the window, after extending it to reach min_rows"),
    "drift_newest_row_timestamp_seconds": Metric("Time of the newest prediction"),
    "drift_newest_review_timestamp_seconds": Metric("Time of the newest review"),
    "drift_ingestion_lag_seconds": Metric("Age of the newest prediction at the last refresh"),
    "drift_expect_every_seconds": Metric("Longest normal silence of predictions or labels", ("stream",)),
    "drift_version_rows": Metric("Rows in the window from a version", ("version",)),
    "drift_psi": Metric("Population stability index against the reference", COLUMN),
    "drift_level": Metric("0 for no drift, 1 for small, 2 for large", COLUMN),
    "drift_p_value": Metric("Uncorrected p-value of no change", (*COLUMN, "test")),
    "drift_distance": Metric("Distance from the reference", (*COLUMN, "measure")),
    "drift_importance_ratio": Metric("Importance as a share of the most important feature's", COLUMN),
    "drift_impact_ratio": Metric("Change in agreement that the feature's change of mix predicts", COLUMN),
    "drift_column_usable": Metric("0 if the column is gone or cannot be read as its type", COLUMN),
    "drift_missing_ratio": Metric("Share of rows without a usable value", COLUMN),
    "drift_invalid_ratio": Metric("Share of rows with text that is no number", COLUMN),
    "drift_out_of_range_ratio": Metric("Share of rows outside min and max", COLUMN),
    "drift_unseen_ratio": Metric("Share of rows with a category that the reference lacks", COLUMN),
    "drift_bad_values_reference_ratio": Metric("The reference's share of bad values", (*COLUMN, "kind")),
    "drift_bad_values": Metric("1 if this kind of bad value has surely risen too far", (*COLUMN, "kind")),
    "drift_bin_ratio": Metric("Share of rows in a bin", (*COLUMN, "bin", "period")),
    "drift_change_value": Metric("What moved most: a bin's share or an average", (*COLUMN, "what", "period")),
    "drift_mean": Metric("Mean of a numeric column", (*COLUMN, "period")),
    "drift_entropy": Metric("Entropy of a categorical output, in bits", (*COLUMN, "period")),
    "drift_challenger_disagreement_ratio": Metric("Share of rows where the challenger differs", COLUMN),
    "drift_share_ratio": Metric("Share of rows that meet a condition", ("share",)),
    "drift_share_lower_ratio": Metric("Wilson lower bound of the share", ("share",)),
    "drift_share_upper_ratio": Metric("Wilson upper bound of the share", ("share",)),
    "drift_share_reference_ratio": Metric("The share in the reference", ("share",)),
    "drift_reviews": Metric("Reviews that arrived in the window", ("window",)),
    "drift_agreeing_reviews": Metric("Reviews that agree with the model", ("window",)),
    "drift_agreement_ratio": Metric("Share of reviews that agree with the model", ("window",)),
    "drift_agreement_lower_ratio": Metric("Wilson lower bound of agreement", ("window",)),
    "drift_agreement_upper_ratio": Metric("Wilson upper bound of agreement", ("window",)),
    "drift_agreement_reference_ratio": Metric("Agreement in the reference"),
    "drift_agreement_change_ratio": Metric("Change in agreement due to the mix, and the rest", ("part",)),
    "drift_expected_agreement_ratio": Metric("Agreement that the scores predict, before any review"),
    "drift_field_agreement_ratio": Metric("Agreement on one compared field", ("field",)),
    "drift_field_agreement_lower_ratio": Metric("Wilson lower bound of a field's agreement", ("field",)),
    "drift_field_agreement_upper_ratio": Metric("Wilson upper bound of a field's agreement", ("field",)),
    "drift_slice_reviews": Metric("Reviews of a slice", SLICE),
    "drift_slice_agreement_ratio": Metric("Agreement in a slice", SLICE),
    "drift_slice_agreement_lower_ratio": Metric("Wilson lower bound of a slice's agreement", SLICE),
    "drift_slice_agreement_upper_ratio": Metric("Wilson upper bound of a slice's agreement", SLICE),
    "drift_disagreement_timestamp_seconds": Metric(
        "Earliest and latest dates of the predictions that reviews disagree with", ("window", "bound")
    ),
    "drift_evidence_age_seconds": Metric(
        "How far back windows of reviews end, for late labels without a time"
    ),
    "drift_label_coverage_ratio": Metric("Share of the window's predictions that have a review"),
    "drift_matured_coverage_ratio": Metric("Share reviewed of predictions old enough for it", ("period",)),
    "drift_review_delay_seconds": Metric("Time from prediction to review", ("percentile",)),
    "drift_reviews_needed": Metric("Reviews needed for a margin of 5 points at the objective"),
    "drift_quality": Metric("Quality measured against reviews", ("measure", "field", "period")),
    "drift_detector_events": Metric("Rises in the error rate seen in the slow window", ("detector",)),
    "drift_detector_last_event_timestamp_seconds": Metric("Time of the last such rise", ("detector",)),
    "drift_throughput_per_second": Metric("Predictions a second over the window"),
    "drift_error_ratio": Metric("Share of requests that failed"),
    "drift_latency_seconds": Metric("Latency of requests", ("percentile",)),
    "drift_slo_objective_ratio": Metric("The share of good events that is promised", ("slo",)),
    "drift_slo_events": Metric("Events that count toward the SLO", SLO),
    "drift_slo_ratio": Metric("Share of good events", SLO),
    "drift_slo_lower_ratio": Metric("Wilson lower bound of the share of good events", SLO),
    "drift_slo_upper_ratio": Metric("Wilson upper bound of the share of good events", SLO),
}

CATALOG = HEALTH | MEASURED
