"""One judge decides every finding: its episode, its mutes, and whether a page covers it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.errors import DriftError
from drift_exporter.monitor.chunks import MOST_STEPS_AT_ONCE
from drift_exporter.monitor.conditions import conditions_of
from drift_exporter.monitor.episodes import Conditions, latched
from drift_exporter.monitor.evidence import evidence_times
from drift_exporter.monitor.findings import Finding, Findings, Verdict
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.runs import pause_that_ends_a_run
from drift_exporter.monitor.signal import Clock, Concluder, Pager, Signal
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held, persisted
from drift_exporter.streams import PREDICTIONS

# Finding out when a page began reads that far back, and a page may stand for ever.
_MOST_WINDOWS_COVERED = 4 * LONGEST_WINDOW_FACTOR


def judge(frame: Frame) -> Findings:
    """Return where each finding stands. In fixed windows nothing persists, and all else is the same."""
    judged = _with_pages_first(frame, _decided(frame, Signal))
    findings = _by_key(judged)
    for signal in frame.every(Concluder):
        judged += [replace(finding, signal=type(signal)) for finding in signal.conclusions(findings)]
    return _by_key(judged)


def _by_key(judged: Iterable[Finding]) -> Findings:
    findings: Findings = {}
    for finding in judged:
        findings.setdefault(finding.key, Verdict([])).parts.append(finding)
    return findings


def _decided(frame: Frame, role: type[Signal]) -> list[Finding]:
    """Return where the findings of these signals would stand if no page covered any."""
    if not frame.cut.is_rolling:
        return [finding for signal in frame.every(role) for finding in conditions_of(signal)]
    ends = frame.times // frame.plan.step * frame.plan.step
    at_step_ends = frame.timeline.settled(
        (role.__name__, ends[0], ends[-1]), lambda: _at_step_ends(frame, ends, role)
    )
    return [
        *at_step_ends,
        *_conditions(frame, role, Clock.PRESENT),
        *_of_a_run_just_finished(frame, ends, role),
    ]


def _conditions(frame: Frame, role: type[Signal], clock: Clock) -> Iterator[Finding]:
    for signal in frame.every(role):
        if signal.clock is clock:
            yield from conditions_of(signal)


def _of_a_run_just_finished(frame: Frame, ends: Integers, role: type[Signal]) -> Iterator[Finding]:
    """Judge it as it will be at the coming step end. Objectives have their fast window for that."""
    plan = frame.plan
    now = frame.times[-1]
    if plan.batch is None or now == ends[-1]:
        return
    if frame.rolling.runs[-1] == frame.at_step_ends().rolling.runs[-1]:
        return
    if now - frame.timeline.last_seen(PREDICTIONS, frame.times)[-1] < pause_that_ends_a_run(plan.step):
        return  # Another run is under way in this step.
    ahead = Frame.along(frame.timeline, ends + plan.step)
    yield from (finding for finding in _conditions(ahead, role, Clock.STEP_ENDS) if finding.tier != "page")


def _at_step_ends(frame: Frame, ends: Integers, role: type[Signal]) -> list[Finding]:
    found = list(_episodes(frame, ends, role, Clock.STEP_ENDS))
    # Persistence runs along the evidence, so labels that fill in late cannot split an incident.
    reviewed = evidence_times(frame.timeline, ends)
    jumps = np.flatnonzero(np.diff(reviewed) > frame.plan.settings.window) + 1
    for run in np.split(np.arange(len(ends)), jumps):
        other_runs = run[0], len(ends) - 1 - run[-1]
        for finding in _episodes(frame, reviewed[run], role, Clock.LABELS):
            found.append(replace(finding, holds=np.pad(finding.holds, other_runs)))
    return found


def _episodes(frame: Frame, ends: Integers, role: type[Signal], clock: Clock) -> Iterator[Finding]:
    """A finding starts once its condition has persisted. It is then held, and goes on while it lasts."""
    plan = frame.plan
    persist = plan.thresholds.persist if clock is Clock.LABELS else plan.persist
    longer = frame.at_step_ends(ends)
    asked = np.searchsorted(longer.times, ends)
    for signal in longer.every(role):
        if signal.clock is not clock:
            continue
        declared = conditions_of(signal)
        read = partial(_lasting_conditions, type(signal), {longer: declared})
        lasting = latched(longer, type(signal).__qualname__, read, persist)
        for finding in declared:
            begun = persisted(finding.holds, persist if finding.must_last else 1)
            stands = held(begun, plan.hold_steps, finding.ended) | lasting.get(finding.identity, False)
            yield replace(finding, holds=stands[asked])


def _lasting_conditions(
    signal: type[Signal], known: Mapping[Frame, list[Finding]], frame: Frame
) -> dict[Hashable, Conditions]:
    declared = known[frame] if frame in known else conditions_of(frame[signal])
    return {
        finding.identity: Conditions(finding.holds, finding.lasts)
        for finding in declared
        if finding.lasts is not None
    }


def _with_pages_first(frame: Frame, decided: list[Finding]) -> list[Finding]:
    """While a page stands, the warnings that it covers stay as they were just before it began."""
    for topic in dict.fromkeys(finding.topic for finding in decided if finding.tier == "page"):
        is_paged = paged(frame, decided, topic)
        if is_paged.any():
            warnings = _warnings(decided, topic)
            others = [finding for finding in decided if not _is_warning(finding, topic)]
            decided = [*others, *_covered(frame, warnings, topic, is_paged)]
    return decided


def paged(frame: Frame, decided: Iterable[Finding], topic: str) -> Flags:
    """Return where a page of this topic stands."""
    pages = (finding.holds for finding in decided if finding.topic == topic and finding.tier == "page")
    return np.asarray(np.any([frame.never, *pages], axis=0))


def _is_warning(finding: Finding, topic: str) -> bool:
    return finding.topic == topic and finding.tier != "page"


def _warnings(decided: Iterable[Finding], topic: str) -> list[Finding]:
    return [finding for finding in decided if _is_warning(finding, topic)]


def _covered(frame: Frame, warnings: list[Finding], topic: str, is_paged: Flags) -> Iterator[Finding]:
    if not frame.cut.is_rolling:
        yield from (replace(warning, holds=warning.holds & ~is_paged) for warning in warnings)
        return
    # In the windows of a page that began before the frame, this is -1.
    last_unpaged = np.maximum.accumulate(np.where(is_paged, -1, np.arange(len(is_paged))))
    for warning in warnings:
        yield replace(warning, holds=np.append(warning.holds, False)[last_unpaged], is_covered=is_paged)
    if is_paged[0]:
        last_end = (int(frame.times[0]) - 1) // frame.plan.step * frame.plan.step
        work_out = partial(_stood_before_the_page, frame.timeline, topic, last_end)
        # Trouble with old rows must not keep the page itself from firing.
        with suppress(DriftError):
            for warning in frame.timeline.settled(("covered", topic, last_end), work_out):
                yield replace(warning, holds=last_unpaged < 0, is_covered=is_paged)


def _stood_before_the_page(timeline: Timeline, topic: str, last_end: int) -> list[Finding]:
    """Return the warnings that stood at the newest step end, up to `last_end`, without such a page."""
    plan = timeline.plan
    most_steps = _MOST_WINDOWS_COVERED * plan.steps_per_window
    passed = 0
    while passed < most_steps:
        # Most pages are young, so the first looks are short.
        steps = min(max(passed, plan.steps_per_window), MOST_STEPS_AT_ONCE, most_steps - passed)
        ends = last_end - np.arange(passed, passed + steps)[::-1] * plan.step
        earlier = Frame.at(timeline, ends)
        unpaged = ends[~paged(earlier, _decided(earlier, Pager), topic)]
        if len(unpaged):
            decided = _decided(Frame.at(timeline, unpaged[-1:]), Signal)
            return [warning for warning in _warnings(decided, topic) if warning.holds[0]]
        passed += steps
    return []
