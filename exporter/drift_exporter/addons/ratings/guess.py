"""`init` finds ratings by their names, in tables or files of their own, or in the predictions' rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

from drift_exporter.addons.ratings.keys import MOST_RATINGS, as_labels, stream_of
from drift_exporter.addons.ratings.signal import Ratings
from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError
from drift_exporter.indicators.scale import Side
from drift_exporter.monitor.frame import Frame
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.blindness import why_unjoined
from drift_exporter.tools.init.drafted import Draft, FoundFeedback
from drift_exporter.tools.init.history import two_digits
from drift_exporter.tools.init.labels import LabelSearch, arrival_time, id_of
from drift_exporter.tools.init.neighbours import name_of
from drift_exporter.tools.init.origin import Origin
from drift_exporter.tools.init.personal import personal_values
from drift_exporter.tools.init.sample import Sampled, take_sample

_TABLE = re.compile("feedback|rating|judg|eval|thumb|vote|grade|survey|reaction")
# These hold ratings only if a column says which one each row is.
_TABLE_BY_NAME = re.compile("score|annotat|assess|metric")
_NAME_COLUMNS = (
    "name|key",
    "(score|metric|eval(uat(or|ion))?|feedback|rating)(_(name|key|type))?|criterion|aspect",
)
_MOST_NAMES = 50
_COLUMN = f"(.*_)?({roles.OPINION}|stars?|rating|judge|judge?ment)(_.*)?"
# In a table of ratings, these are ratings too.
_PLAIN_COLUMN = "(.*_)?(score|grade|value|feedback|positive|passed|verdict|label)"
# Beside the inputs, `rating` may be a product's.
_OWN_COLUMN = "(.*_)?(thumbs?|judge|csat)(_.*)?|user_(rating|feedback|vote)"
_HARM = re.compile(
    r"(?<!non_)(?<!no_)(?<!not_)(?<!non)(toxic|hallucin|harmful|unsafe|offensive|violat|bias|risk|complain|error"
    r"|negative|dislike|unhelpful|(thumbs?|vote)_?down|downvote)",
    re.IGNORECASE,
)
_GOOD = re.compile(
    "(thumbs?[ _-]?)?up|(up)?vote|like|good|positive|yes|true|helpful|pass(ed)?|correct|relevant|factual|👍",
    re.IGNORECASE,
)
_STEMS = {"thumbs": "thum", "judge": "judg"}
_MEANING = "verdicts on the answers, where more is better unless it says otherwise"
# A suggested objective leaves this many standard deviations of room.
_ROOM = 0.3


class FoundRating(NamedTuple):
    """A column that may serve as a rating."""

    relation: Relation | None
    """Its table or file, or None for the predictions' own rows."""
    column: Sampled
    keys: dict[str, object]
    """Its `id` and `time`."""
    among: tuple[Sampled, str] | None = None
    """Where a table holds several ratings: the column that names each row's, and this one's name."""

    @property
    def good_value(self) -> str | None:
        """The better of the two values of a rating in words."""
        return None if self.column.numbers else _good_value(self.column)

    @property
    def is_better_lower(self) -> bool:
        is_worded = self.good_value not in (None, "yes", "true")
        return not is_worded and bool(_HARM.search(self.among[1] if self.among else self.column.name))

    @property
    def names(self) -> list[str]:
        """The names that it may go by, the shortest first."""
        table = name_of(self.relation) if self.relation else ""
        if self.among:
            return [self.among[1], f"{table}_{self.among[1]}"]
        column = self.column.name
        both = f"{table} {column}".lower()
        kinds = [kind for kind, stem in _STEMS.items() if stem in both]
        is_plain = self.column.is_named("score|grade|value")
        return [*kinds, table if is_plain else column, f"{table}_{column}"]


def _good_value(column: Sampled) -> str | None:
    good = list(filter(_GOOD.fullmatch, column.distinct))
    return good[0] if len(good) == 1 and len(column.distinct) <= 2 else None


def _can_rate(column: Sampled) -> bool:
    is_number = len(column.numbers) == len(column.filled) > 0
    return (is_number or _good_value(column) is not None) and not column.is_named(roles.NO_VERDICT)


def own_columns(columns: Sequence[Sampled]) -> list[Sampled]:
    """Return the ratings among the predictions' own columns."""
    return [column for column in columns if column.is_named(_OWN_COLUMN) and _can_rate(column)]


def add_to(draft: Draft, claimed: Sequence[Sampled], search: LabelSearch, origin: Origin, now: int) -> None:
    """Add each rating that joins the predictions, from their own columns and from elsewhere."""
    own = (FoundRating(None, column, {}) for column in own_columns(claimed))
    for found in chain(own, _other_ratings(search, draft.keys.get("id"))):
        _take(draft, found, search.connections, origin, now)


