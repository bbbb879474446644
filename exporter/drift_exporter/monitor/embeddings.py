"""Drift of embedding columns, from a bounded sample of each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from drift_exporter.monitor.columns import BadValues, bad_values
from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.spans import Counting
from drift_exporter.monitor.tallies import join
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Watched
from drift_exporter.monitor.windows import Windows, sum_over
from drift_exporter.sources.dimensions import Everything, Field
from drift_exporter.sources.requests import Rows, Source, Steps, Tally
from drift_exporter.stats.counts import CHANNELS, Counts, Floats
from drift_exporter.stats.embedding import EmbeddingReference, embedding_drift, moments

VECTORS_PER_STEP = 100
_VECTORS_PER_PART = 30
_STEPS_AT_ONCE = 12
_READABLE_AND_NOT = 2


@dataclass(frozen=True)
class EmbeddingDrift:
    column: Watched
    level: Floats
    distances: dict[str, Floats]
    bad_values: dict[str, BadValues]


def summarize(fitted: EmbeddingReference, sample: Sequence[Floats], stands_for: float) -> Floats:
    """Sums that add across samples: the readable vectors, the unreadable ones, then the moments."""
    readable = np.array([vector for vector in sample if len(vector) == fitted.mean.size])
    return np.append([len(readable), len(sample) - len(readable)], moments(fitted, readable, stands_for))


def compare_embedding(
    plan: Plan, column: Watched, summaries: Floats, reference: Sheet, current: Sheet
) -> EmbeddingDrift:
    """From each window's summary."""
    counted, summed = np.split(summaries, [_READABLE_AND_NOT], axis=-1)
    enough = current["rows"].rows[:, 0] >= plan.thresholds.min_rows
    drift = embedding_drift(plan.binning.embeddings[column.name], summed)
    found = {name: np.where(enough, values, np.nan) for name, values in drift._asdict().items()}

    is_null = np.arange(current[column.key].rows.shape[-1])[::-1] == 0
    before, now = (side[column.key].split(is_null) for side in (reference, current))
    # The sample holds no NULLs, and the invalid share is of all rows.
    invalid = counted[:, 1] * np.nan_to_num(now.shares[:, 0])
    readable_or_not = Counts.of(np.column_stack([counted.sum(axis=-1) - invalid, invalid]))
    bad = {
        "missing": bad_values(column, before.shares[:, 1], now),
        "invalid": bad_values(column, np.zeros(1), readable_or_not),
    }
    return EmbeddingDrift(column, found.pop("level"), found, bad)


def summarize_windows(timeline: Timeline, column: Watched, windows: Windows) -> Floats:
    plan = timeline.plan
    fitted, field = plan.binning.embeddings[column.name], plan.fields.columns[column.name]
    read = partial(_summarize_steps, timeline.source, field, fitted)
    tally = timeline.cache.tally(Counting((field, fitted.mean.tobytes()), "predictions", read), windows.steps)
    return sum_over(windows, tally, len(summarize(fitted, [], 1))).total


def _summarize_steps(
    source: Source, field: Field, fitted: EmbeddingReference, rows: Rows, steps: Steps
) -> Tally:
    traffic = source.count(rows, [Everything()], steps)
    busy, tallies = np.unique(traffic.key), []
    most = VECTORS_PER_STEP if steps.parts == 1 else _VECTORS_PER_PART
    for low in range(0, len(busy), _STEPS_AT_ONCE):
        some = busy[low : low + _STEPS_AT_ONCE].tolist()
        part = replace(rows, start=some[0] * steps.length, end=(some[-1] + 1) * steps.length)
        keys, vectors = source.sample_vectors(part, field, steps, most)
        for key in np.unique(keys):
            sample = [vectors[index] for index in np.flatnonzero(keys == key)]
            summary = summarize(fitted, sample, traffic.sums[1, traffic.key == key].sum() / len(sample))
            # Moments may be negative, so they go in the channel for totals.
            sums = np.vstack([np.ones((CHANNELS - 1, len(summary))), summary])
            under = np.full(len(summary), key)
            tallies.append(Tally(under, under, np.arange(len(summary)), sums))
    return join(tallies)
