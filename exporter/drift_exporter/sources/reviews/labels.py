"""This module says what counts as a label."""

from collections.abc import Collection
from contextlib import suppress

from drift_exporter.config.data import Labels
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import HUGE, Dialect
from drift_exporter.sources.requests import Use
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.table import Reading, Table


class LabelRows:
    def __init__(self, settings: Labels, table: Table) -> None:
        self.settings = settings
        self.table = table
        self.compared = [
            Reading("text" if rule.within is None else "number", Field(rule.label or name, rule.sql, "label"))
            for name, rule in settings.compare.items()
        ]
        self._audit = Field("labels.audit", settings.audit, "label") if settings.audit else None

    def inspect(self, uses: Collection[tuple[Field, Use]]) -> None:
        needed: list[tuple[Field, Use]] = [
            (field, "text" if form == "text" else "number") for form, field in self.compared
        ]
        if self._audit:
            needed.append((self._audit, "condition"))
        self.table.inspect((), [*needed, *uses])

    def conditions(self, *, audited: bool = True) -> tuple[str, ...]:
        filled = " OR ".join(f"{self.table.read(reading)} IS NOT NULL" for reading in self.compared)
        audit = [f"{self.table.read(Reading('flag', self._audit))} = 1"] if self._audit and audited else []
        return (*audit, f"({filled})")

    def selection(self, start: int, end: int, *drivers: Selection, audited: bool = True) -> Selection:
        return Selection(self.table, start, end, self.conditions(audited=audited), drivers)

    def when_absent(self, reading: Reading, dialect: Dialect) -> str:
        """A prediction that has no label gets this reading."""
        absent = self.settings.absent
        if absent and any(reading.field == field for _, field in self.compared):
            if reading.is_text:
                return dialect.exact(dialect.literal(absent.value))
            if reading.form == "has_text":
                return "0"
            with suppress(ValueError):
                if abs(number := float(absent.value)) < HUGE:
                    return str(int(number != 0)) if reading.form == "flag" else dialect.real(number)
        return "0" if reading.form == "has_text" else reading.null(dialect)
