"""Send several statements to PostgreSQL in one write.

psycopg's own pipeline writes each apart. If the network failed between two, the server would wait for the
next with its locks held, and none of its timeouts runs in the middle of a pipeline.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from psycopg import errors, generators, pq
from psycopg.adapt import Transformer

from drift_exporter.sources.engines.engine import Row


def run_together(connection: Any, statements: Sequence[str]) -> list[Any]:
    """Return each statement's result, or raise the first error."""
    link = connection.pgconn
    link.enter_pipeline_mode()
    for statement in statements:
        # This is the extended protocol, which takes exactly one statement.
        link.send_query_params(statement.encode(), None, result_format=pq.Format.BINARY)
    link.pipeline_sync()

    results = []
    # The sync has a result of its own.
    for _ in range(len(statements) + 1):
        results += connection.wait(generators.execute(link))
    link.exit_pipeline_mode()

    for result in results:
        if result.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result)
    return results


class ResultCursor:
    """Read a statement's result as from a cursor."""

    def __init__(self, connection: Any, result: Any) -> None:
        self._result = result
        loader = Transformer(connection)
        loader.set_pgresult(result)
        self._rows = (loader.load_row(index, tuple) or () for index in range(result.ntuples))

    @property
    def description(self) -> list[Row]:
        """Each column's name, type and type modifier."""
        result = self._result
        return [
            (result.fname(index).decode(), result.ftype(index), result.fmod(index))
            for index in range(result.nfields)
        ]

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    def fetchmany(self, size: int) -> list[Row]:
        return list(islice(self._rows, size))

    def fetchall(self) -> list[Row]:
        return list(self._rows)
