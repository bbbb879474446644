"""A monitor, and the config as a whole."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from drift_exporter.config.base import ConfigPath, Mistake, Section
from drift_exporter.config.data import (
    Comparison,
    Database,
    Labels,
    Predictions,
    Rating,
    RatingAsLabels,
    ReferenceSettings,
    Relation,
    Verdicts,
)
from drift_exporter.config.on_call import AlertLabels, WebAddress
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import Duration, Name, Names, Seconds, Zone
from drift_exporter.config.watched import Column, Score, Season, Service, ShareSettings, Slo

STEPS_PER_WINDOW = 24
LONGEST_WINDOW_FACTOR = 7
NEED_NO_LABELS = ("success", "latency", "mean")


class MonitorSettings(Section):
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
    score: Score | None = None
    slices: Names = Field((), max_length=10)
    """Columns to break agreement down by. The version is always one."""
    max_slice_values: int = Field(20, ge=1, le=100)
    """Values of each slice that are published by name."""
    labels: Labels | None = None
    ratings: dict[Name, Rating] = Field(default_factory=dict, max_length=10)
    """Verdicts that are compared with nothing, such as thumbs or a judge's score."""
    estimate_error: bool = False
    """Estimate a regression's MAE before its labels come. Needs the extra `estimate`."""
    service: Service = Field(default_factory=Service)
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
    def _an_error_objective_makes_a_regression(self) -> Self:
        """Without `within`, an error agrees if it is no larger than the objective."""
        objective, compared = self.slo.mae or self.slo.rmse, self.labels.compare if self.labels else {}
        if objective and compared and all(answer.within is None for answer in compared.values()):
            if len(compared) > 1 or self.slo.agreement:
                message = "give the numeric column a `within`, the largest error that still agrees"
                raise Mistake(message, "labels", "compare")
            for name, answer in compared.items():
                compared[name] = answer.model_copy(update={"within": objective})
        return self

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
        slo = Slo.model_construct(**{key: getattr(self.slo, key) for key in (*NEED_NO_LABELS, "windows")})
        return self.model_copy(update={"labels": None, "slo": slo, "estimate_error": False})

    def is_better_lower(self, rating: str) -> bool:
        objective = self.slo.mean.get(rating)
        return objective.over is None if objective else self.ratings[rating].lower_is_better

    def with_rating_as_labels(self, name: str) -> "MonitorSettings":
        """A rating is found and joined just as a numeric label is."""
        rating = self.ratings[name]
        keys = {key: getattr(rating, key) for key in Verdicts.model_fields}
        keys |= (
            {} if rating.places else {key: getattr(self.predictions, key) for key in Relation.model_fields}
        )
        compare = {name: Comparison(label=rating.value, sql=rating.sql, within=0)}
        return self.model_copy(
            update={"labels": RatingAsLabels.model_construct(compare=compare, **keys), "ratings": {}}
        )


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

    @model_validator(mode="after")
    def _monitors_inherit_thresholds(self) -> Self:
        for name, monitor in self.monitors.items():
            inherited = self.thresholds.overridden_by(monitor.thresholds)
            self.monitors[name] = monitor.model_copy(update={"thresholds": inherited})
        return self
