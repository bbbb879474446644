"""A score's columns and bins, and what it is meant to rank."""

import numpy as np

from drift_exporter.addons.scores.keys import Score, score_of
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.frame import Cells
from drift_exporter.monitor.plan import Plan, field_named, once_per_plan
from drift_exporter.monitor.reference.content import Part
from drift_exporter.monitor.reference.profile_format import bins_to_json, numeric_from_json
from drift_exporter.sources.dimensions import Categories, Cross, Field, Largest, Numbers, Quantity, axes_of
from drift_exporter.stats.counts import Counts, Edge

SCORE_BINS = Part(("bins", "score"), lambda bins, _: bins_to_json(bins), numeric_from_json)


def stated_score(settings: MonitorSettings) -> Score:
    score = score_of(settings)
    assert score is not None
    return score


def score_edges(plan: Plan) -> tuple[Edge, ...]:
    bins = plan.binning.get(SCORE_BINS)
    assert bins is not None
    return bins.edges


def score_fields(settings: MonitorSettings) -> list[Field]:
    score = stated_score(settings)
    if score.sql:
        return [Field("score", score.sql)]
    names = score.classes.values() if score.classes else [score.column or ""]
    return [field_named(settings, name) for name in names]


def confidence_of(settings: MonitorSettings) -> Quantity:
    """Return the model's confidence, which among many classes is the largest probability."""
    first, *others = score_fields(settings)
    return Largest((first, *others)) if others else first


@once_per_plan
def rankings(plan: Plan) -> dict[str, Cross]:
    """Cross each score with what it ranks: each class, or the positive one, or else agreement."""
    score = stated_score(plan.settings)
    edges = score_edges(plan)
    actual = plan.agreement.pairs[0].actual
    if score.classes:
        return {
            f"score_class:{name}": Cross(Numbers(field, edges), Categories(actual, (name,)))
            for name, field in zip(score.classes, score_fields(plan.settings), strict=True)
        }
    summed = Numbers(confidence_of(plan.settings), edges, summed=True)
    if score.positive is None:
        return {"score": Cross(summed, plan.agreement)}
    return {"score_class": Cross(summed, Categories(actual, (score.positive,)))}


def by_outcome(cells: Cells) -> Counts:
    """Return [window, score bin, (negative, positive)], or (disagree, agree) for a confidence."""
    is_of_a_class = isinstance(axes_of(cells.dimension)[-1], Categories)
    return cells.filled.merged(np.array([1, 0, 0])) if is_of_a_class else cells.filled
