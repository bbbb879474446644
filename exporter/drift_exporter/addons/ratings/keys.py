"""The config's `ratings`, and the threshold for their fall."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from drift_exporter.addon_list import THRESHOLDS
from drift_exporter.config.base import Mistake
from drift_exporter.config.data import Comparison, Labels, Relation, Verdicts
from drift_exporter.config.extension import Keys
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys
from drift_exporter.config.values import Name, Sql
from drift_exporter.streams import Stream

MOST_RATINGS = 10


class Rating(Verdicts):
    """A verdict that is compared with nothing. Without a table, query or file, it is in the predictions."""

    shorthand = "value"

    value: Name | None = None
    """The column that holds it, as a number or a flag."""
    sql: Sql | None = None
    """An expression to read in place of a column, such as vote = 'up'."""
    lower_is_better: bool = False
    """An objective with `under` says so too."""

    @model_validator(mode="after")
    def _has_a_value(self) -> Self:
        if self.places:
            self.require_one_place()
        if (self.value is None) == (self.sql is None):
            raise ValueError("give exactly one of value and sql")
        return self


class RatingAsLabels(Labels):
    """A rating in the form that is joined to predictions."""

    are_opinions = True


def stream_of(name: str) -> Stream:
    return Stream(f"rating={name}", "rating", ("ratings", name), prefix=f"rating:{name!r}:")


def as_labels(monitor: MonitorSettings, name: str) -> Labels:
    """Return the rating as a numeric label, since it is found and joined just as one is."""
    rating = ratings_of(monitor)[name]
    keys = {key: getattr(rating, key) for key in Verdicts.model_fields}
    if not rating.places:
        keys |= {key: getattr(monitor.predictions, key) for key in Relation.model_fields}
    compare = {name: Comparison(label=rating.value, sql=rating.sql, within=0)}
    return RatingAsLabels.model_construct(compare=compare, **keys)


class RatingKeys(Keys):
    section = MonitorSettings

    ratings: dict[Name, Rating] = Field(default_factory=dict, max_length=MOST_RATINGS)
    """Verdicts that are compared with nothing, such as thumbs or a judge's score."""

    @classmethod
    def feedback(cls, monitor: MonitorSettings) -> dict[Stream, Labels]:
        return {stream_of(name): as_labels(monitor, name) for name in ratings_of(monitor)}

    @classmethod
    def mistakes(cls, monitor: MonitorSettings) -> Iterator[Mistake]:
        for name, rating in ratings_of(monitor).items():
            for option in ("date_format", "decimal"):
                if getattr(rating, option) and not rating.places:
                    yield Mistake("applies only to a file", "ratings", name, option)


class RatingThresholds(ThresholdKeys):
    rating_drop: float = Field(THRESHOLDS["rating_drop"], gt=0)
    """Fall in a mean rating that matters, in standard deviations of the ratings."""


def ratings_of(monitor: MonitorSettings) -> dict[str, Rating]:
    return RatingKeys.of(monitor).ratings


KEYS = (RatingKeys, RatingThresholds)
