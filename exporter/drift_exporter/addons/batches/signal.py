"""The name of a batch job's run, in messages, metrics and reports."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Need, field_named
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Explainer, Metric, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.periods import over_the_last
from drift_exporter.streams import LABELS

# These findings are about what the monitor lacks, and not about a run.
_OF_NO_RUN = ("MonitorBlind", "LabelsStalled", "FeatureDrift", "TooLittleData")
_MOST_RUNS = 3


class Runs(Explainer):
    metrics = {"drift_run_info": Metric("1, with the name of the run that is judged", ("run",))}

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        column = field_named(settings, settings.predictions.batch or "")
        yield Need(column, "text", "batch", with_all_feedback=True)

    @cached_property
    def _names(self) -> list[str | None]:
        return self.frame.cut.run_names

    def notes(self, finding: Finding, at: int) -> Iterator[str]:
        rests_on_labels = finding.topic == LABELS.name or finding.name == "RetrainCandidate"
        is_about_a_run = finding.name not in _OF_NO_RUN and finding.subject != "volume"
        if rests_on_labels and self.frame.cut.is_rolling:
            if behind := self._behind_wrong_answers(at):
                window = over_the_last(self.frame, LABELS, "extended", at)
                yield f"Runs behind the wrong answers{window}: {', '.join(behind)}."
        elif is_about_a_run and (name := self._names[at]) is not None:
            yield f"Latest finished run: {quoted(name)}."

    def _behind_wrong_answers(self, at: int) -> list[str]:
        """Describe the runs with the most wrong answers."""
        if self.plan.batch is None:
            return []
        names, counts = self.frame.cut.grouped(LABELS, self.plan.batch, self.plan.agreement, "extended")
        wrong, right = counts.rows[at, :, :2].T
        behind = []
        for run in np.argsort(-wrong, kind="stable")[:_MOST_RUNS]:
            name = names[run]
            if wrong[run] > 0 and name is not None:
                reviews = wrong[run] + right[run]
                share = formats.brief_percent(wrong[run] / reviews)
                behind.append(f"{quoted(name)} (wrong in {share} of {reviews:.0f} reviews)")
        return behind

    def series(self) -> Iterator[Series]:
        for name in filter(None, dict.fromkeys(self._names)):
            yield Series("drift_run_info", (name,), [1 if name == other else np.nan for other in self._names])

    def report(self, report: Report, at: int) -> None:
        report.facts["run"] = self._names[at]


SIGNALS = (Runs,)
