"""Drift of embedding columns, from a bounded sample of each step."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from drift_exporter.monitor.columns import BadValues, bad_values
from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.tallies import join
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Watched
from drift_exporter.monitor.windows import Windows, sum_over
from drift_exporter.sources.dimensions import Everything, Field
from drift_exporter.sources.requests import Rows, Source, Steps, Tally
from drift_exporter.stats.counts import CHANNELS, Counts, Floats
from drift_exporter.stats.embedding import EmbeddingReference, embedding_drift, moments

VECTORS_PER_STEP = 100
_STEPS_AT_ONCE = 12
_READABLE_AND_NOT = 2


@dataclass(frozen=True)
class EmbeddingDrift:
    column: Watched
    level: Floats
    distances: dict[str, Floats]
    bad_values: dict[str, BadValues]


def _read_moments(
    source: Source, field: Field, fitted: EmbeddingReference, step: int, start: int, end: int, as_of: int
) -> Tally:
    """Cells: the sample's readable vectors, its unreadable ones, then the moments."""
    traffic = source.count(Rows("predictions", start, end, as_of), [Everything()], Steps(step))
    busy, tallies = np.unique(traffic.key), []
    for low in range(0, len(busy), _STEPS_AT_ONCE):
        some = busy[low : low + _STEPS_AT_ONCE].tolist()
        rows = Rows("predictions", max(start, some[0] * step), min(end, (some[-1] + 1) * step), as_of)
        keys, vectors = source.sample_vectors(rows, field, Steps(step), VECTORS_PER_STEP)
        for key in np.unique(keys):
            sample = [vectors[index] for index in np.flatnonzero(keys == key)]
            readable = np.array([vector for vector in sample if len(vector) == fitted.mean.size])
            stands_for = traffic.sums[1, traffic.key == key].sum() / len(sample)
            values = np.append(
                [len(readable), len(sample) - len(readable)], moments(fitted, readable, stands_for)
            )
            # Moments may be negative, so they go in the channel for totals.
            sums = np.vstack([np.ones((CHANNELS - 1, len(values))), values])
            tallies.append(
                Tally(np.full(len(values), key), np.full(len(values), key), np.arange(len(values)), sums)
            )
    return join(tallies)


def compare_embedding(
    timeline: Timeline, column: Watched, windows: Windows, reference: Sheet, current: Sheet
) -> EmbeddingDrift:
    plan = timeline.plan
    fitted, field = plan.binning.embeddings[column.name], plan.fields.columns[column.name]
    read = partial(_read_moments, timeline.source, field, fitted, plan.step)
    tally = timeline.ledger((field, fitted.mean.tobytes()), read).tally(windows.steps)
    summed = sum_over(windows, tally, _READABLE_AND_NOT + len(moments(fitted, np.zeros(0), 1))).total

    drift = embedding_drift(fitted, summed[:, _READABLE_AND_NOT:])._asdict()
    enough = current["rows"].rows[:, 0] >= plan.thresholds.min_rows
    drift = {name: np.where(enough, values, np.nan) for name, values in drift.items()}
    is_null = np.arange(current[column.key].rows.shape[-1])[::-1] == 0
    before, now = (side[column.key].split(is_null) for side in (reference, current))
    # The sample holds no NULLs, and the invalid share is of all rows.
    sampled, invalid = (
        summed[:, :_READABLE_AND_NOT].sum(axis=-1),
        summed[:, 1] * np.nan_to_num(now.shares[:, 0]),
    )
    readable_or_not = Counts.of(np.column_stack([sampled - invalid, invalid]))
    bad = {
        "missing": bad_values(column, before.shares[:, 1], now),
        "invalid": bad_values(column, np.zeros(1), readable_or_not),
    }
    return EmbeddingDrift(column, drift.pop("level"), drift, bad)
