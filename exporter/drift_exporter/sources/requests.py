"""What can be asked of a monitor's data, and what comes back. Times are epoch seconds."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from drift_exporter.sources.dimensions import Dimension, Field, Quantity
from drift_exporter.stats.counts import Floats, Integers

Use = Literal["number", "text", "condition", "vector"]
RowKind = Literal["predictions", "training", "labels", "reviewed", "reviews"]


@dataclass(frozen=True)
class Rows:
    """Rows dated in [start, end). Nothing dated at or after `as_of` is seen, on either side of a join.

    predictions  by their time
    training     the reference's own table, query or file: all of it, undated
    labels       label rows that pass the audit and are filled in, by their time, joined to nothing
    reviewed     reviewed predictions, by their own time, each with its latest review
    reviews      reviews by arrival, each with its prediction. A correction also brings the review that
                 it replaces, with every sum negated, under the correction's key.
    """

    kind: RowKind
    start: int = 0
    end: int = 0
    as_of: int = 0


@dataclass(frozen=True)
class Steps:
    """Keys rows by `floor(time / length)`: by their step, or by which of its equal `parts` they are in."""

    seconds: int
    parts: int = 1

    @property
    def length(self) -> int:
        return self.seconds // self.parts


@dataclass(frozen=True)
class Batches:
    """Keys predictions 0, 1, … in runs of this many, ordered by time and id, reviewed or not."""

    rows: int


Key = Steps | Batches | None


@dataclass(frozen=True)
class GroupBy:
    """Counts each value of a field apart, keeping per key the `most` frequent, ties going by value."""

    field: Field
    most: int


@dataclass(frozen=True)
class Tally:
    """Sparse counts, in any order. Entries may repeat, and then add."""

    key: Integers
    """0 where no key was asked for."""
    origin: Integers
    """The step that a cancelled review had arrived in; otherwise equal to `key`."""
    cell: Integers
    """Numbered through the dimensions, one after the other."""
    sums: Floats
    """[channel, entry], with the channels of `Counts`."""
    name: NDArray[np.object_] | None = None
    """With a `GroupBy`: each entry's value, None for NULL."""


@dataclass(frozen=True)
class Activity:
    """The first and last time under each key that has rows, in order of key."""

    key: Integers
    first: Floats
    last: Floats


class Fingerprint(NamedTuple):
    """It changes when any count of the same rows would, but for a chance of about one in a billion."""

    rows: int
    """Cancelled reviews are subtracted."""
    digest: int


@dataclass(frozen=True)
class Recurrence:
    """How often, in a sample of labelled ids, a prediction came both before a label and after it."""

    ids: int
    predicted_again: int
    first_delay: float | None
    """The median of those ids' seconds from their first prediction to their first label."""

    @property
    def is_usual(self) -> bool:
        return 2 * self.predicted_again > self.ids


@dataclass(frozen=True)
class Schema:
    signature: object
    """Changes when what was counted before no longer holds, as when a column's type does."""
    unusable: Mapping[Field, str]
    """Why a field cannot be read. Until that changes, the source reads it as NULL."""
    version: object = None
    """Changes when a file is written to, or a SQLite file is replaced."""
    hashes_rows: bool = True
    """False where fingerprints only count rows, and so miss an update."""


class Source(Protocol):
    """One monitor's data. Failures are `DriftError`s; a config that does not fit is an `InputError`."""

    def inspect(self, uses: Collection[tuple[Field, Use]], *, training: bool = False) -> Schema:
        """Looks at the columns, reading no rows to speak of. It comes first in each refresh."""

    def count(
        self, rows: Rows, dimensions: Sequence[Dimension], key: Key = None, group_by: GroupBy | None = None
    ) -> Tally: ...

    def fingerprints(self, rows: Rows, key: Key = None) -> dict[int, Fingerprint]:
        """Under each key that has rows, of all the fields that were inspected."""

    def recurrence(self, start: int, end: int) -> Recurrence:
        """Of the labels and predictions dated in [start, end)."""

    def count_values(self, rows: Rows, fields: Sequence[Field], most: int) -> list[Counter[str]]:
        """The rows with each of a field's `most` frequent values other than NULL, ties going by value."""

    def sample_numbers(self, rows: Rows, quantities: Sequence[Quantity], most: int) -> list[Floats]:
        """Each quantity's finite values in all rows or, above `most` rows, in a deterministic sample."""

    def sample_vectors(self, rows: Rows, field: Field, key: Key, most: int) -> tuple[Integers, list[Floats]]:
        """Keys and vectors of a deterministic sample of non-NULL rows, at most `most` for each key.

        What is not a vector of finite numbers comes back empty.
        """

    def sample_unreviewed(
        self, rows: Rows, dimension: Dimension, cells: Collection[int], most: int
    ) -> list[tuple[str, ...]]:
        """Ids of predictions in these cells that have no label row, in a fixed pseudo-random order."""

    def activity(self, rows: Rows, key: Key) -> Activity:
        """Of predictions or labels."""

    def newest(self, kind: Literal["predictions", "labels"], before: int) -> float | None: ...

    def missing_indexes(self) -> list[str]:
        """The statements that would create the indexes which refreshes need."""
