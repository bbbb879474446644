"""A text's vocabulary is measured on a bounded sample of each step. No word is kept."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from drift_exporter.addons.text.profile import VOCABULARIES, vocabulary_of
from drift_exporter.addons.text.statistic import (
    BUCKETS,
    Vocabulary,
    buckets_of,
    first_words,
    learn_vocabulary,
    outer_words,
    vocabulary_shift,
)
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Size
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import ColumnType, Derived, OwnTest, Watched
from drift_exporter.signals.sampling import StepSamples
from drift_exporter.sources.dimensions import Excerpt, Field, Length
from drift_exporter.sources.requests import Sample
from drift_exporter.stats.counts import Counts, Integers
from drift_exporter.stats.numeric_bins import numeric_bins
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW

_REFERENCE_TEXTS = 8000
_WINDOW_TEXTS = 3600


def _learn_words(learning: Learning, field: Field) -> Vocabulary:
    rows = learning.places.get(field)
    total = learning.totals[rows] if rows else 0
    if not (rows and total):
        return learn_vocabulary([])
    sample = learning.source.sample_rows(rows, {}, _both_ends(field), _REFERENCE_TEXTS, {0: total})
    return learn_vocabulary(list(map(outer_words, *sample.texts)))


def _both_ends(field: Field) -> list[Excerpt]:
    return [Excerpt(field), Excerpt(field, "ending")]


def _count_outer_words(most_words: int | None, sample: Sample) -> tuple[Integers, Integers, float]:
    return *buckets_of(map(outer_words, *sample.texts), most_words), 0


def _count_first_words(sample: Sample) -> tuple[Integers, Integers, float]:
    return *buckets_of(map(first_words, sample.texts[0])), 0


def _count_words(frame: Frame, field: Field, vocabulary: Vocabulary) -> Counts:
    """Count each window's words in their buckets, read as the reference's were."""
    count: Callable[[Sample], tuple[Integers, Integers, float]]
    if vocabulary.has_only_first_words:
        excerpts = [Excerpt(field)]
        count = _count_first_words
    else:
        excerpts = _both_ends(field)
        count = partial(_count_outer_words, vocabulary.most_words)
    identity = *excerpts, vocabulary.most_words
    return StepSamples(identity, {}, excerpts, _WINDOW_TEXTS, count, BUCKETS).counts(frame)


def _compare_words(frame: Frame, column: Watched) -> OwnTest:
    limits = column.thresholds
    vocabulary = vocabulary_of(frame.plan, column.name)
    counts = _count_words(frame, column.field, vocabulary)
    if vocabulary.has_only_first_words:
        vocabulary = vocabulary._replace(texts=min(frame.reference.rows, _REFERENCE_TEXTS))
    shift = vocabulary_shift(vocabulary, counts)
    distance, p_value = np.where(frame.has_enough_rows, shift, np.nan)
    large = limits["vocabulary_shift"]
    level_by_distance = np.select([distance >= large, 2 * distance >= large], [2.0, 1.0], 0.0)
    is_sure = p_value < limits.p_value / LOOKS_PER_WINDOW
    level = np.where(is_sure, level_by_distance, 0)
    return OwnTest(
        np.where(np.isnan(distance), np.nan, level),
        {"vocabulary": distance},
        sentence=lambda at: (
            "its words changed, as with a new language or topic "
            f"(distance {distance[at]:.2f}, {formats.chance(p_value[at])})"
        ),
        in_brief=lambda at: f"its words, by {distance[at]:.2f}",
        p_values={"vocabulary": p_value},
    )


class Texts(ColumnType):
    name = "text"
    use = "prose"
    derived = Derived(Length, noun="length", blank="empty", blanks="empty texts")

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        for rows, texts in learning.by_place(cls.fields(learning.settings)):
            samples = learning.numbers(rows, [Length(text) for text in texts])
            for text, lengths in zip(texts, samples, strict=True):
                learning.binning.columns[text.name] = numeric_bins(lengths)

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        vocabularies = {text.name: _learn_words(learning, text) for text in cls.fields(plan.settings)}
        reference.binning.put(VOCABULARIES, vocabularies)

    def test(self, column: Watched) -> OwnTest:
        return _compare_words(self.frame, column)

    def sizes(self) -> Iterator[Size]:
        for column in self.columns:
            test = self.tests[column.name]
            is_sure = test.p_values["vocabulary"] < column.thresholds.p_value
            yield Size(column.key, "vocabulary_shift", test.distances["vocabulary"] * is_sure)

    def report(self, report: Report, at: int) -> None:
        if self.columns:
            report.method["Text"] = (
                "Its PSI and charts are of its length in characters. It also drifts when the hashed words "
                f"of a sample are surely {self.thresholds['vocabulary_shift']:g} from the reference's, "
                "or half that for small drift."
            )


SIGNALS = (Texts,)
