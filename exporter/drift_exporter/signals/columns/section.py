"""These functions describe the columns of one window, for reports and messages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.report import DRAWN_ONLY, Change, Report
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.names import AVERAGES, MISSING, OTHER
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.columns.histograms import NamedShares
from drift_exporter.signals.columns.measures import AnyDrift, ColumnDrift, SampledDrift
from drift_exporter.signals.columns.roles import FeatureFacts, faults_in
from drift_exporter.signals.columns.watched import OwnTest
from drift_exporter.stats.counts import Floats, ratio

FACTS = {"input": "features", "output": "outputs", "target": "targets"}
_VERDICTS = {None: "not scored", 0: "steady", 1: "small drift", 2: "large drift"}
_MOST_GROWN = 3
USUAL_SWINGS = "within its usual swings"


@dataclass(frozen=True)
class Curves:
    """A curve's corners are (value, cumulative share). The widest gap is (value, reference, current)."""

    reference: list[tuple[float, float]]
    current: list[tuple[float, float]]
    gap: tuple[float, float, float]
    beyond: float
    """This share of the current rows is outside the reference's range."""


@dataclass(frozen=True)
class ColumnRecord:
    name: str
    role: str
    group: str
    type: str
    level: int | None
    verdict: str
    moved: str
    psi_small: float
    psi_large: float
    psi: float | None = None
    p_value: float | None = None
    ks: float | None = None
    ks_p_value: float | None = None
    wasserstein: float | None = None
    js: float | None = None
    kl: float | None = None
    other_distances: dict[str, float | None] = field(default_factory=dict)
    impact: float | None = None
    concept_p_value: float | None = None
    concept_distance: float | None = None
    averages: list[Change] = field(default_factory=list)
    bad_values: list[Change] = field(default_factory=list)
    bad_values_risen: list[str] = field(default_factory=list)
    bins: list[Change] = field(default_factory=list)
    curves: Curves | None = field(default=None, metadata=DRAWN_ONLY)


def columns_in(report: Report, *roles: str) -> list[ColumnRecord]:
    return [record for role in roles or FACTS for record in report.facts.get(FACTS[role], ())]


def ranked(columns: Sequence[AnyDrift], costs: Mapping[str, float], at: int) -> list[AnyDrift]:
    """Those that cost the most agreement come first, then those that drifted most."""

    def rank(drift: AnyDrift) -> tuple[float, ...]:
        cost = costs.get(drift.column.name, 0) if drift.column.role == "input" else 0
        psi = formats.value_at(drift.psi, at) if isinstance(drift, ColumnDrift) else None
        risen = sum(bool(kind.risen[at]) for kind in drift.bad_values.values())
        return cost, level_of(drift, at) or 0, risen, psi or 0

    return sorted(columns, key=rank, reverse=True)


def add(report: Report, frame: Frame, columns: Sequence[AnyDrift], at: int) -> None:
    faults = [fault for fault in faults_in(frame) if fault.holds[at]]
    knowers = frame.every(FeatureFacts)
    for drift in columns:
        record = _describe(drift, at)
        for knower in knowers if record.role == "input" else ():
            record = replace(record, **knower.facts(record.name, at))
        for fault in (fault for fault in faults if fault.column is drift.column):
            verdict = record.verdict if record.level == 2 else fault.verdict
            record = replace(record, verdict=verdict, bad_values_risen=[*record.bad_values_risen, fault.kind])
        if record.role != "target" and not is_heard(frame, drift.column.mutable)[at]:
            record = replace(record, verdict=f"{record.verdict}, muted")
        report.facts.setdefault(FACTS[record.role], []).append(record)
    records = columns_in(report, "input", "output")
    limits = frame.plan.thresholds
    if records:
        levels = [record.level for record in records if record.level is not None]
        drifted = f"{sum(map(bool, levels))} of {len(levels)}" if levels else formats.UNDEFINED
        watched = (drift for drift in columns if drift.column.role != "target")
        usual = sum(level_of(drift, at) == 1 and verdict_of(drift, at) == USUAL_SWINGS for drift in watched)
        note = f"{levels.count(2)} large, {levels.count(1) - usual} small"
        if usual:
            note += f", {usual} as usual"
        report.tiles.append(("Columns that drifted", drifted, note if levels else "not measured"))
    if any(isinstance(drift, ColumnDrift) and drift.column.role != "target" for drift in columns):
        report.method["Drift"] = (
            f"Small from a PSI of {limits.psi_small:g} and large from {limits.psi_large:g}, if the "
            f"chi-square p-value is under {limits.p_value:g} after Holm's correction. The p-values "
            "shown are raw."
        )
        if any(record.psi_large > limits.psi_large for record in records):
            report.method["Drift"] += " A column that swings more in the reference has higher limits."
        if limits.min_rows > 1:
            report.method["Drift"] += f" A window needs {limits.min_rows:,} rows."


