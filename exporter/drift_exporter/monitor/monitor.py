"""A monitor keeps its reference and its counts, and turns a time into a snapshot."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from drift_exporter.addon_list import parts
from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.errors import DriftError, InputError
from drift_exporter.monitor.cache.schedule import MAIN_PERIOD, OLDER_PERIOD
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.horizon import AMBIGUOUS, labels_are_ambiguous
from drift_exporter.monitor.learned_limits import learn_limits
from drift_exporter.monitor.plan import Plan, needs_of
from drift_exporter.monitor.reference.learning import inspect_training_set, learn_reference
from drift_exporter.monitor.reference.own_reviews import with_own_reviews
from drift_exporter.monitor.reference.profile import profile_stamp, read_profile
from drift_exporter.monitor.reference.stamp import Stamp
from drift_exporter.monitor.report import History
from drift_exporter.monitor.reporting import history_of_window
from drift_exporter.monitor.series import series_of_long_ago
from drift_exporter.monitor.signal import Signal, SignalsFor
from drift_exporter.monitor.snapshot import Snapshot, take_snapshot
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.reach import Reach, reach_of
from drift_exporter.sources.requests import Schema, Source
from drift_exporter.streams import LABELS, PREDICTIONS

_SMALL_REFERENCE_ROWS = 20_000
_SECONDS_FOR_LONG_AGO = 0.5
_REFERENCE = "reference"
_RECHECK = 6 * 3600


class Monitor:
    """A monitor is not safe to share between threads. Its snapshots are."""

    _needs_a_reference = True
    """An empty reference stops it, unless it watches more than drift."""

    def __init__(
        self,
        name: str,
        settings: MonitorSettings,
        signals_for: SignalsFor,
        source: Source,
        recheck: float = _RECHECK,
    ) -> None:
        self.name = name
        self.source = source
        self._signals_for = signals_for
        self.problems: tuple[str, ...] = ()
        """These say why each unusable column is so, and why anything else is withheld."""
        self._cache: Cache | None = None
        self._learns_limits = True
        self._schema = Schema(None, {})
        self._timeline: Timeline | None = None
        self._learned_at = self._learned_tick = self._reference_rows = 0
        self._basis_when_learned: object = None
        self._stamp: Stamp | None = None
        self._since = 0
        self._stood: set[tuple[str, str]] = set()
        self._history: History | None = None
        self.retune(settings, recheck)

    def retune(self, settings: MonitorSettings, recheck: float) -> None:
        """This takes new settings for the same rows and steps, and keeps the counts that still apply."""
        self.settings, self.recheck, self._timeline = settings, recheck, None
        self._needs = needs_of(settings, self._signals_for(settings))

    def altered(self, *, learns_limits: bool = True, **changes: object) -> "Monitor":
        """Limits that suit one window are too wide where two long stretches are compared."""
        settings = self.settings.model_copy(update=changes)
        other = monitor_for(self.name, settings, self._signals_for, self.source)
        other._learns_limits = learns_limits
        return other

    def timeline_at(self, now: int, since: int = 0) -> Timeline:
        """Return the reference and the counts as they are at `now`, for windows that end from `since` on."""
        timeline = self._current_timeline(self._advance(now, since, is_checked=False))
        if timeline.reference.empty_part:
            raise InputError(timeline.reference.empty_part)
        return timeline

    def of_one_version(self, version: str | None, reference: ReferenceSettings) -> "Monitor":
        """Return a monitor that holds one version's rows against this reference."""
        settings = self.settings.model_copy(update={"reference": reference})
        source = self.source.of_version(settings, version)
        return Monitor(self.name, settings, self._signals_for, source, self.recheck)

    def timelines(self, start: int, end: int) -> Iterator[tuple[Timeline, int, int]]:
        """Yield each reference's timeline as it stands at `end`, with its first and last time."""
        yield self.timeline_at(end, start), start, end

    def refresh(self, now: int, *, once: bool = False, reads_long_ago: bool = True) -> Snapshot:
        """With `once`, it spares the fingerprints that a later refresh would check its counts by."""
        cache = self._advance(now, now, is_checked=not once)
        try:
            snapshot = self._verified_snapshot(cache)
            if not self._stood.issuperset(snapshot.standing) and self.source.finds_more():
                cache = self._advance(now, now, is_checked=not once)
                snapshot = self._verified_snapshot(cache)
            if reads_long_ago:
                self._add_long_ago(snapshot, math.inf if once else _SECONDS_FOR_LONG_AGO)
        except BaseException:
            cache.epoch += 1  # A verdict that was never verified must not be kept.
            raise
        finally:
            self.source.release()
        self._stood = set(snapshot.standing)
        main_windows = _main_windows(snapshot.frame)
        for timeline in snapshot.frame.timeline.with_narrower:
            timeline.cache.main_windows = main_windows
        snapshot.frame.seal()
        return replace(snapshot, problems=self.problems, check_ages=cache.ages(), history=self._history)

    def with_history(self, snapshot: Snapshot, out_of_time: Callable[[], bool] = bool) -> Snapshot:
        """This adds the last seven windows, for charts. If time runs out, the next try gets further."""
        if timeline := self._timeline:
            parts = timeline.settled("history", list[History])
            while len(parts) < LONGEST_WINDOW_FACTOR:
                if parts and out_of_time():
                    return snapshot
                parts.insert(0, history_of_window(timeline, len(parts)))
                self.source.release()
                if len(parts) == LONGEST_WINDOW_FACTOR:
                    self._history = History.joined(parts)
        return replace(snapshot, history=self._history)

    def _add_long_ago(self, snapshot: Snapshot, seconds: float) -> None:
        """Trouble with old rows must not keep a page from firing, so it only leaves their series out."""
        deadline = time.monotonic() + seconds
        with suppress(DriftError):
            snapshot.series.extend(series_of_long_ago(snapshot.frame, lambda: time.monotonic() > deadline))

    def _verified_snapshot(self, cache: Cache) -> Snapshot:
        """No finding starts on counts that this refresh has not checked."""
        while True:
            changes = self._changes(cache)
            snapshot = take_snapshot(self._current_timeline(cache))
            if self._stood.issuperset(snapshot.standing):
                return snapshot
            self._verify(cache)
            if self._timeline and self._changes(cache) == changes:
                return snapshot

    def _changes(self, cache: Cache) -> object:
        """Return something that changes whenever a count is found to be out of date."""
        return cache.changes

    def _verify(self, cache: Cache) -> None:
        only_counts_rows = not self._schema.hashes_rows
        cache.verify(by_counting=only_counts_rows)
        if only_counts_rows and self._learned_tick != cache.tick:
            self._timeline = None

    @property
    def _other_sources(self) -> list[Source]:
        return [self.source.of_feedback(stream.name) for stream in self.settings.other_feedback]

    def _inspect(self, reach: Reach) -> Schema:
        # A join reads every field up to the last that it needs, so those that most joins need come first.
        needs = sorted(self._needs, key=lambda need: ("other", "output", "input").index(need.role))
        schema = self.source.inspect([(need.field, need.use) for need in needs], reach)
        uses = [(need.field, need.use) for need in self._needs if need.with_all_feedback]
        return reduce(
            Schema.plus,
            (other.inspect(uses, reach) for other in self._other_sources),
            schema,
        )

    def _advance(self, now: int, since: int, *, is_checked: bool) -> Cache:
        """This brings the cache up to `now`, or starts a new one where checks could not vouch for the old."""
        self._since = since
        schema = self._inspect(reach_of(self.settings, since, now))
        cache = self._cache
        lost = [need for need in self._needs if need.field in schema.unusable]
        for need in lost:
            if need.is_vital or len(lost) == len(self._needs):
                raise InputError(schema.unusable[need.field])
        is_vouched_for = self._stamp and self._stamp.is_conclusive and self.settings.reference.has_ended(now)
        if now - self._learned_at >= self.recheck and not is_vouched_for:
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
            cache = Cache(
                self.source,
                self.settings.step_seconds,
                now,
                is_checked=is_checked,
                sees_updates=schema.hashes_rows,
                hashes_versions=schema.hashes_versions,
            )
            self._cache, self._timeline = cache, None
        self._schema = schema
        return cache

    def _current_timeline(self, cache: Cache) -> Timeline:
        """Return the one that is held, unless something that its reference was learned from has changed."""
        ambiguous = labels_are_ambiguous(self.settings, cache)
        settings = self.settings.without_labels() if ambiguous else self.settings
        profile = settings.reference.profile
        basis = ambiguous, settings.reference.has_ended(cache.now), profile and profile_stamp(profile)
        if self._timeline is None or basis != self._basis_when_learned or self._rows_have_changed(cache):
            self._timeline = None
            self._stamp = None
            if cache.is_checked and not settings.reference.profile:
                self._stamp = Stamp(self.source, settings, self._needs, self._schema, cache.now)
                cache.settle(_REFERENCE, True)
            self._timeline = self._relearn(settings, cache, ambiguous=ambiguous)
            self._basis_when_learned = basis
            self._learned_at = cache.now
            self._learned_tick = cache.tick
            self._rows_have_changed(cache)  # It books the next check.
        self.problems = tuple(_problems(self._timeline))
        return self._timeline

    def _rows_have_changed(self, cache: Cache) -> bool:
        """Return whether a check has found a change in the rows behind the reference."""
        stamp = self._stamp
        if stamp is None:
            return False
        if stamp.is_due(cache.overdue) and not stamp.holds(cache.now, cache.overdue):
            return True
        # A new review may be about the reference, and to learn a small one again costs little.
        is_small = self._reference_rows <= _SMALL_REFERENCE_ROWS
        awaits_reviews = self.settings.feedback and self.settings.reference.has_ended(cache.now)
        period = MAIN_PERIOD if is_small and awaits_reviews else OLDER_PERIOD
        return not cache.remember(_REFERENCE, lambda now: stamp.holds(now, cache.overdue), period)

    def _relearn(self, settings: MonitorSettings, cache: Cache, *, ambiguous: bool) -> Timeline:
        unusable, signals = dict(self._schema.unusable), self._signals_for(settings)
        if settings.reference.profile:
            reference = read_profile(settings.reference.profile, settings, signals)
            reference.binning.in_digits = self.source.categories_in_digits()
        else:
            lacking: Mapping[Field, str] = {}
            if settings.reference.places:
                lacking = inspect_training_set(self.source, self._needs).unusable
            inputs = {need.field for need in self._needs if need.role == "input"}
            unusable |= {
                column: f"in the reference, {why}" for column, why in lacking.items() if column in inputs
            }
            reference = learn_reference(settings, signals, self.source, cache.now, lacking)
            if self._learns_limits:
                unlimited = Plan(self.name, settings, signals, reference.binning, None, unusable)
                source = with_own_reviews(self.source, settings)
                reference.limits = learn_limits(source, unlimited, reference, cache.now)
            self.source.release()
        if reference.empty_part and self._needs_a_reference and not self.settings.watches_more_than_drift:
            raise InputError(reference.empty_part)
        self._reference_rows, self._history = reference.rows, None
        plan = Plan(self.name, settings, signals, reference.binning, reference.limits, unusable)
        return Timeline(cache, plan, reference, withholds_labels=ambiguous)


