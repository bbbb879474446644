"""A label in its prediction's own row needs no join."""

from dataclasses import replace
from pathlib import Path

from drift_exporter.sources.copies import Copy
from drift_exporter.sources.reviews.joins import EARLY, ReviewSql
from drift_exporter.sources.selection import Selection, in_pages
from drift_exporter.sources.slices import HOUR, small_slices


class InlineReviews(ReviewSql):
    """Each prediction's own row holds its label."""

    folder: Path | None = None
    """Where the statement runs in DuckDB, the database's rows wait here."""

    def select(self) -> str:
        if self.rows.kind != "reviews" or self.after is not None:
            return super().select()
        # A row has one label, so no review is ever replaced.
        history = self.stage(self.history())
        return f"SELECT rt AS t, pt, rt, ft, 1 AS sgn{self.wanted} FROM {history} WHERE {self.in_range('rt')}"

    def first_reviews(self) -> str:
        rows, label_time = self.rows, self.labels.table.time_column
        selection = Selection(self.predictions, rows.start, rows.end).drawn(rows)
        real = self.labels.conditions(audited=self.audited)
        if rows.kind == "reviews":
            selection = replace(selection, start=rows.start - max(self.longest_delay, self.after or 0))
            arriving = label_time.between(rows.start, rows.end)
            if self.after is not None:
                maturing = self.predictions.time_column.between(
                    rows.start - self.after, rows.end - self.after
                )
                arriving = f"({arriving} OR {maturing})"
            selection = replace(selection, end=min(rows.as_of, rows.end + EARLY), conditions=(arriving,))
        time = label_time.seconds(selection.start - EARLY, rows.as_of)
        timely = (
            f"{time} < {rows.as_of}",
            f"{selection.time} < {rows.as_of}",
            f"{time} - {selection.time} BETWEEN -{EARLY} AND {self.longest_delay}",
        )
        reviewed_at = f"CASE WHEN {' AND '.join((*real, *timely))} THEN {time} END"
        if self.folder:
            return self._copied(self.folder, selection, reviewed_at)
        columns = [f"{selection.time} AS pt", f"{reviewed_at} AS rt"]
        for reading, name in self.readings.items():
            reader = self.labels.table if reading.field.side == "label" else selection
            columns.append(f"{reader.read(reading)} AS {name}")
        if rows.kind != "reviews" or self.after is not None or self.dialect.only_plain_questions:
            return selection.scan(self.query, columns) + self.dialect.fence
        # The label's time is the narrow range; the prediction's must not draw the planner.
        arrivals = self.labels.selection(rows.start, rows.end)
        tests = " AND ".join([arriving, *self.predictions.restriction])
        select = f"SELECT {', '.join(columns)} FROM {arrivals.table.source_of(arrivals)} WHERE {tests}"
        return (
            in_pages(self.query, arrivals.table, select, lambda: arrivals.pages(len(columns)))
            + self.dialect.fence
        )

    def _copied(self, folder: Path, selection: Selection, reviewed_at: str) -> str:
        path = folder / "rows.jsonl"
        copy = Copy(
            path, self.predictions, self.readings, labels=self.labels.table, numbers={"rt": reviewed_at}
        )
        # An hour's reviews are few, however far back their predictions lie.
        are_few = self.rows.end - self.rows.start <= HOUR
        for part in [selection] if are_few else small_slices(selection):
            copy.add(part)
        return f"SELECT t AS pt, rt{self.carried} FROM ({copy.select(self.dialect)}) copied"

    def history(self) -> str:
        own = self.stage(self.first_reviews())
        if self.after is None:
            never = self.dialect.null(self.dialect.double)
            return (
                f"SELECT pt, rt, rt AS ft, {never} AS replaced{self.carried} FROM {own} WHERE rt IS NOT NULL"
            )
        columns = ""
        for reading, name in self.readings.items():
            absent = f"CASE side WHEN 0 THEN {self.labels.when_absent(reading, self.dialect)} ELSE {name} END"
            columns += f", {absent} AS {name}" if reading.field.side == "label" else f", {name}"
        return (
            f"SELECT pt, CASE side WHEN 0 THEN pt + {self.after} ELSE {self.arrival('rt')} END AS rt, "
            f"CASE side WHEN 1 THEN rt END AS ft, "
            f"CASE side WHEN 0 THEN {self.arrival('rt')} END AS replaced{columns} FROM {own} "
            f"CROSS JOIN {self.both('side', 0, 1)} WHERE side = 0 OR rt IS NOT NULL"
        )