def drift_clause(columns: Sequence[AnyDrift], at: int) -> str:
    """The columns come in their ranked order."""
    levels = [level for drift in columns if (level := level_of(drift, at)) is not None]
    if not columns:
        return "No column is compared"
    if not any(levels):
        return "No column drifted" if levels else "Drift is not measured"
    worst = [drift for drift in columns if level_of(drift, at) == max(levels)]
    drifted = [drift for drift in worst if verdict_of(drift, at) != USUAL_SWINGS]
    first = (drifted or worst)[0]
    name = quoted(first.column.name)
    # The phrase goes in brackets itself.
    moved = quoted(what_moved(first, at).replace(MISSING, "missing").replace(OTHER, "other values"))
    if not drifted:
        return f"The column {name} has moved, {USUAL_SWINGS} ({moved})"
    several = f"{len(drifted)} of {len(levels)} columns, led by " if len(drifted) > 1 else ""
    return f"{verdict_of(first, at).capitalize()} in {several}{name} ({moved})"


def move_sentence(drift: AnyDrift, at: int) -> str:
    if isinstance(drift, SampledDrift):
        return f"{quoted(drift.column.name)}: {drift.own_test.sentence(at)}"
    if test := _own_test_that_leads(drift, at):
        return f"{quoted(drift.column.name)}: {test.sentence(at)}"
    (change,), is_reviewed = _sides(drift, drift.change, at), drift.column.role == "target"
    before, now = change.reference or 0, change.current or 0
    if change.name in AVERAGES:
        amounts = formats.amount_change(before, now, 4).replace("→", "to")
        moved = f"the {_name_of(drift, change)} went from {amounts}"
    elif _is_unnamed_mix(drift, at):
        moved = "the mix of its rare values changed"
    else:
        was = "almost none" if drift.rare and not before else formats.brief_percent(before)
        moved = f"{quoted(_name_of(drift, change))} went from {was} to {formats.brief_percent(now)}"
        moved += " of reviews" if is_reviewed else " of rows"
        moved += _others_grown(drift, change, at, quoted)
    name = f"the reviewers' {quoted(drift.column.name)}" if is_reviewed else quoted(drift.column.name)
    return f"{name}: {moved} (PSI {drift.psi[at]:.2f}, {formats.chance(drift.p_value[at])})"


def _own_test_that_leads(drift: ColumnDrift, at: int) -> OwnTest | None:
    """A type's own test is spoken of only where the column's bins do not account for its level."""
    limits = drift.column.thresholds
    by_psi = sum(drift.psi[at] >= limit for limit in (limits.psi_small, limits.psi_large))
    by_bins = by_psi if drift.p_value[at] < limits.p_value else 0
    return drift.own_test if drift.own_test and drift.own_test.level[at] > by_bins else None


def _name_of(drift: ColumnDrift, change: Change) -> str:
    if (derived := drift.column.derived) is None:
        return change.name
    if change.name in AVERAGES:
        return f"{change.name} {derived.noun}"
    return derived.blank if change.name == MISSING else f"{derived.noun} {change.name}"


def _is_unnamed_mix(drift: ColumnDrift, at: int) -> bool:
    return bool(drift.rare and drift.rare_values_moved[at] and not _sides(drift, drift.grown, at))


def _others_grown(
    drift: ColumnDrift, named: Change, at: int, mark: Callable[[str], str] = formats.isolated
) -> str:
    grown = (
        sorted(_sides(drift, drift.grown, at), key=lambda change: -(change.current or 0))
        if drift.rare
        else []
    )
    names = [mark(change.name) for change in grown if change.name != named.name]
    if not names:
        return ""
    shown = [*names[:_MOST_GROWN], "others"] if len(names) > _MOST_GROWN else names
    verb = "grew too" if len(names) < len(grown) else "grew"
    return f"; {formats.listed(shown, len(shown))} {verb}"


def _window(values: Floats, at: int) -> Floats:
    """A reference that all windows share is held once."""
    return np.asarray(values[at if len(values) > 1 else 0])


def level_of(drift: AnyDrift, at: int) -> int | None:
    return None if np.isnan(drift.level[at]) else int(drift.level[at])


def verdict_of(drift: AnyDrift, at: int) -> str:
    level = level_of(drift, at)
    if level in (0, 1) and isinstance(drift, ColumnDrift):
        if level == 0 and drift.psi[at] >= drift.column.thresholds.psi_small:
            return "within chance"
        if drift.psi[at] >= (drift.column.stated.psi_large if level else drift.column.stated.psi_small):
            return USUAL_SWINGS
    return _VERDICTS[level]


