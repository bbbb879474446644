"""A draft holds the guesses that make up one monitor."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration
from drift_exporter.streams import Stream
from drift_exporter.tools.init.classes import FoundClasses
from drift_exporter.tools.init.guess import Guesses
from drift_exporter.tools.init.labels import FoundLabels
from drift_exporter.tools.init.lateness import Proposal
from drift_exporter.tools.init.layout import View
from drift_exporter.tools.init.periods import Periods


class FoundFeedback(NamedTuple):
    """A stream of feedback, as its add-on would write it."""

    place: Relation | None
    """It is None for the predictions' own rows."""
    keys: dict[str, object]
    meaning: str
    """The comment on the section that holds it."""


@dataclass
class Draft:
    view: View
    keys: dict[str, Any]
    """The columns for id, time, version and batch, as far as they were found."""
    periods: Periods
    labels: FoundLabels | None = None
    feedback: dict[Stream, FoundFeedback] = field(default_factory=dict)
    """The streams that add-ons have found."""
    classes: FoundClasses | None = None
    features: Guesses = field(default_factory=Guesses)
    outputs: Guesses = field(default_factory=Guesses)
    shares: dict[str, str] = field(default_factory=dict)
    slices: list[str] = field(default_factory=list)
    score: dict[str, object] = field(default_factory=dict)
    service: dict[str, object] = field(default_factory=dict)
    patience: dict[Stream, Proposal | None] = field(default_factory=dict)
    """Each stream that comes late has a proposal."""
    horizon: int | Literal["all"] | None = None
    objectives: dict[str, object] = field(default_factory=dict)
    """The reference met these, which are only suggested."""
    notes: list[str] = field(default_factory=list)
    """The user is told these, besides finding them in the config."""

    @property
    def relation(self) -> Relation:
        return self.view.relation

    @property
    def settings(self) -> MonitorSettings:
        labels = self.labels and place_keys(self.labels.relation) | self.labels.keys
        if labels and self.horizon is not None:
            labels["horizon"] = self.horizon if self.horizon == "all" else format_duration(self.horizon)
        sections: dict[str, Any] = {
            "predictions": place_keys(self.relation) | self.keys,
            "features": self.features.columns,
            "outputs": self.outputs.columns,
            "shares": self.shares,
            "labels": labels,
        }
        if self.service:
            sections["service"] = self.service
        for stream, (place, keys, _) in self.feedback.items():
            section, name = stream.path
            sections.setdefault(section, {})[name] = (place_keys(place) if place else {}) | keys
        return MonitorSettings.model_validate(self.periods.settings | sections)


def place_keys(relation: Relation) -> dict[str, object]:
    """Return the keys of a config that say where some rows are."""
    # The file comes before its query.
    keys = {"file": relation.file} | dict(relation)
    return {key: value for key, value in keys.items() if value is not None}