def monitor_for(
    name: str, settings: MonitorSettings, signals_for: SignalsFor, source: Source, recheck: float = _RECHECK
) -> Monitor:
    """Return a monitor of the kind that its add-ons ask for."""
    kind = next((module.MONITOR for module in parts("monitor", settings.addons)), Monitor)
    monitor: Monitor = kind(name, settings, signals_for, source, recheck)
    return monitor


def _problems(timeline: Timeline) -> Iterator[str]:
    yield from timeline.plan.unusable.values()
    if timeline.withholds_labels:
        yield AMBIGUOUS
    if timeline.reference.empty_part:
        yield timeline.reference.empty_part
    for signal in timeline.plan.signals:
        if issubclass(signal, Signal):
            yield from signal.problems(timeline)


def _main_windows(frame: Frame) -> list[range]:
    """These are the seconds that the main windows cover, with those where late labels land next."""
    settings, cut = frame.plan.settings, frame.rolling
    length = max(settings.window, settings.slo_windows["main"])
    ends = {PREDICTIONS: cut.times[-1]}
    ends |= {LABELS: cut.review_times[-1]} if settings.labels else {}
    return [
        range(min(cut.windows(stream).first[-1] * frame.plan.step, end - length), end + length)
        for stream, end in ends.items()
    ]
