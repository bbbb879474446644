"""Known regimes, each compared with a reference of its own."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drift_exporter.config.base import Section
from drift_exporter.config.data import Period

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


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
