"""This module says what counts as a label."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from drift_exporter.config.data import Labels
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.dialect import HUGE, Dialect, Expression
from drift_exporter.sources.query import Query
from drift_exporter.sources.requests import Use
from drift_exporter.sources.selection import Selection
from drift_exporter.sources.table import Reading, Table

# Only pairs that leave no doubt. Words such as good and bad may be two points of a longer scale.
_VOTES = {
    1: ("up", "thumbs_up", "thumbs up", "thumbsup", "thumbs-up", "upvote", "like", "yes", "y", "true", "t"),
    0: ("down", "thumbs_down", "thumbs down", "thumbsdown", "thumbs-down", "downvote", "dislike", "no", "n",
        "false", "f"),
}  # fmt: skip
_MAY_HOLD_WORDS = ("text", "json", "other", "dynamic")
_MOST_WORDS = 20


def _vote_as_number(dialect: Dialect, column: Expression) -> Expression:
    word = f"LOWER(TRIM({dialect.plain(column)}))"
    votes = " ".join(f"WHEN {word} IN {words} THEN {value}" for value, words in _VOTES.items())
    return Expression(f"COALESCE({dialect.number(column)}, CASE {votes} END)", "double")


class LabelRows:
    def __init__(self, settings: Labels, table: Table) -> None:
        self.settings = settings
        self.table = table
        self.compared = [
            Reading("text" if rule.within is None else "number", Field(rule.label or name, rule.sql, "label"))
            for name, rule in settings.compare.items()
        ]
        self._audit = Field("labels.audit", settings.audit, "label") if settings.audit else None
        self._worded: dict[Field, Expression] = {}
        """The columns of numeric labels whose type allows words, as they are stored."""

    def inspect(self, uses: Collection[tuple[Field, Use]]) -> None:
        needed: list[tuple[Field, Use]] = [
            (field, "text" if form == "text" else "number") for form, field in self.compared
        ]
        if self._audit:
            needed.append((self._audit, "condition"))
        self.table.inspect((), [*needed, *uses])
        self._worded = {
            field: self.table.columns[field]
            for form, field in self.compared
            if form == "number" and self.table.kind(field) in _MAY_HOLD_WORDS
        }
        if self.settings.are_opinions:
            for field, column in self._worded.items():
                self.table.columns[field] = _vote_as_number(self.table.engine, column)

    def conditions(self, *, audited: bool = True) -> tuple[str, ...]:
        filled = " OR ".join(f"{self.table.read(reading)} IS NOT NULL" for reading in self.compared)
        audit = [f"{self.table.read(Reading('flag', self._audit))} = 1"] if self._audit and audited else []
        return (*audit, f"({filled})")

    def selection(self, start: int, end: int, *, audited: bool = True) -> Selection:
        return Selection(self.table, start, end, self.conditions(audited=audited))

    def unread_words(self, start: int, end: int) -> Counter[str]:
        """Count the commonest values that should be numbers, and are left out for being words."""
        engine = self.table.engine
        words: Counter[str] = Counter()
        for field, column in self._worded.items():
            is_word = f"{engine.has_text(column)} = 1 AND {self.table.read(Reading('number', field))} IS NULL"
            selection = Selection(self.table, start, end, (is_word,))
            query = Query(engine)
            rows = query.stage(selection.scan(query, [f"{engine.text(column)} AS word"]))
            counted = f"SELECT word, COUNT(*) FROM {rows} GROUP BY word ORDER BY 2 DESC, 1"
            for word, often in query.fetch(engine.limited(counted, _MOST_WORDS)):
                words[word] += int(often)
        return words

    def when_absent(self, reading: Reading, dialect: Dialect) -> str:
        """A prediction that has no label gets this reading."""
        absent = self.settings.absent
        if absent and any(reading.field == field for _, field in self.compared):
            if reading.is_text:
                return dialect.exact(dialect.literal(absent.value))
            if reading.form == "has_text":
                return "0"
            with suppress(ValueError):
                if abs(number := float(absent.value)) < HUGE:
                    return str(int(number != 0)) if reading.form == "flag" else dialect.real(number)
        return "0" if reading.form == "has_text" else reading.null(dialect)
