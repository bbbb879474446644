"""What `check` can say of a monitor from its profiles, without a row of data."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NoReturn, cast

import numpy as np

from drift_exporter.addon_list import parts
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.profile import open_profile, read_profile
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.signals import signals_for
from drift_exporter.sources.requests import Source
from drift_exporter.tools.check.lines import mute_warnings, objectives_never_met
from drift_exporter.tools.check.remarks import Remark
from drift_exporter.tools.check.silent import SilentAlert, silent_alerts
from drift_exporter.tools.profile_files import lies_in, profile_files


class _NeedsRows(Exception):
    """Only the data could answer."""


class _NoRows:
    """A source that answers nothing."""

    def __getattr__(self, name: str) -> NoReturn:
        raise _NeedsRows


def remarks_on_profiles(
    name: str, settings: MonitorSettings, config: Config, folder: Path, now: int
) -> Iterator[Remark]:
    """Yield remarks on the monitor's profile, or on each version's. `folder` is the config's."""
    named = settings.reference.profile
    if not isinstance(named, Path):
        yield Remark("not checked", f"the profile {named}, which is in a bucket")
        return
    paths = profile_files(named)
    if not paths and settings.reference.template and lies_in(named, folder):
        yield Remark("warning", f"no version has a profile at {named}, so drift is withheld")
    elif not paths and not lies_in(named, folder):
        yield Remark("not checked", f"the profile {named}, which is not here")
    else:
        for path in paths or [named]:
            try:
                if not (settings.reference.template and _is_of_another_monitor(path, named, config)):
                    yield from _remarks_on(name, settings, path, folder, now)
            except InputError as error:
                yield Remark("error", str(error))


def _is_of_another_monitor(path: Path, template: Path, config: Config) -> bool:
    """Return whether a profile matches this monitor's `{version}` only by chance."""
    owner = config.monitors.get(open_profile(path).get("monitor", ""))
    return owner is not None and owner.reference.profile not in (None, template)


def _remarks_on(name: str, settings: MonitorSettings, path: Path, folder: Path, now: int) -> Iterator[Remark]:
    of_this_profile = settings.reference.model_copy(update={"profile": path})
    settings = settings.model_copy(update={"reference": of_this_profile})
    signals = signals_for(settings)
    reference = read_profile(path, settings, signals)
    plan = Plan(name, settings, signals, reference.binning, reference.limits)
    timeline = Timeline(Cache(cast(Source, _NoRows()), plan.step, now), plan, reference)
    _ = plan.layouts  # Laying out the counts refuses an objective that the profile's classes rule out.
    problems: list[str] = []
    for signal in signals:
        with suppress(_NeedsRows):
            problems += signal.problems(timeline)
    if problems:
        raise InputError("; ".join(problems))

    yield Remark("fits", f"{os.path.relpath(path, folder)}, of {reference.rows:,} rows, {reference.origin}")
    yield from _advice(Frame.along(timeline, np.array([now])))


def _advice(frame: Frame) -> Iterator[Remark]:
    """Yield what `check` would point out, as far as the profile tells it."""
    searches = [_warnings(frame), _never_firing(silent_alerts(frame))]
    searches += [_never_firing(module.silent_alerts(frame)) for module in parts("advice")]
    for search in searches:
        try:
            yield from search
        except _NeedsRows:
            yield Remark("not checked", "the warnings that need recent rows, as with seasons")


def _warnings(frame: Frame) -> Iterator[Remark]:
    for warning in chain(mute_warnings(frame), objectives_never_met(frame)):
        yield Remark("warning", warning)


def _never_firing(alerts: Iterable[SilentAlert]) -> Iterator[Remark]:
    for alert in alerts:
        yield Remark("can never fire", f"{alert.alerts}: {alert.why}")
