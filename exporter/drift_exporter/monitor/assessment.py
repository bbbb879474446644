"""From counts and times to everything that is published. Scrapes, pages and replays all come through here."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from drift_exporter.monitor.blanks import find_blanks
from drift_exporter.monitor.coverage import (
    MaturedCoverage,
    Silence,
    disagreement_dates,
    measure_matured_coverage,
    measure_silence,
    reviews_of,
)
from drift_exporter.monitor.diagnosis import Diagnosis, explain
from drift_exporter.monitor.drift import Drift, measure_drift
from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.expectation import expected_from_score, impacts
from drift_exporter.monitor.findings import Verdict, decide
from drift_exporter.monitor.names import slice_names
from drift_exporter.monitor.objectives import Objective, measure_objectives
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import Quality, measure_quality
from drift_exporter.monitor.reference import Reference
from drift_exporter.monitor.service import ServiceLevel, measure_service
from drift_exporter.monitor.slices import Slice, measure_slices, worth_showing
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.counts import Flags, Floats, Integers, ratio
from drift_exporter.stats.slo import fast_breached


@dataclass(frozen=True)
class Reviewing:
    """The part of an assessment that needs labels."""

    times: Integers
    """Where its windows end: before the assessment's times, if labels without a time are late."""
    windows: Windows
    quality: Quality
    slices: list[Slice]
    expected: Floats | None
    impacts: Mapping[str, Floats]
    coverage: Floats
    matured: MaturedCoverage | None
    silence: Silence
    disagreement_dates: Mapping[str, tuple[Floats, Floats]]
    detected: Mapping[str, tuple[Floats, Floats]]
    """Each detector's number of events in the slow window, and the time of the last."""


@dataclass(frozen=True)
class Assessment:
    """Arrays have one value for each of `times`; NaN is undefined. Reading it queries nothing."""

    plan: Plan
    reference: Reference
    times: Integers
    windows: Windows
    findings: Mapping[tuple[str, str], Flags]
    cleared: Mapping[str, Flags]
    diagnosis: Diagnosis
    drift: Drift
    objectives: Mapping[str, Objective]
    service: ServiceLevel
    versions: Mapping[str, Floats]
    silence: Silence
    reviewing: Reviewing | None
    blanks: Mapping[tuple[str, str], Flags]
    """By group and name: where a value other than an input or output is NULL in every row."""
    blind_spots: Mapping[str, str]

    @property
    def standing(self) -> list[tuple[str, str]]:
        """The name and subject of each finding that stands at the last time."""
        return [key for key, flags in self.findings.items() if flags[-1]]

    @property
    def main_windows(self) -> list[range]:
        """The seconds that the last main windows cover, with those where late labels land next."""
        settings, step = self.plan.settings, self.plan.step
        length, sides = max(settings.window, settings.slo_windows["main"]), (self, self.reviewing or self)
        return [
            range(min(side.windows.first[-1] * step, side.times[-1] - length), side.times[-1] + length)
            for side in sides
        ]


def assess(timeline: Timeline, times: Integers, verdict: Verdict | None = None) -> Assessment:
    """At consecutive step ends, or at `timeline.now` alone. A `verdict` saves deciding again."""
    plan = timeline.plan
    verdict = verdict or decide(timeline, times // plan.step * plan.step)
    windows = timeline.extended("predictions", times)
    reviewed = evidence_times(timeline, times)
    drift, objectives = measure_drift(timeline, windows), measure_objectives(timeline, times, reviewed)
    silence = measure_silence(timeline, "predictions", times)
    reviewing = (
        _review(timeline, times, reviewed, windows, drift, objectives, verdict)
        if plan.settings.labels
        else None
    )
    quality = reviewing.quality if reviewing else None

    # An outage does not wait for a step end.
    findings = {**verdict.findings, ("MonitorBlind", "no_rows"): silence.too_long}
    for slo in objectives.values():
        if slo.target is not None:
            sudden = fast_breached(slo.windows["fast"], slo.target, plan.thresholds.min_reviews)
            findings["SLOBreach", slo.name] = findings["SLOBreach", slo.name] | sudden
    return Assessment(
        plan,
        timeline.reference,
        times,
        windows,
        findings,
        verdict.cleared,
        explain(drift, quality),
        drift,
        objectives,
        measure_service(timeline, times),
        _versions(timeline, windows),
        silence,
        reviewing,
        find_blanks(timeline, windows, drift, quality),
        timeline.blind_spots,
    )


def _versions(timeline: Timeline, windows: Windows) -> dict[str, Floats]:
    field = timeline.plan.fields.version
    if field is None or field in timeline.plan.unusable:
        return {}
    named = timeline.named("predictions", field, Everything(), windows)
    rows = np.where(
        worth_showing(named.counts, timeline.plan, newest_too=True), named.counts.rows[..., 0], np.nan
    )
    return dict(zip(slice_names("version", named.names), rows.T, strict=True))


def _review(
    timeline: Timeline,
    times: Integers,
    reviewed: Integers,
    windows: Windows,
    drift: Drift,
    objectives: Mapping[str, Objective],
    verdict: Verdict,
) -> Reviewing:
    extended = timeline.extended("reviews", reviewed)
    quality = measure_quality(timeline, extended)
    arrived = {
        name: timeline.windows(reviewed, length)
        for name, length in timeline.plan.settings.slo_windows.items()
    }
    detected = {}
    for detector, steps in verdict.detected.items():
        recent = arrived["slow"].holding(steps, steps) & (steps < verdict.ends[:, None] // timeline.plan.step)
        ends = np.where(recent, (steps + 1) * timeline.plan.step, np.nan)
        detected[detector] = (
            recent.sum(axis=-1, dtype=np.float64),
            np.fmax.reduce(ends, axis=-1, initial=np.nan),
        )
    return Reviewing(
        reviewed,
        extended,
        quality,
        measure_slices(timeline, reviewed, objectives["agreement"]),
        expected_from_score(drift, quality.reference),
        impacts(drift, quality.reference),
        np.minimum(1, ratio(reviews_of(timeline, windows).rows.sum(axis=-1), drift.rows)),
        measure_matured_coverage(timeline, reviewed),
        measure_silence(timeline, "labels", times),
        {name: disagreement_dates(timeline, steps) for name, steps in arrived.items()},
        detected,
    )
