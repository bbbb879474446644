"""A fresh, empty database on each engine, behind one small interface."""

import json
import math
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count

import duckdb
import numpy as np

KINDS = ("instant", "naive", "date", "bool", "int", "float", "decimal", "text")
_PYTHON_KINDS = {date: "date", bool: "bool", int: "int", float: "float", Decimal: "decimal"}
_serial = count()


def _native_types(*names):
    return dict(zip(KINDS, names, strict=True))


def _plain(values):
    """A list of Python values. Aware datetimes, and numpy's, come out in UTC."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        return [moment and moment.replace(tzinfo=UTC) for moment in values.astype("datetime64[us]").tolist()]
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.tolist()
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [value.astimezone(UTC) if getattr(value, "tzinfo", None) else value for value in values]


def _kind(values):
    types = set(map(type, values)) - {type(None)}
    if types == {datetime}:
        return "instant" if next(filter(None, values)).tzinfo else "naive"
    if types == {int, float}:
        return "float"
    return _PYTHON_KINDS.get(types.pop(), "text") if len(types) == 1 else "text"


def _as_text(value):
    """A spelling that DuckDB and Trino both cast back exactly."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return None if value is None else str(value)


class Database:
    engine: str
    url: str | None
    native_types: dict[str, str]
    quote_mark = '"'

    @property
    def settings(self):
        """The `database` section of a config."""
        return {"url": self.url} if self.url else {}

    def place(self, table):
        """The keys that point a config's `predictions`, `labels` or `reference` at a table."""
        return {"table": table}

    def quote(self, name):
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def execute(self, sql):
        """Run one statement on a connection of its own, commit, and return any rows as tuples."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def load(self, table, columns, types=None):
        """Append columns (lists or numpy arrays) to a table, creating it if need be.

        Each gets the engine's natural type for its values, or the SQL type that `types` gives it.
        """
        columns = {name: _plain(values) for name, values in columns.items()}
        types = {name: self.native_types[_kind(values)] for name, values in columns.items()} | (types or {})
        declared = ", ".join(f"{self.quote(name)} {types[name]}" for name in columns)
        self._create(self.quote(table), declared)
        if rows := list(zip(*columns.values(), strict=True)):
            self._insert(table, list(columns), rows)

    def _create(self, table, declared):
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({declared})")

    def _target(self, table, names):
        return f"{self.quote(table)} ({', '.join(map(self.quote, names))})"

    def _casts(self, table, names, array):
        """A select list that casts an array of texts to the table's own types."""
        types = {row[0].lower(): row[1] for row in self.execute(f"DESCRIBE {self.quote(table)}")}
        return ", ".join(f"CAST({array}[{n}] AS {types[name.lower()]})" for n, name in enumerate(names, 1))

    def close(self):
        pass


class SQLiteDatabase(Database):
    """Times are ISO text. NaN becomes NULL."""

    engine = "sqlite"
    native_types = _native_types(
        "TIMESTAMP", "TIMESTAMP", "DATE", "BOOLEAN", "INTEGER", "REAL", "NUMERIC", "TEXT"
    )

    def __init__(self, folder):
        self.path = folder / "data.sqlite"
        self.url = f"sqlite:///{self.path}"
        self.path.touch()

    def connect(self):
        connection = sqlite3.connect(self.path, isolation_level=None, timeout=30)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def _insert(self, table, names, rows):
        stored = ([str(value) if isinstance(value, date | Decimal) else value for value in r] for r in rows)
        marks = ", ".join("?" * len(names))
        with closing(self.connect()) as connection, connection:
            connection.execute("BEGIN")
            connection.executemany(f"INSERT INTO {self._target(table, names)} VALUES ({marks})", stored)


