"""A dimension sorts rows into numbered cells. It says what to count, and a counter how."""

from dataclasses import dataclass, replace
from typing import Literal

from drift_exporter.stats.counts import Edge


@dataclass(frozen=True)
class Field:
    """A field is a column by name, or the operator's expression in its place."""

    name: str
    sql: str | None = None
    side: Literal["prediction", "label"] = "prediction"
    spelling: "Spelling | None" = None

    @property
    def stored(self) -> "Field":
        """The same field, with its values as they are stored."""
        return replace(self, spelling=None) if self.spelling else self

    @property
    def to_compare(self) -> "Field":
        """The same field, in which two spellings of a class that the reference lacks are equal too."""
        return replace(self, spelling=replace(self.spelling, folds_others=True)) if self.spelling else self


@dataclass(frozen=True)
class Spelling:
    """In rows whose label is none of these classes, a value is read as the class that it spells, if any.

    That holds for the answer too, so a model that takes up the reviews' new spelling is still right.
    """

    label: Field
    classes: tuple[str, ...]
    folds_others: bool = False
    """A value that spells no class loses its case and spaces."""


@dataclass(frozen=True)
class Pair:
    """An answer is held against the actual one: as text, or as numbers `within` a tolerance."""

    predicted: Field
    actual: Field
    within: float | None = None

    def with_classes(self, classes: tuple[str, ...]) -> "Pair":
        if self.within is not None or not classes:
            return self
        spelling = Spelling(self.actual, classes)
        return Pair(replace(self.predicted, spelling=spelling), replace(self.actual, spelling=spelling))


@dataclass(frozen=True)
class Residual:
    """A residual is the actual number less the predicted one."""

    pair: Pair


@dataclass(frozen=True)
class Squared:
    """A square is 0 where it would be too small for a double."""

    of: Field | Residual


@dataclass(frozen=True)
class LogSize:
    """The natural logarithm of a number's absolute value. Zero has none."""

    field: Field


@dataclass(frozen=True)
class Largest:
    """This is the largest of some numbers, leaving out those that are missing."""

    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Length:
    """A text's length is in characters, without the spaces round it. A blank text has none."""

    field: Field


@dataclass(frozen=True)
class Excerpt:
    """An excerpt is the start of a text or, of one that is longer than that, its end. Samples read it."""

    field: Field
    form: Literal["excerpt", "ending"] = "excerpt"


@dataclass(frozen=True)
class Delay:
    """A delay is the seconds from a prediction to its review, and is at least 0."""


Quantity = Field | Residual | Squared | LogSize | Largest | Length | Delay


@dataclass(frozen=True)
class Everything:
    """All rows fall in one cell."""

    size = 1


@dataclass(frozen=True)
class Checksum:
    """Its one cell sums a hash of each row and, if it is `joined`, of its labels. Only streams count it."""

    joined: bool
    of_values: bool = False
    """The hash is of the values, even where the row's version is quicker to read."""
    size = 1


@dataclass(frozen=True)
class Numbers:
    """Each bin has a cell; then come missing values (NULL, NaN, infinite, blank), then unreadable text."""

    quantity: Quantity
    edges: tuple[Edge, ...]
    summed: bool = False

    def __hash__(self) -> int:
        """Each batch looks its dimensions up, and a hundred edges are slow to hash."""
        return hash((self.quantity, len(self.edges), self.edges[:1]))

    @property
    def size(self) -> int:
        return len(self.edges) + 3

    @property
    def invalid(self) -> int:
        return len(self.edges) + 2


@dataclass(frozen=True)
class Categories:
    """Each value has a cell; then come the `known` rest, the unseen, and NULL.

    Where `known` is None, nothing is unseen. Values are spelled as by `config.values.spell`.
    """

    field: Field
    values: tuple[str, ...]
    known: tuple[str, ...] | None = None

    def __hash__(self) -> int:
        """The known values are left out, since there may be thousands."""
        return hash((self.field, self.values))

    @property
    def size(self) -> int:
        return len(self.values) + 3

    @property
    def unseen(self) -> int:
        return len(self.values) + 1


@dataclass(frozen=True)
class Buckets:
    """A value's cell is its digest, modulo the `buckets`. The `skipped` values and NULL come last."""

    field: Field
    buckets: int
    skipped: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.buckets + 1


@dataclass(frozen=True)
class Condition:
    """The cells are false, true and NULL."""

    field: Field
    size = 3


@dataclass(frozen=True)
class Agreement:
    """Either a filled-in pair differs (a NULL answer does), or all are equal, or no `actual` is filled in."""

    pairs: tuple[Pair, ...]
    size = 3


@dataclass(frozen=True)
class ReviewedWithin:
    """A review's cell says whether its prediction's first label took under so many seconds: no, then yes."""

    seconds: int
    size = 2


@dataclass(frozen=True)
class Lag:
    """A review's cell is the number of steps since its prediction's step, clamped to the cells."""

    size: int
    early: int = 0
    """So many cells come first, for reviews that are dated before their prediction."""
    from_latest: bool = False
    """Where a label is about several predictions, the steps are counted from the latest of them."""


@dataclass(frozen=True)
class Arrival:
    """A review's cell says which of `size` equal parts of its step it arrived in."""

    size: int


@dataclass(frozen=True)
class Cross:
    """A row's cell is `outer × inner.size + inner`. It sums what `outer` sums."""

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
    | Buckets
    | Condition
    | Agreement
    | ReviewedWithin
    | Lag
    | Arrival
    | Cross
)

_EMPTY_CELLS = {Numbers: 2, Categories: 1, Buckets: 1, Condition: 1, Agreement: 1}


def filled_cells(dimension: Dimension) -> int:
    """The first so many cells hold rows that have a value."""
    return dimension.size - _EMPTY_CELLS.get(type(dimension), 0)


def axes_of(dimension: Dimension) -> tuple[Dimension, ...]:
    if isinstance(dimension, Cross):
        return axes_of(dimension.outer) + axes_of(dimension.inner)
    return (dimension,)
