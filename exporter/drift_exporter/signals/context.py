"""A message about one finding also says how the model's quality stands."""

from collections.abc import Iterator

from drift_exporter.monitor.findings import Finding, Findings
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import paged
from drift_exporter.monitor.signal import Explainer
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.formats import brief_percent
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.pages import Pages
from drift_exporter.signals.periods import over_the_last
from drift_exporter.signals.silence import lateness
from drift_exporter.stats.counts import Flags
from drift_exporter.streams import LABELS

_ABOUT_NEW_TRAFFIC = ("InputDrift", "OutputDrift")


class QualityContext(Explainer):
    def quality(self, finding: Finding, findings: Findings, at: int) -> str:
        agreement = self.frame.get(ReviewAgreement)
        if agreement is None or not (main := agreement.measure.estimate("main")).rows[at]:
            return " ".join(self._of_other_feedback(at)) or "Unknown: there are no recent reviews."
        target = self.settings.slo.agreement
        said = []
        of_all_rows = (
            part for verdict in findings.values() for part in verdict.parts if issubclass(part.signal, Pages)
        )
        if paged(self.frame, of_all_rows, LABELS.name)[at]:
            said.append("Under its objective, which pages." if self.settings.page else "Under its objective.")
        elif target and main.lower[at] >= target:
            said.append("Above its objective overall.")
        window = over_the_last(self.frame, LABELS, "main", at)
        objective = f"; objective {brief_percent(target, 4)}" if target else ""
        said.append(
            f"{brief_percent(main.value[at])} of {main.rows[at]:.0f} reviews{window} agree with the model "
            f"(likely {brief_percent(main.lower[at])} to {brief_percent(main.upper[at])}{objective})."
        )
        if finding.name in _ABOUT_NEW_TRAFFIC:
            said.append("Reviews come late, so these may be from before the change.")
        return " ".join(filter(None, [*said, lateness(self.frame, LABELS, at)]))

    def _of_other_feedback(self, at: int) -> Iterator[str]:
        for measure in self.frame[Indicators].measures.values():
            stream = measure.indicator.stream
            if stream.source_name and (now := measure.estimate("extended")).rows[at]:
                before = formats.value_at(measure.scale.reference.value, at)
                against = "" if before is None else f", against {formats.amount(before)} in the reference"
                window = over_the_last(self.frame, stream, "extended", at)
                yield (
                    f"{quoted(stream.path[-1])} averages {formats.amount(now.value[at])} "
                    f"in {now.rows[at]:.0f} {measure.indicator.wording.events}{window}{against}."
                )


def pages_on(findings: Findings, topic: str, frame: Frame) -> Flags:
    """Return where a page of this topic stands."""
    return paged(frame, (part for verdict in findings.values() for part in verdict.parts), topic)
