"""The topics that say how much the exporter has to judge by, and how fresh that is."""

from scripts.dashboards.panels import PERCENT, PLAIN, SECONDS
from scripts.dashboards.promql import MAIN, gauge, rewritten
from scripts.dashboards.topics import Topic, had, line, line_for_each


def _fewest(threshold: str) -> str:
    return line("fewest allowed", gauge("drift_threshold", f'name="{threshold}"', 'feature=""'))


def _age(metric: str) -> str:
    return f"time() - {gauge(metric)}"


ROWS = Topic(
    "Predictions in the window",
    "With fewer than min_rows there are no drift scores.",
    PLAIN,
    [line("predictions", gauge("drift_window_rows")), _fewest("min_rows")],
)
NEWEST_PREDICTION = Topic(
    "Age of the newest prediction",
    "It climbs when predictions stop coming.",
    SECONDS,
    [line("age", _age("drift_newest_row_timestamp_seconds"))],
)
EVIDENCE = (
    Topic(
        "Age of the last good refresh",
        "Results are withdrawn once it passes stale_after.",
        SECONDS,
        [line("age", _age("drift_last_success_timestamp_seconds"))],
    ),
    NEWEST_PREDICTION,
    ROWS,
    Topic(
        "Reviews in the window",
        "A window with fewer than min_reviews cannot page.",
        PLAIN,
        [
            line("reviews", gauge("drift_reviews", MAIN)),
            line("needed for a margin of 5 points", gauge("drift_reviews_needed")),
            _fewest("min_reviews"),
        ],
        had("drift_reviews", MAIN),
    ),
    Topic(
        "Predictions that were reviewed",
        "Of the latest that are old enough for it. Under half of the reference is LabelsStalled.",
        PERCENT,
        [
            line("measured", gauge("drift_matured_coverage_ratio", 'period="current"')),
            line("reference", gauge("drift_matured_coverage_ratio", 'period="reference"')),
        ],
        had("drift_matured_coverage_ratio"),
    ),
    Topic(
        "Time from prediction to review",
        "Quality lags the model by about this long.",
        SECONDS,
        [rewritten(line_for_each("percentile", "drift_review_delay_seconds"), "line", "p$1", "line")],
        had("drift_review_delay_seconds"),
    ),
    Topic(
        "Age of the newest review",
        "It climbs when reviews stop coming.",
        SECONDS,
        [line("age", _age("drift_newest_review_timestamp_seconds"))],
        had("drift_newest_review_timestamp_seconds"),
    ),
)
