"""The help desk has two tables. This is the only code in the package that writes to a database."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.urls import parse_url, secrets_in, without_secrets
from drift_exporter.tools.demo.story import REFERENCE
from drift_exporter.tools.demo.tickets import Batch, Columns

# A table without this column is somebody else's, whatever its name.
MARK = "made_by_drift_exporter_demo"
KEEP_SECONDS = 2 * 3600


class _EpochSeconds(sa.TypeDecorator[datetime]):
    """SQLite has no time type, and a number is far quicker to search than text."""

    impl = sa.Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return None if value is None else value.timestamp()


_Time = (
    sa.DateTime(timezone=True)
    .with_variant(mysql.DATETIME(fsp=3), "mysql")
    .with_variant(_EpochSeconds, "sqlite")
)
_Word = sa.String(20)
_schema = sa.MetaData()

TICKETS = sa.Table(
    "tickets",
    _schema,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("created_at", _Time, nullable=False, index=True),
    sa.Column("language", _Word),
    sa.Column("product", _Word),
    sa.Column("channel", _Word),
    sa.Column("message_chars", sa.Integer),
    sa.Column("topic", _Word),
    sa.Column("prompt_version", _Word),
    sa.Column("team", _Word),
    sa.Column("needs_human", sa.Boolean),
    sa.Column("confidence", sa.Double),
    sa.Column("outcome", _Word),
    sa.Column("latency_ms", sa.Integer),
    sa.Column("status", sa.Integer),
    sa.Column(MARK, sa.Boolean, default=True),
)
REVIEWS = sa.Table(
    "ticket_reviews",
    _schema,
    sa.Column("ticket_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("reviewed_at", _Time, nullable=False, index=True),
    sa.Column("team", _Word),
    sa.Column("needs_human", sa.Boolean),
    sa.Column(MARK, sa.Boolean, default=True),
)


class Tables:
    def __init__(self, url: str) -> None:
        parsed = parse_url(url)
        self._secrets = secrets_in(url, parsed)
        try:
            self._engine = sa.create_engine(parsed, pool_pre_ping=True)
        except (ImportError, sa.exc.NoSuchModuleError) as error:
            raise InputError(f"no driver for {parsed.drivername} is installed: {error}") from None

    def begin_with(self, rows: Batch) -> None:
        """One transaction replaces an earlier run's rows, so that no reader sees half a reference."""
        with self._transaction() as connection:
            found = sa.inspect(connection)
            existing = [table for table in (TICKETS, REVIEWS) if found.has_table(table.name)]
            for table in existing:
                if MARK not in {column["name"] for column in found.get_columns(table.name)}:
                    raise InputError(
                        f"the database has a table {table.name} that the demo did not make, so nothing was "
                        "written; give the demo an empty database"
                    )
            # Emptied rather than dropped, which would take the readers' grants with them.
            for table in existing:
                connection.execute(table.delete())
            _schema.create_all(connection)
            _insert(connection, rows)

    def append(self, rows: Batch) -> None:
        with self._transaction() as connection:
            _insert(connection, rows)

    def prune(self, now: float) -> None:
        """Only the reference and the last hours stay, so that a long demo does not fill the disk."""
        oldest, newest = (datetime.fromtimestamp(t, UTC) for t in (REFERENCE[1] + 3600, now - KEEP_SECONDS))
        with self._transaction() as connection:
            connection.execute(TICKETS.delete().where(TICKETS.c.created_at.between(oldest, newest)))
            connection.execute(REVIEWS.delete().where(REVIEWS.c.reviewed_at.between(oldest, newest)))

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            cause = without_secrets(str(error.orig), self._secrets).partition("\n")[0]
            raise DriftError(f"the demo cannot write to the database: {cause}") from None


def _insert(connection: sa.Connection, rows: Batch) -> None:
    for table, columns in ((TICKETS, rows.tickets), (REVIEWS, rows.reviews)):
        if records := _records(columns):
            connection.execute(table.insert(), records)


def _records(columns: Columns) -> list[dict[str, Any]]:
    plain = [
        [moment.replace(tzinfo=UTC) for moment in values.tolist()]
        if values.dtype.kind == "M"
        else values.tolist()
        for values in columns.values()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]
