"""One monitor: it keeps its reference and its counts, and turns a time into a snapshot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.assessment import Assessment, assess
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.findings import Verdict, decide
from drift_exporter.monitor.history import History, recall_history
from drift_exporter.monitor.learning import learn_reference
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.profile import read_profile, reference_hash
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Schema, Source


@dataclass(frozen=True)
class Snapshot:
    name: str
    time: int
    assessment: Assessment
    """At `time` alone."""
    reference_hash: str
    problems: tuple[str, ...]
    """Why each unusable column is so."""
    history: History | None = None
    rendered: dict[str, Any] = field(default_factory=dict, compare=False)
    """A place for publishers to keep what they made of it."""

    @property
    def standing(self) -> list[tuple[str, str]]:
        """The name and subject of each finding that stands."""
        return [key for key, flags in self.assessment.findings.items() if flags[-1]]


class Monitor:
    """Not safe to share between threads; its snapshots are."""

    def __init__(
        self, name: str, settings: MonitorSettings, source: Source, recheck: float = 6 * 3600
    ) -> None:
        self.name, self.source = name, source
        self.reference_hash = ""
        self.problems: tuple[str, ...] = ()
        self._timeline: Timeline | None = None
        self._signature: object = None
        self._stamp_when_learned: object = None
        self._verdict: Verdict | None = None
        self._history: History | None = None
        self._history_is_current = False
        self.retune(settings, recheck)

    def retune(self, settings: MonitorSettings, recheck: float) -> None:
        """Takes new settings for the same rows and steps. Counts that they still ask for are kept."""
        self.settings, self._recheck = settings, recheck
        self._fields = Fields(settings)
        self._needs = list(self._fields.needs())
        self._learned_at: int | None = None

    def timeline_at(self, now: int) -> Timeline:
        """Brings the reference and the counts that are held up to `now`."""
        schema = self.source.inspect([(need.field, need.use) for need in self._needs])
        self._refuse_if_blind(schema)
        timeline = self._timeline if schema.signature == self._signature else None
        # Until this has succeeded, nothing that was worked out before can be trusted to be current.
        verdict, self._verdict, self._timeline = self._verdict, None, timeline
        if timeline and self._reference_is_current(now):
            if not timeline.advance(now, self._recheck):
                self._verdict = verdict
            return timeline
        self._learned_at, self._stamp_when_learned = None, self._profile_stamp()
        self._timeline = self._relearn(now, schema.unusable)
        self._signature, self._learned_at = schema.signature, now
        if timeline:
            self._timeline.take_over(timeline, self._recheck)
        return self._timeline

    def refresh(self, now: int) -> Snapshot:
        try:
            timeline = self.timeline_at(now)
            end = now // timeline.plan.step * timeline.plan.step
            if self._verdict is None or self._verdict.ends[0] != end:
                self._verdict, self._history_is_current = decide(timeline, np.array([end])), False
            assessment = assess(timeline, np.array([now]), self._verdict)
        except BaseException:
            self._verdict = None
            raise
        return Snapshot(self.name, now, assessment, self.reference_hash, self.problems, self._history)

    def with_history(self, snapshot: Snapshot, out_of_time: Callable[[], bool] = bool) -> Snapshot:
        """The latest snapshot with its history brought up to date, which may take a while the first time."""
        if self._timeline and not self._history_is_current:
            if (history := recall_history(self._timeline, out_of_time)) is None:
                return snapshot
            self._history, self._history_is_current = history, True
        return replace(snapshot, history=self._history)

    def _reference_is_current(self, now: int) -> bool:
        if self._learned_at is None or self._profile_stamp() != self._stamp_when_learned:
            return False
        end = self.settings.reference.end
        just_ended = end is not None and self._learned_at < end <= now
        return 0 <= now - self._learned_at < self._recheck and not just_ended

    def _profile_stamp(self) -> object:
        profile = self.settings.reference.profile
        return profile and profile.exists() and (profile.stat().st_mtime_ns, profile.stat().st_ino)

    def _refuse_if_blind(self, schema: Schema) -> None:
        for need in self._needs:
            if need.vital and need.field in schema.unusable:
                raise InputError(schema.unusable[need.field])
        if self._needs and all(need.field in schema.unusable for need in self._needs):
            raise InputError(next(iter(schema.unusable.values())))

    def _relearn(self, now: int, unusable: Mapping[Field, str]) -> Timeline:
        settings, problems = self.settings, dict(unusable)
        if settings.reference.profile:
            reference = read_profile(settings.reference.profile, settings)
        else:
            lacking: Mapping[Field, str] = {}
            if settings.reference.places:
                uses = [(need.field, need.use) for need in self._fields.describing_rows()]
                lacking = self.source.inspect(uses, training=True).unusable
            inputs = {self._fields.columns[name] for name in settings.features}
            problems |= {one: f"in the reference, {why}" for one, why in lacking.items() if one in inputs}
            reference = learn_reference(settings, self.source, now, lacking)
        self.reference_hash, self.problems, self._history = (
            reference_hash(reference),
            tuple(problems.values()),
            None,
        )
        return Timeline(
            self.source, Plan(settings, reference.binning, reference.limits, problems), reference, now
        )
