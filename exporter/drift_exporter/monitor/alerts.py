"""Each finding has a tier, and is the alert of the same name. The runbooks' table is generated from these."""

from typing import Literal, NamedTuple

Status = Literal["ok", "info", "investigate", "blind", "page"]


class Alert(NamedTuple):
    tier: Status
    meaning: str
    subject: str


ALERTS = {
    "SLOBreach": Alert("page", "An objective is surely missed", "the objective, and any slice"),
    "InputDrift": Alert("investigate", "An input is far from the reference", "its group, or `joint`"),
    "OutputDrift": Alert("investigate", "An output is far from the reference", "its group"),
    "FeatureDrift": Alert("info", "A column has drifted, a little or a lot", "the column"),
    "ShareShift": Alert("investigate", "A share has surely moved", "the share"),
    "RetrainCandidate": Alert(
        "investigate", "Inputs and outputs drifted, and quality is breached", "`model`"
    ),
    "VersionDiffers": Alert(
        "investigate", "A release differs from the version beside it", "the newer version"
    ),
    "QualityAtRisk": Alert("investigate", "Quality is slipping, overall or in one part", "the reason"),
    "ConceptDrift": Alert("investigate", "The right answers have changed", "`labels`"),
    "LabelsStalled": Alert(
        "investigate", "Reviews, or other feedback, have stopped", "`labels`, or the other stream"
    ),
    "DataQuality": Alert(
        "investigate",
        "A column is broken, or rows are lacking",
        "its group, `volume`, a slice, or `reference`",
    ),
    "MonitorBlind": Alert("investigate", "The model is not being watched", "the reason"),
    "TooLittleData": Alert("info", "There is too little to judge by", "`rows`, or `reviews`"),
}

WARNINGS = (
    "RetrainCandidate",
    "ShareShift",
    "OutputDrift",
    "InputDrift",
    "QualityAtRisk",
    "ConceptDrift",
    "DataQuality",
    "VersionDiffers",
)
"""The findings that one fault of a model can set off together. Each may explain those before it."""


def rank_of(name: str) -> int:
    """Return a finding's place in its tier, where the highest leads. Blindness comes before any warning."""
    return WARNINGS.index(name) if name in WARNINGS else len(WARNINGS)
