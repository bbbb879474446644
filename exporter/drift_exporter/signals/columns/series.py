"""These are the metrics of one column."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Metric, Series
from drift_exporter.signals.columns.measures import AnyDrift, SampledDrift
from drift_exporter.signals.columns.watched import COLUMN

THRESHOLD = Metric("A threshold in force, per column where it applies", ("name", *COLUMN))
METRICS = {
    "drift_psi": Metric("Population stability index against the reference", COLUMN),
    "drift_level": Metric("0 for no drift, 1 for small, 2 for large", COLUMN),
    "drift_p_value": Metric("Uncorrected p-value of no change", (*COLUMN, "test")),
    "drift_distance": Metric("Distance from the reference", (*COLUMN, "measure")),
    "drift_importance_ratio": Metric("Importance as a share of the most important feature's", COLUMN),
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
    "drift_threshold": THRESHOLD,
    "drift_cleared": Metric("1 if reviews have cleared a group's large drift", ("group",)),
}


def of_column(drift: AnyDrift) -> Iterator[Series]:
    labels = drift.column.labels
    if drift.column.role == "input":
        yield Series("drift_importance_ratio", labels, drift.column.importance)
    yield Series("drift_level", labels, drift.level)
    for measure, distance in drift.distances.items():
        yield Series("drift_distance", (*labels, measure), distance)
    for kind, bad in drift.bad_values.items():
        yield Series(f"drift_{kind}_ratio", labels, bad.share)
        yield Series("drift_bad_values_reference_ratio", (*labels, kind), bad.reference)
        yield Series("drift_bad_values", (*labels, kind), np.where(np.isnan(bad.share), np.nan, bad.risen))
    if isinstance(drift, SampledDrift):
        return
    yield Series("drift_psi", labels, drift.psi)
    yield Series("drift_p_value", (*labels, "chi2"), drift.p_value)
    for test, p_value in drift.own_test.p_values.items() if drift.own_test else ():
        yield Series("drift_p_value", (*labels, test), p_value)
    if drift.ks:
        yield Series("drift_p_value", (*labels, "ks"), drift.ks.p_value)
    for name in ("psi_small", "psi_large", "p_value"):
        yield Series("drift_threshold", (name, *labels), getattr(drift.column.thresholds, name))
    for metric, sides in (("drift_bin_ratio", drift.histogram), ("drift_change_value", drift.change)):
        for name, before, now in zip(sides.names, sides.reference.T, sides.current.T, strict=True):
            yield from period_series(metric, (*labels, name), before, now)
    yield from period_series("drift_mean", labels, *drift.means or ())
    if drift.column.role == "output":
        yield from period_series("drift_entropy", labels, *drift.entropies or ())
