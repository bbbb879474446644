"""A suggestion to retrain, when inputs and outputs have both drifted and quality is breached."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.monitor.findings import Finding, Findings
from drift_exporter.monitor.signal import Concluder
from drift_exporter.monitor.wording.words import Words, bulleted
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.context import pages_on
from drift_exporter.streams import LABELS


class Retraining(Concluder):
    def conclusions(self, findings: Findings) -> Iterator[Finding]:
        holds = pages_on(findings, LABELS.name, self.frame)
        for drift in ("InputDrift", "OutputDrift"):
            stands = (verdict.holds for (name, _), verdict in findings.items() if name == drift)
            holds = holds & np.any([self.frame.never, *stands], axis=0)
        yield Finding("RetrainCandidate", "model", holds, Retraining._retrain, is_transient=True)

    def _retrain(self, _: str, at: int) -> Words:
        what = "the inputs and the model's answers both changed, and quality is under its objective"
        moves = self.frame[Columns].largest_moves(at)
        return Words(
            "retraining may help",
            bulleted(what, moves) if moves else f"{what}.",
            "this is a suggestion. Nothing has been retrained or rolled back.",
            "Deal with the breach, and rule out broken data and a bad release. "
            "If the new traffic is here to stay, plan to retrain on it.",
        )
