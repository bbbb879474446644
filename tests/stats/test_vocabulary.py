import codecs
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chi2_contingency

from drift_exporter.addons.text.statistic import (
    BUCKETS,
    Vocabulary,
    buckets_of,
    learn_vocabulary,
    outer_words,
    vocabulary_shift,
)
from drift_exporter.stats.counts import Counts
from tests.models import prose


def buckets(texts, most_words=None):
    return buckets_of(map(outer_words, texts), most_words)[1]


def learned(texts):
    return learn_vocabulary(list(map(outer_words, texts)))


def shift_of(reference, texts):
    counts = np.bincount(buckets(texts, reference.most_words), minlength=BUCKETS)
    return vocabulary_shift(reference, Counts.of(counts))


def test_the_distance_is_chi_square_beyond_its_freedom():
    random = np.random.default_rng(0)
    table = np.array(
        [random.multinomial(rows, random.dirichlet(np.full(50, 30))) for rows in (90_000, 30_000)]
    )
    test = chi2_contingency(table)
    shift = vocabulary_shift(Vocabulary(Counts.of(table[0]), 1), Counts.of(table[1]))
    assert shift.distance == approx((test.statistic - test.dof) * (1 / 90_000 + 1 / 30_000), rel=0.01)


@pytest.mark.parametrize("kinds", [5, 40, 1000])
def test_unchanged_texts_stay_within_chance_however_often_they_repeat(kinds):
    random, texts = np.random.default_rng(0), prose("python")[:kinds]
    reference = learned(random.choice(texts, 3000))
    shifts = [shift_of(reference, random.choice(texts, 500)) for _ in range(60)]
    assert not any(distance >= 0.015 and p_value < 0.01 / 24 for distance, p_value in shifts)


def test_numbers_and_case_are_no_vocabulary_and_letters_are():
    text = "Order 1234 was sent on 2026-03-02"
    assert set(buckets([text])) == set(buckets(["ORDER 7 was sent on 2027-11-30"]))
    assert not set(buckets([text])) & set(buckets([codecs.encode(text, "rot13")]))


def test_a_long_text_counts_by_its_first_and_last_thirty_words():
    words = [first + second for first in "abcdefghij" for second in "abcdefghij"]
    assert outer_words(" ".join(words)) == {*words[:30], *words[-30:]}
    assert outer_words(" ".join(words[:50]), " ".join(words[60:])) == {*words[:30], *words[-30:]}


@pytest.mark.parametrize("words", [1, 5, 15, 30, 60])
def test_a_canned_message_of_any_length_in_2_percent_of_texts_is_no_large_drift(words):
    random = np.random.default_rng(0)
    reference = learned(random.choice(prose("python"), 5000))
    texts = random.choice(prose("python"), 1000)
    texts[::50] = " ".join("".join(random.choice(list("qxz"), 8)) for _ in range(words))
    assert shift_of(reference, texts).distance < 0.03


def test_a_new_topic_in_a_fifth_of_texts_is_nearly_always_large_drift():
    random = np.random.default_rng(0)
    reference = learned(random.choice(prose("python"), 5000))
    legal = re.split(r"[.;]\s", (Path(__file__).parents[2] / "LICENSE").read_text())
    windows = ([*random.choice(prose("python"), 800), *random.choice(legal, 200)] for _ in range(20))
    assert sum(shift_of(reference, texts).distance >= 0.03 for texts in windows) >= 18
