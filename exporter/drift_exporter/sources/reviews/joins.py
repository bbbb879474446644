"""This module joins predictions to their reviews.

Both sides are narrowed by id, which an index can serve, and stacked. Window functions then find each label's
prediction. Unlike a join, this is never quadratic, whatever repeats and whichever index is missing.
"""

from collections.abc import Mapping
from dataclasses import replace

from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Rows
from drift_exporter.sources.reviews.labels import LabelRows
from drift_exporter.sources.selection import PRIME, Selection, scrambled
from drift_exporter.sources.table import JOINED_HASHES, LEAD, Form, Reading, Table
from drift_exporter.sources.times import DAY

# How long before its prediction a label may be dated: clocks differ, and some labels have only a date.
EARLY = DAY


class ReviewSql:
    """It selects t, pt (predicted), rt (reviewed), ft (first labelled), readings and, by arrival, sgn."""

    def __init__(
        self, query: Query, predictions: Table, labels: LabelRows, rows: Rows, readings: Mapping[Reading, str]
    ) -> None:
        self.predictions, self.labels, self.rows = predictions, labels, rows
        self.audited = rows.kind != "unreviewed"
        self.query, self.stage, self.dialect = query, query.stage, query.engine
        self.readings = {
            reading: name for reading, name in readings.items() if reading.form not in JOINED_HASHES.values()
        }
        self.wanted = "".join(f", {name}" for name in self.readings.values())
        for form, joined in JOINED_HASHES.items():
            if name := readings.get(Reading(joined)):
                self.wanted += f", {self._hash_of_both_sides(form)} AS {name}"
        self.carried = "".join(f", {name}" for name in self.readings.values())
        self.horizon = labels.settings.horizon_seconds
        self.longest_delay = labels.settings.longest_delay
        self.after = labels.settings.absent.after if labels.settings.absent else None

    def _hash_of_both_sides(self, form: Form) -> str:
        """The hash is scrambled, so that a sum of them depends on which label goes with which prediction."""
        sql = self.dialect
        sides = [Reading(form), Reading(form, Field("", side="label"))]
        names = [self.readings.setdefault(side, f"{form}{index}") for index, side in enumerate(sides)]
        prediction, label = (sql.to_integer(sql.modulo(f"COALESCE({name}, 0)", PRIME)) for name in names)
        return scrambled(sql, f"{prediction} * 48271 + {label}")

    def select(self) -> str:
        rows = self.rows
        if rows.kind == "unreviewed":
            return f"SELECT pt AS t{self.wanted} FROM {self.stage(self.first_reviews())} WHERE rt IS NULL"
        history = self.stage(self.history())
        if rows.kind == "reviewed":
            latest = f"replaced IS NULL AND rt < {rows.as_of} AND {self.in_range('pt')}"
            return f"SELECT pt AS t, pt, rt, ft{self.wanted} FROM {history} WHERE {latest}"
        time = "CASE sgn WHEN 1 THEN rt ELSE replaced END"
        return (
            f"SELECT {time} AS t, pt, rt, ft, sgn{self.wanted} FROM {history} "
            f"CROSS JOIN {self.both('sgn', 1, -1)} "
            f"WHERE (replaced IS NULL OR replaced > rt) AND {self.in_range(time)}"
        )

    def first_reviews(self) -> str:
        """Every prediction comes with the time of its first real label."""
        raise NotImplementedError

    def history(self) -> str:
        """Each review comes with the arrival of the one that `replaced` it."""
        raise NotImplementedError

    def both(self, name: str, first: int, second: int) -> str:
        return f"(SELECT {first} AS {name} UNION ALL SELECT {second}) {name}s"

    def in_range(self, time: str) -> str:
        return f"{time} >= {self.rows.start} AND {time} < {self.rows.end}"

    def arrival(self, time: str) -> str:
        if self.after is None:
            return time
        return f"CASE WHEN {time} < pt + {self.after} THEN pt + {self.after} ELSE {time} END"


