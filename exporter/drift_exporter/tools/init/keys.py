"""Where no column is a prediction's id, several may be, as a forecast's article and day are."""

from collections.abc import Sequence

from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import is_measurement, is_time
from drift_exporter.tools.init.sample import Sampled

# Each table has its own of these.
_OWN_NAME = rf"id|uuid|(created|{roles.LATER})(_.*)?"
# A few labels may have been corrected.
_UNIQUE = 0.98
_MOST_PARTS = 5

Link = tuple[Sampled, Sampled]
"""A column of the predictions, and the labels' column that holds the same values."""


def shared_key(ours: Sequence[Sampled], theirs: Sequence[Sampled]) -> list[Link]:
    """Return the fewest columns of both sides that tell the labels apart, or none if they cannot."""
    links = []
    for column in filter(_could_be_part, ours):
        if match := _match(column, theirs):
            links.append((column, match))
    most = _told_apart(links)
    if not most or most < _UNIQUE * len(theirs[0].values):
        return []
    # A table's key usually comes first, and what it says of each row after that.
    for link in links[::-1]:
        rest = [other for other in links if other is not link]
        if rest and _told_apart(rest) == most:
            links = rest
    return links if len(links) <= _MOST_PARTS else []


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


def _told_apart(links: Sequence[Link]) -> int:
    return len(set(zip(*(map(str, theirs.values) for _, theirs in links), strict=True)))
