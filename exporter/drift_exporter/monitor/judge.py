"""One judge decides every finding. A report of fixed windows differs only in that nothing persists."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.hysteresis import Conditions, latched
from drift_exporter.monitor.runs import pause_that_ends_a_run
from drift_exporter.monitor.signal import Finding, Signal
from drift_exporter.stats.counts import Integers
from drift_exporter.stats.persistence import held, persisted

Findings = dict[tuple[str, str], Finding]


def judge(frame: Frame) -> Findings:
    """This says where each finding stands, by its name and subject."""
    if frame.is_rolling:
        ends = frame.times // frame.plan.step * frame.plan.step
        decided = frame.timeline.settled(("verdict", ends[0], ends[-1]), lambda: _at_step_ends(frame, ends))
        sudden = _declared(frame, lambda signal: signal.sudden_findings())
        found = _merged(chain(decided, sudden, _of_a_run_just_finished(frame, ends)))
    else:
        found = _merged(_declared(frame, lambda signal: chain(signal.findings(), signal.review_findings())))
    return found | _merged(_declared(frame, lambda signal: signal.conclusions(found)))


def standing(findings: Findings, at: int = -1) -> list[tuple[str, str]]:
    return [key for key, finding in findings.items() if finding.holds[at]]


def _declared(frame: Frame, ask: Callable[[Signal], Iterable[Finding]]) -> Iterator[Finding]:
    return (replace(one, signal=type(signal)) for signal in frame.signals for one in ask(signal))


def _merged(findings: Iterable[Finding]) -> Findings:
    """A finding that is declared twice stands where either does, in the words of the first."""
    found: Findings = {}
    for one in findings:
        first = found.get(one.key)
        found[one.key] = replace(first, holds=first.holds | one.holds) if first else one
    return found


def _of_a_run_just_finished(frame: Frame, ends: Integers) -> Iterable[Finding]:
    """It is judged as it will be at the coming step end. Objectives have their own `sudden_findings`."""
    plan, now = frame.plan, frame.times[-1]
    if (
        plan.batch is None
        or now == ends[-1]
        or frame.rolling.runs[-1] == frame.at_step_ends().rolling.runs[-1]
    ):
        return ()
    if now - frame.timeline.last_seen("predictions", frame.times)[-1] < pause_that_ends_a_run(plan.step):
        return ()  # Another run is under way in this step.
    ahead = Frame.along(frame.timeline, ends + frame.plan.step)
    return (one for one in _declared(ahead, lambda signal: signal.findings()) if one.name != "SLOBreach")


def _at_step_ends(frame: Frame, ends: Integers) -> list[Finding]:
    found = list(_persisted(frame, ends, "findings", frame.plan.persist))
    # Persistence runs along the evidence, so labels that fill in late cannot split an incident.
    reviewed = evidence_times(frame.timeline, ends)
    jumps = np.flatnonzero(np.diff(reviewed) > frame.plan.settings.window) + 1
    for run in np.split(np.arange(len(ends)), jumps):
        for one in _persisted(frame, reviewed[run], "review_findings", frame.plan.thresholds.persist):
            found.append(replace(one, holds=np.pad(one.holds, (run[0], len(ends) - 1 - run[-1]))))
    return found


def _persisted(frame: Frame, ends: Integers, method: str, persist: int) -> Iterator[Finding]:
    plan, longer = frame.plan, frame.at_step_ends(ends)
    asked = np.searchsorted(longer.times, ends)
    for signal in map(type, longer.signals):
        declared: list[Finding] = list(getattr(longer[signal], method)())
        read = partial(_conditions, signal, method, {longer: declared})
        lasting = latched(longer, (signal, method), read, persist)
        for one in declared:
            stands = held(persisted(one.holds, persist if one.must_last else 1), plan.hold_steps, one.ended)
            yield replace(one, signal=signal, holds=(stands | lasting.get(one.key, False))[asked])


def _conditions(
    signal: type[Signal], method: str, known: Mapping[Frame, list[Finding]], frame: Frame
) -> dict[tuple[str, str], Conditions]:
    declared = known[frame] if frame in known else getattr(frame[signal], method)()
    return {one.key: Conditions(one.holds, one.lasts) for one in declared if one.lasts is not None}
