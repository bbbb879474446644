"""An engine runs a few statements at a time, each with a deadline, and stops them all on closing."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from drift_exporter.config.data import Database, Relation
from drift_exporter.config.values import format_duration
from drift_exporter.errors import TOO_LITTLE_MEMORY, DriftError, InputError, lacks_memory
from drift_exporter.sources.batch import Column, Holds, columns_of
from drift_exporter.sources.engines.dialect import Dialect, Expression
from drift_exporter.sources.engines.slots import Slots
from drift_exporter.sources.reach import Reader
from drift_exporter.sources.sqltext import enclosed, table_parts
from drift_exporter.stats.counts import Floats

ROWS_PER_FETCH = 2000
# The first rows of a batch show how many fit in it.
_ROWS_TO_MEASURE = 500
_ONE_MEASURED_IN = 25
_BYTES_PER_FETCH = 8_000_000
_WATCH_EVERY = 0.1
_LONGEST_PAUSE_FOR_LOCK = 5
THEN = "\0"
"""This ends a statement that prepares for the next. No SQL can hold it."""
BAD_VALUE = "an expression in the config failed on a value in the data"

Row = Sequence[Any]
T = TypeVar("T")
Wanted = Sequence[tuple[str, Holds]]


class RefusedError(InputError):
    """The database understood the statement and will not run it."""


class DisconnectedError(DriftError):
    """A connection that had worked has ended."""


class TimedOutError(DriftError):
    """A statement ran past the timeout, or past another limit that a smaller one may keep to."""


class ConflictError(TimedOutError):
    """A replica cancelled a statement, so that it could apply its primary's changes."""


class LockedError(DriftError):
    """A statement gave up its brief wait for a lock."""


