"""Which columns of another table or file say what prediction a row is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from drift_exporter.sources.catalog import Catalog
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import ID_NAME, is_measurement, is_time
from drift_exporter.tools.init.sample import Sampled
from drift_exporter.tools.init.timing import seconds_of

# Each table has its own of these.
_OWN_NAME = rf"id|uuid|(created|{roles.LATER})(_.*)?"
# A few labels may have been corrected.
_UNIQUE = 0.98
_MOST_PARTS = 5
# Two counters whose paces differ by more than this count different things.
_SAME_PACE = 0.75

Key = dict[Sampled, Sampled]
"""Columns of the predictions, each with the other side's column that holds the same values."""


@dataclass(frozen=True)
class Referred:
    """The predictions, as other rows may refer to them."""

    table: str
    columns: Sequence[Sampled]
    ids: Sequence[Sampled]
    time: Sampled
    batch: Sampled | None

    def keys_in(self, catalog: Catalog, theirs: Sequence[Sampled]) -> Iterator[Key]:
        """Yield the likeliest first. Whether they join is yet to be tried."""
        if declared := self._declared(catalog, theirs):
            yield from declared
            return
        links = {ours: link for ours in self.ids if (link := self._reference_to(ours, theirs))}
        # An id that their rows repeat, such as an article's, may be only a part of their key.
        may_be_parts = all(link.distinct_share < 1 for link in links.values())
        others = [column for column in self.columns if column not in (self.time, self.batch, *self.ids)]
        if may_be_parts and (shared := _shared_key([*self.ids, *others], theirs)):
            yield shared
        run = self.run_in(theirs)
        for ours, link in links.items():
            if self.batch and run and ours.distinct_share < 1:
                yield {ours: link, self.batch: run}
            yield {ours: link}

    def run_in(self, theirs: Sequence[Sampled]) -> Sampled | None:
        return next((column for column in theirs if self.batch and column.words == self.batch.words), None)

    def _declared(self, catalog: Catalog, theirs: Sequence[Sampled]) -> list[Key]:
        ours_by_name = {column.name.lower(): column for column in self.columns}
        theirs_by_name = {column.name.lower(): column for column in theirs}
        return [
            {ours_by_name[ours.lower()]: theirs_by_name[their.lower()] for their, ours in key.items()}
            for key in catalog.foreign_keys(self.table)
            if all(
                ours.lower() in ours_by_name and their.lower() in theirs_by_name
                for their, ours in key.items()
            )
        ]

    def _reference_to(self, key: Sampled, theirs: Sequence[Sampled]) -> Sampled | None:
        same_name = [re.escape("_".join(key.own_words))] if len(key.own_words) > 1 else []
        after_table = f"(.*_)?{roles.subject_of(self.table)}_{ID_NAME}"
        if named := roles.first_named(
            theirs, *same_name, after_table, "(.*_)?(prediction|request|inference)_id"
        ):
            return named
        # A column that both sides have, such as a customer's id, is about that and no prediction.
        shared = {column.words for column in self.columns if column is not key and len(column.words) > 1}
        ids = [column for column in theirs if column.is_named(ID_NAME) and column.distinct_share > 0.1]
        # Beside another id, a plain `id` is more likely the row's own.
        ids.sort(key=lambda column: column.is_named("id"))
        likely = next((column for column in ids if column.words not in shared), None)
        return None if likely and self._counts_its_own_rows(likely, key, theirs) else likely

    def _counts_its_own_rows(self, link: Sampled, key: Sampled, theirs: Sequence[Sampled]) -> bool:
        """Return whether it is a counter without gaps, which runs slower or further than the predictions'."""
        time = roles.find_time(theirs)
        if not (time and link.numbers and key.numbers) or _span(link.numbers) > link.rows:
            return False
        their_seconds = _span([at for at in seconds_of(time) if at])
        our_seconds = _span([at for at in seconds_of(self.time) if at])
        ours_meanwhile = _span(key.numbers) * min(1, their_seconds / max(1, our_seconds))
        is_slower = _span(link.numbers) < _SAME_PACE * ours_meanwhile
        return is_slower or _SAME_PACE * max(link.numbers) > max(key.numbers)


def _span(numbers: Sequence[float]) -> float:
    return max(numbers, default=0) - min(numbers, default=0)


def _shared_key(ours: Sequence[Sampled], theirs: Sequence[Sampled]) -> Key:
    """Return the fewest columns of both sides that tell their rows apart, or none if they cannot."""
    key = {column: match for column in filter(_could_be_part, ours) if (match := _match(column, theirs))}
    most = _told_apart(key)
    if not most or most < _UNIQUE * len(theirs[0].values):
        return {}
    # A table's key usually comes first, and what it says of each row after that.
    for column in list(key)[::-1]:
        rest = {other: match for other, match in key.items() if other is not column}
        if rest and _told_apart(rest) == most:
            key = rest
    return key if len(key) <= _MOST_PARTS else {}


def _could_be_part(column: Sampled) -> bool:
    if not column.filled or column.filled_share < 1 or column.is_named(_OWN_NAME) or column.structures:
        return False
    return is_time(column) or not (
        is_measurement(column) or roles.is_output(column) or roles.is_truth(column)
    )


def _match(column: Sampled, theirs: Sequence[Sampled]) -> Sampled | None:
    """Return the column of the same name. A forecast's `target_date` may also be the labels' `date`."""
    named = [other for other in theirs if other.words == column.words]
    if named or not is_time(column):
        return next(iter(named), None)
    times = (other for other in theirs if is_time(other) and not other.is_named(_OWN_NAME))
    return next(
        (time for time in times if 2 * len(time.distinct & column.distinct) > len(time.distinct)), None
    )


def _told_apart(key: Key) -> int:
    return len(set(zip(*(map(str, theirs.values) for theirs in key.values()), strict=True)))
