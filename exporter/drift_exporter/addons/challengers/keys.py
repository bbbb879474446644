"""An output's `challenger`."""

from collections.abc import Iterator

from pydantic import Field

from drift_exporter.config.base import Mistake
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import Name
from drift_exporter.config.watched import BINNED_TYPES, Column

_NEEDS_A_CHALLENGER = "applies only to an output with a challenger"


class ChallengerKeys(Keys):
    section = Column

    challenger: Name | None = None
    """For an output: the column with another model's answer."""
    within: float | None = Field(None, ge=0)
    """For a numeric output: the largest difference from the challenger that still agrees."""

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        for name, column in monitor.features.items():
            stated = cls.of(column)
            if stated.challenger is not None:
                yield Mistake("only an output can have a challenger", "features", name, "challenger")
            if stated.within is not None:
                yield Mistake(_NEEDS_A_CHALLENGER, "features", name, "within")
        for name, column in monitor.outputs.items():
            yield from cls.of(column)._mistakes_as(column.type, "outputs", name)

    def _mistakes_as(self, column_type: str, *keys: str) -> Iterator[Mistake]:
        if self.challenger is None:
            if self.within is not None:
                yield Mistake(_NEEDS_A_CHALLENGER, *keys, "within")
        elif column_type not in BINNED_TYPES:
            yield Mistake(f"a column of the type {column_type} cannot have a challenger", *keys, "challenger")
        elif column_type == "numeric" and self.within is None:
            message = "a numeric challenger needs `within`, the largest difference that still agrees"
            yield Mistake(message, *keys, "challenger")
        elif column_type != "numeric" and self.within is not None:
            yield Mistake("is for numeric columns", *keys, "within")


KEYS = (ChallengerKeys,)