def what_moved(drift: AnyDrift, at: int, decimals: int = 0) -> str:
    if isinstance(drift, SampledDrift):
        return drift.own_test.in_brief(at)
    if test := _own_test_that_leads(drift, at):
        return test.in_brief(at)
    if _is_unnamed_mix(drift, at):
        return "the mix of its rare values"
    for change in _sides(drift, drift.change, at):
        if change.name in AVERAGES:
            return f"{_name_of(drift, change)} {formats.amount_change(change.reference, change.current)}"
        if abs((change.reference or 0) - (change.current or 0)) < 1e-12:
            return "nothing"
        unseen = (
            formats.value_at(drift.bad_values["unseen"].share, at) if "unseen" in drift.bad_values else None
        )
        if change.name == OTHER and unseen and unseen >= 0.9 * (change.current or 0):
            return f"unseen values {formats.share_change(0, unseen, decimals)}"
        name = formats.isolated(_name_of(drift, change))
        if drift.numeric and change.name != MISSING:
            name += ":"
        shares = formats.share_change(change.reference, change.current, decimals)
        return f"{name} {shares}{_others_grown(drift, change, at)}"
    return ""


def _sides(drift: ColumnDrift, sides: NamedShares, at: int) -> list[Change]:
    reference, current = (_window(side, at).tolist() for side in (sides.reference, sides.current))
    return [
        # A numeric bin's name starts with its place, for dashboards to sort by.
        Change(name.split(": ")[-1] if drift.numeric else name, formats.defined(before), now)
        for name, before, now in zip(sides.names, reference, current, strict=True)
        if formats.defined(now) is not None
    ]


def _describe(drift: AnyDrift, at: int) -> ColumnRecord:
    watched, level = drift.column, level_of(drift, at)
    distances = {name: formats.value_at(values, at) for name, values in drift.distances.items()}
    column = ColumnRecord(
        name=watched.name,
        role=watched.role,
        group=watched.group,
        type=watched.type,
        level=level,
        verdict=verdict_of(drift, at),
        moved=what_moved(drift, at),
        psi_small=watched.thresholds.psi_small,
        psi_large=watched.thresholds.psi_large,
        ks=distances.pop("ks", None),
        wasserstein=distances.pop("wasserstein", None),
        js=distances.pop("js", None),
        kl=distances.pop("kl", None),
        other_distances=distances,
        bad_values=[
            Change(kind, formats.value_at(bad.reference, at), formats.value_at(bad.share, at))
            for kind, bad in drift.bad_values.items()
        ],
        bad_values_risen=[kind for kind, bad in drift.bad_values.items() if bad.risen[at]],
    )
    if isinstance(drift, SampledDrift):
        return column
    averages = {"median": drift.medians, "mean": drift.means}
    return replace(
        column,
        psi=formats.value_at(drift.psi, at),
        p_value=formats.value_at(drift.p_value, at),
        ks_p_value=formats.value_at(drift.ks.p_value, at) if drift.ks else None,
        averages=[
            Change(name, formats.value_at(two[0], at), formats.value_at(two[1], at))
            for name, two in averages.items()
            if two and formats.value_at(two[1], at) is not None
        ],
        bins=_sides(drift, drift.histogram, at),
        curves=None if column.ks is None else _curves(drift, at),
    )


def _curves(drift: ColumnDrift, at: int) -> Curves | None:
    """Each fine bin's rows are drawn at their mean, so the curves are exact at the bins' edges."""
    assert drift.numeric is not None
    edges = np.array([edge.value for edge in drift.numeric.edges])
    if not edges.size:
        return None
    corners, cumulative = [], []
    for side in drift.finite:
        weight, total = _window(side.weight, at), _window(side.total, at)
        with np.errstate(over="ignore", invalid="ignore"):
            means = np.clip(ratio(total, weight), np.append(-np.inf, edges), np.append(edges, np.inf))
        shares, drawn = weight.cumsum() / weight.sum(), np.isfinite(means)
        corners.append(list(zip(means[drawn].tolist(), shares[drawn].tolist(), strict=True)))
        cumulative.append(shares[:-1])
    widest = np.abs(cumulative[1] - cumulative[0]).argmax()
    gap = float(edges[widest]), float(cumulative[0][widest]), float(cumulative[1][widest])
    under, *_, over = _window(drift.finite[1].shares, at)
    return Curves(corners[0], corners[1], gap, float(under + over)) if all(corners) else None
