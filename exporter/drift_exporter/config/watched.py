"""What a monitor watches: columns, shares, the score, the service, its objectives and its seasons."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drift_exporter.config.base import Section
from drift_exporter.config.data import Period
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import Category, Duration, Name, Seconds, Share, Sql

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Column(Section):
    shorthand = "type"

    type: Literal["numeric", "categorical", "embedding"]
    sql: Sql | None = None
    """An expression to read in place of the column of this name."""
    min: float | None = None
    """Smaller values are out of range."""
    max: float | None = None
    """Larger values are out of range."""
    group: Name | None = None
    """Columns of one group that drift together are one incident."""
    importance: float | None = Field(None, ge=0)
    """On any scale. A feature without one counts as the most important."""
    challenger: Name | None = None
    """For an output: the column with another model's answer."""
    within: float | None = Field(None, ge=0)
    """For a numeric output: the largest difference from the challenger that still agrees."""
    thresholds: Thresholds = Field(default_factory=Thresholds)

    @model_validator(mode="after")
    def _range_fits(self) -> Self:
        if self.type != "numeric" and (self.min, self.max, self.within) != (None, None, None):
            raise ValueError("min, max and within are for numeric columns")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class ShareSettings(Section):
    shorthand = "sql"

    sql: Sql
    """A condition. Rows where it is NULL are left out."""
    thresholds: Thresholds = Field(default_factory=Thresholds)


class Score(Section):
    shorthand = "column"

    column: Name
    """The model's confidence in its answer."""
    positive: Category | None = None
    """Set this if the score is the probability of that class."""


class Latency(Section):
    column: Name
    unit: Literal["s", "ms", "us"]


class Service(Section):
    latency: Latency | None = None
    error: Sql | None = None
    """The condition of a failed request."""


class LatencyObjective(Section):
    under: Duration
    objective: Share


class SloWindows(Section):
    fast: Seconds | None = None
    """Defaults to window / 8."""
    main: Seconds | None = None
    """Defaults to the window."""
    slow: Seconds | None = None
    """Defaults to 7 × window."""


class Slo(Section):
    agreement: Share | None = None
    recall: Share | None = None
    precision: Share | None = None
    mae: float | None = Field(None, gt=0, lt=1e100)
    """The largest mean absolute error of a regression, in the units of its target."""
    rmse: float | None = Field(None, gt=0, lt=1e100)
    """The same for its root mean squared error."""
    success: Share | None = None
    latency: LatencyObjective | None = None
    windows: SloWindows = Field(default_factory=SloWindows)

    @property
    def objectives(self) -> dict[str, float]:
        stated = {
            "agreement": self.agreement,
            "recall": self.recall,
            "precision": self.precision,
            "mae": self.mae,
            "rmse": self.rmse,
            "success": self.success,
            "latency": self.latency.objective if self.latency else None,
        }
        return {name: objective for name, objective in stated.items() if objective is not None}


class Season(Section):
    """A step is in the first season whose conditions it meets, in the monitor's time zone."""

    weekdays: tuple[Weekday, ...] = ()
    hours: tuple[Annotated[int, Field(ge=0, le=23)], ...] = ()
    dates: tuple[Period, ...] = ()
    """Local dates."""
    reference: Period | None = None
    """Where to learn this season from. Defaults to its own steps of the monitor's reference period."""

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.weekdays or self.hours or self.dates):
            raise ValueError("give weekdays, hours or dates")
        return self
