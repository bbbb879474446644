"""The config's `score`, and the objective on its ROC AUC."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.addons.classes.keys import NEEDS_CLASSES, by_class, is_about_numbers
from drift_exporter.config.base import Mistake, Section
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.values import Category, Name, Share, ShareOrByClass, Sql
from drift_exporter.config.watched import Slo


class Score(Section):
    shorthand = "column"

    column: Name | None = None
    """The model's confidence in its answer."""
    sql: Sql | None = None
    """The score as an expression."""
    classes: dict[Category, Name] | None = Field(None, min_length=2, max_length=50)
    """Class: the column with its probability."""
    positive: Category | None = None
    """Set this if the score is the probability of that class."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        stated = [kind for kind in (self.column, self.sql, self.classes) if kind is not None]
        if len(stated) != 1:
            raise ValueError("give exactly one of column, sql and classes")
        if self.classes and self.positive is not None:
            raise ValueError("positive is for a single score; with classes, use labels.positive")
        return self


class ScoreKeys(Keys):
    section = MonitorSettings

    score: Score | None = None

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        if scored_classes(monitor) and is_about_numbers(monitor):
            yield Mistake(NEEDS_CLASSES, "score", "classes")


class AreaObjectives(Keys):
    section = Slo

    roc_auc: ShareOrByClass | None = None
    """With score.classes, one number is about the mean of the classes' areas."""

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        stated = cls.of(monitor.slo).roc_auc
        if stated and not (monitor.labels and score_of(monitor)):
            yield Mistake("needs labels and a score", "slo", "roc_auc")
        for name in by_class(stated):
            if name not in scored_classes(monitor):
                yield Mistake("needs its probability under score.classes", "slo", "roc_auc", name)


class ScoreThresholds(ThresholdKeys):
    roc_auc_drop: Share = THRESHOLDS["roc_auc_drop"]
    """Fall in ROC AUC that puts quality at risk."""


def score_of(monitor: MonitorSettings) -> Score | None:
    return ScoreKeys.of(monitor).score


def scored_classes(monitor: MonitorSettings) -> dict[str, str]:
    """Return each class that has a probability, with the column that holds it."""
    score = score_of(monitor)
    return score.classes if score and score.classes else {}


KEYS = (ScoreKeys, AreaObjectives, ScoreThresholds)
