"""This monitor follows releases: it holds the rows of the version that serves most against its reference."""

from collections.abc import Iterator
from itertools import groupby

from drift_exporter.addons.releases.choice import Choice, ChosenTimeline, has_file
from drift_exporter.addons.releases.serving import Serving
from drift_exporter.config.data import ReferenceSettings
from drift_exporter.config.places import Place
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.versioned import path_for
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.chunks import step_ends
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.snapshot import Snapshot
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording.formats import printable

# No prediction is this old, so a reference of this period has empty bins.
_NOTHING = ReferenceSettings.model_construct(start=0, end=1)

Pairing = tuple[str | None, str | None]
"""The version whose rows are read, and the one whose reference they are held against."""


class _OfOneVersion(Monitor):
    """It learns one reference, and counts one version's rows. The other monitor judges."""

    _needs_a_reference = False

    def current(self, whole: Cache, since: int) -> Timeline:
        """Return its timeline at the time of the other's cache, moving on to that time only once."""
        if self._cache is None or self._advanced_with != (whole, whole.tick):
            self._advance(whole.now, since, is_checked=whole.is_checked)
            self._advanced_with: object = whole, whole.tick
        assert self._cache is not None
        return self._current_timeline(self._cache)

    def verify(self) -> bool:
        """Check all that was used. Return whether the reference need not be learned again."""
        assert self._cache is not None
        self._verify(self._cache)
        return self._timeline is not None


class Following(Monitor):
    """Objectives go by all rows. Whatever is held against the reference sees one version's."""

    def retune(self, settings: MonitorSettings, recheck: float) -> None:
        super().retune(settings, recheck)
        self._narrower: dict[Pairing, _OfOneVersion] = {}
        self._in_use: _OfOneVersion | None = None

    @property
    def _template(self) -> Place:
        assert self.settings.reference.template is not None
        return self.settings.reference.template

    def refresh(self, now: int, *, once: bool = False, reads_long_ago: bool = True) -> Snapshot:
        try:
            return super().refresh(now, once=once, reads_long_ago=reads_long_ago)
        finally:
            for monitor in self._narrower.values():
                monitor.source.release()

    def timelines(self, start: int, end: int) -> Iterator[tuple[Timeline, int, int]]:
        cache = self._advance(end, start, is_checked=False)
        serving = Serving(cache, self.settings)
        serving.between(start - self.settings.window, end)  # One read is far quicker than one a step.
        faults: dict[str, str] = {}
        ends = step_ends(start, end, self.settings.step_seconds)
        choices = [self._choose(cache, serving, time, faults) for time in ends]
        for choice, run in groupby(zip(choices, ends, strict=True), lambda entry: entry[0]):
            times = [time for _, time in run]
            yield self._timeline_for(choice, cache), times[0], times[-1]

    def _current_timeline(self, cache: Cache) -> Timeline:
        choice = self._choose(cache, Serving(cache, self.settings), cache.now, {})
        return self._timeline_for(choice, cache)

    def _choose(self, cache: Cache, serving: Serving, time: int, faults: dict[str, str]) -> Choice:
        """`faults` keeps what is wrong with each version's file that has been tried, if anything."""
        busiest = serving.busiest(time)
        if not busiest:
            return Choice(None, None, "there are no predictions within seven windows to name a version")
        (version,) = busiest

        def fault_of(owner: str) -> str:
            if owner not in faults:
                faults[owner] = self._try(cache, (version, owner))
            return faults[owner]

        lack = "most predictions name no version" if version is None else fault_of(version)
        if not lack:
            return Choice(version, version)
        usable = (owner for owner in serving.newest_first(time) if not fault_of(owner))
        return Choice(version, next(usable, None), lack)

    def _try(self, cache: Cache, pairing: tuple[str | None, str]) -> str:
        """Return why a version's file cannot be used, or nothing. Objectives must page either way."""
        _, owner = pairing
        if not has_file(self._template, owner):
            return f"{printable(str(path_for(self._template, owner)))} does not exist"
        try:
            return self._monitor_of(pairing).current(cache, self._since).reference.empty_part
        except InputError as error:
            return str(error)

    def _monitor_of(self, pairing: Pairing) -> _OfOneVersion:
        if pairing not in self._narrower:
            version, owner = pairing
            reference = _NOTHING if owner is None else self.settings.reference.of_version(owner)
            settings = self.settings.model_copy(update={"reference": reference})
            source = self.source.of_version(settings, version)
            self._narrower[pairing] = _OfOneVersion(
                self.name, settings, self._same_signals, source, self.recheck
            )
        return self._narrower[pairing]

    def _same_signals(self, settings: MonitorSettings) -> list[type[Signal]]:
        return list(self._signals_for(settings.model_copy(update={"reference": self.settings.reference})))

    def _timeline_for(self, choice: Choice, cache: Cache) -> Timeline:
        pairing = choice.serving, choice.owner
        self._in_use = monitor = self._monitor_of(pairing)
        self._narrower = {pairing: monitor}
        narrower = monitor.current(cache, self._since)
        self.problems = monitor.problems
        if choice.owner is None:
            narrower.reference.empty_part = f"drift is withheld, since {choice.lack}"
            narrower.reference.origin = "none"
            self.problems = (*narrower.plan.unusable.values(), narrower.reference.empty_part)
        held = self._timeline
        if not (
            isinstance(held, ChosenTimeline) and (held.of_one_version, held.choice) == (narrower, choice)
        ):
            self._timeline = held = ChosenTimeline(cache, narrower, choice, self._template)
            self._history = None
        return held

    def _changes(self, cache: Cache) -> object:
        timeline = self._current_timeline(cache)
        return timeline, [each.cache.changes for each in timeline.with_narrower]

    def _verify(self, cache: Cache) -> None:
        assert self._in_use is not None
        cache.verify(by_counting=not self._schema.hashes_rows)
        if not self._in_use.verify():
            self._timeline = None


MONITOR = Following
