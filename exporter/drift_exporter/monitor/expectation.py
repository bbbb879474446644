"""What the reference's reviews predict for today's mix, before any new review."""

import numpy as np

from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.quality import Reviews
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.reweighting import expected_agreement, impact


def _possible(drift: Drift, reference: Reviews) -> Flags:
    return drift.enough & (reference.rows >= drift.plan.thresholds.min_reviews)


def expected_from_score(drift: Drift, reference: Reviews) -> Floats | None:
    plan = drift.plan
    if "score" not in reference.sheet or plan.fields.score in plan.unusable:
        return None
    cells = drift.current["score"].rows.shape[-1]
    groups = np.minimum(np.arange(cells), cells - 2)
    reviews = reference.sheet["score"][0, :, :2].swapped().merged(groups).swapped()
    expected = expected_agreement(reviews, drift.current["score"].merged(groups), plan.thresholds.min_reviews)
    scored = drift.current["score"].rows[:, :-2].any(axis=-1)
    return np.where(_possible(drift, reference) & scored, expected.share, np.nan)


def impacts(drift: Drift, reference: Reviews) -> dict[str, Floats]:
    """The change in agreement that each feature's change of mix alone predicts."""
    fewest, possible = drift.plan.thresholds.min_reviews, _possible(drift, reference)
    return {
        one.column.name: np.where(
            possible, impact(reference.by_bin(one.column)[0], *one.coarse, fewest), np.nan
        )
        for one in drift.columns
        if one.column.role == "input"
    }
