"""Forecasts predict one id again and again until its label comes, and each deserves to be scored."""

from typing import NamedTuple

from drift_exporter.sources.dimensions import Delay, Numbers
from drift_exporter.sources.requests import Rows, Source
from drift_exporter.stats.counts import Counts
from drift_exporter.tools.init.labels import FoundLabels
from drift_exporter.tools.init.periods import HOUR

# Retries come to a few ids. Forecasts come to most.
_FEWEST_PER_LABEL = 1.5
# A retry follows within minutes, or a small part of the wait for a label. None takes many hours.
_SHORTEST_LEAD = 300
_LEAST_PART_OF_DELAY = 0.2
_SURE_LEAD = 6 * HOUR
# Copies never differ, while forecasts of a class may well agree for most ids.
_LEAST_REVISED = 0.02


class _Scored(NamedTuple):
    rows: float
    mean_delay: float


def are_forecasts(labels: FoundLabels, latest: Source, every: Source, rows: Rows) -> bool:
    """Return whether labelled ids have earlier predictions that are neither retries nor copies.

    The sources score the latest prediction before each label, and every one.
    """
    predicted = labels.answers[0].predicted
    assert predicted.catalog is not None
    repeated, revised = predicted.catalog.count_revised([part.name for part in labels.key], predicted.name)
    if not revised or revised < _LEAST_REVISED * repeated:
        return False
    last = _scored(latest, rows)
    each = _scored(every, rows)
    if not last.rows or each.rows < _FEWEST_PER_LABEL * last.rows:
        return False
    # This is how long the earlier predictions came before the latest.
    lead = (each.mean_delay - last.mean_delay) * each.rows / (each.rows - last.rows)
    return lead >= min(_SURE_LEAD, max(_SHORTEST_LEAD, _LEAST_PART_OF_DELAY * last.mean_delay))


def _scored(source: Source, rows: Rows) -> _Scored:
    source.inspect([])
    counts = Counts(source.count(rows, [Numbers(Delay(), (), summed=True)]).sums).sum(-1)
    return _Scored(float(counts.rows), float(counts.total / (counts.weight or 1)))
