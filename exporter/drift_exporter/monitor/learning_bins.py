"""Finds the bins from a bounded sample of the reference's values."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.reference import Binning, Bins
from drift_exporter.sources.dimensions import Everything, Field, Quantity, Residual
from drift_exporter.sources.requests import Rows, Source
from drift_exporter.stats.categorical_bins import MOST_KNOWN, categorical_bins
from drift_exporter.stats.embedding import EmbeddingReference, fit_embedding
from drift_exporter.stats.numeric_bins import NumericBins, numeric_bins, score_bins

SAMPLE_ROWS = 100_000
SAMPLE_VECTORS = 2_000
MOST_CLASSES = 50
_NUMBERS_AT_ONCE = 14


def count_rows(source: Source, rows: Rows) -> int:
    return int(source.count(rows, [Everything()]).sums[0].sum())


def _fit_embedding(source: Source, rows: Rows, field: Field) -> EmbeddingReference | None:
    _, vectors = source.sample_vectors(rows, field, None, SAMPLE_VECTORS)
    lengths = Counter(len(vector) for vector in vectors if len(vector))
    if not lengths or (usual := lengths.most_common(1)[0])[1] < 2:
        return None
    return fit_embedding(np.array([vector for vector in vectors if len(vector) == usual[0]]))


def learn_columns(
    settings: MonitorSettings, source: Source, places: Mapping[Field, Rows], totals: Mapping[Rows, int]
) -> Binning:
    """Bins of the inputs, outputs and score, each from its place. One with no place gets empty bins."""
    fields, watched = Fields(settings), settings.features | settings.outputs
    numeric: dict[Field, list[str | None]] = {fields.score: [None]} if fields.score else {}
    columns: dict[str, Bins] = {}
    embeddings: dict[str, EmbeddingReference] = {}
    categorical = [fields.columns[name] for name, column in watched.items() if column.type == "categorical"]
    counted: dict[Field, Counter[str]] = {}
    for place in totals:
        here = [field for field in categorical if places.get(field) == place]
        counted |= dict(zip(here, source.count_values(place, here, MOST_KNOWN + 1), strict=True))

    for name, column in watched.items():
        field = fields.columns[name]
        rows = places.get(field)
        if column.type == "numeric":
            numeric.setdefault(field, []).append(name)
        elif column.type == "categorical":
            columns[name] = categorical_bins(counted.get(field, {}), totals[rows] if rows else 0)
        elif rows and (fitted := _fit_embedding(source, rows, field)):
            embeddings[name] = fitted

    score = None
    for rows in [*totals, None]:
        here = [field for field in numeric if places.get(field) == rows]
        for low in range(0, len(here), _NUMBERS_AT_ONCE):
            some = here[low : low + _NUMBERS_AT_ONCE]
            samples = source.sample_numbers(rows, some, SAMPLE_ROWS) if rows else [np.zeros(0)] * len(some)
            for field, sample in zip(some, samples, strict=True):
                for user in numeric[field]:
                    if user is None:
                        score = score_bins(sample)
                    else:
                        columns[user] = numeric_bins(sample, watched[user].min, watched[user].max)
    return Binning({name: columns[name] for name in watched if name in columns}, embeddings, score)


def learn_labels(binning: Binning, fields: Fields, source: Source, reviewed: Rows | None) -> Binning:
    """Adds the bins of the labels and residuals, and the classes."""
    targets: dict[str, Bins] = {}
    residuals: dict[str, NumericBins] = {}
    classes: dict[str, tuple[str, ...]] = {}
    for name, pair in fields.compared.items():
        if pair.within is not None:
            quantities: list[Quantity] = [pair.actual, Residual(pair)]
            right, residual = (
                source.sample_numbers(reviewed, quantities, SAMPLE_ROWS) if reviewed else [np.zeros(0)] * 2
            )
            targets[name] = numeric_bins(right)
            residuals[name] = numeric_bins(residual, minimum=0)  # An edge at 0 makes the MAE exact.
        elif reviewed:
            answers, given = source.count_values(reviewed, [pair.actual, pair.predicted], MOST_KNOWN + 1)
            targets[name] = categorical_bins(answers, answers.total())
            seen = sorted(answers.keys() | given.keys())
            classes[name] = tuple(seen[: MOST_CLASSES + 1])
    return replace(binning, targets=targets, residuals=residuals, classes=classes)
