"""Each column's drift in one window, for a report."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from drift_exporter.monitor import histograms
from drift_exporter.monitor.columns import ColumnDrift
from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.embeddings import EmbeddingDrift
from drift_exporter.monitor.names import AVERAGES, MISSING, OTHER
from drift_exporter.monitor.quality import Quality
from drift_exporter.publish.report import words
from drift_exporter.publish.report.model import Column, Curves, Sides
from drift_exporter.publish.report.words import defined
from drift_exporter.stats.counts import Floats, ratio

_VERDICTS = {None: "not scored", 0: "steady", 1: "small drift", 2: "large drift"}
# A smaller loss of agreement is mostly noise, and would outrank real drift.
_NOTABLE_IMPACT = -0.005


def pick(values: Floats, at: int) -> Floats:
    """A window's values. A reference that all windows share is held once."""
    return np.asarray(values[at if len(values) > 1 else 0])


def number(values: Floats, at: int) -> float | None:
    return defined(pick(values, at))


def level_of(one: ColumnDrift | EmbeddingDrift, at: int) -> int | None:
    level = number(one.level, at)
    return None if level is None else int(level)


def verdict_of(one: ColumnDrift | EmbeddingDrift, at: int) -> str:
    level = level_of(one, at)
    if level == 0 and isinstance(one, ColumnDrift) and one.psi[at] >= one.column.thresholds.psi_small:
        return "within chance"
    return _VERDICTS[level]


def describe_columns(
    drift: Drift, quality: Quality | None, impacts: Mapping[str, Floats], at: int
) -> list[Column]:
    """Those that cost the most agreement first, then those that drifted most."""
    described = []
    for one in [*drift.everything, *(quality.targets if quality else ())]:
        column = _describe(one, at)
        if column.role == "input" and column.name in impacts:
            column = replace(column, impact=number(impacts[column.name], at))
        if column.role == "input" and quality and column.name in quality.concepts:
            p_value, distance = quality.concepts[column.name]
            column = replace(
                column, concept_p_value=number(p_value, at), concept_distance=number(distance, at)
            )
        described.append(column)
    return sorted(described, key=_rank)


def _rank(column: Column) -> tuple[float, ...]:
    loss = column.impact if column.impact is not None and column.impact <= _NOTABLE_IMPACT else 0
    return loss, -(column.level or 0), -len(column.bad_values_risen), -(column.psi or 0)


def what_moved(one: ColumnDrift | EmbeddingDrift, at: int, decimals: int = 0) -> str:
    if isinstance(one, EmbeddingDrift):
        cosine = number(one.distances["cosine"], at)
        return "" if cosine is None else f"centroid moved by cosine {words.amount(cosine, 2)}"
    for change in _sides(one, one.change, at):
        if change.name in AVERAGES:
            return f"{change.name} {words.amount_change(change.reference, change.current)}"
        if abs((change.reference or 0) - (change.current or 0)) < 1e-12:
            return "nothing"
        unseen = number(one.bad_values["unseen"].share, at) if "unseen" in one.bad_values else None
        if change.name == OTHER and unseen and unseen >= 0.9 * (change.current or 0):
            return f"unseen values {words.share_change(0, unseen, decimals)}"
        name = f"{change.name}:" if one.numeric and change.name != MISSING else change.name
        return f"{name} {words.share_change(change.reference, change.current, decimals)}"
    return ""


def _beyond(one: ColumnDrift, at: int) -> Floats:
    """A numeric column's shares under, and over, all that the reference held."""
    return np.asarray(pick(one.finite[1].shares, at)[[0, -1]])


def _sides(one: ColumnDrift, sides: histograms.Sides, at: int) -> list[Sides]:
    shown = zip(
        sides.names, pick(sides.reference, at).tolist(), pick(sides.current, at).tolist(), strict=True
    )
    return [
        # A numeric bin's name starts with its place, for dashboards to sort by.
        Sides(name.split(": ")[-1] if one.numeric else name, defined(before), now)
        for name, before, now in shown
        if defined(now) is not None
    ]


def _describe(one: ColumnDrift | EmbeddingDrift, at: int) -> Column:
    watched, level = one.column, level_of(one, at)
    distances = {name: number(values, at) for name, values in one.distances.items()}
    column = Column(
        name=watched.name,
        role=watched.role,
        group=watched.group,
        type="embedding",
        level=level,
        verdict=verdict_of(one, at),
        moved=what_moved(one, at),
        psi_small=watched.thresholds.psi_small,
        psi_large=watched.thresholds.psi_large,
        ks=distances.pop("ks", None),
        wasserstein=distances.pop("wasserstein", None),
        js=distances.pop("js", None),
        kl=distances.pop("kl", None),
        other_distances=distances,
        bad_values=[
            Sides(kind, number(bad.reference, at), number(bad.share, at))
            for kind, bad in one.bad_values.items()
        ],
        bad_values_risen=[kind for kind, bad in one.bad_values.items() if bad.risen[at]],
    )
    if isinstance(one, EmbeddingDrift):
        return column
    averages = {"median": one.medians, "mean": one.means}
    return replace(
        column,
        type="numeric" if one.numeric else "categorical",
        psi=number(one.psi, at),
        p_value=number(one.p_value, at),
        ks_p_value=number(one.ks.p_value, at) if one.ks else None,
        averages=[
            Sides(name, number(two[0], at), number(two[1], at))
            for name, two in averages.items()
            if two and number(two[1], at) is not None
        ],
        bins=_sides(one, one.histogram, at),
        curves=None if column.ks is None else _curves(one, at),
    )


def _curves(one: ColumnDrift, at: int) -> Curves | None:
    """Each fine bin's rows are drawn at their mean, so the curves are exact at the bins' edges."""
    assert one.numeric is not None
    edges = np.array([edge.value for edge in one.numeric.edges])
    if not edges.size:
        return None
    corners, cumulative = [], []
    for side in one.finite:
        weight, total = pick(side.weight, at), pick(side.total, at)
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.clip(ratio(total, weight), np.append(-np.inf, edges), np.append(edges, np.inf))
        shares, drawn = weight.cumsum() / weight.sum(), np.isfinite(means)
        corners.append(list(zip(means[drawn].tolist(), shares[drawn].tolist(), strict=True)))
        cumulative.append(shares[:-1])
    widest = np.abs(cumulative[1] - cumulative[0]).argmax()
    gap = float(edges[widest]), float(cumulative[0][widest]), float(cumulative[1][widest])
    return Curves(corners[0], corners[1], gap, float(sum(_beyond(one, at)))) if all(corners) else None
