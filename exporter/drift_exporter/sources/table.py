"""A table is one inspected relation, which knows how to read each field from its rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from drift_exporter.errors import InputError
from drift_exporter.sources.batch import has_digit
from drift_exporter.sources.columns import Finder, title
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import NUMERIC, TEMPORAL, Dialect, Expression, Kind
from drift_exporter.sources.files.folder import Folder
from drift_exporter.sources.reach import Reader
from drift_exporter.sources.requests import Use
from drift_exporter.sources.times import DAY, TimeColumn, TimeForm, form_of, ticks_per_second

Form = Literal[
    "number",
    "raw",
    "has_text",
    "text",
    "stored",
    "flag",
    "vector",
    "present",
    "length",
    "excerpt",
    "ending",
    "id",
    "weight",
    "seed",
    "lot",
    "batch",
    "hash",
    "value_hash",
    "joined_hash",
    "joined_value_hash",
    "lead",
]

_IMPOSSIBLE: dict[Use, tuple[Kind, ...]] = {
    "number": ("array",),
    "text": (),
    "prose": (),
    "condition": ("array", *TEMPORAL),
    "vector": ("boolean", *NUMERIC, *TEMPORAL),
}
_KIND_WORDS = {"array": "a list", "boolean": "a flag"} | dict.fromkeys(NUMERIC, "a number")
_PROBED_ROWS = 25
_RECENT_DAYS = (1, 16, 256, 4096)
_ROWS_WORTH_NARROWING = 100
EXCERPT_LENGTH = 600
ENDING_LENGTH = 300


class Reading(NamedTuple):
    """A reading is a field in the form a query needs. Those from `weight` on are the whole row's."""

    form: Form
    field: Field = Field("")

    @property
    def is_text(self) -> bool:
        return self.form in ("text", "stored", "id", "vector", "excerpt", "ending")

    def sql_type(self, dialect: Dialect) -> str:
        if self.is_text:
            return dialect.varchar
        return (
            dialect.double if self.form in ("number", "raw", "weight", "length", "lead") else dialect.bigint
        )

    def null(self, dialect: Dialect) -> str:
        null = dialect.null(self.sql_type(dialect))
        return dialect.exact(null) if self.is_text else null


JOINED_HASHES: dict[Form, Form] = {"hash": "joined_hash", "value_hash": "joined_value_hash"}
"""Each hash of one row has its counterpart for a review and its prediction together."""

LEAD = Reading("lead", Field("", side="label"))
"""The seconds from a review's prediction to the latest one that its label is about. Only a join adds any."""


