"""Findings, decided at step ends from the counts of the steps before."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from drift_exporter.monitor.blanks import find_blanks
from drift_exporter.monitor.breaches import find_breaches, from_earlier, hold_steps
from drift_exporter.monitor.clearing import Groups, find_cleared
from drift_exporter.monitor.coverage import measure_matured_coverage, measure_silence
from drift_exporter.monitor.detection import detect
from drift_exporter.monitor.drift import Drift, measure_drift
from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.expectation import expected_from_score
from drift_exporter.monitor.objectives import Objective, measure_of_kind
from drift_exporter.monitor.quality import Quality, measure_quality, reference_reviews
from drift_exporter.monitor.scarcity import reference_is_scarce, reviews_are_scarce, rows_are_scarce
from drift_exporter.monitor.slices import measure_slices
from drift_exporter.monitor.slipping import slipped
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import Windows
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held, persisted

Found = Iterator[tuple[tuple[str, str], Flags]]

TIERS = {"FeatureDrift": "info", "TooLittleData": "info", "SLOBreach": "page"}
"""Every other finding is for the investigate tier."""


@dataclass(frozen=True)
class Verdict:
    ends: Integers
    findings: Mapping[tuple[str, str], Flags]
    """By name and subject, at each of `ends`."""
    cleared: Mapping[str, Flags]
    detected: Mapping[str, Integers]
    """The steps in which each detector saw errors rise, from a slow window before the first end."""


def decide(timeline: Timeline, ends: Integers) -> Verdict:
    """At consecutive step ends."""
    plan, asked = timeline.plan, slice(-len(ends), None)
    judge = _Judge(timeline, ends)
    found = [*judge.drift_findings(), *judge.data_findings(), *judge.service_findings()]
    findings = {key: flags[asked] for key, flags in found}
    detected: dict[str, Integers] = {}
    if plan.settings.labels:
        by_reviews, paged, detected = _judge_reviews(judge, ends)
        for key, flags in judge.awaiting_findings():
            by_reviews[key] = by_reviews.get(key, False) | flags[asked] & ~(paged & (key[1] == "expected"))
        findings |= by_reviews

    cleared: dict[str, Flags] = {}
    for (_, group), flags in judge.cleared.items() if plan.settings.slo.agreement else ():
        cleared[group] = cleared.get(group, False) | flags[asked]
    return Verdict(ends, findings, cleared, detected)


def _judge_reviews(
    present: "_Judge", ends: Integers
) -> tuple[dict[tuple[str, str], Flags], Flags, dict[str, Integers]]:
    """Each step end's findings, as of where its evidence ends; whether they paged; and detectors' events.

    Persistence and holding so run along the evidence, and labels that fill in cannot split an incident.
    """
    timeline, plan = present.timeline, present.plan
    reviewed = evidence_times(timeline, ends)
    findings: dict[tuple[str, str], Flags] = defaultdict(lambda: np.zeros(len(ends), dtype=bool))
    paged, detected = np.zeros(len(ends), dtype=bool), dict[str, Integers]()
    jumps = np.flatnonzero(np.diff(reviewed) > plan.settings.window) + 1
    for run in np.split(np.arange(len(ends)), jumps):
        axis = np.arange(reviewed[run].min(), reviewed[run].max() + 1, plan.step)
        judge = present if np.array_equal(axis, ends) else _Judge(timeline, axis)
        places = np.searchsorted(judge.ends, reviewed[run])
        for key, flags in judge.review_findings():
            findings[key][run] = flags[places]
        paged[run] = judge.paged[places]
        detected = {
            name: np.union1d(steps, detected.get(name, steps)) for name, steps in judge.detected.items()
        }
    return dict(findings), paged, detected


class _Judge:
    """Works on the step ends asked for and on as many before them as persistence and holding need."""

    def __init__(self, timeline: Timeline, ends: Integers) -> None:
        self.timeline, self.plan, self.limits = timeline, timeline.plan, timeline.plan.thresholds
        self.first_asked = int(ends[0])
        self.hold = hold_steps(self.plan)
        self.ends = from_earlier(ends, self.hold + self.limits.persist - 2, self.plan)
        self.never = np.zeros(len(self.ends), dtype=bool)

    @cached_property
    def windows(self) -> Windows:
        return self.timeline.extended("predictions", self.ends)

    @cached_property
    def drift(self) -> Drift:
        return measure_drift(self.timeline, self.windows)

    @cached_property
    def _quality(self) -> Quality:
        return measure_quality(self.timeline, self.timeline.extended("reviews", self.ends))

    @cached_property
    def _review_slos(self) -> dict[str, Objective]:
        return measure_of_kind(self.timeline, "reviews", self.ends)

    def _lasting(self, condition: Flags, ended: Flags | None = None) -> Flags:
        return held(persisted(condition, self.limits.persist), self.hold, ended)

    @cached_property
    def cleared(self) -> Groups:
        return find_cleared(self.timeline, self.ends, self.drift.large)

    @cached_property
    def _breaches(self) -> dict[str, Flags]:
        earlier = from_earlier(self.ends, self.plan.steps_per_window, self.plan)
        return find_breaches(self.timeline, "reviews", earlier)

    @property
    def paged(self) -> Flags:
        """While a page about quality stands, and until the window has forgotten what it was about."""
        paging = (held(flags, self.plan.steps_per_window) for flags in self._breaches.values())
        return reduce(np.logical_or, (flags[-len(self.ends) :] for flags in paging), self.never)

    def service_findings(self) -> Found:
        for slo, flags in find_breaches(self.timeline, "predictions", self.ends).items():
            yield ("SLOBreach", slo), flags

    @cached_property
    def detected(self) -> dict[str, Integers]:
        settings = self.plan.settings
        start = min(self.first_asked - settings.slo_windows["slow"], self.ends[0] - settings.window)
        return detect(self.timeline, range(start // self.plan.step, int(self.ends[-1]) // self.plan.step))

    def drift_findings(self) -> Found:
        drift = self.drift
        for one in drift.everything:
            yield ("FeatureDrift", one.column.name), held(one.level >= 1, self.hold)
        decisions_moved = drift.any_large("output")
        for share in drift.shares:
            decisions_moved = decisions_moved | share.shifted
            yield ("ShareShift", share.name), self._lasting(share.shifted)
        for (role, group), large in drift.large.items():
            waits = role == "input" and self.plan.settings.investigate_needs_output
            cleared = self.cleared[role, group]
            condition = large & ~cleared & (decisions_moved if waits else True)
            yield (f"{role.title()}Drift", group), self._lasting(condition, cleared)

    def data_findings(self) -> Found:
        yield ("TooLittleData", "rows"), held(~self.drift.enough, self.hold)
        if (scarce := rows_are_scarce(self.timeline, self.ends, self.drift)).any():
            yield ("MonitorBlind", "too_few_rows"), self._lasting(scarce)
        if (scarce := reference_is_scarce(self.timeline, self.ends)).any():
            yield ("MonitorBlind", "reference_shrank"), self._lasting(scarce)
        for subject in self.timeline.blind_spots:
            yield ("MonitorBlind", subject), ~self.never
        bad = {column.group: self.never for column in self.plan.columns}
        for one in self.drift.everything:
            for kind in one.bad_values.values():
                bad[one.column.group] = bad[one.column.group] | (kind.risen & self.drift.enough)
        quality = self._quality if self.plan.settings.labels else None
        for (group, _), blank in find_blanks(self.timeline, self.windows, self.drift, quality).items():
            bad[group] = bad.get(group, self.never) | blank
        bad |= {group: ~self.never for _, group, _ in self.plan.unreadable}
        for group, condition in bad.items():
            yield ("DataQuality", group), self._lasting(condition)

    def awaiting_findings(self) -> Found:
        """What labels that have yet to come would tell. Unlike the next, these are about the present."""
        timeline, settings = self.timeline, self.plan.settings
        stalled = measure_silence(timeline, "labels", self.ends).too_long
        if not settings.labels_are_untimed and (coverage := measure_matured_coverage(timeline, self.ends)):
            stalled = stalled | coverage.halved
        yield ("LabelsStalled", "labels"), self._lasting(stalled)

        expected = expected_from_score(self.drift, reference_reviews(timeline))
        if expected is not None and settings.slo.agreement:
            yield (
                ("QualityAtRisk", "expected"),
                self._lasting((expected < settings.slo.agreement) & ~self.paged),
            )

    def review_findings(self) -> Found:
        timeline, fewest = self.timeline, self.limits.min_reviews
        for name, flags in self._breaches.items():
            yield ("SLOBreach", name), flags[-len(self.ends) :]
        scarce = reviews_are_scarce(timeline, self.ends, self._review_slos.values())
        yield ("LabelsStalled", "labels"), self._lasting(scarce)
        of_reviews, quality = self._review_slos.values(), self._quality
        too_few = np.any([slo.windows["slow"].rows < fewest for slo in of_reviews], axis=0)
        yield ("TooLittleData", "reviews"), held(too_few, self.hold)

        # Labels move with whatever nobody watches. That matters only when the model does not follow.
        hurts = slipped(quality)
        yield ("ConceptDrift", "labels"), self._lasting(quality.concept_moved & hurts)

        risks: dict[str, Flags] = {}
        if burning := [_burns(slo, slo.target, fewest) for slo in of_reviews if slo.target]:
            risks["slow_burn"] = np.any(burning, axis=0)
        if (fell := quality.roc_auc_fell) is not None:
            risks["roc_auc"] = fell
        # A detector also sees each evening's rush, so the window around its event has to be worse too.
        events = self.detected["adwin"]
        risks["error_rate"] = timeline.windows(self.ends).holding(events, events).any(axis=-1) & hurts
        for part in measure_slices(timeline, self.ends, self._review_slos["agreement"]):
            for index in np.flatnonzero(part.weak.any(axis=0)):
                risks[f"{part.name}={part.values[index]}"] = part.weak[:, index]

        paged = self.paged
        for reason, condition in risks.items():
            yield ("QualityAtRisk", reason), self._lasting(condition & ~paged)


def _burns(slo: Objective, target: float, fewest: int) -> Flags:
    """Whether the slow window is under the objective, unless the main one meets it and is surely better."""
    main, slow = slo.windows["main"], slo.windows["slow"]
    recovered = (main.share >= target) & (main.lower > slow.share)
    return (slow.rows >= fewest) & (slow.share < target) & ~recovered