class FilesDatabase(Database):
    """Tables live in DuckDB, and every change rewrites their Parquet files."""

    engine = "files"
    url = None
    native_types = _native_types(
        "TIMESTAMPTZ", "TIMESTAMP", "DATE", "BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(18,6)", "VARCHAR"
    )

    def __init__(self, folder):
        self.folder = folder
        self._tables = duckdb.connect(config={"threads": 1})
        self._tables.execute("SET TimeZone = 'UTC'")

    def place(self, table):
        return {"file": str(self.folder / f"{table}.parquet")}

    def execute(self, sql):
        rows = self._tables.execute(sql).fetchall()
        if not sql.lstrip().upper().startswith(("SELECT", "DESCRIBE")):
            self._export()
        return rows

    def _export(self):
        tables = [name for (name,) in self._tables.execute("SHOW TABLES").fetchall()]
        for table in tables:
            self._tables.sql(f"FROM {self.quote(table)}").write_parquet(str(self.folder / "next"))
            (self.folder / "next").replace(self.place(table)["file"])
        for path in self.folder.glob("*.parquet"):
            if path.stem not in tables:
                path.unlink()

    def _insert(self, table, names, rows):
        staged = self.folder / "rows.json"
        staged.write_text("".join(json.dumps({"r": list(map(_as_text, row))}) + "\n" for row in rows))
        source = "read_json(?, format = 'newline_delimited', columns = {r: 'VARCHAR[]'})"
        insert = f"INSERT INTO {self._target(table, names)} SELECT {self._casts(table, names, 'r')}"
        self._tables.execute(f"{insert} FROM {source}", [str(staged)])
        staged.unlink()
        self._export()

    def close(self):
        self._tables.close()


class ServerDatabase(Database):
    create = "CREATE DATABASE {}"
    drop = "DROP DATABASE {}"

    def __init__(self, server):
        self.server = server
        self.name = f"test_{next(_serial)}"
        self.url = server.url(self.name)
        self._administer(self.create)

    def connect(self):
        return self.server.connect(self.name)

    def _administer(self, statement):
        self.server.start()  # a fault test may have left it down
        with closing(self.server.connect()) as connection:
            connection.cursor().execute(statement.format(self.name))

    def close(self):
        self._administer(self.drop)


class PostgresDatabase(ServerDatabase):
    engine = "postgres"
    drop = "DROP DATABASE {} WITH (FORCE)"
    native_types = _native_types(
        "timestamptz", "timestamp", "date", "boolean", "bigint", "float8", "numeric", "text"
    )

    def _insert(self, table, names, rows):
        command = f"COPY {self._target(table, names)} FROM STDIN"
        with self.connect() as connection, connection.cursor().copy(command) as copy:
            for row in rows:
                copy.write_row(row)


class MariaDatabase(ServerDatabase):
    """Aware times are stored as UTC. NaN and the infinities, which it cannot hold, become NULL."""

    engine = "mariadb"
    quote_mark = "`"
    native_types = _native_types(
        "DATETIME(6)", "DATETIME(6)", "DATE", "BOOLEAN", "BIGINT", "DOUBLE", "DECIMAL(18,6)", "VARCHAR(255)"
    )

    def _insert(self, table, names, rows):
        stored = [[None if isinstance(v, float) and not math.isfinite(v) else v for v in r] for r in rows]
        target, marks = self._target(table, names).replace("%", "%%"), ", ".join(["%s"] * len(names))
        with closing(self.connect()) as connection:
            connection.cursor().executemany(f"INSERT INTO {target} VALUES ({marks})", stored)


