"""The key `slo.by`."""

from collections.abc import Iterator

from pydantic import Field

from drift_exporter.config.base import Mistake
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import Names
from drift_exporter.config.watched import Slo


class SliceKeys(Keys):
    section = Slo

    by: Names = Field((), max_length=10)
    """The objectives also hold for each named value of these slices."""

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        known = [*monitor.slices, *(["version"] if monitor.predictions.version else [])]
        for name in promised_slices(monitor):
            if name not in known:
                yield Mistake(f"{name!r} is not a slice; add it to slices", "slo", "by")
        slo = monitor.slo
        if cls.of(slo).by and not slo.model_copy(update={"by": ()}).is_stated:
            yield Mistake("needs an objective beside it, such as agreement", "slo", "by")


def promised_slices(monitor: MonitorSettings) -> list[str]:
    """Return the slices under `slo.by`. The version's goes by that name, whatever its column's is."""
    stated = SliceKeys.of(monitor.slo).by
    return list(dict.fromkeys("version" if name == monitor.predictions.version else name for name in stated))


KEYS = (SliceKeys,)
