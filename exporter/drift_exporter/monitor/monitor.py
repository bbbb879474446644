"""One monitor: it keeps its reference and its counts, and turns a time into a snapshot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.assessment import Assessment, assess
from drift_exporter.monitor.cache import Cache
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.findings import Verdict, decide
from drift_exporter.monitor.history import History, recall_history
from drift_exporter.monitor.horizon import AMBIGUOUS, labels_are_ambiguous
from drift_exporter.monitor.learning import learn_reference
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.profile import read_profile, reference_hash
from drift_exporter.monitor.reference_checks import find_deleted_start, reference_stamp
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
    """Why each unusable column is so, and why anything else is withheld."""
    check_ages: Mapping[str, float]
    history: History | None = None
    rendered: dict[str, Any] = field(default_factory=dict, compare=False)
    """A place for publishers to keep what they made of it."""

    @property
    def standing(self) -> list[tuple[str, str]]:
        """The name and subject of each finding that stands."""
        return self.assessment.standing


class Monitor:
    """Not safe to share between threads; its snapshots are."""

    def __init__(
        self, name: str, settings: MonitorSettings, source: Source, recheck: float = 6 * 3600
    ) -> None:
        self.name, self.source = name, source
        self.reference_hash = ""
        self.problems: tuple[str, ...] = ()
        self._cache: Cache | None = None
        self._schema = Schema(None, {})
        self._timeline: Timeline | None = None
        self._learned_at = self._learned_tick = self._reference_rows = 0
        self._stamp_when_learned: object = None
        self._verdict: Verdict | None = None
        self._changes_when_decided = 0
        self._stood: set[tuple[str, str]] = set()
        self._history: History | None = None
        self._history_is_current = False
        self.retune(settings, recheck)

    def retune(self, settings: MonitorSettings, recheck: float) -> None:
        """Takes new settings for the same rows and steps. Counts that they still ask for are kept."""
        self.settings, self.recheck, self._timeline = settings, recheck, None
        self._fields = Fields(settings)
        self._needs = list(self._fields.needs())

    def timeline_at(self, now: int) -> Timeline:
        """The reference and the counts as they stand at `now`, for one use."""
        timeline = self._current_timeline(self._advance(now, is_checked=False))
        if timeline.reference.empty_parts:
            raise InputError(timeline.reference.empty_parts[0])
        return timeline

    def refresh(self, now: int, *, once: bool = False) -> Snapshot:
        """With `once`, it spares the fingerprints that a later refresh would check its counts by."""
        cache = self._advance(now, is_checked=not once)
        while True:
            changes, assessment = cache.changes, self._assess(cache)
            if self._stood.issuperset(assessment.standing):
                break
            # No finding starts on counts that this refresh has not checked.
            cache.verify(by_counting=not self._schema.hashes_rows)
            if not self._schema.hashes_rows and self._learned_tick != cache.tick:
                self._timeline = None
            if self._timeline and cache.changes == changes:
                break
        self._stood, cache.main_windows = set(assessment.standing), assessment.main_windows
        return Snapshot(
            self.name, now, assessment, self.reference_hash, self.problems, cache.ages(), self._history
        )

    def with_history(self, snapshot: Snapshot, out_of_time: Callable[[], bool] = bool) -> Snapshot:
        """The latest snapshot with its history brought up to date, which may take a while the first time."""
        if self._timeline and not self._history_is_current:
            if (history := recall_history(self._timeline, out_of_time)) is None:
                return snapshot
            self._history, self._history_is_current = history, True
        return replace(snapshot, history=self._history)

    def _advance(self, now: int, *, is_checked: bool) -> Cache:
        """Brings the cache up to `now`, or starts a new one where checks could not vouch for the old."""
        schema = self.source.inspect([(need.field, need.use) for need in self._needs])
        self._refuse_if_blind(schema)
        cache, is_due = self._cache, now - self._learned_at >= self.recheck
        if is_due:
            self._timeline = None
        if (
            cache
            and is_checked
            and cache.is_checked
            and cache.now <= now
            and schema.signature == self._schema.signature
            and (schema.hashes_rows or now - cache.created_at < self.recheck)
        ):
            unchanged = schema.version == self._schema.version
            is_static = unchanged and self.settings.predictions.file is not None
            cache.advance(now, self.recheck, is_static=is_static, check_all=not unchanged)
        else:
            cache = Cache(self.source, self.settings.step_seconds, now, is_checked=is_checked)
            self._cache, self._timeline = cache, None
        self._schema = schema
        return cache

    def _assess(self, cache: Cache) -> Assessment:
        timeline, verdict = self._current_timeline(cache), self._verdict
        end = cache.now // timeline.plan.step * timeline.plan.step
        if verdict is None or verdict.ends[0] != end or cache.past_changes != self._changes_when_decided:
            self._verdict, self._changes_when_decided, self._history_is_current = (
                None,
                cache.past_changes,
                False,
            )
            self._verdict = decide(timeline, np.array([end]))
        return assess(timeline, np.array([cache.now]), self._verdict)

    def _current_timeline(self, cache: Cache) -> Timeline:
        """The one that is held, unless something that its reference was learned from has changed."""
        ambiguous = labels_are_ambiguous(self.settings, cache, sparingly=not self._schema.hashes_rows)
        settings = self.settings.without_labels() if ambiguous else self.settings
        stamp = ambiguous, cache.is_checked and reference_stamp(settings, cache, self._reference_rows)
        if self._timeline is None or stamp != self._stamp_when_learned:
            self._timeline = self._verdict = None
            blind_spots = {"ambiguous_labels": AMBIGUOUS} if ambiguous else {}
            self._timeline = self._relearn(settings, cache, blind_spots)
            self._stamp_when_learned, self._learned_at, self._learned_tick = stamp, cache.now, cache.tick
        return self._timeline

    def _refuse_if_blind(self, schema: Schema) -> None:
        for need in self._needs:
            if need.vital and need.field in schema.unusable:
                raise InputError(schema.unusable[need.field])
        if self._needs and all(need.field in schema.unusable for need in self._needs):
            raise InputError(next(iter(schema.unusable.values())))

    def _relearn(self, settings: MonitorSettings, cache: Cache, blind_spots: dict[str, str]) -> Timeline:
        unusable = dict(self._schema.unusable)
        if settings.reference.profile:
            reference = read_profile(settings.reference.profile, settings)
        else:
            lacking: Mapping[Field, str] = {}
            if settings.reference.places:
                uses = [(need.field, need.use) for need in self._fields.describing_rows()]
                lacking = self.source.inspect(uses, training=True).unusable
            inputs = {self._fields.columns[name] for name in settings.features}
            unusable |= {one: f"in the reference, {why}" for one, why in lacking.items() if one in inputs}
            reference = learn_reference(settings, self.source, cache.now, lacking)
        if reference.empty_parts:
            if not (self.settings.labels or settings.service.error or settings.service.latency):
                raise InputError(reference.empty_parts[0])  # There is nothing that could go on without it.
            blind_spots["no_reference"] = reference.empty_parts[0]
        self.reference_hash, self._reference_rows, self._history = (
            reference_hash(reference),
            reference.rows,
            None,
        )
        self.problems = (*unusable.values(), *blind_spots.values())
        if deleted := find_deleted_start(settings, self.source, cache.now):
            blind_spots["reference_shrank"] = deleted
        return Timeline(
            cache, Plan(settings, reference.binning, reference.limits, unusable), reference, blind_spots
        )
