"""A monitor, and the config as a whole."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from drift_exporter.addon_list import ADDONS, Addon
from drift_exporter.config.base import ConfigPath, KeyPath, Section
from drift_exporter.config.data import (
    Comparison,
    Database,
    Labels,
    Predictions,
    ReferenceSettings,
    Relation,
)
from drift_exporter.config.extension import Extensible, keys_of
from drift_exporter.config.on_call import AlertLabels, WebAddress
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import Duration, Name, Names, Seconds, Zone
from drift_exporter.config.watched import Column, MeanObjective, Season, ShareSettings, Slo
from drift_exporter.streams import LABELS, Stream

STEPS_PER_WINDOW = 24
LONGEST_WINDOW_FACTOR = 7


class MonitorSettings(Extensible):
    place = ""

    predictions: Predictions
    reference: ReferenceSettings
    window: Seconds = 86400
    """How much recent traffic is compared with the reference."""
    step: Seconds | None = None
    """Defaults to window / 24."""
    timezone: Zone = "UTC"
    """The zone that seasons go by."""
    seasons: dict[Name, Season] = Field(default_factory=dict, max_length=50)
    features: dict[Name, Column] = Field(default_factory=dict, max_length=1000)
    outputs: dict[Name, Column] = Field(default_factory=dict, max_length=50)
    shares: dict[Name, ShareSettings] = Field(default_factory=dict, max_length=50)
    slices: Names = Field((), max_length=10)
    """Columns to break each indicator down by. The version is always one."""
    max_slice_values: int = Field(20, ge=1, le=100)
    """Values of each slice that are published by name."""
    labels: Labels | None = None
    slo: Slo = Field(default_factory=Slo)
    measures: dict[Name, str] = Field(default_factory=dict, max_length=10)
    """Your own distances, as name: module:function."""
    investigate_needs_output: bool = False
    """Input drift waits for an output or a share to move."""
    alert_labels: AlertLabels = Field(default_factory=dict)
    """Labels for all of this monitor's alerts, to route them by, such as team: support."""
    runbook_url: WebAddress | None = None
    """Its alerts link to this, in place of the shipped runbooks."""
    page: bool = True
    """With false, as for staging, a breach goes to chat only."""
    thresholds: Thresholds = Field(default_factory=Thresholds)

    @model_validator(mode="after")
    def _addons_settle(self) -> Self:
        for keys in keys_of(self.named_addons):
            keys.settle(self)
        return self

    @property
    def named_addons(self) -> list[Addon]:
        """The add-ons of which it states a key."""
        sections = filter(None, [self, self.slo, self.labels, *self.columns.values()])
        stated = {
            section.place + key
            for section in sections
            for key, value in section.stated_for_addons.items()
            if value not in (None, {}) and value is not False
        }
        return [addon for addon in ADDONS if stated.intersection(addon.keys)]

    @property
    def addons(self) -> list[Addon]:
        """The add-ons that are on."""
        named = self.named_addons
        types = {column.type for column in self.columns.values()}
        return [addon for addon in ADDONS if addon in named or addon.column_type in types or addon.when(self)]

    @property
    def columns(self) -> dict[str, Column]:
        return self.features | self.outputs

    @property
    def other_feedback(self) -> dict[Stream, Labels]:
        """The streams that add-ons bring, each in the form of labels."""
        found: dict[Stream, Labels] = {}
        for keys in keys_of(self.named_addons):
            found |= keys.feedback(self)
        return found

    @property
    def feedback(self) -> dict[Stream, Labels]:
        """The labels, if there are any, and then the other streams."""
        return ({LABELS: self.labels} if self.labels else {}) | self.other_feedback

    @property
    def relations(self) -> dict[KeyPath, Relation]:
        """Each section that may name a table, a query or a file, under its keys."""
        found: dict[KeyPath, Relation] = {("predictions",): self.predictions, ("reference",): self.reference}
        for stream, rows in self.feedback.items():
            found[stream.path] = rows
        return found

    @property
    def reads_the_database(self) -> bool:
        return any(relation.is_in_the_database for relation in self.relations.values())

    @property
    def compares_classes(self) -> bool:
        return any(answer.within is None for answer in self._compared)

    @property
    def compares_numbers(self) -> bool:
        return any(answer.within is not None for answer in self._compared)

    @property
    def _compared(self) -> list[Comparison]:
        return list(self.labels.compare.values()) if self.labels else []

    @property
    def _promised_of_predictions(self) -> dict[str, MeanObjective]:
        """A name under `slo.mean` is first that of a stream, then of a share, and else of a column."""
        streams = {stream.path[-1] for stream in self.other_feedback}
        return {name: objective for name, objective in self.slo.mean.items() if name not in streams}

    @property
    def promised_shares(self) -> dict[str, MeanObjective]:
        return {name: stated for name, stated in self._promised_of_predictions.items() if name in self.shares}

    @property
    def promised_columns(self) -> dict[str, MeanObjective]:
        promised = self._promised_of_predictions
        return {name: stated for name, stated in promised.items() if name not in self.shares}

    @property
    def watches_more_than_drift(self) -> bool:
        """Whether it measures anything that needs no reference."""
        return bool(self.labels or self.slo.mean or any(addon.stands_alone for addon in self.named_addons))

    @property
    def step_seconds(self) -> int:
        return self.step or max(1, self.window // STEPS_PER_WINDOW)

    @property
    def slo_windows(self) -> dict[str, int]:
        """Seconds in `fast`, `main` and `slow`, in that order."""
        chosen = self.slo.windows
        return {
            "fast": chosen.fast or max(1, self.window // 8),
            "main": chosen.main or self.window,
            "slow": chosen.slow or LONGEST_WINDOW_FACTOR * self.window,
        }

    @property
    def labels_are_inline(self) -> bool:
        """Whether each prediction's own row holds its label, so that nothing is joined."""
        ours, theirs = self.predictions, self.labels
        return (
            theirs is not None
            and (ours.table, ours.query, ours.file) == (theirs.table, theirs.query, theirs.file)
            and theirs.id in ((), ours.id)
        )

    @property
    def labels_are_untimed(self) -> bool:
        """Whether a label counts from its prediction's time, for want of one of its own."""
        labels = self.labels
        return (
            labels is not None
            and self.labels_are_inline
            and labels.time in (None, self.predictions.time)
            and labels.absent is None
        )

    def without_labels(self) -> "MonitorSettings":
        slo = self.slo.model_copy(update={"agreement": None})
        return self.model_copy(update={"labels": None, "slo": slo})

    def with_labels(self, labels: Labels) -> "MonitorSettings":
        """Return the settings for a source that has another stream in place of the labels."""
        return self.model_copy(update={"labels": labels})


class Web(Section):
    external_url: WebAddress | None = None
    """This exporter's address as people reach it. Messages and dashboards link to its pages."""
    tls_cert_file: ConfigPath | None = None
    tls_key_file: ConfigPath | None = None
    bearer_token_file: ConfigPath | None = None
    """A file that holds the token which requests must carry."""
    basic_auth_file: ConfigPath | None = None
    """A file with one user:password a line."""


class Config(Section):
    version: Annotated[Literal[1], BeforeValidator(lambda given: 1 if given == "1" else given)] = 1
    database: Database = Field(default_factory=Database)
    refresh: Duration = 60
    """Time between refreshes."""
    recheck: Duration = 6 * 3600
    """However dear it is, every count that is held is checked against the database within this time."""
    stale_after: Duration = Field(default_factory=lambda earlier: max(600.0, 3 * earlier["refresh"]))
    """Findings are withdrawn after this long without a good refresh. Defaults to 10m, or three refreshes."""
    web: Web = Field(default_factory=Web)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    monitors: dict[Name, MonitorSettings] = Field(min_length=1, max_length=200)

    @property
    def secret_files(self) -> dict[str, Path]:
        """The files of passwords, tokens and certificates that it names, by their keys."""
        sections = {"database": self.database, "web": self.web}
        return {
            f"{name}.{key}": value
            for name, section in sections.items()
            for key, value in section
            if isinstance(value, Path)
        }

    @model_validator(mode="after")
    def _monitors_inherit_thresholds(self) -> Self:
        for name, monitor in self.monitors.items():
            inherited = self.thresholds.overridden_by(monitor.thresholds)
            self.monitors[name] = monitor.model_copy(update={"thresholds": inherited})
        return self
