"""A label in its prediction's own row needs no join."""

from dataclasses import replace

from drift_exporter.sources.reviews.joins import EARLY, ReviewSql
from drift_exporter.sources.selection import Selection, in_pages


class InlineReviews(ReviewSql):
    """Each prediction's own row holds its label."""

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
        columns = [
            f"{selection.time} AS pt",
            f"CASE WHEN {' AND '.join((*real, *timely))} THEN {time} END AS rt",
        ]
        for reading, name in self.readings.items():
            reader = self.labels.table if reading.field.side == "label" else selection
            columns.append(f"{reader.read(reading)} AS {name}")
        if rows.kind != "reviews" or self.after is not None:
            return selection.scan(self.query, columns) + self.dialect.fence
        # The label's time is the narrow range; the prediction's must not draw the planner.
        arrivals = self.labels.selection(rows.start, rows.end)
        select = f"SELECT {', '.join(columns)} FROM {arrivals.table.source_of(arrivals)} WHERE {arriving}"
        return (
            in_pages(self.query, arrivals.table, select, arrivals.roughly, len(columns)) + self.dialect.fence
        )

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
