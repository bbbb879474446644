"""What a signal's findings come to, once mutes and past pages are allowed for."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from drift_exporter.config.on_call import Mute
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Finding, Mutable
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.signal import Clock, Pager, Signal
from drift_exporter.stats.counts import Flags
from drift_exporter.stats.persistence import held


def stated_mutes(settings: MonitorSettings) -> dict[Mutable, Mute]:
    found = {Mutable("column", name): column.mute for name, column in settings.columns.items() if column.mute}
    return found | {
        Mutable("share", name): share.mute for name, share in settings.shares.items() if share.mute
    }


@once_per_plan
def _mutes(plan: Plan) -> dict[Mutable, Mute]:
    return stated_mutes(plan.settings)


def is_heard(frame: Frame, *mutables: Mutable) -> Flags:
    """Return the windows in which none of these is muted."""
    mutes = _mutes(frame.plan)
    until = max((mutes[mutable].until for mutable in mutables if mutable in mutes), default=0)
    return frame.times >= until


def conditions_of(signal: Signal) -> list[Finding]:
    """Return the signal's findings, one for each episode, with only the conditions that count."""
    episodes: dict[Hashable, Finding] = {}
    for declared in signal.findings():
        finding = replace(declared, signal=type(signal))
        if finding.muted_with:
            finding = _only_where(finding, is_heard(signal.frame, *finding.muted_with))
        earlier = episodes.get(finding.identity)
        episodes[finding.identity] = _either(earlier, finding) if earlier else finding
    return [_unless_lately_paged(signal, finding) for finding in episodes.values()]


def _only_where(finding: Finding, counts: Flags) -> Finding:
    lasts = None if finding.lasts is None else finding.lasts & counts
    return replace(finding, holds=finding.holds & counts, lasts=lasts)


def _either(first: Finding, second: Finding) -> Finding:
    weaker = [finding.lasts for finding in (first, second) if finding.lasts is not None]
    lasts = np.any(weaker, axis=0) if weaker else None
    return replace(first, holds=first.holds | second.holds, lasts=lasts)


def _unless_lately_paged(signal: Signal, finding: Finding) -> Finding:
    """A warning's window remembers a breach that has paged and been mended, and that is no news."""
    frame = signal.frame
    plan = frame.plan
    is_warning = finding.topic and finding.tier != "page"
    has_memory = frame.cut.is_rolling and signal.clock is not Clock.PRESENT
    is_raised = finding.holds.any() or (finding.lasts is not None and finding.lasts.any())
    pagers = frame.every(Pager) if is_warning and has_memory and is_raised else []
    if not pagers:
        return finding
    steps = plan.hold_steps + plan.steps_per_window - 1
    if finding.memory == "slow":
        steps = max(steps, plan.settings.slo_windows["slow"] // plan.step)
    paged = np.any([pager.paged(finding.topic, steps) for pager in pagers], axis=0)
    return _only_where(finding, ~held(paged, steps)[steps:])
