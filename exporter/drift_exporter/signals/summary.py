"""This signal gives a report its status and its headline, once the others have had their say."""

from collections.abc import Iterator

from drift_exporter.monitor.report import Report, WordedFinding, most_urgent
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain
from drift_exporter.signals.agreement import AGREEMENT, ReviewAgreement
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.objectives import telling_window
from drift_exporter.signals.roles import Diagnoser, Diagnosis
from drift_exporter.streams import LABELS


class Summary(Signal):
    def diagnosis(self, at: int) -> Diagnosis:
        if diagnoser := self.frame.get(Diagnoser):
            return diagnoser.diagnosis(at)
        return Diagnosis(self.frame[Columns].sentence(at))

    def report(self, report: Report, at: int) -> None:
        columns = self.frame[Columns]
        diagnosis = self.diagnosis(at)
        has_drifted = any(drift.level[at] >= 1 for drift in columns.every)
        is_notable = has_drifted or diagnosis.has_fallen or diagnosis.was_never_met or diagnosis.is_unsure
        statuses = [finding.tier for finding in report.findings]
        if report.blind:
            statuses.append("blind")
        if is_notable:
            statuses.append("info")
        report.status = most_urgent(statuses)
        report.headline = self._headline(report, diagnosis, at)
        if any(finding.tier == "page" and finding.subject == AGREEMENT for finding in report.findings):
            report.remarks[:0] = self._two_windows(at)
        if (cleared := columns.cleared_groups(at)) and not diagnosis.has_fallen:
            report.notes.append(
                f"Reviews of the drifted traffic have cleared the drift in {formats.listed(cleared)}."
            )

    def _two_windows(self, at: int) -> Iterator[str]:
        """Yield a sentence that names both windows, if a breach and the diagnosis quote different ones."""
        objective = self.frame[Indicators].objectives[AGREEMENT]
        length = telling_window(objective, at, is_breached=True)
        breached = objective.estimate(length)
        diagnosed = self.frame[ReviewAgreement].current
        if breached.rows[at] and breached.rows[at] != diagnosed.rows[at]:
            yield (
                f"Agreement is {formats.percent(diagnosed.value[at])} over the last "
                f"{formats.counted(diagnosed.rows[at], 'review')}, and "
                f"{objective.scale.spell(breached.value[at])} over the {breached.rows[at]:,.0f} "
                f"of the {self.frame.cut.titles[length]} window."
            )

    def _headline(self, report: Report, diagnosis: Diagnosis, at: int) -> str:
        """The diagnosis leads, unless it would pass over what is most urgent."""
        if report.status == "blind":
            return report.blind[0]
        urgent = [finding for finding in report.findings if finding.tier == report.status != "info"]
        if urgent and not any(self._is_told(finding, diagnosis, at) for finding in urgent):
            return urgent[0].words.sentence
        promised = self._on_another_objective(at) if diagnosis.is_healthy else ""
        return plain(promised or diagnosis.sentence) or "No finding needs attention."

    def _on_another_objective(self, at: int) -> str:
        """Return a sentence on the objective that the labels are held to, unless that is agreement."""
        stated = self.frame[Indicators].stated()
        of_labels = [objective for objective in stated if objective.indicator.stream == LABELS]
        if self.settings.slo.agreement or not of_labels:
            return ""
        objective = of_labels[0]
        value = formats.value_at(objective.estimate("main").value, at)
        if value is None:
            return ""
        return (
            f"{self.frame[Columns].clause(at)}, and {objective.indicator.wording.measure} is "
            f"{objective.scale.spell(value)}; its objective is {objective.spelled_targets}."
        )

    def _is_told(self, finding: WordedFinding, diagnosis: Diagnosis, at: int) -> bool:
        """Return whether the diagnosis speaks of a finding."""
        if finding.tier == "page":
            return finding.subject == AGREEMENT and (diagnosis.has_fallen or diagnosis.was_never_met)
        is_of_a_group = finding.subject in {column.group for column in watched_columns(self.plan)}
        is_drift = finding.name in ("InputDrift", "OutputDrift") and is_of_a_group
        return diagnosis.has_fallen or (is_drift and self.frame[Columns].has_drifted(at))
