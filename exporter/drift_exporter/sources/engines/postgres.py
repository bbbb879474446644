"""On PostgreSQL, settings last for one transaction and nothing is prepared, so that PgBouncer can pool it."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakSet

import psycopg

from drift_exporter.config.data import Database, Relation
from drift_exporter.errors import DriftError
from drift_exporter.sources.batch import Column
from drift_exporter.sources.engines.dialect import HUGE, NUMBER_PATTERN, TEMPORAL, Expression, Kind
from drift_exporter.sources.engines.engine import (
    BAD_VALUE,
    ConflictError,
    DisconnectedError,
    LockedError,
    RefusedError,
    Row,
    T,
    TimedOutError,
    Wanted,
)
from drift_exporter.sources.engines.packed import AwkwardTextError, Packing
from drift_exporter.sources.engines.pipeline import ResultCursor, run_together
from drift_exporter.sources.engines.pooled import Pooled
from drift_exporter.sources.sqltext import names_in

_KINDS: dict[str, Kind] = {
    "bool": "boolean", "int2": "integer", "int4": "integer", "int8": "integer", "float4": "single",
    "float8": "double", "numeric": "decimal", "text": "text", "varchar": "text", "json": "json",
    "jsonb": "json", "date": "date", "timestamp": "naive", "timestamptz": "instant",
}  # fmt: skip
_SECONDS = "date_part('epoch', {})"
_AS_NUMBERS: dict[str, tuple[str, Kind]] = {
    "money": ("({}::numeric)", "decimal"), "oid": ("({}::bigint)", "integer"),
    "interval": (_SECONDS, "double"), "time": (_SECONDS, "double"),
    "timetz": (_SECONDS.format("{}::time"), "double"),
}  # fmt: skip
_BITS_IN_A_BIGINT = 63
_HASHES: dict[Kind, str] = {
    "boolean": "hashint4({}::int)", "integer": "hashint8({})", "single": "hashfloat4({})",
    "double": "hashfloat8({})",
}  # fmt: skip
_KEEPALIVES = {
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SETTINGS = {
    "lock_timeout": "250ms",
    "jit": "off",
    # At the default costs, it scans a whole table for a few thousand ids.
    "random_page_cost": "0.1",
    "seq_page_cost": "0.1",
    # At those costs, it would walk a whole index of random ids in order, to merge it with the labels'.
    "enable_mergejoin": "off",
    "max_parallel_workers_per_gather": "0",
    "work_mem": "32MB",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "extra_float_digits": "1",
}
# Where serializable is the default, a reader can make writers fail, and a standby refuses it.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"
# A failed cast aborts the statement, so only days that exist may reach it.
_ISO_TIME = (
    "^([12][0-9]{3}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    "|20([02468][048]|[13579][26])-02-29|19([2468][048]|[13579][26])-02-29)"
    "([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,12})?)?"
    " ?(Z|UTC|[-+](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$"
)
_ROW_VERSION = Expression("(hashtid(ctid) # hash_array(ARRAY[xmin]) # tableoid::int4)", "integer")
MOST_VALUES_PER_BATCH = 1_500_000
# Once glibc has freed so large a block, it keeps one batch's memory for the next, which saves CPU.
_GROW_HEAP = "SELECT octet_length(repeat(repeat(' ', 1000), 16000))"
_SHORT_NUMBER = "^-?[0-9]{1,30}([.][0-9]{1,30})?$"
# A table and all that inherit from it, each with its kind and the columns of its indexes that serve any row.
_INDEXES = """WITH RECURSIVE family(member) AS (
    SELECT to_regclass({})::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
) SELECT member::regclass::text, relkind::text, ARRAY(
    SELECT COALESCE(attname::text, '') FROM unnest(indkey::int2[]) WITH ORDINALITY AS k(number, place)
    LEFT JOIN pg_attribute ON attrelid = member AND attnum = number ORDER BY place
) FROM family JOIN pg_class c ON c.oid = member LEFT JOIN pg_index ON indrelid = member AND indisvalid
AND COALESCE(pg_get_expr(indpred, indrelid) ~ '^[(][^ ]+ IS NOT NULL[)]$', true) ORDER BY 1"""
# When the server started, and a digest of the catalog's rows for the named relations, those under their
# views, and all enums.
_DEFINITION = """WITH RECURSIVE used(id) AS (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = ANY ({0}) AND (nspname = ANY ({0}) OR pg_table_is_visible(c.oid))
    UNION SELECT refobjid FROM used JOIN pg_rewrite r ON ev_class = id
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
) SELECT pg_postmaster_start_time()::text, sum(hashtext(entry)) FROM (
    SELECT concat_ws(' ', id, attnum, a.xmin) FROM used JOIN pg_attribute a ON attrelid = id AND attnum > 0
    UNION ALL SELECT concat_ws(' ', id, r.xmin) FROM used JOIN pg_rewrite r ON ev_class = id
    UNION ALL SELECT concat_ws(' ', oid, enumlabel) FROM pg_enum
) entries(entry)"""
_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def _leave_transaction(connection: Any) -> None:
    if connection.info.transaction_status:
        with suppress(psycopg.Error):
            connection.execute("ROLLBACK")


class Postgres(Pooled):
    varchar = "text"
    infinity = "'Infinity'::float8"
    instant = "TIMESTAMPTZ '{}+00'"
    fence = " OFFSET 0"
    # Beside the cost of finding reviews, sorting to group them looks as good as hashing, and is far slower.
    planned_apart = "MATERIALIZED "
    grace = 2.0
    hashes_rows = True
    _with_grown_heap: ClassVar[WeakSet[Any]] = WeakSet()

    def __init__(self, database: Database, address: str) -> None:
        super().__init__(database, address)
        self._starts: set[str] = set()
        self._gives_row_versions: bool | None = None

    def open(self, arguments: list[Any], options: dict[str, Any], password: str | None) -> Any:
        defaults = {"connect_timeout": self.connect_timeout, "application_name": "drift-exporter"}
        fixed = {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
        return super().open(arguments, defaults | _KEEPALIVES | options | fixed, password)

    @cached_property
    def _configure(self) -> str:
        """The statement that makes the settings, for one transaction."""
        timeout = min(max(1, round(self.database.timeout * 1000)), 2**31 - 1)
        settings = _SETTINGS | {
            "statement_timeout": str(timeout),
            # If the network fails, the server must not keep the transaction, and its locks, for us.
            "idle_in_transaction_session_timeout": str(max(timeout, 2000)),
        }
        return "SELECT " + ", ".join(
            f"set_config('{name}', '{value}', true)" for name, value in settings.items()
        )

    def cursor(self, connection: Any, sql: str) -> Any:
        """Send the whole transaction at once, so that it takes one round trip."""
        try:
            results = run_together(connection, [_BEGIN, self._configure, sql, "ROLLBACK"])
        finally:
            _leave_transaction(connection)
        return nullcontext(ResultCursor(connection, results[2]))

    def _with_room(self, connection: Any, sql: str) -> Any:
        if connection not in self._with_grown_heap:
            self._with_grown_heap.add(connection)
            self.cursor(connection, _GROW_HEAP)
        return self.cursor(connection, sql)

    @contextmanager
    def _row_by_row(self, connection: Any, sql: str) -> Iterator[Any]:
        try:
            connection.execute(f"{_BEGIN}; {self._configure}")
            with closing(connection.cursor().stream(sql, binary=True)) as rows:
                yield rows
        finally:
            _leave_transaction(connection)

    def columns(
        self,
        stages: str,
        source: str,
        columns: Wanted,
        use: Callable[[Iterable[list[Column]]], T],
        *,
        likely_few: bool,
    ) -> T:
        most = MOST_VALUES_PER_BATCH // len(columns)
        rows = f"SELECT {', '.join(name for name, _ in columns)}"

        if likely_few:
            packing = Packing(columns, cuts=True)
            select = f"{stages} SELECT {packing.aggregates} FROM ({rows} FROM {source} LIMIT {most + 1}) r"
            with suppress(AwkwardTextError):
                if found := self.run(f"{select} HAVING count(*) <= {most}", list, self._with_room):
                    return use(packing.unpacked(row) for row in found if row[0])

        def in_batches(packing: Packing) -> T:
            """Adding up the rows' sizes costs more, but divides long text, and a load with one timestamp."""
            batch = (
                f"sum({packing.bytes_in_a_row}) OVER (ROWS UNBOUNDED PRECEDING) / {2 * MOST_VALUES_PER_BATCH}"
            )
            numbered = f"({rows}, {batch} AS batch FROM {source}) r"
            sql = f"{stages} SELECT {packing.aggregates} FROM {numbered} GROUP BY batch"
            return self.run(sql, lambda batches: use(map(packing.unpacked, batches)), self._row_by_row)

        with suppress(AwkwardTextError):
            return in_batches(Packing(columns))
        encoding = self.fetch("SELECT current_setting('server_encoding')")[0][0]
        codec = encoding.replace("SQL_ASCII", "utf8").replace("WIN", "cp").replace("KOI8", "koi8_")
        return in_batches(Packing(columns, codec=codec))

    def abort(self, connection: Any) -> None:
        with socket.socket(fileno=os.dup(connection.fileno())) as link:
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=1)
            link.shutdown(socket.SHUT_RDWR)

    def is_broken(self, connection: Any, error: Exception) -> bool:
        return bool(connection.closed or connection.info.transaction_status)

    def explain(self, error: Exception) -> DriftError:
        state = getattr(error, "sqlstate", None) or ""
        message = self.scrubbed(
            error.diag.message_primary or error if isinstance(error, psycopg.Error) else error
        )
        if state == "57014" and "timeout" in message:
            return self.timed_out()
        if state in ("40001", "40P01"):
            return ConflictError(f"the database cancelled a statement to apply other changes: {message}")
        if state == "53400":
            return TimedOutError(f"the database failed: {message}")
        if state == "55P03":
            return LockedError(message)
        if state.startswith(("08", "57P")) or (not state and isinstance(error, psycopg.OperationalError)):
            return DisconnectedError(f"lost the connection to the database: {message}")
        if state in ("22021", "22P05"):
            return AwkwardTextError("some text is not valid in the database's encoding")
        if state.startswith(("22", "P0")):
            return RefusedError(f"{BAD_VALUE} ({type(error).__name__})")
        if state.startswith(("42", "0A", "3F", "25006")):
            return RefusedError(message)
        return DriftError(f"the database failed: {message}")

    def column(self, sql: str, description: Row) -> Expression:
        known = psycopg.postgres.types.get(description[1])
        if known is None:
            return Expression(sql, "other", str(description[1]))
        if known.oid != description[1]:
            return Expression(sql, "array", known.name)
        if known.name == "bit" and 0 < description[2] <= _BITS_IN_A_BIGINT:
            return Expression(f"({sql}::bigint)", "integer")
        spelling, kind = _AS_NUMBERS.get(known.name) or ("{}", _KINDS.get(known.name, "other"))
        return Expression(spelling.format(sql), kind, known.name)

    def table_names(self) -> list[str]:
        """Materialized views and foreign tables are among them."""
        found = self.fetch(
            "SELECT relname::text FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') "
            "AND pg_table_is_visible(oid) AND relnamespace <> 'pg_catalog'::regnamespace"
        )
        return sorted(name for (name,) in found)

    def definition(self, relation: Relation, sql: str) -> object:
        """A restored server gives out the same row versions again, and shows only by having started anew.

        Starts are counted, so that taking turns among replicas is no change.
        """
        names = f"ARRAY[{', '.join(map(self.literal, sorted(names_in(sql))))}]::name[]"
        with suppress(RefusedError):
            ((started, catalog),) = self.fetch(_DEFINITION.format(names))
            self._starts.add(started)
            return len(self._starts), catalog
        return None

    def row_version(self, table: str) -> Expression | None:
        """It joins a row's place and its writer. The place alone would not do, since a reload reuses it."""
        oid = f"to_regclass({self.literal(self.table(table))})"
        # Views, foreign tables and extensions' storage have neither, and a grant on columns hides them.
        is_plain = "relkind = 'p' OR (amname IS NOT DISTINCT FROM 'heap' AND NOT relhassubclass)"
        with suppress(RefusedError):
            if self.fetch(
                f"SELECT bool_and({is_plain}) AND has_table_privilege({oid}, 'SELECT') "
                "FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam "
                f"WHERE c.oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree({oid})) || {oid}::oid)"
            )[0][0] and self._has_row_versions(table):
                return _ROW_VERSION
        return None

    def _has_row_versions(self, readable_table: str) -> bool:
        """Ask once, since YugabyteDB lists its tables as heaps, but has no `ctid`."""
        if self._gives_row_versions is None:
            try:
                self.fetch(f"SELECT {_ROW_VERSION.sql} FROM {self.table(readable_table)} LIMIT 1")
                self._gives_row_versions = True
            except RefusedError:
                self._gives_row_versions = False
        return self._gives_row_versions

    def row_hash(self, columns: Sequence[Expression]) -> str:
        hashes = [column.sql if column == _ROW_VERSION else self._hash(column) for column in columns]
        # An array's hash is linear in its elements', so its sum would miss two rows that swap a value.
        return f"hashint4(hash_array(ARRAY[{', '.join(hashes)}]))" if len(hashes) > 1 else hashes[0]

    def _hash(self, column: Expression) -> str:
        if column.kind in TEMPORAL:
            return f"hashfloat8({self.epoch(column)})"
        if column.type_name == "uuid" and column.kind == "other":
            return f"uuid_hash({column.sql})"
        if column.kind == "array" and column.type_name in ("float4", "float8"):
            return f"hash_array({column.sql})"
        text = f"hashtext({self.exact(self.to_text('{}'))})"
        return _HASHES.get(column.kind, text).format(column.sql)

    def _indexes(self, table: str) -> tuple[dict[str, list[list[str]]], bool]:
        """Each relation that stores the table's rows has its indexes. The flag says if it is partitioned."""
        found = self.fetch(_INDEXES.format(self.literal(self.table(table))))
        stored: dict[str, list[list[str]]] = {}
        for name, kind, columns in found:
            if kind in ("r", "m"):
                stored.setdefault(name, []).append(columns)
        return stored, any(kind == "p" for _, kind, _ in found)

    def leading_index_columns(self, table: str) -> set[str] | None:
        each = [{one[0] for one in indexes if one} for indexes in self._indexes(table)[0].values()]
        return set.intersection(*each) if each else None

    def index_statements(self, table: str, columns: Sequence[str]) -> list[str]:
        """A partitioned table cannot be indexed beside its writers, but it adopts its partitions' indexes."""
        (stored, is_partitioned), listed = self._indexes(table), ", ".join(map(self.quote, columns))
        lacking = [name for name, indexes in stored.items() if list(columns) not in indexes]
        whole = [f"CREATE INDEX ON {self.table(table)} ({listed});"] * is_partitioned
        return [*(f"CREATE INDEX CONCURRENTLY ON {name} ({listed});" for name in lacking), *whole]

    def literal(self, text: str) -> str:
        if "\\" in text and "\0" not in text:
            return "E" + super().literal(text.replace("\\", "\\\\"))
        return super().literal(text)

    def real(self, number: float) -> str:
        return f"'{super().real(number)}'::float8"

    def exact(self, text: str) -> str:
        return f'({text} COLLATE "C")'

    def matches(self, text: str, pattern: str) -> str:
        return f"{self.exact(text)} ~ '{pattern}'"

    def digest(self, text: str) -> str:
        return f"('x' || substr(encode(sha256(convert_to({text}, 'UTF8')), 'hex'), 1, 7))::bit(28)::bigint"

    def epoch(self, column: Expression) -> str:
        return _SECONDS.format(column.sql)

    def wall_clock(self, iso: str) -> str:
        return f"CASE WHEN {self.matches(iso, _ISO_TIME)} THEN date_part('epoch', {iso}::timestamp) END"

    def parse_double(self, text: str) -> str:
        # By way of numeric, since a cast to float8 fails on what is too large or too small.
        exact = f"{text}::numeric"
        bounded = (
            f"CASE WHEN abs({exact}) < 1e-300 THEN 0 "
            f"WHEN abs({exact}) < 1.79e308 THEN {self.clamp(exact, -HUGE, HUGE)} END::float8"
        )
        return (
            f"CASE WHEN {self.matches(text, _SHORT_NUMBER)} THEN {text}::float8 "
            f"WHEN length({text}) < 1000 AND {self.matches(text, NUMBER_PATTERN)} THEN {bounded} END"
        )

    def parse_finite(self, text: str) -> str:
        return self.parse_double(text)

    def number(self, column: Expression) -> str:
        if column.kind != "decimal":
            return super().number(column)
        x = column.sql
        return (
            f"CASE WHEN abs({x}) < 1e-300 THEN 0 WHEN abs({x}) < 1e100 THEN {x}::float8 "
            f"ELSE {self.parse_double(self.to_text(x))} END"
        )

    def from_json(self, sql: str) -> tuple[str, str]:
        return f"({sql} #>> '{{}}')", f"jsonb_typeof({sql}::jsonb) = 'number'"

    def vector(self, column: Expression) -> str:
        if column.kind == "array" and column.type_name not in ("float4", "float8"):
            return f"translate({column.sql}::text, '{{}}', '[]')"
        return super().vector(column)

    def as_id_of(self, column: Expression, target: Expression) -> str | None:
        if target.type_name == "uuid":
            return f"CASE WHEN {self.matches(self.plain(column), _UUID)} THEN {self.plain(column)}::uuid END"
        converted = super().as_id_of(column, target)
        return f'({converted} COLLATE "default")' if target.kind == "text" else converted
