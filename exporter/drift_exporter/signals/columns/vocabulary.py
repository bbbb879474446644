"""A text's vocabulary is measured on a bounded sample of each step. No word is kept."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.signals.sampling import StepSamples
from drift_exporter.sources.dimensions import Excerpt, Field
from drift_exporter.sources.requests import Sample
from drift_exporter.stats.classification import LOOKS_PER_WINDOW
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.vocabulary import (
    BUCKETS,
    Vocabulary,
    buckets_of,
    first_words,
    learn_vocabulary,
    outer_words,
    vocabulary_shift,
)

_REFERENCE_TEXTS = 8000
_WINDOW_TEXTS = 3600


class VocabularyDrift(NamedTuple):
    distance: Floats
    p_value: Floats
    level: Floats


def learn_words(learning: Learning, field: Field) -> Vocabulary:
    rows = learning.places.get(field)
    if not (rows and (total := learning.totals[rows])):
        return learn_vocabulary([])
    sample = learning.source.sample_rows(rows, {}, _both_ends(field), _REFERENCE_TEXTS, {0: total})
    return learn_vocabulary(list(map(outer_words, *sample.texts)))


def _both_ends(field: Field) -> list[Excerpt]:
    return [Excerpt(field), Excerpt(field, "ending")]


def _count_outer_words(most_words: int | None, sample: Sample) -> tuple[Integers, Integers, float]:
    return *buckets_of(map(outer_words, *sample.texts), most_words), 0


def _count_first_words(sample: Sample) -> tuple[Integers, Integers, float]:
    return *buckets_of(map(first_words, sample.texts[0])), 0


def compare_words(frame: Frame, column: Watched) -> VocabularyDrift:
    limits = column.thresholds
    vocabulary = frame.reference.vocabularies[column.name]
    excerpts = _both_ends(column.field)
    count: Callable[[Sample], tuple[Integers, Integers, float]]
    count = partial(_count_outer_words, vocabulary.most_words)
    if vocabulary.has_only_first_words:
        excerpts = excerpts[:1]
        count = _count_first_words
        vocabulary = vocabulary._replace(texts=min(frame.reference.rows, _REFERENCE_TEXTS))
    identity = *excerpts, vocabulary.most_words
    counts = StepSamples(identity, {}, excerpts, _WINDOW_TEXTS, count, BUCKETS).counts(frame)
    shift = vocabulary_shift(vocabulary, counts)
    distance, p_value = np.where(frame.has_enough_rows, shift, np.nan)
    size = np.where(distance >= limits.vocabulary_shift, 2.0, 2 * distance >= limits.vocabulary_shift)
    level = size * (p_value < limits.p_value / LOOKS_PER_WINDOW)
    return VocabularyDrift(distance, p_value, np.where(np.isnan(distance), np.nan, level))
