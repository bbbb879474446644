"""These types say what can be asked of a monitor's data, and what comes back. Times are epoch seconds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.sources.batch import Coded
from drift_exporter.sources.dimensions import Dimension, Excerpt, Field, Quantity
from drift_exporter.sources.reach import Reach
from drift_exporter.stats.counts import Floats, Integers

Read = TypeVar("Read")
Use = Literal["number", "text", "condition", "vector", "prose"]
Hashing = Literal["none", "quick", "thorough"]
"""Which fingerprints come with counts. Quick ones may leave the values of many rows unhashed."""
RowKind = Literal["predictions", "training", "labels", "reviewed", "reviews", "unreviewed"]


@dataclass(frozen=True)
class Rows:
    """The rows are dated in [start, end). Nothing from `as_of` on is seen, on either side of a join.

    predictions  by their time
    training     the reference's own table, query or file: all of it, undated
    labels       label rows that pass the audit and are filled in, by their time, joined to nothing
    reviewed     reviewed predictions, by their own time, each with its latest review
    reviews      reviews by arrival, each with its prediction. A correction also brings the review that
                 it replaces, with every sum negated, under the correction's key.
    unreviewed   predictions that have no label row, audited or not
    """

    kind: RowKind
    start: int = 0
    end: int = 0
    as_of: int = 0
    last_lot: int | None = None
    """Predictions, and unreviewed ones, whose lot is higher may be left out."""
    lots_go_by_time: bool = False
    """A lot comes from the row's time alone, and not from its id too."""

    @property
    def seen(self) -> "Rows":
        return replace(self, end=min(self.end, self.as_of))

    def keys(self, key: "Key") -> range:
        """The time range touches these steps. Any other key has it all under 0."""
        return (
            range(self.start // key.length, -(-self.end // key.length))
            if isinstance(key, Steps)
            else range(1)
        )

    def is_divisible(self, key: "Key") -> bool:
        """A training set has no times, and a batch or a name may span any of them."""
        return self.kind != "training" and not isinstance(key, Batches | Named)


@dataclass(frozen=True)
class Steps:
    """A row's key is `floor(time / length)`: its step, or which of the step's equal `parts` it is in."""

    seconds: int
    parts: int = 1

    @property
    def length(self) -> int:
        return self.seconds // self.parts


@dataclass(frozen=True)
class Batches:
    """Predictions are keyed 0, 1, … in runs of this many, ordered by time and id, reviewed or not."""

    rows: int


@dataclass(frozen=True)
class Named:
    """A prediction's key is the place of its value of the field among these. Any other comes after them."""

    field: Field
    values: tuple[str, ...]


Key = Steps | Batches | Named | None


@dataclass(frozen=True)
class GroupBy:
    """Each value of a field is counted apart. A key keeps its `most` frequent, ties going by value."""

    field: Field
    most: int


class Breakdown(NamedTuple):
    """A breakdown is one way of counting some rows. One pass over them can serve several."""

    dimensions: Sequence[Dimension]
    group_by: GroupBy | None = None


@dataclass(frozen=True)
class Tally:
    """A tally holds sparse counts, in any order. Entries may repeat, and then add."""

    key: Integers
    """It is 0 where no key was asked for."""
    origin: Integers
    """This is the step that a cancelled review had arrived in; otherwise it equals `key`."""
    cell: Integers
    """Cells are numbered through the dimensions, one after the other."""
    sums: Floats
    """The sums are [channel, entry], with the channels of `Counts`."""
    name: NDArray[np.object_] | None = None
    """With a `GroupBy`, each entry has its value here, or None for NULL."""


@dataclass(frozen=True)
class Activity:
    """Each key that has rows has a first and a last time. The keys are in order."""

    key: Integers
    first: Floats
    last: Floats


class Sample(NamedTuple):
    """Whole rows come with their keys. Numbers and texts are [column, row]."""

    keys: Integers
    numbers: Floats
    texts: list[Sequence[str | None]]


@dataclass(frozen=True)
class Fingerprint:
    """It changes when any count of the same rows would, but for a chance of about one in a billion."""

    rows: int
    """Cancelled reviews are subtracted."""
    digest: int
    of_values: int | None = field(default=None, compare=False)
    """The digest of the values alone, if it came with the rows. The other may be of their versions."""

    def plus(self, other: "Fingerprint") -> "Fingerprint":
        of_values = None
        if self.of_values is not None and other.of_values is not None:
            of_values = self.of_values + other.of_values
        return Fingerprint(self.rows + other.rows, self.digest + other.digest, of_values)


NO_ROWS = Fingerprint(0, 0, 0)


@dataclass(frozen=True)
class Recurrence:
    """This says how often, in a sample of labelled ids, a prediction came both before a label and after."""

    ids: int
    predicted_again: int
    first_delay: float | None
    """This is the median of those ids' seconds from their first prediction to their first label."""

    @property
    def is_usual(self) -> bool:
        return 2 * self.predicted_again > self.ids


@dataclass(frozen=True)
class Schema:
    signature: object
    """It changes when what was counted before no longer holds, as when a column's type does."""
    unusable: Mapping[Field, str]
    """These say why each field cannot be read. Until that changes, the source reads it as NULL."""
    version: object = None
    """It changes when any row may have, as when a file is written to or a view is replaced."""
    hashes_rows: bool = True
    """It is False where fingerprints only count rows, and so miss an update."""
    hashes_values: bool = True
    """It is False where fingerprints read the values only when asked to, or never."""

    @property
    def hashes_versions(self) -> bool:
        """Whether a fingerprint can change while the values stay, and rarely the other way round."""
        return self.hashes_rows and not self.hashes_values

    def plus(self, other: "Schema") -> "Schema":
        return Schema(
            (self.signature, other.signature),
            self.unusable,
            (self.version, other.version),
            self.hashes_rows and other.hashes_rows,
            self.hashes_values and other.hashes_values,
        )


class RowBatch(Protocol):
    """Some fetched rows. Each method gives one value for each of them."""

    def ids(self, column: str) -> Coded:
        """Return one column of the predictions' id."""

    def floats(self, name: str) -> Floats:
        """Return one of the row set's own columns: t, pt, rt, ft or sgn."""

    def texts(self, field: Field) -> Coded:
        """Return the field as text."""

    def numbers(self, quantity: Quantity) -> Floats:
        """Return the quantity's values, which are finite or NaN."""

    def cell(self, dimension: Dimension) -> Integers:
        """Return the cell of the dimension that each row falls in."""


class Source(Protocol):
    """A source is one monitor's data. It raises `DriftError`, or `InputError` if the config does not fit."""

    def of_feedback(self, name: str | None) -> "Source":
        """Return the source that has this other stream as its labels. None stands for this one."""

    def of_version(self, settings: MonitorSettings, version: str | None) -> "Source":
        """Return a source for these settings, on the same connections, with one version's predictions."""

    def inspect(
        self, uses: Collection[tuple[Field, Use]], reach: Reach | None = None, *, training: bool = False
    ) -> Schema:
        """Each refresh begins with this look at the columns, which reads no rows to speak of.

        A `reach` is a promise to ask for no older rows until the next look.
        """

    def finds_more(self) -> bool:
        """List any bucket in full, and return whether that shows a change which `inspect` missed."""

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key = None, group_by: GroupBy | None = None
    ) -> Tally: ...

    def count_steps(
        self, rows: Rows, breakdowns: Sequence[Breakdown], key: Steps, hashing: Hashing
    ) -> Iterator[tuple[list[Tally], dict[int, Fingerprint]]]:
        """Counts come a few whole keys at a time, oldest first, with fingerprints that are no newer.

        Breakdowns after the first get a tally only where that spares a pass over the rows.
        """

    def will_reread(self, rows: Rows) -> None:
        """Fetch these rows only once until the next release, if there is room to hold them."""

    def release(self) -> None:
        """Each refresh ends with this, which lets go of the rows that it fetched."""

    @property
    def rows_fetched(self) -> int: ...

    def fingerprints(
        self, rows: Rows, key: Steps | None = None, *, of_values: bool = False
    ) -> dict[int, Fingerprint]:
        """Each key that has rows gets a fingerprint of all the fields that were inspected.

        With `of_values`, the digest is of their values even where rows' versions are quicker to read.
        """

    def count_reviews_about(self, reviews: Rows, period: Rows) -> int:
        """Count those of the reviews, new or replaced, whose predictions are in the period."""

    def fetch_ahead(self, rows: Rows) -> Fingerprint | None:
        """Hold these rows until the next release, and return their fingerprint. None says that it cannot."""

    def recurrence(self, start: int, end: int) -> Recurrence:
        """Only the labels and predictions dated in [start, end) count."""

    def categories_in_digits(self, *, training: bool = False) -> set[Field]:
        """Return the categories whose 1 and 0 are written so, and do not stand for true and false."""

    def unscored_values(self, start: int, end: int, field: Field) -> set[str | None]:
        """Return the values that labels dated in [start, end) pass over, for a later prediction of the id."""

    def words_in_labels(self, start: int, end: int) -> Counter[str]:
        """Count the commonest words that labels dated in [start, end) have in place of a number."""

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        """A field's `most` frequent values other than NULL are counted, ties going by value."""

    def sample_numbers(
        self, rows: Rows, quantities: Sequence[Quantity], most: int, total: int | None = None
    ) -> list[Floats]:
        """Each quantity's finite values come from all rows or, above `most`, a deterministic sample.

        The rows are counted first, unless their `total` is given.
        """

    def sample_rows(
        self,
        rows: Rows,
        numbers: Mapping[Quantity, float],
        texts: Sequence[Field | Excerpt],
        about: int,
        totals: Mapping[int, float],
        key: Steps | None = None,
    ) -> Sample:
        """A deterministic sample has `about` so many of each key's total rows. A number has its spread."""

    def sample_vectors(self, rows: Rows, field: Field, key: Key, most: int) -> tuple[Integers, list[Floats]]:
        """A deterministic sample of non-NULL rows gives keys and vectors, at most `most` for each key.

        What is not a vector of finite numbers comes back empty.
        """

    def sample_unreviewed(
        self, rows: Rows, dimension: Dimension, cells: Collection[int], most: int
    ) -> list[tuple[str, ...]]:
        """Predictions in these cells with no label row give their ids, in a fixed pseudo-random order."""

    def read(self, rows: Rows, work: Callable[[Iterable[RowBatch]], Read]) -> Iterator[Read]:
        """The rows themselves come in parts, oldest first, and each part's batches are given to `work`."""

    def activity(self, rows: Rows, key: Key) -> Activity:
        """The rows are either predictions or labels."""

    def newest(self, kind: Literal["predictions", "labels"], before: int) -> float | None: ...

    def missing_indexes(self) -> list[str]:
        """These statements would create the indexes that refreshes need."""
