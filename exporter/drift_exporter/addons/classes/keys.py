"""The positive class, and the objectives on precision and recall."""

from collections.abc import Iterator

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.base import Mistake
from drift_exporter.config.checks import lacking_labels
from drift_exporter.config.data import Labels
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.values import Category, Share, ShareOrByClass
from drift_exporter.config.watched import Slo

NEEDS_CLASSES = "needs classes, but the first column in labels.compare has `within`"


class PositiveClass(Keys):
    section = Labels

    positive: Category | None = None
    """The class that precision and recall are about, in the first compared column."""


class ClassObjectives(Keys):
    section = Slo

    recall: ShareOrByClass | None = None
    """One number is about the positive class. Or give class: number."""
    precision: ShareOrByClass | None = None

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        yield from lacking_labels(monitor, *cls.model_fields)
        for name, stated in cls.of(monitor.slo):
            if stated and is_about_numbers(monitor):
                yield Mistake(NEEDS_CLASSES, "slo", name)


class ClassThresholds(ThresholdKeys):
    recall_drop: Share = THRESHOLDS["recall_drop"]
    """Fall in one class's recall that puts quality at risk."""


def is_about_numbers(monitor: MonitorSettings) -> bool:
    """Return whether the first compared column, which classes are taken from, is a number."""
    return monitor.labels is not None and next(iter(monitor.labels.compare.values())).within is not None


def by_class(objective: float | dict[str, float] | None) -> dict[str, float]:
    return objective if isinstance(objective, dict) else {}


def stated_positive(monitor: MonitorSettings) -> str | None:
    """Return the class that the labels name as positive, or else the one that a score is about."""
    of_labels = PositiveClass.of(monitor.labels).positive if monitor.labels else None
    of_score = getattr(monitor.stated_for_addons.get("score"), "positive", None)
    return of_labels or of_score or None


KEYS = (PositiveClass, ClassObjectives, ClassThresholds)
