"""The values that a monitor's config asks to have read."""

from collections.abc import Iterator
from typing import NamedTuple

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.sources.dimensions import Field, Pair
from drift_exporter.sources.requests import Use

USE_OF_TYPE: dict[str, Use] = {"numeric": "number", "categorical": "text", "embedding": "vector"}


class Need(NamedTuple):
    field: Field
    use: Use
    purpose: str
    vital: bool = False
    """An SLO rests on it, so reading it as NULL would page, or end a page, for no reason."""


class Fields:
    def __init__(self, settings: MonitorSettings) -> None:
        self._settings = settings
        watched = settings.features | settings.outputs
        self.columns = {name: Field(name, column.sql) for name, column in watched.items()}
        self.shares = {name: Field(name, share.sql) for name, share in settings.shares.items()}
        self.score = self._named(settings.score.column) if settings.score else None

        version = settings.predictions.version
        self.version = self._named(version) if version else None
        self.slices = {name: self._named(name) for name in settings.slices if name != version}
        if self.version:
            self.slices["version"] = self.version

        self.challengers = {
            name: Pair(self.columns[name], self._named(output.challenger), output.within)
            for name, output in settings.outputs.items()
            if output.challenger
        }
        self.compared = {
            name: Pair(self._named(name), Field(answer.label or name, answer.sql, "label"), answer.within)
            for name, answer in (settings.labels.compare if settings.labels else {}).items()
        }
        service = settings.service
        self.latency = self._named(service.latency.column) if service.latency else None
        self.error = Field("service.error", service.error) if service.error else None

    def _named(self, name: str) -> Field:
        return self.columns.get(name, Field(name))

    def describing_rows(self) -> Iterator[Need]:
        """What a training set may hold as well."""
        for name, column in (self._settings.features | self._settings.outputs).items():
            yield Need(self.columns[name], USE_OF_TYPE[column.type], "columns")
        for field in self.shares.values():
            yield Need(field, "condition", "shares")
        if self.score:
            yield Need(self.score, "number", "score")

    def needs(self) -> Iterator[Need]:
        yield from self.describing_rows()
        for field in self.slices.values():
            yield Need(field, "text", "slices")
        for purpose, pairs in (("challengers", self.challengers), ("labels", self.compared)):
            for pair in pairs.values():
                use: Use = "text" if pair.within is None else "number"
                yield Need(pair.predicted, use, purpose, vital=purpose == "labels")
                yield Need(pair.actual, use, purpose, vital=purpose == "labels")
        if self.latency:
            yield Need(self.latency, "number", "service", vital=self._settings.slo.latency is not None)
        if self.error:
            yield Need(self.error, "condition", "service", vital=self._settings.slo.success is not None)