class Table:
    def __init__(
        self,
        finder: Finder,
        time: str | None = None,
        ids: Sequence[str] = (),
        weight: str | None = None,
        version: str | None = None,
    ) -> None:
        self.finder = finder
        self.engine = finder.engine
        self.time_name, self.id_names, self._weight_name = time, ids, weight
        self._version_name = version
        self.reader = Reader(time)
        self.uses: dict[tuple[Field, Use], None] = {}
        self.columns: dict[Field, Expression] = {}
        self.unusable: dict[Field, str] = {}
        self.ids: list[Expression] = []
        self.weight: Expression | None = None
        self.types: object = None
        """It changes when what was counted before no longer holds, and no check would show that."""
        self.version: object = None
        """It changes when any of the rows may have."""
        self.source_of: Callable[[Any], str] = lambda _: self.source
        """It has at least the rows of a selection. In a folder, it leaves the other files out."""
        self.only: tuple[Field, str | None] | None = None
        """Only the rows in which this field has this value are read."""
        self._time_column: TimeColumn | None = None
        self._probed: object = None
        self._hashes: dict[Expression | None, str] = {}
        self._row_version: Expression | None = None
        self._other_forms: frozenset[TimeForm] = frozenset()
        self._searched_files: set[int] = set()

    @property
    def source(self) -> str:
        return self.without_nan(self.finder.source)

    def without_nan(self, rows: str) -> str:
        folder, own_sql = self.finder.version, " ".join(field.sql for field, _ in self.uses if field.sql)
        return folder.without_nan(rows, own_sql) if own_sql and isinstance(folder, Folder) else rows

    @property
    def restriction(self) -> list[str]:
        """The conditions that every row must meet."""
        if self.only is None:
            return []
        field, value = self.only
        text = self.read(Reading("text", field))
        return [f"{text} IS NULL" if value is None else f"{text} = {self.engine.literal(value)}"]

    @property
    def time_column(self) -> TimeColumn:
        assert self._time_column is not None, "a dated relation is inspected before it is read"
        return self._time_column

    def inspect(
        self, uses: Collection[tuple[Field, Use]], needed: Collection[tuple[Field, Use]] = ()
    ) -> None:
        """Without a time, it is a training set, which needs no id and no weight."""
        self.engine.look(self.finder.relation, self.reader)
        time = [Field(self.time_name)] if self.time_name else []
        ids = [Field(name) for name in self.id_names]
        weight = [Field(self._weight_name)] if self._weight_name else []
        asked = [field for field, _ in uses]
        self.uses = dict.fromkeys([*uses, *needed])
        uses = [*self.uses, *((field, "number") for field in weight)]
        if time and self._time_column is None and self.engine.only_plain_questions:
            self._keep_samples_recent(time[0])
        found = self.finder.find(list(dict.fromkeys([*time, *ids, *(field for field, _ in uses)])))
        texts = {*ids, *(field for field, use in uses if use == "text")} - {*time}
        measured = {field for field, use in uses if use != "text"}
        for field in texts:
            found[field] = self._as_written(field, found[field], is_measured=field in measured)
        for field, use in uses:
            column = found[field]
            if isinstance(column, Expression) and column.kind in _IMPOSSIBLE[use]:
                kind = _KIND_WORDS.get(column.kind, "a time")
                found[field] = f"{field.name} is {kind}, which cannot be read as a {use}"
        unusable = {field: reason for field, reason in found.items() if isinstance(reason, str)}
        for field in [*time, *ids, *weight, *(field for field, _ in needed)] if time else []:
            if field in unusable:
                raise InputError(f"cannot read {field.name}: {unusable[field]}")
        self.columns = {field: column for field, column in found.items() if isinstance(column, Expression)}
        self.unusable = {field: unusable[field] for field in asked if field in unusable}
        self.weight = self.columns.get(weight[0]) if weight else None
        if time:
            self._probe(self.columns[time[0]], [self.columns[field] for field in ids])
            self._find_other_forms(self.columns[time[0]].kind)
        self._row_version = self._find_row_version()
        self._hashes = {}
        definition = self._find_definition()
        # Checks of the values show what a new definition changed. Other checks cannot, so all is read again.
        self.version = self.finder.version, definition
        unchecked = None if self.hashes_values else definition
        stored = self._time_column and (self._time_column.column, self._time_column.ticks, self._other_forms)
        self.types = stored, tuple(self.ids), frozenset(self.columns.items()), unchecked

    def _keep_samples_recent(self, time: Field) -> None:
        """Inspect the time first, so that the values which tell the other types can be sought by it."""
        column = self.finder.find([time])[time]
        if isinstance(column, Expression):
            self._probe(column, [])
            if recent := self._recent_rows():
                self.engine.sample_among(self.finder.source, recent)

    def _recent_rows(self) -> str | None:
        """Return a condition that narrows a look at some rows, where a row limit may not narrow the scan."""
        engine = self.engine
        if not engine.only_plain_questions or self._time_column is None:
            return None
        now = int(datetime.now(UTC).timestamp())
        for days in _RECENT_DAYS:
            test = self._time_column.roughly_between(now - days * DAY, now + DAY)
            select = engine.limited(f"SELECT 1 FROM {self.source} WHERE {test}", _ROWS_WORTH_NARROWING)
            if len(engine.fetch(select)) == _ROWS_WORTH_NARROWING:
                return test
        return None

    @property
    def hashes_values(self) -> bool:
        """Whether a fingerprint reads the rows' values, and not just their versions or their number."""
        return self.engine.hashes_rows and self._row_version is None

    def _find_row_version(self) -> Expression | None:
        table = self.finder.relation.table
        return self.engine.row_version(table) if table else None

    def _find_definition(self) -> object:
        relation = self.finder.relation
        if relation.file:
            return None
        own_sql = [field.sql for field in self.columns if field.sql]
        return self.engine.definition(relation, " ".join([self.finder.source, *own_sql]))

    def _as_written(self, field: Field, column: Expression | str, *, is_measured: bool) -> Expression | str:
        """A category or an id in a text file keeps its spelling, though its values look like numbers."""
        folder, engine = self.finder.version, self.engine
        if field.sql or not isinstance(folder, Folder):
            return column
        name = next((name for name in folder.typed if name.lower() == field.name.lower()), None)
        if name is None:
            return column
        typed, text = folder.typed[name], folder.written(name)
        is_version = field.name == self._version_name
        if typed.is_numbers and isinstance(column, Expression):
            text = f"coalesce({text}, {engine.text(column)})" if typed.written else text
            # pandas writes whole numbers as 2.0 once one of them is blank.
            whole = rf"regexp_replace({text}, '^(?:\+|(-))?(\d+)\.0+$', '\1\2')"
            return Expression(text if is_version else whole, "text")
        is_respelled = typed.doubt or typed.as_number or (typed.written and is_version)
        return Expression(text, "text") if is_respelled and not is_measured else column

    def _row_hash(self, version: Expression | None) -> str:
        """Return a hash that changes with any inspected value. A row's version stands in for its columns."""
        if version not in self._hashes:
            # An expression may read other tables, so the row's own version does not vouch for it.
            unvouched = [column for field, column in self.columns.items() if field.sql or not version]
            hashed = [*([version] if version else []), *dict.fromkeys(unvouched)]
            self._hashes[version] = self.engine.row_hash(hashed) if hashed else "0"
        return self._hashes[version]

    def _probe(self, time: Expression, ids: list[Expression]) -> None:
        """A few rows show how times and ids are stored, where the types do not say."""
        engine, zone = self.engine, self.engine.database.timezone
        ids = [Expression(engine.plain(one), "text") if one.kind == "json" else one for one in ids]
        if time.kind in TEMPORAL:
            self._time_column, self.ids = TimeColumn(engine, time, zone), ids
            return
        subject = (time, ids, self.finder.version)
        if subject == self._probed and (time.kind != "dynamic" or self.finder.relation.query):
            return
        if time.kind not in (*NUMERIC, "dynamic"):
            time = Expression(engine.plain(time), "text")
        selected = ", ".join([time.sql, *(column.sql for column in ids if column.kind == "dynamic")])
        filled = f"{time.sql} IS NOT NULL"
        if time.kind not in NUMERIC:
            filled += f" AND {engine.is_not_empty(time.sql)}"
        rows = engine.fetch(
            engine.limited(f"SELECT {selected} FROM {self.source} WHERE {filled}", _PROBED_ROWS)
        )
        forms = Counter((ticks_per_second(row[0]), isinstance(row[0], str)) for row in rows)
        readable = [(ticks, is_text) for (ticks, is_text), _ in forms.most_common() if ticks is not None]
        if rows and not readable:
            raise InputError(
                f"column {self.time_name} in {title(self.finder.relation)} holds no times: expected "
                "timestamps, dates, ISO 8601 text, or seconds or milliseconds since 1970"
            )
        ticks, is_text = readable[0] if readable else (1, False) if time.kind in NUMERIC else (0, True)
        self._time_column = TimeColumn(engine, time._replace(kind="text") if is_text else time, zone, ticks)
        self.ids = [
            column._replace(
                kind="integer" if all(isinstance(row[index], int | None) for row in rows) else "text"
            )
            if column.kind == "dynamic"
            else column
            for index, column in enumerate(ids, 1)
        ]
        self._probed = subject if rows else None

    def _find_other_forms(self, kind: Kind) -> None:
        """A release may write its times in another unit, or as text. Each form that is found stays."""
        own = replace(self.time_column, others=frozenset())
        candidates = own.other_forms(kind)
        self._other_forms &= candidates
        rows = self._unsearched_rows()
        unseen = set(candidates - self._other_forms)
        while rows and unseen and (value := self._time_in_any(own, unseen, rows)) is not None:
            if (form := form_of(value)) in unseen:
                self._other_forms |= {form}
                unseen.remove(form)
            else:
                # A SQLite column that turns digits into numbers, or numbers into text, holds only the one.
                alike = {other for other in unseen if other.is_text == form.is_text or not other.ticks}
                unseen = alike if alike != unseen else set()
        self._time_column = replace(own, others=self._other_forms)
        if isinstance(self.finder.version, Folder):
            self._searched_files = {file.number for file in self.finder.version.files}

    def _time_in_any(self, column: TimeColumn, forms: Collection[TimeForm], rows: str) -> object:
        test = " OR ".join(f"({column.written_as(form).claims()})" for form in sorted(forms))
        found = self.engine.fetch(
            self.engine.limited(f"SELECT {column.column.sql} FROM {rows} WHERE {test}", 1)
        )
        return found[0][0] if found else None

    def _unsearched_rows(self) -> str | None:
        folder = self.finder.version
        if not isinstance(folder, Folder):
            return self.source
        files = [file for file in folder.files if file.number not in self._searched_files]
        return folder.rows(files) if files else None

    def categories_in_digits(self) -> set[Field]:
        """Return the categories whose 1 and 0 are written so, and do not stand for true and false."""
        engine, table = self.engine, self.finder.relation.table
        categories = {
            field: column
            for field, column in self.columns.items()
            if (field, "text") in self.uses and column.kind != "boolean"
        }
        found = {field for field, column in categories.items() if column.kind in NUMERIC}
        if untyped := [field for field in categories if field not in found]:
            selected = ", ".join(engine.plain(categories[field]) for field in untyped)
            select = f"SELECT {selected} FROM {self.source} WHERE {self._recent_rows() or '1 = 1'}"
            for row in engine.fetch(engine.limited(select, _PROBED_ROWS)):
                found.update(field for field, value in zip(untyped, row, strict=True) if has_digit(value))
        flags = set(map(str.lower, engine.declared_flags(table))) if found and table else set()
        return {field for field in found if field.sql or field.name.lower() not in flags}

    def id_texts(self) -> list[str]:
        """The id's parts are selected as text, named drift_id0, drift_id1, …"""
        return [f"{self.engine.text(column)} AS drift_id{index}" for index, column in enumerate(self.ids)]

    def kind(self, field: Field) -> Kind | None:
        return self.columns[field].kind if field in self.columns else None

    def sent_as(self, field: Field, use: Use) -> Reading:
        """Return how a field is fetched: as it is stored, wherever reading it here spares the database."""
        kind = self.kind(field)
        if use == "number":
            if kind in (None, "boolean", "decimal", *TEMPORAL):
                return Reading("number", field)
            return Reading("raw" if kind in (*NUMERIC, "dynamic") else "stored", field)
        forms: dict[Use, Form] = {"condition": "flag", "vector": "present", "prose": "length"}
        texts: dict[object, Form] = {"text": "stored", "dynamic": "stored", "double": "raw"}
        return Reading(forms.get(use) or texts.get(kind, "text"), field)

    def read(self, reading: Reading) -> str:
        engine, form = self.engine, reading.form
        if form == "weight":
            weight = engine.number(self.weight) if self.weight else "NULL"
            return f"CASE WHEN {weight} > 0 THEN {engine.clamp(weight, '1e-30', '1e30')} ELSE 1 END"
        if form == "lead":
            return engine.to_double("0")
        if form == "hash":
            return self._row_hash(self._row_version)
        if form == "value_hash":
            return self._row_hash(None)
        if form == "id":
            return engine.text(self.ids[self.id_names.index(reading.field.name)])
        column = self.columns.get(reading.field)
        if column is None:
            assert reading.field in self.unusable, f"{reading.field.name} was not inspected"
            return reading.null(engine)
        if form == "text":
            # A review that leaves a field blank has not filled it in.
            text = engine.text(column)
            if reading.field.side != "label" or column.kind in ("boolean", *NUMERIC, *TEMPORAL):
                return text
            is_filled = engine.is_not_empty(f"TRIM({engine.plain(column)})")
            return f"CASE WHEN {is_filled} THEN {text} END"
        if form == "present":
            value = engine.plain(column) if column.kind == "json" else column.sql
            return f"CASE WHEN {value} IS NULL THEN 0 ELSE 1 END"
        if form == "length":
            return engine.to_double(f"NULLIF({engine.length(f'TRIM({engine.plain(column)})')}, 0)")
        if form == "excerpt":
            return engine.substring(engine.plain(column), 1, EXCERPT_LENGTH)
        if form == "ending":
            length = engine.length(engine.plain(column))
            ending = engine.substring(engine.plain(column), f"{length} - {ENDING_LENGTH - 1}", ENDING_LENGTH)
            return f"CASE WHEN {length} > {EXCERPT_LENGTH} THEN {ending} END"
        readers = {
            "number": engine.number,
            "raw": engine.raw,
            "stored": engine.stored,
            "has_text": engine.has_text,
            "flag": engine.flag,
            "vector": engine.vector,
        }
        return readers[form](column)
