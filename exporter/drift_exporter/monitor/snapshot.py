"""A snapshot is all that one refresh publishes. Other threads may read it, and it queries nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from drift_exporter.config.values import format_instant
from drift_exporter.monitor.findings import Findings, Key, standing
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.messages import series_for_messages, shared_topics
from drift_exporter.monitor.report import History, Report, WordedFinding
from drift_exporter.monitor.reporting import complete, word
from drift_exporter.monitor.series import series_of
from drift_exporter.monitor.signal import Series
from drift_exporter.monitor.timeline import Timeline

Made = TypeVar("Made")


@dataclass(frozen=True)
class Snapshot:
    name: str
    time: int
    frame: Frame
    standing: list[tuple[str, str]]
    """It has the name and subject of each finding that stands."""
    findings: list[WordedFinding]
    """Their words quote the latest numbers, as the rest of a report does."""
    series: list[Series]
    published: Report
    """The words in labels come from this report, which changes only at step ends or when the state does."""
    shared_topics: Mapping[Key, str] = field(default_factory=dict)
    """Pages that have the same one of these can be one incident."""
    problems: tuple[str, ...] = ()
    check_ages: Mapping[str, float] = field(default_factory=dict)
    history: History | None = None
    rendered: dict[str, Any] = field(default_factory=dict, compare=False)

    def kept(self, name: str, make: Callable[[], Made], basis: object = None) -> Made:
        """What a publisher makes of the snapshot is made once, and again only if its `basis` changes."""
        if name not in self.rendered or self.rendered[name][0] != basis:
            self.rendered[name] = basis, make()
        made: Made = self.rendered[name][1]
        return made

    def report(self, blind: Sequence[str] = ()) -> Report:
        """This report has the latest numbers. `blind` gives reasons that only the caller knows."""
        time = format_instant(self.time)
        report = Report(
            self.name, time, blind=[*blind], findings=self.findings, history=self.history, is_live=True
        )
        report.runbook_url = self.frame.plan.settings.runbook_url
        return complete(report, self.frame)


def take_snapshot(timeline: Timeline) -> Snapshot:
    frame = Frame.at(timeline, np.array([timeline.now]))
    findings = judge(frame)
    series, keys = list(series_of(frame, findings)), standing(findings)
    published = timeline.settled(("words", frozenset(keys)), lambda: _report_to_publish(frame, findings))
    topics = shared_topics(findings)
    series += series_for_messages(frame.plan, published.findings, topics)
    worded = word(frame, findings)
    return Snapshot(frame.plan.name, timeline.now, frame, keys, worded, series, published, topics)


def _report_to_publish(frame: Frame, findings: Findings) -> Report:
    """The words quote the last step end, so that a restart does not change them, unless more has happened."""
    if into_step := frame.times[-1] % frame.plan.step:
        at_step_end = Frame.at(frame.timeline, frame.times - into_step)
        if set(standing(judge(at_step_end))) == set(standing(findings)):
            frame = at_step_end
    return complete(Report(frame.plan.name, findings=word(frame, findings)), frame)
