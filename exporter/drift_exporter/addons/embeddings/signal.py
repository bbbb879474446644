"""An embedding's drift is measured on a bounded sample of each step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from drift_exporter.addons.embeddings.profile import EMBEDDINGS
from drift_exporter.addons.embeddings.statistic import (
    EmbeddingReference,
    embedding_drift,
    fit_embedding,
    moments,
)
from drift_exporter.monitor.cache.spans import Counting
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.measures import bad_values, missing_values
from drift_exporter.signals.columns.watched import ColumnType, OwnTest, Watched
from drift_exporter.sources.dimensions import Everything, Field
from drift_exporter.sources.requests import Rows, Source, Steps, Tally
from drift_exporter.sources.tallies import join
from drift_exporter.stats.counts import CHANNELS, Counts, Floats

SAMPLE_VECTORS = 2_000
VECTORS_PER_STEP = 100
_VECTORS_PER_PART = 30
_STEPS_AT_ONCE = 12
# A summary begins with this many counts, of the readable and the unreadable vectors.
_READABLE_AND_NOT = 2


def _fitted(plan: Plan) -> dict[str, EmbeddingReference]:
    return plan.binning.get(EMBEDDINGS) or {}


def _of_the_commonest_length(vectors: Sequence[Floats]) -> list[Floats]:
    lengths = Counter(len(vector) for vector in vectors if len(vector))
    if not lengths:
        return []
    commonest, _ = lengths.most_common(1)[0]
    return [vector for vector in vectors if len(vector) == commonest]


class Embeddings(ColumnType):
    name = "embedding"
    use = "vector"

    @classmethod
    def can_sample(cls, plan: Plan, column_name: str) -> bool:
        return column_name in _fitted(plan)

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        fitted = {}
        for column in cls.fields(learning.settings):
            rows = learning.places.get(column)
            if not rows:
                continue
            _, vectors = learning.source.sample_vectors(rows, column, None, SAMPLE_VECTORS)
            alike = _of_the_commonest_length(vectors)
            if len(alike) > 1:
                fitted[column.name] = fit_embedding(np.array(alike))
        learning.binning.put(EMBEDDINGS, fitted)

    def test(self, column: Watched) -> OwnTest:
        frame = self.frame
        fitted = _fitted(self.plan)[column.name]
        read = partial(_summarize_steps, frame.cut.source, column.field, fitted)
        counting = Counting((column.field, fitted.mean.tobytes()), "predictions", read)
        summary_size = len(_summarize(fitted, [], 1))
        summaries = frame.cut.sampled(counting, summary_size).total
        counted, summed = np.split(summaries, [_READABLE_AND_NOT], axis=-1)
        drift = embedding_drift(fitted, summed)._asdict()
        distances = {name: np.where(frame.has_enough_rows, values, np.nan) for name, values in drift.items()}
        level = distances.pop("level")
        missing = missing_values(frame, column)
        # The sample holds no NULLs, and the invalid share is of all rows.
        invalid = counted[:, 1] * np.nan_to_num(1 - missing.share)
        readable_or_not = Counts.of(np.column_stack([counted.sum(axis=-1) - invalid, invalid]))
        return OwnTest(
            level,
            distances,
            sentence=lambda _: "far from the reference",
            in_brief=partial(_in_brief, distances["cosine"]),
            bad_values={"missing": missing, "invalid": bad_values(column, np.zeros(1), readable_or_not)},
        )

    def report(self, report: Report, at: int) -> None:
        if self.columns:
            report.method["Embeddings"] = (
                "They drift when a sample's centroid or spread is much further from the reference's "
                "than random parts of the reference are from each other."
            )


def _in_brief(cosines: Floats, at: int) -> str:
    cosine = formats.value_at(cosines, at)
    return "" if cosine is None else f"centroid moved by cosine {formats.amount(cosine, 2)}"


def _summarize(fitted: EmbeddingReference, sample: Sequence[Floats], stands_for: float) -> Floats:
    """Return sums that add across samples: the readable vectors, the unreadable ones, then the moments."""
    readable = np.array([vector for vector in sample if len(vector) == fitted.mean.size])
    return np.append([len(readable), len(sample) - len(readable)], moments(fitted, readable, stands_for))


def _sample_size(steps: Steps | None) -> int:
    if steps is None:
        return SAMPLE_VECTORS
    return VECTORS_PER_STEP if steps.parts == 1 else _VECTORS_PER_PART


def _summarize_steps(
    source: Source, field: Field, fitted: EmbeddingReference, rows: Rows, steps: Steps | None
) -> Tally:
    """Summarize a sample of each step. Without steps, one sample stands for all the rows."""
    traffic = source.count(rows, [Everything()], steps)
    busy_keys = np.unique(traffic.key).tolist()
    tallies = []
    for first in range(0, len(busy_keys), _STEPS_AT_ONCE):
        batch = busy_keys[first : first + _STEPS_AT_ONCE]
        part = rows
        if steps:
            part = replace(rows, start=batch[0] * steps.length, end=(batch[-1] + 1) * steps.length)
        keys, vectors = source.sample_vectors(part, field, steps, _sample_size(steps))
        for key in np.unique(keys):
            sample = [vectors[index] for index in np.flatnonzero(keys == key)]
            weight = traffic.sums[1, traffic.key == key].sum()
            tallies.append(_as_tally(key, _summarize(fitted, sample, weight / len(sample))))
    return join(tallies)


def _as_tally(key: int, summary: Floats) -> Tally:
    # Moments may be negative, so they go in the channel for totals.
    sums = np.vstack([np.ones((CHANNELS - 1, len(summary))), summary])
    keys = np.full(len(summary), key)
    return Tally(keys, keys, np.arange(len(summary)), sums)


SIGNALS = (Embeddings,)
