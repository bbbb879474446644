"""Which reference is in force, and why."""

from typing import NamedTuple

from drift_exporter.config.places import Place
from drift_exporter.config.versioned import path_for
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.places import may_exist


def has_file(template: Place, version: str) -> bool:
    """Return whether anything is at a version's path, which may be a glob."""
    return may_exist(path_for(template, version))


class Choice(NamedTuple):
    """Whose rows are held against whose reference."""

    serving: str | None
    owner: str | None
    """The version whose reference is used, or None if drift is withheld."""
    lack: str = ""
    """Why the serving version's own reference is not used. It names the file."""


class ChosenTimeline(Timeline):
    """All predictions, with the bins and the reference that one version's timeline has learned."""

    def __init__(self, cache: Cache, narrower: Timeline, choice: Choice, template: Place) -> None:
        self.of_one_version = narrower
        super().__init__(cache, narrower.plan, narrower.reference, withholds_labels=narrower.withholds_labels)
        self.choice = choice
        self.template = template

    def has_own_reference(self, version: str) -> bool:
        return has_file(self.template, version)