class Engine(Dialect):
    # Seconds that a server gets to enforce the timeout by itself.
    grace = 0.0
    # Whether it is built to aggregate, on all its cores. Other engines send their rows.
    counts_in_place = False
    dimensions_per_statement = 1
    # Whether it runs in this process and has no hash of its own, so that numpy hashes its rows quickest.
    is_hashed_here = False
    # Whether a read keeps writers waiting, so that many rows are first copied out by brief statements.
    reads_in_pages = False
    # Whether a name that was given without quotes is stored in capitals.
    folds_to_upper = False
    # Bounds what the server aggregates, and the driver holds, at once.
    entries_per_statement = 150_000

    def __init__(self, database: Database) -> None:
        self.database = database
        self.connections_per_monitor = database.connections
        self.slots = Slots(database.connections)
        self._relations: frozenset[str] = frozenset()
        self._lock = threading.Lock()
        self._running: dict[threading.Event, tuple[Any, float]] = {}
        self._is_watched = False
        self._closed = threading.Event()

    def connection(self) -> AbstractContextManager[Any]:
        raise NotImplementedError

    def cursor(self, connection: Any, sql: str) -> AbstractContextManager[Any]:
        """A cursor runs one statement, read-only, and leaves no transaction open."""
        raise NotImplementedError

    def abort(self, connection: Any) -> None:
        """Another thread calls this to stop the running statement."""
        raise NotImplementedError

    def explain(self, error: Exception) -> DriftError:
        """The driver's error becomes one line, with no value, password or generated SQL."""
        raise NotImplementedError

    def column(self, sql: str, description: Row) -> Expression:
        """An expression's type comes from its entry in the cursor's description."""
        raise NotImplementedError

    def table_names(self) -> list[str]:
        raise NotImplementedError

    def leading_index_columns(self, table: str) -> set[str] | None:
        """Each index gives its first column. The result is None where indexes do not apply."""
        return None

    def foreign_keys(self, table: str) -> list[tuple[str, dict[str, str]]]:
        """Return the table that each refers to, and its own columns with that table's."""
        return []

    def declared_flags(self, table: str) -> set[str]:
        """Return the columns that are declared as booleans, where the engine stores those as integers."""
        return set()

    def pages(self, source: str, time: str | None, test: str, exact: str, width: int) -> list[str]:
        """Return conditions that divide the rows that pass the test, unless few pass the `exact` one too."""
        raise NotImplementedError

    def row_version(self, table: str) -> Expression | None:
        """This integer is cheaper than a hash of a row's values, and changes whenever they are written."""
        return None

    def definition(self, relation: Relation, sql: str) -> object:
        """Return something that changes with the schema behind a relation, and behind the SQL that reads it.

        Renaming a column or replacing a view changes every row's values without writing to any.
        """
        with suppress(RefusedError):
            return tuple(self.column_names(self.relation(relation)[0]))
        return None

    def index_statements(self, table: str, columns: Sequence[str]) -> list[str]:
        name = self.quote("_".join([table_parts(table)[-1], *columns, "idx"])[-60:])
        parts = ", ".join(self.index_part(table, column) for column in columns)
        return [f"CREATE INDEX {name} ON {self.table(table)} ({parts});"]

    def index_part(self, table: str, column: str) -> str:
        return self.quote(column)

    def table(self, name: str) -> str:
        return ".".join(map(self.quote, table_parts(name)))

    def relation(self, relation: Relation) -> tuple[str, object]:
        """The first part can follow FROM, and the second changes when all of the rows may have."""
        source = (
            f"{enclosed(relation.query)} drift_rows" if relation.query else self.table(relation.table or "")
        )
        with self._lock:
            self._relations |= {source}
        return source, None

    def look(self, relation: Relation, reader: Reader) -> None:
        """Begin a refresh of a relation whose changes must be asked for, as a bucket's are."""

    def finds_more(self, relation: Relation, reader: Reader) -> bool:
        """Return whether a thorough look at it finds a change that the last one missed."""
        return False

    def fetch(self, sql: str) -> list[Row]:
        return [row for rows in self.stream(sql, list) for row in rows]

    def stream(self, sql: str, convert: Callable[[list[Row]], T], size: int = ROWS_PER_FETCH) -> list[T]:
        """Rows are converted a few at a time, so that they are never all Python objects at once."""
        return self.run(
            sql, lambda cursor: [convert(rows) for rows in iter(lambda: list(cursor.fetchmany(size)), [])]
        )

    def columns(
        self,
        stages: str,
        source: str,
        columns: Wanted,
        use: Callable[[Iterable[list[Column]]], T],
        *,
        likely_few: bool,
    ) -> T:
        """A stage's columns come in bounded batches. If the statement is run again, so is `use`."""
        names, holding = zip(*columns, strict=True)

        def batches(cursor: Any) -> Iterator[list[Column]]:
            while rows := list(cursor.fetchmany(_ROWS_TO_MEASURE)):
                some = rows[::_ONE_MEASURED_IN]
                fitting = _BYTES_PER_FETCH * len(some) // sum(map(sys.getsizeof, chain(some, *some)))
                rows += cursor.fetchmany(max(fitting - len(rows), 1))
                yield columns_of(rows, holding)

        return self.run(
            f"{stages} SELECT {', '.join(names)} FROM {source}", lambda cursor: use(batches(cursor))
        )

    def matrix(self, sql: str, width: int) -> Floats:
        """The numbers are [row, column], with NaN for NULL."""
        return np.concatenate([np.empty((0, width)), *self.stream(sql, lambda rows: np.array(rows, float))])

    def describe(self, source: str, expressions: Sequence[str]) -> list[Expression]:
        described = self.description(source, ", ".join(expressions))
        return [self.column(sql, entry) for sql, entry in zip(expressions, described, strict=False)]

    def column_names(self, source: str) -> list[str]:
        return [entry[0] for entry in self.description(source, "*")]

    def description(self, source: str, selected: str) -> list[Row]:
        return self.run(f"SELECT {selected} FROM {source} LIMIT 0", self.read_description)

    def read_description(self, cursor: Any) -> list[Row]:
        described = list(cursor.description)
        cursor.fetchall()
        return described

    def run(
        self,
        sql: str,
        read: Callable[[Any], T],
        opener: Callable[[Any, str], AbstractContextManager[Any]] | None = None,
    ) -> T:
        def work(connection: Any) -> T:
            with (opener or self.cursor)(connection, sql) as cursor:
                return read(cursor)

        tables = frozenset(
            source for source in self._relations if f"FROM {source}" in sql or f"JOIN {source}" in sql
        )
        locked_since = None
        while True:
            with suppress(LockedError), self.slots.taken(tables, was_locked_out=locked_since is not None):
                try:
                    return self.attempt(work)
                except (DisconnectedError, ConflictError):
                    # A pooled connection may have been closed while it was idle. A replica has now caught up.
                    return self.attempt(work)
            # A lock is waited out here, and not in the server, where that would hold a connection.
            locked_since = locked_since or time.monotonic()
            waited = time.monotonic() - locked_since
            if waited >= self.database.timeout:
                raise DriftError(f"{self.timed_out()}, waiting for a lock")
            self._closed.wait(min(waited, self.database.timeout - waited, _LONGEST_PAUSE_FOR_LOCK))

    def attempt(self, work: Callable[[Any], T]) -> T:
        """The work gets a connection and a deadline, and its errors are made fit to be shown."""
        aborted = threading.Event()
        try:
            self._require_open()
            with self.connection() as connection, self._deadline(connection, aborted):
                return work(connection)
        except DriftError:
            raise
        except Exception as error:
            self._require_open()
            if aborted.is_set():
                raise self.timed_out() from None
            if lacks_memory(error):
                raise DriftError(TOO_LITTLE_MEMORY) from None
            if isinstance(error, ValueError | TypeError | LookupError) and not isinstance(error, OSError):
                # These come from reading values, and quote them.
                raise DriftError(f"a value in the data could not be read ({type(error).__name__})") from None
            raise self.explain(error) from None

    @contextmanager
    def _deadline(self, connection: Any, aborted: threading.Event) -> Iterator[None]:
        with self._lock:
            self._require_open()
            if not self._is_watched:
                threading.Thread(target=self._watch, name="drift-deadlines", daemon=True).start()
                self._is_watched = True
            self._running[aborted] = connection, time.monotonic() + self.database.timeout + self.grace
        try:
            yield
        finally:
            with self._lock:
                del self._running[aborted]

    def seconds_left(self, connection: Any) -> float:
        """The statement that runs on this connection has so long until `database.timeout`."""
        with self._lock:
            deadlines = [deadline for one, deadline in self._running.values() if one is connection]
        return min(deadlines, default=0) - self.grace - time.monotonic()

    def _watch(self) -> None:
        """It aborts again and again, since an interrupt is lost if it comes before the statement starts."""
        while True:
            time.sleep(_WATCH_EVERY)
            with self._lock:
                self._is_watched = bool(self._running)
                if not self._is_watched:
                    return
                self._abort_overdue()

    def _abort_overdue(self) -> None:
        """The caller holds the lock, which keeps a connection from moving on to another statement."""
        for aborted, (connection, deadline) in self._running.items():
            if self._closed.is_set() or deadline <= time.monotonic():
                aborted.set()
                with suppress(Exception):
                    self.abort(connection)

    def timed_out(self) -> DriftError:
        return TimedOutError(
            f"a statement ran past database.timeout ({format_duration(self.database.timeout)})"
        )

    def _require_open(self) -> None:
        if self._closed.is_set():
            raise DriftError("the database connections were closed")

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._abort_overdue()


def first_line(text: object) -> str:
    return (str(text).strip().splitlines() or [type(text).__name__])[0][:300]
