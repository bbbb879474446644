"""The counts of batches are added up as they come, in memory that does not grow with the rows."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from drift_exporter.sources.count.cells import Cells
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Tally
from drift_exporter.sources.tallies import compact, join, select

MOST_VALUES = 5_000
"""Only about so many of a column's values keep their counts, and the rarest give way."""

_ENTRIES_BETWEEN_COMPACTIONS = 50_000


def add_tally(total: Tally, more: Tally) -> Tally:
    both = join([total, more])
    if len(both.key) // _ENTRIES_BETWEEN_COMPACTIONS == len(total.key) // _ENTRIES_BETWEEN_COMPACTIONS:
        return both
    return with_most_frequent_names(compact(both), MOST_VALUES)


def with_most_frequent_names(tally: Tally, most: int) -> Tally:
    """Each key keeps its own. Ties go by name, NULL first."""
    if tally.name is None or len(set(tally.name)) <= most:
        return tally
    entries, often = list(zip(tally.key.tolist(), tally.name, strict=True)), Counter[tuple[int, str | None]]()
    for entry, rows in zip(entries, abs(tally.sums[0]).tolist(), strict=True):
        often[entry] += rows
    kept, names = set(), Counter[int]()
    for key, name in sorted(often, key=lambda entry: (-often[entry], entry[1] is not None, entry[1])):
        names[key] += 1
        if names[key] <= most:
            kept.add((key, name))
    return select(tally, np.array([entry in kept for entry in entries]))


def count_texts(cells: Cells, fields: Sequence[Field]) -> list[Counter[str]]:
    counters = [Counter[str]() for _ in fields]
    for counter, (codes, texts) in zip(counters, map(cells.texts, fields), strict=True):
        for text, often in zip(texts, np.bincount(codes).tolist(), strict=False):
            if often and isinstance(text, str):
                counter[text] += often
    return counters


def add_values(counts: Iterable[Sequence[Counter[str]]], fields: int) -> list[Counter[str]]:
    totals = [Counter[str]() for _ in range(fields)]
    for counters in counts:
        for at, counter in enumerate(counters):
            totals[at].update(counter)
            # Of long texts fewer are kept, but more than a reference lists.
            most = MOST_VALUES if sum(map(len, totals[at])) < 400 * MOST_VALUES else MOST_VALUES // 4
            if len(totals[at]) > 2 * most:
                totals[at] = Counter(dict(totals[at].most_common(most)))
    return totals


def most_frequent(counts: Counter[str], most: int) -> Counter[str]:
    return Counter(dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:most]))
