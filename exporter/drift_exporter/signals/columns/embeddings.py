"""An embedding's drift is measured on a bounded sample of each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Group
from drift_exporter.signals.columns.measures import BadValues, bad_values
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.sources.dimensions import Everything, Field
from drift_exporter.sources.requests import Rows, Source, Steps, Tally
from drift_exporter.sources.tallies import join
from drift_exporter.stats.counts import CHANNELS, Counts, Flags, Floats
from drift_exporter.stats.embedding import EmbeddingReference, embedding_drift, moments

SAMPLE_VECTORS = 2_000
VECTORS_PER_STEP = 100
_VECTORS_PER_PART = 30
_STEPS_AT_ONCE = 12
_READABLE_AND_NOT = 2


@dataclass(frozen=True)
class VectorDrift:
    column: Watched
    level: Floats
    distances: dict[str, Floats]
    bad_values: dict[str, BadValues]

    @property
    def is_still_off(self) -> Flags:
        return self.level >= 1


def missing_vectors(frame: Frame, column: Watched) -> BadValues:
    before, now = (side.split(side.missing) for side in frame.sides(Group.PREDICTIONS, column.key))
    return bad_values(column, before.shares[:, 1], now)


def compare_embedding(frame: Frame, column: Watched) -> VectorDrift:
    fitted = column.embedding
    assert fitted is not None
    read = partial(_summarize_steps, frame.cut.source, column.field, fitted)
    counting = Counting((column.field, fitted.mean.tobytes()), "predictions", read)
    summaries = frame.cut.sampled(counting, len(_summarize(fitted, [], 1))).total
    counted, summed = np.split(summaries, [_READABLE_AND_NOT], axis=-1)
    drift = embedding_drift(fitted, summed)._asdict()
    found = {name: np.where(frame.has_enough_rows, values, np.nan) for name, values in drift.items()}

    missing = missing_vectors(frame, column)
    # The sample holds no NULLs, and the invalid share is of all rows.
    invalid = counted[:, 1] * np.nan_to_num(1 - missing.share)
    readable_or_not = Counts.of(np.column_stack([counted.sum(axis=-1) - invalid, invalid]))
    bad = {
        "missing": missing,
        "invalid": bad_values(column, np.zeros(1), readable_or_not),
    }
    return VectorDrift(column, found.pop("level"), found, bad)


def _summarize(fitted: EmbeddingReference, sample: Sequence[Floats], stands_for: float) -> Floats:
    """These sums add across samples: the readable vectors, the unreadable ones, then the moments."""
    readable = np.array([vector for vector in sample if len(vector) == fitted.mean.size])
    return np.append([len(readable), len(sample) - len(readable)], moments(fitted, readable, stands_for))


def _summarize_steps(
    source: Source, field: Field, fitted: EmbeddingReference, rows: Rows, steps: Steps | None
) -> Tally:
    """Without steps, one sample stands for all the rows."""
    traffic = source.count(rows, [Everything()], steps)
    busy, tallies = np.unique(traffic.key), []
    most = SAMPLE_VECTORS if steps is None else VECTORS_PER_STEP if steps.parts == 1 else _VECTORS_PER_PART
    for low in range(0, len(busy), _STEPS_AT_ONCE):
        some = busy[low : low + _STEPS_AT_ONCE].tolist()
        part = (
            replace(rows, start=some[0] * steps.length, end=(some[-1] + 1) * steps.length) if steps else rows
        )
        keys, vectors = source.sample_vectors(part, field, steps, most)
        for key in np.unique(keys):
            sample = [vectors[index] for index in np.flatnonzero(keys == key)]
            summary = _summarize(fitted, sample, traffic.sums[1, traffic.key == key].sum() / len(sample))
            # Moments may be negative, so they go in the channel for totals.
            sums = np.vstack([np.ones((CHANNELS - 1, len(summary))), summary])
            under = np.full(len(summary), key)
            tallies.append(Tally(under, under, np.arange(len(summary)), sums))
    return join(tallies)
