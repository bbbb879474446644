"""An index says which of a folder's files hold which times and ids, so that statements open only those."""

from collections.abc import Iterable
from dataclasses import replace

from drift_exporter.sources.engines.duck import Duck
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.files.survey import FILE, File, batches
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.table import Table
from drift_exporter.sources.times import DAY, LAST_TIME


class FileIndex:
    """It has an entry for each row if it goes `by_id`. Otherwise it has one for each file, as that id."""

    def __init__(self, table: Table, *, by_id: bool) -> None:
        assert isinstance(table.engine, Duck)
        self.engine, self._table, self.by_id = table.engine, table, by_id
        self.name = self.engine.scratch_table(self, "file INTEGER, id UBIGINT, first BIGINT, last BIGINT")
        self._files: dict[int, File] = {}

    @property
    def _folder(self) -> Folder:
        assert isinstance(self._table.finder.version, Folder)
        return self._table.finder.version

    def add_new_files(self) -> set[int]:
        """The result has the numbers of the files that came or went. The latter stay until `drop`."""
        before, self._files = self._files, {file.number: file for file in self._folder.files}
        engine, table = self.engine, self._table
        for batch in batches([file for number, file in self._files.items() if number not in before]):
            rows = self._folder.rows(batch, numbered=True)
            identity = f"hash({', '.join(map(engine.text, table.ids))})" if self.by_id else FILE
            dated = f"SELECT {FILE} AS file, {identity} AS id, {self._time(rows)} AS t FROM {rows}"
            first, last, grouping = ("t", "t", "") if self.by_id else ("min(t)", "max(t)", "GROUP BY ALL")
            # Nanoseconds may have been rounded up.
            engine.write(f"""
                INSERT INTO {self.name} SELECT file, id, floor({first} - 1e-6), floor({last})
                FROM ({dated}) WHERE t BETWEEN -1 AND {LAST_TIME} {grouping}
            """)
        return before.keys() ^ self._files.keys()

    def _time(self, rows: str) -> str:
        """Each change of a zone's offset costs a comparison a row, so only those near the rows are made."""
        column, start, end = self._table.time_column, 0, 0
        if column.zone != "UTC":
            roughly = self.engine.clamp(replace(column, zone="UTC").seconds(0, 0), 0, LAST_TIME)
            dated = f"SELECT {roughly} AS t FROM {rows} WHERE {column.column.sql} IS NOT NULL"
            ((start, end),) = self.engine.fetch(f"SELECT min(t), max(t) FROM ({dated})")
        return column.seconds(int(start or 0) - DAY, int(end or 0) + DAY)

    def drop(self, changed: set[int]) -> None:
        if gone := changed - self._files.keys():
            self.engine.write(f"DELETE FROM {self.name} WHERE {in_files(gone)}")

    def rows(self, condition: str) -> str:
        """The SQL reads the files that have such an entry."""
        numbers = self.engine.fetch(f"SELECT DISTINCT file FROM {self.name} WHERE {condition} ORDER BY file")
        return self._folder.rows([self._files[number] for (number,) in numbers])


def in_files(numbers: Iterable[int]) -> str:
    return f"file IN (SELECT unnest('{list(numbers)}'::INTEGER[]))"


def overlapping(start: int, end: int) -> str:
    return f"last >= {start} AND first < {end}"


def entries_of(selection: Selection, indexes: dict[Table, FileIndex]) -> str:
    """The condition holds for the entries of the selection's rows, and perhaps for others."""
    drivers = [
        f"SELECT id FROM {indexes[driver.table].name} WHERE {entries_of(driver, indexes)}"
        for driver in selection.drivers
        if indexes[selection.table].by_id
    ]
    driven = f" AND id IN ({' UNION ALL '.join(drivers)})" if drivers else ""
    return overlapping(selection.start, selection.end) + driven