class JoinedReviews(ReviewSql):
    """Labels are rows of their own. In the stack, side 0 is a prediction and side 1 a label."""

    @property
    def keys(self) -> list[str]:
        return [f"k{index}" for index in range(len(self.predictions.ids))]

    @property
    def textual(self) -> list[bool]:
        """Each part of the id has a flag for whether the two sides are compared as text."""
        is_one_engine = self.predictions.engine is self.labels.table.engine
        flags = []
        for ours, theirs in zip(self.predictions.ids, self.labels.table.ids, strict=True):
            are_integers = ours.kind == theirs.kind == "integer"
            are_uuids = is_one_engine and ours.type_name == theirs.type_name == "uuid"
            flags.append(not (are_integers or are_uuids))
        return flags

    def bounds(self) -> tuple[Selection, Selection]:
        """Return all the labels, and all the predictions, that could bear on these rows."""
        rows = self.rows
        delay = self.longest_delay
        if rows.kind == "reviews":
            first = rows.start - max(delay, self.after or 0) - EARLY
            last = rows.end
        else:
            first = rows.start - EARLY
            last = min(rows.as_of, rows.end + delay)
        # A prediction that is too old for a label may still be nearer to it than any other.
        oldest = first - max(delay, 2 * self.horizon)
        return (
            self.labels.selection(first, last, audited=self.audited),
            Selection(self.predictions, oldest, min(rows.as_of, last + EARLY)),
        )

    def own(self) -> Selection | None:
        """Return the predictions that are needed whether or not they have a label."""
        rows = self.rows
        if rows.kind == "reviews":
            if self.after is None:
                return None
            return Selection(self.predictions, rows.start - self.after, rows.end - self.after)
        if rows.kind == "reviewed" and self.after is None and Reading("batch") not in self.readings:
            return None
        return Selection(self.predictions, rows.start, rows.end).drawn(rows)

    def selections(self) -> list[Selection]:
        """The labels that matter come first, then the predictions that they might belong to."""
        rows = self.rows
        labels, predictions = self.bounds()
        own = self.own()
        if rows.kind == "reviews":
            drivers = [self.labels.selection(rows.start, rows.end)]
            if own is not None:
                drivers.append(replace(labels, drivers=(own,)))
            chosen = replace(labels, drivers=tuple(drivers))
        else:
            chosen = replace(labels, drivers=(Selection(self.predictions, rows.start, rows.end).drawn(rows),))
            drivers = [chosen]
        labelled = replace(predictions, drivers=tuple(drivers))
        if own is None:
            return [chosen, labelled]
        others = f"NOT ({' AND '.join(own.tests)})"
        return [chosen, own, replace(labelled, conditions=(others,))]

    def columns(self, selection: Selection) -> list[str]:
        is_label, engine = selection.table is self.labels.table, selection.table.engine
        columns = [f"{selection.time} AS t", f"{int(is_label)} AS side"]
        for name, column, textual in zip(self.keys, selection.table.ids, self.textual, strict=True):
            columns.append(f"{engine.text(column) if textual else column.sql} AS {name}")
        for reading, name in self.readings.items():
            if reading.field.side == "label":
                sql = selection.read(reading) if is_label else self.labels.when_absent(reading, engine)
            elif is_label or (reading.form == "batch" and selection.drivers):
                sql = reading.null(engine)
            else:
                sql = selection.read(reading)
            columns.append(f"{sql} AS {name}")
        return columns

    def _typed(self, reading: Reading) -> Reading:
        """Return the reading in a form that fits the stack."""
        return reading

    def stack(self) -> str:
        chosen, *own, labelled = self.selections()
        if labelled.drivers == (chosen,):
            # Finding these labels is a search among all the period's ids, so it is done only once.
            found = self.stage(chosen.scan(self.query, [*self.columns(chosen), *labelled.ids_of_drivers]))
            labels = f"SELECT {', '.join(self._stacked_names)} FROM {found}"
            labelled = replace(labelled, staged_drivers=found)
        else:
            labels = chosen.scan(self.query, self.columns(chosen))
        predictions = [selection.scan(self.query, self.columns(selection)) for selection in (*own, labelled)]
        return self.stage(" UNION ALL ".join([labels, *predictions]))

    @property
    def _stacked_names(self) -> list[str]:
        return ["t", "side", *self.keys, *self.readings.values()]

    @property
    def _scores_all(self) -> bool:
        return self.labels.settings.horizon == "all"

    @property
    def _same_id(self) -> str:
        return f"PARTITION BY {', '.join(self.keys)}"

    @property
    def _same_prediction(self) -> str:
        return f"{self._same_id}, pt, place" if self._scores_all else f"{self._same_id}, pt"

    def _order_of_twins(self) -> list[str]:
        """Return sort keys for twins, which are predictions with one id and time.

        They go by their fields, answers first. Every statement then chooses the same row, though it sorts
        only by the fields up to the last that it reads.
        """
        table = self.predictions
        uses = sorted(table.uses, key=lambda use: use[0].name not in self.labels.settings.compare)
        fields = [self._typed(table.sent_as(field, use)) for field, use in uses]
        order = list(dict.fromkeys([Reading("weight"), *fields] if table.weight else fields))
        read = {reading.field for reading in self.readings if _differs_between_twins(reading)}
        while order and order[-1].field not in read:
            order.pop()
        names = {self._typed(reading): name for reading, name in self.readings.items()}
        for index, reading in enumerate(order):
            if reading not in names:
                names[reading] = self.readings[reading] = f"twin{index}"
        return [self.dialect.nulls_last(names[reading]) for reading in order]

    def _matched(self) -> str:
        """Each row of the stack gains the time of the prediction that it belongs to, and a `place`.

        Where a label is about all earlier predictions, the place tells them apart. Otherwise it is 0, except
        for the twins that come after the first.
        """
        predicted = "CASE WHEN side = 0 THEN t END"
        aim = f"(t - side * {self.horizon})" if self.horizon else "t"
        twin_order = self._order_of_twins()
        forward = f"({self._same_id} ORDER BY {', '.join([aim, 'side', *twin_order])})"
        earlier = f"MAX({predicted}) OVER {forward}"
        later = f"MIN({predicted}) OVER ({self._same_id} ORDER BY {aim} DESC)"
        if self._scores_all:
            place = f"ROW_NUMBER() OVER {forward}"
        elif twin_order:
            place = f"CASE WHEN LAG({predicted}) OVER {forward} = t THEN 1 ELSE 0 END"
        else:
            place = "0"
        kept = self._stacked_names
        neighbours = self.stage(
            f"SELECT {', '.join(kept)}, {earlier} AS earlier, {later} AS later, {place} AS place "
            f"FROM {self.stack()}"
        )
        later_is_nearer = f"later <= t AND (earlier IS NULL OR later - {aim} < {aim} - earlier)"
        owner = (
            f"CASE WHEN {later_is_nearer} THEN later WHEN t - earlier <= {self.longest_delay} THEN earlier "
            f"WHEN later - t BETWEEN 0 AND {EARLY} THEN later END"
        )
        matched = self.stage(f"SELECT {', '.join(kept)}, {owner} AS pt, place FROM {neighbours}")
        return self._with_all_earlier(matched, kept) if self._scores_all else matched

    def _with_all_earlier(self, matched: str, kept: list[str]) -> str:
        """Each label comes once for its own prediction, and once for each earlier one that is not too old."""
        predictions = self.stage(f"SELECT {', '.join(kept)}, pt, place FROM {matched} WHERE side = 0")
        # With `=`, or with no fence, PostgreSQL expects a single row on one side and tries every pair.
        fence = self.dialect.fence
        labels = self.stage(f"SELECT {', '.join(kept)}, pt FROM {matched} WHERE side > 0{fence}")
        owners = self.stage(f"SELECT {', '.join(self.keys)}, pt, place FROM {matched} WHERE side < 1{fence}")
        tests = [f"{owners}.{key} = {labels}.{key}" for key in self.keys]
        tests += [f"{owners}.pt <= {labels}.pt", f"{labels}.t - {owners}.pt <= {self.longest_delay}"]
        lead = self.readings.get(LEAD)
        columns = [f"{labels}.pt - {owners}.pt" if name == lead else f"{labels}.{name}" for name in kept]
        return self.stage(
            f"SELECT * FROM {predictions} UNION ALL "
            f"SELECT {', '.join(columns)}, {owners}.pt, {owners}.place "
            f"FROM {labels} JOIN {owners} ON {' AND '.join(tests)}"
        )

    def first_reviews(self) -> str:
        first = f"MIN(CASE WHEN side = 1 THEN t END) OVER ({self._same_prediction})"
        everything = self.stage(f"SELECT side, pt, {first} AS rt{self.wanted} FROM {self._matched()}")
        return f"SELECT pt, rt{self.wanted} FROM {everything} WHERE side = 0 AND {self.in_range('pt')}"

    def history(self) -> str:
        arrival, compared = self.arrival("t"), enumerate(self.labels.compared)
        carried = list(self.readings.items())
        # Of labels with one time, the greatest is the latest.
        ties = [self.dialect.ascending(self.readings.setdefault(one, f"tie{n}")) for n, one in compared]
        window = f"({self._same_prediction} ORDER BY {', '.join(['side', 't', *ties])})"
        columns = "".join(f", {self._of_review(reading, name)} AS {name}" for reading, name in carried)
        reviews = (
            f"SELECT side, pt, {arrival} AS rt, LEAD({arrival}) OVER w AS replaced, "
            f"MIN(CASE side WHEN 1 THEN t END) OVER w AS ft{columns} "
            f"FROM {self._matched()} m WHERE pt IS NOT NULL WINDOW w AS {window}"
        )
        return reviews if self.after is not None else f"SELECT * FROM {self.stage(reviews)} WHERE side = 1"

    def _of_review(self, reading: Reading, name: str) -> str:
        if reading.form in JOINED_HASHES:
            # Earlier labels, and predictions of the same id and time, bear on a review too.
            return f"SUM(m.{name}) OVER w"
        if reading.field.side == "label":
            if self.labels.settings.are_opinions:
                return f"AVG(m.{name}) OVER ({self._same_prediction}, side, t)"
            return f"m.{name}"
        value = f"m.{name}"
        if _differs_between_twins(reading) and not self._scores_all:
            value = f"CASE place WHEN 0 THEN {value} END"
        # Only the prediction has a value here, and an aggregate passes it on far quicker than FIRST_VALUE.
        return f"MIN({value}) OVER w"


def _differs_between_twins(reading: Reading) -> bool:
    alike = ("id", "seed", "lot", "batch", *JOINED_HASHES)
    return reading.field.side == "prediction" and reading.form not in alike