class TrinoDatabase(ServerDatabase):
    """A schema of the memory catalog, which cannot UPDATE or DELETE."""

    engine = "trino"
    create = "CREATE SCHEMA {}"
    drop = "DROP SCHEMA {} CASCADE"
    native_types = _native_types(
        "timestamp(6) with time zone",
        *("timestamp(6)", "date", "boolean", "bigint", "double", "decimal(18,6)", "varchar"),
    )

    def _insert(self, table, names, rows):
        # One JSON literal is parsed far faster than as many VALUES.
        insert = f"INSERT INTO {self._target(table, names)} SELECT {self._casts(table, names, 'r')}"
        texts = [json.dumps(list(map(_as_text, row))).replace("'", "''") for row in rows]
        # A statement has at most a million characters.
        batch = max(1, 900_000 // (max(map(len, texts)) + 1))
        for start in range(0, len(rows), batch):
            literal = f"[{','.join(texts[start : start + batch])}]"
            self.execute(
                f"{insert} FROM (VALUES '{literal}') AS batch (texts) "
                "CROSS JOIN UNNEST(CAST(json_parse(texts) AS array(array(varchar)))) AS staged (r)"
            )


class FirebirdDatabase(Database):
    """Aware times are stored as UTC, and NaN and the infinities as NULL. Ids get an index."""

    engine = "firebird"
    native_types = _native_types(
        "TIMESTAMP",
        "TIMESTAMP",
        "DATE",
        "BOOLEAN",
        "BIGINT",
        "DOUBLE PRECISION",
        "DECIMAL(18,6)",
        "VARCHAR(80)",
    )

    def __init__(self, server):
        self.server, self.name = server, f"test_{next(_serial)}.fdb"
        self.url = server.url(self.name)
        server.create(self.name)

    def quote(self, name):
        """A plain name is stored in capitals, as it is when written without quotes."""
        return super().quote(name.upper() if name.isascii() and name.isidentifier() else name)

    def execute(self, sql, rows=None):
        with self.server.connect(self.name) as connection, connection.cursor() as cursor:
            cursor.executemany(sql, rows) if rows else cursor.execute(sql)
            found = cursor.fetchall() if cursor.description else []
            connection.commit()
            return found

    def _create(self, table, declared):
        if not self.execute(f"SELECT 1 FROM rdb$relations WHERE rdb$relation_name = '{table[1:-1]}'"):
            self.execute(f"CREATE TABLE {table} ({declared})")
            if '"ID" ' in declared:
                self.execute(f"CREATE INDEX i{next(_serial)} ON {table} (id)")

    def _insert(self, table, names, rows):
        def stored(value):
            if isinstance(value, datetime):
                return value.replace(tzinfo=None)
            return None if isinstance(value, float) and not math.isfinite(value) else value

        insert = f"INSERT INTO {self._target(table, names)} VALUES ({', '.join('?' * len(names))})"
        self.execute(insert, [list(map(stored, row)) for row in rows])


class ClickHouseDatabase(Database):
    """A database of the embedded engine, of which a process has one. Only a column with NULLs is Nullable."""

    engine = "clickhouse"
    quote_mark = "`"
    native_types = _native_types(
        "DateTime64(6, 'UTC')",
        *("DateTime64(6)", "Date", "Bool", "Int64", "Float64", "Decimal(18, 6)", "String"),
    )

    def __init__(self, client):
        self.client = client
        self.name = f"test_{next(_serial)}"
        self.url = f"clickhousedb:///{self.name}?interface=chdb"
        client.command(f"CREATE DATABASE {self.name}")

    def execute(self, sql):
        self.client.command(f"USE {self.name}")
        return self.client.query(sql).result_rows if sql.startswith("SELECT") else self.client.command(sql)

    def load(self, table, columns, types=None):
        columns = {name: _plain(values) for name, values in columns.items()}
        types = {name: self.native_types[_kind(values)] for name, values in columns.items()} | (types or {})
        nullable = {name: f"Nullable({types[name]})" for name, values in columns.items() if None in values}
        super().load(table, columns, types | nullable)

    def _create(self, table, declared):
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({declared}) ENGINE = MergeTree ORDER BY tuple()")

    def _insert(self, table, names, rows):
        def stored(value):
            """The driver would take a time without a zone to be in this machine's."""
            return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value

        self.client.insert(table, [list(map(stored, row)) for row in rows], names, database=self.name)

    def close(self):
        self.client.command(f"DROP DATABASE {self.name} SYNC")
