"""Ways to sort rows into numbered cells. They say what to count; an engine says it in SQL."""

from dataclasses import dataclass
from typing import Literal

from drift_exporter.stats.counts import Edge


@dataclass(frozen=True)
class Field:
    """A column by name, or the operator's expression in its place."""

    name: str
    sql: str | None = None
    side: Literal["prediction", "label"] = "prediction"


@dataclass(frozen=True)
class Pair:
    """An answer and the one that it is held against: as text, or as numbers `within` a tolerance."""

    predicted: Field
    actual: Field
    within: float | None = None


@dataclass(frozen=True)
class Residual:
    """The actual number less the predicted one."""

    pair: Pair
    squared: bool = False


@dataclass(frozen=True)
class Delay:
    """Seconds from a prediction to its review, at least 0."""


Quantity = Field | Residual | Delay


@dataclass(frozen=True)
class Everything:
    """One cell."""

    size = 1


@dataclass(frozen=True)
class Checksum:
    """One cell, which sums a hash of each row and, if it is `joined`, of its labels. Weights are ignored."""

    joined: bool
    size = 1


@dataclass(frozen=True)
class Numbers:
    """A cell for each bin; then missing (NULL, NaN, infinite, blank); then text that is no number."""

    quantity: Quantity
    edges: tuple[Edge, ...]
    summed: bool = False

    @property
    def size(self) -> int:
        return len(self.edges) + 3

    @property
    def invalid(self) -> int:
        return len(self.edges) + 2


@dataclass(frozen=True)
class Categories:
    """A cell for each value; then the `known` rest; then the unseen; then NULL.

    Where `known` is None, nothing is unseen. Values are spelled as by `config.values.spell`.
    """

    field: Field
    values: tuple[str, ...]
    known: tuple[str, ...] | None = None

    @property
    def size(self) -> int:
        return len(self.values) + 3

    @property
    def unseen(self) -> int:
        return len(self.values) + 1


@dataclass(frozen=True)
class Condition:
    """False, true, NULL."""

    field: Field
    size = 3


@dataclass(frozen=True)
class Agreement:
    """Some filled-in pair differs (a NULL answer does); all are equal; no `actual` is filled in."""

    pairs: tuple[Pair, ...]
    size = 3


@dataclass(frozen=True)
class ReviewedWithin:
    """For predictions: not reviewed, reviewed, in under this many seconds."""

    seconds: int
    size = 2


@dataclass(frozen=True)
class Lag:
    """For reviews: steps from the prediction's step to the review's, clamped to the cells."""

    size: int


@dataclass(frozen=True)
class Arrival:
    """For reviews: which of `size` equal parts of its step the review arrived in."""

    size: int


@dataclass(frozen=True)
class Cross:
    """CellExpression `outer × inner.size + inner`. It sums what `outer` sums."""

    outer: "Dimension"
    inner: "Dimension"

    @property
    def size(self) -> int:
        return self.outer.size * self.inner.size


Dimension = (
    Everything
    | Checksum
    | Numbers
    | Categories
    | Condition
    | Agreement
    | ReviewedWithin
    | Lag
    | Arrival
    | Cross
)

_EMPTY_CELLS = {Numbers: 2, Categories: 1, Condition: 1, Agreement: 1}


def filled_cells(dimension: Dimension) -> int:
    """The first so many cells hold rows that have a value."""
    return dimension.size - _EMPTY_CELLS.get(type(dimension), 0)


def axes_of(dimension: Dimension) -> tuple[Dimension, ...]:
    if isinstance(dimension, Cross):
        return axes_of(dimension.outer) + axes_of(dimension.inner)
    return (dimension,)
