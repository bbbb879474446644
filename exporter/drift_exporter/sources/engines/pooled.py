"""These engines use SQLAlchemy, which gives the URL, the pool and the list of tables and indexes."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.exc import ArgumentError, NoSuchTableError

from drift_exporter.config.data import Database, Relation
from drift_exporter.errors import TOO_LITTLE_MEMORY, DriftError, InputError, lacks_memory
from drift_exporter.sources.engines.engine import Engine, first_line
from drift_exporter.sources.sqltext import table_parts
from drift_exporter.sources.urls import parse_url, secrets_in, without_secrets

LONGEST_CONNECT = 10
# SQLAlchemy says this of a server that only speaks PostgreSQL's protocol, as CockroachDB does.
_OTHER_PRODUCT = re.compile(r"Could not determine version from string '(\w+)")


class Pooled(Engine):
    # The package's extra that installs the driver.
    extra: str | None = None

    def __init__(self, database: Database, address: str) -> None:
        super().__init__(database)
        self.url = parse_url(address)
        self._secrets = secrets_in(address, self.url)
        self._generation = 0
        self._checkouts = threading.local()
        self.connect_timeout = max(2, int(min(database.timeout, LONGEST_CONNECT)))
        try:
            self.pool = sqlalchemy.create_engine(
                self.pool_url(),
                poolclass=sqlalchemy.QueuePool,
                pool_size=database.connections,
                max_overflow=0,
                pool_reset_on_return=None,
                pool_use_lifo=True,
            )
        except (ImportError, ArgumentError, ValueError) as error:
            raise self._no_driver(error) from None
        sqlalchemy.event.listen(self.pool, "do_connect", self._connect)

    def _no_driver(self, error: Exception) -> DriftError:
        if lacks_memory(error):
            return DriftError(TOO_LITTLE_MEMORY)
        name = self.url.get_backend_name()
        if isinstance(error, ValueError):
            return InputError(f"database.url has a part that the {name} driver does not accept")
        remedy = (
            f"reinstall with the {self.extra} extra, as in pip install '.[{self.extra}]'"
            if self.extra
            else "install its SQLAlchemy dialect"
        )
        return InputError(f"database.url: there is no driver for {name}; {remedy}")

    def pool_url(self) -> URL:
        return self.url

    def open(self, arguments: list[Any], options: dict[str, Any], password: str | None) -> Any:
        """The driver makes a new connection."""
        return self.pool.dialect.connect(*arguments, **options | ({"password": password} if password else {}))

    def _connect(self, _dialect: object, _record: object, arguments: list[Any], options: Any) -> Any:
        connection = self.open(arguments, dict(options), self._password())
        self._checkouts.guards.enter_context(self._deadline(connection, threading.Event()))
        return connection

    @contextmanager
    def _checking_out(self) -> Iterator[None]:
        """SQLAlchemy asks a new connection a few questions of its own, which need a deadline too."""
        with ExitStack() as self._checkouts.guards:
            yield

    def _password(self) -> str | None:
        path = self.database.password_file
        try:
            password = path.read_text(encoding="utf-8-sig").rstrip("\r\n") if path else None
        except (OSError, UnicodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"cannot read database.password_file {path}: {reason}") from None
        if password:
            self._secrets = self._secrets | {password}
        return password

    def scrubbed(self, message: object) -> str:
        return first_line(without_secrets(str(message), self._secrets) or type(message).__name__)

    def is_broken(self, connection: Any, error: Any) -> bool:
        return bool(self.pool.dialect.is_disconnect(error, connection, None))

    def _unreachable(self, error: Exception) -> DriftError:
        if lacks_memory(error):
            return DriftError(TOO_LITTLE_MEMORY)
        if product := _OTHER_PRODUCT.match(str(error)):
            return InputError(
                f"database.url: this server is {product[1]}; install its SQLAlchemy dialect, and begin the "
                f"URL with that dialect's scheme, such as {product[1].lower()}://"
            )
        return DriftError(f"cannot connect to the database: {self.scrubbed(getattr(error, 'orig', error))}")

    @contextmanager
    def connection(self) -> Iterator[Any]:
        try:
            with self._checking_out():
                pooled = self.pool.raw_connection()
                while pooled.info.setdefault("generation", self._generation) != self._generation:
                    pooled.invalidate()
                    pooled = self.pool.raw_connection()
        except DriftError:
            raise
        except Exception as error:
            raise self._unreachable(error) from None
        with closing(pooled):
            try:
                yield pooled.dbapi_connection
            except Exception as error:
                if self.is_broken(pooled.dbapi_connection, error):
                    # What ended one connection has most likely ended the idle ones too.
                    pooled.invalidate()
                    self._generation += 1
                raise
            finally:
                if self._closed.is_set() and pooled.is_valid:
                    pooled.invalidate()

    @contextmanager
    def cursor(self, connection: Any, sql: str) -> Iterator[Any]:
        try:
            with closing(connection.cursor()) as cursor:
                cursor.execute(sql)
                yield cursor
        finally:
            with suppress(Exception):
                connection.rollback()

    @contextmanager
    def _inspector(self) -> Iterator[sqlalchemy.Inspector]:
        try:
            with (
                self.slots.taken(),
                self._checking_out(),
                self.pool.connect() as connection,
                self._deadline(connection.connection.dbapi_connection, threading.Event()),
            ):
                yield sqlalchemy.inspect(connection)
        except DriftError:
            raise
        except Exception as error:
            raise self._unreachable(error) from None

    def table_names(self) -> list[str]:
        with self._inspector() as inspector:
            return sorted(inspector.get_table_names() + inspector.get_view_names())

    def definition(self, relation: Relation, sql: str) -> object:
        view = None
        if relation.table:
            *qualifiers, name = table_parts(relation.table)
            # Dialects have many ways to say that this is no view, or that they cannot tell.
            with self._inspector() as inspector, suppress(Exception):
                view = inspector.get_view_definition(name, qualifiers[-1] if qualifiers else None)
        return super().definition(relation, sql), view

    def leading_index_columns(self, table: str) -> set[str] | None:
        *qualifiers, name = table_parts(table)
        schema = qualifiers[-1] if qualifiers else None
        with self._inspector() as inspector, suppress(NoSuchTableError, NotImplementedError):
            if name.lower() not in map(str.lower, inspector.get_view_names(schema)):
                keys: list[Any] = [
                    inspector.get_pk_constraint(name, schema)["constrained_columns"],
                    *(unique["column_names"] for unique in inspector.get_unique_constraints(name, schema)),
                    *(index["column_names"] for index in inspector.get_indexes(name, schema)),
                ]
                return {key[0] for key in keys if key and key[0]}
        return None

    def foreign_keys(self, table: str) -> list[tuple[str, dict[str, str]]]:
        *qualifiers, name = table_parts(table)
        # Dialects have many ways to say that they have no such keys.
        with self._inspector() as inspector, suppress(Exception):
            return [
                (
                    key["referred_table"],
                    dict(zip(key["constrained_columns"], key["referred_columns"], strict=True)),
                )
                for key in inspector.get_foreign_keys(name, qualifiers[-1] if qualifiers else None)
            ]
        return []

    def close(self) -> None:
        super().close()
        self.pool.dispose()
