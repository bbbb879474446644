"""What a monitor watches: columns, shares, its objectives and its seasons."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from drift_exporter.addon_list import ADDONS
from drift_exporter.config.base import Section
from drift_exporter.config.data import Period
from drift_exporter.config.extension import Extensible
from drift_exporter.config.on_call import Mute
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.values import Name, Seconds, Share, Sql

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
BINNED_TYPES = ("numeric", "categorical")

if TYPE_CHECKING:
    ColumnType = str
else:
    ColumnType = Literal[(*BINNED_TYPES, *(addon.column_type for addon in ADDONS if addon.column_type))]


class Column(Extensible):
    place = "column."
    shorthand = "type"

    type: ColumnType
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
    mute: Mute | None = None
    """The column opens no investigation until then. Pages are never muted."""
    thresholds: Thresholds = Field(default_factory=Thresholds)

    @model_validator(mode="after")
    def _range_fits(self) -> Self:
        if self.type != "numeric" and (self.min, self.max) != (None, None):
            raise ValueError("min and max are for numeric columns")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class ShareSettings(Section):
    shorthand = "sql"

    sql: Sql
    """A condition. Rows where it is NULL are left out."""
    mute: Mute | None = None
    """The share opens no investigation until then. Pages are never muted."""
    thresholds: Thresholds = Field(default_factory=Thresholds)


class MeanObjective(Section):
    over: float | None = Field(None, gt=-1e100, lt=1e100)
    under: float | None = Field(None, gt=-1e100, lt=1e100)

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.over is None and self.under is None:
            raise ValueError("give over, under or both")
        if self.over is not None and self.under is not None and self.over >= self.under:
            raise ValueError("no mean can meet both; over must be less than under")
        return self

    @property
    def targets(self) -> list[float]:
        return [target for target in (self.over, self.under) if target is not None]


class SloWindows(Section):
    fast: Seconds | None = None
    """Defaults to window / 8."""
    main: Seconds | None = None
    """Defaults to the window."""
    slow: Seconds | None = None
    """Defaults to 7 × window."""


class Slo(Extensible):
    place = "slo."

    agreement: Share | None = None
    mean: dict[Name, MeanObjective] = Field(default_factory=dict, max_length=50)
    """Of a share, a numeric column or a stream of feedback, by its name."""
    windows: SloWindows = Field(default_factory=SloWindows)

    @property
    def is_stated(self) -> bool:
        return bool(self.agreement or self.mean or any(self.stated_for_addons.values()))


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