def _take(draft: Draft, found: FoundRating, connections: Connections, origin: Origin, now: int) -> None:
    """Add a rating to the draft, or a note on why it does not join the predictions."""
    column = found.column
    answers = draft.labels.answers if draft.labels and found.relation == draft.labels.relation else []
    is_a_label = any(answer.actual.name == column.name for answer in answers)
    if is_a_label or len(draft.feedback) == MOST_RATINGS:
        return
    name = next((name for name in found.names if stream_of(name) not in draft.feedback), found.names[-1])
    keys = dict(found.keys)
    if found.among:
        naming, value = found.among
        keys["audit"] = f"{origin.sql_for(naming)} = {origin.literal(value)}"
    if found.good_value:
        keys["sql"] = f"{origin.sql_for(column)} = {origin.literal(found.good_value)}"
    else:
        keys["value"] = column.name
    if found.is_better_lower:
        keys["lower_is_better"] = True
    stream = stream_of(name)
    draft.feedback[stream] = FoundFeedback(found.relation, keys, _MEANING)
    settings = draft.settings.with_labels(as_labels(draft.settings, name))
    source = connections.source(settings)
    source.inspect([])
    if unjoined := why_unjoined(settings, source, now, stream.config_key):
        del draft.feedback[stream]
        place = name_of(found.relation or draft.relation)
        draft.notes.append(f"{column.name} in {place} cannot serve as a rating: {unjoined}.")


def met_objectives(frame: Frame) -> dict[str, object]:
    """Return the keys of an `slo` that the reference's ratings met with room to spare."""
    means = {}
    for name, measure in frame[Ratings].measures.items():
        usual = frame[Ratings].moments(name, None)
        if usual.rows[0] >= frame.plan.thresholds.min_reviews and usual.deviation[0] > 0:
            better = measure.indicator.better
            side = Side(two_digits(usual.mean[0] - better * _ROOM * usual.deviation[0]), better)
            means[name] = {side.name: side.target}
    return {"mean": means} if means else {}


def _other_ratings(search: LabelSearch, prediction_id: object) -> Iterator[FoundRating]:
    """Yield the ratings in other tables or files. Whether they join is yet to be tried."""
    for relation in search.neighbours:
        with suppress(DriftError):  # Not every table in a database is ours to read.
            yield from _ratings_in(search, relation, prediction_id)


def _ratings_in(search: LabelSearch, relation: Relation, prediction_id: object) -> Iterator[FoundRating]:
    catalog = search.connections.catalog(relation)
    table = name_of(relation).lower()
    # The names of its columns cost no rows.
    named = [Sampled(name, "other", []) for name in catalog.names()]
    has_names = bool(_TABLE_BY_NAME.search(table) and roles.first_named(named, *_NAME_COLUMNS))
    is_for_ratings = has_names or bool(_TABLE.search(table))
    pattern = f"{_COLUMN}|{_PLAIN_COLUMN}" if is_for_ratings else _COLUMN
    if not roles.first_named(named, pattern):
        return
    columns = take_sample(catalog)
    time = arrival_time(columns)
    keys = (key for key in search.predictions.keys_in(catalog, columns) if id_of(list(key)) == prediction_id)
    links = list(next(keys, {}).values())
    if not (time and links) or (links[0].is_named("id") and not is_for_ratings):
        return
    joined: dict[str, object] = {"id": id_of(links), "time": time.name}
    values = [column for column in columns if column not in (time, *links) and column.is_named(pattern)]
    ratings = [column for column in values if _can_rate(column)]
    words = [column for column in columns if column not in ratings and _has_few_words(column)]
    if naming := roles.first_named(words, *_NAME_COLUMNS):
        for name, column in _by_name(naming, values):
            yield FoundRating(relation, column, joined, (naming, name))
    elif _TABLE.search(table) or not has_names:
        yield from (FoundRating(relation, column, joined) for column in ratings)


def _has_few_words(column: Sampled) -> bool:
    are_few_words = not column.numbers and 0 < len(column.distinct) <= _MOST_NAMES
    return are_few_words and not personal_values("", column.spelled_scalars)


def _by_name(naming: Sampled, values: Sequence[Sampled]) -> Iterator[tuple[str, Sampled]]:
    """Yield each name, the commonest first, with its own rows of the column that holds its value."""
    for name, _ in Counter(map(str, naming.filled)).most_common():
        is_its_row = [value == name for value in naming.values]
        own = (
            replace(column, values=list(compress(column.values, is_its_row)), rare=()) for column in values
        )
        # A number says more than a word.
        if column := min(filter(_can_rate, own), key=lambda column: not column.numbers, default=None):
            yield name, column
