"""Texts are compared by which words they use. Words are counted only by their hash, in shared buckets."""

import math
import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from drift_exporter.stats.counts import Counts, Floats, Integers, ratio

BUCKETS = 4096
WORDS_AT_AN_END = 30
# A word that is in fewer texts weighs as if it were in this many, so that a canned message counts for little.
RARE_WORD_SHARE = 0.03
# For the same reason, no text counts for more than this many usual ones, however long it is.
_LONGEST_TEXT = 1.5
_TRIALS = 60
_TEXTS_IN_A_TRIAL = 500
# The trials are few, so they may understate the clumping.
_MARGIN = 1.2
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so two neighbouring letters are a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
# Spaces and punctuation end a word. So do digits, since dates and ids move on.
_WORD = re.compile(r"[^\x00-\x60\x7b-\xbf\u2000-\u206f\u3000-\u303f\ud800-\udfff\uff00-\uff20]+")


def _in_pairs(run: re.Match[str]) -> str:
    """Return each two neighbouring letters of a run as a word."""
    letters = run[0]
    return f" {' '.join(map(str.__add__, letters, letters[1:]))} "


def words_of(text: str | None) -> list[str]:
    """Return a text's words. One of nothing but marks and digits has a word that stands for all such."""
    if not text or text.isspace():
        return []
    return _WORD.findall(_UNSPACED.sub(_in_pairs, text.casefold())) or ["?"]


def outer_words(start: str | None, ending: str | None = None) -> set[str]:
    """Return a text's first and last words. A long text comes as its start and its ending.

    >>> sorted(outer_words("Où est 12? 注文する"))
    ['est', 'où', 'する', '文す', '注文']
    """
    first = words_of(start)
    last = words_of(ending) if ending else first
    return {*first[:WORDS_AT_AN_END], *last[-WORDS_AT_AN_END:]}


def first_words(text: str | None) -> set[str]:
    """Return the words that profiles of format 2 count."""
    return set(words_of(text)[: 2 * WORDS_AT_AN_END])


def buckets_of(texts: Iterable[set[str]], most_words: int | None = None) -> tuple[Integers, Integers]:
    """Return, for each word of each text, the place of that text and the word's bucket.

    Of a text with over `most_words`, those with the lowest hashes count.

    >>> buckets_of(map(outer_words, ["Order 12, my order", None, "order"]))[0].tolist()
    [0, 0, 2]
    """
    found = [sorted(map(zlib.crc32, map(str.encode, words)))[:most_words] for words in texts]
    hashes = np.fromiter(chain.from_iterable(found), np.int64)
    return np.repeat(np.arange(len(found)), list(map(len, found))), hashes % BUCKETS


class Vocabulary(NamedTuple):
    """The hashed words of the reference's texts."""

    buckets: Counts
    """Each bucket counts the texts that use it."""
    clumping: float
    """Words come together, as in repeated texts, so chance moves the distance this many times as far."""
    texts: int | None = None
    """The number of texts that had words."""
    most_words: int | None = None
    """No text counts with more words. A profile of format 2 has neither this nor the number of texts."""

    @property
    def has_only_first_words(self) -> bool:
        """Whether it is from a profile of format 2, so that windows must be read in the same way."""
        return self.texts is None

    @property
    def is_one_text(self) -> bool:
        """Whether all texts had the same words, as those inside a long fixed prompt do."""
        return len(np.unique(self.buckets.rows)) == 2


def _least_share(texts: int, buckets: Floats) -> float:
    """Return the share of all words that a word has, if it is in just enough texts not to be rare."""
    return RARE_WORD_SHARE * texts / max(1.0, float(buckets.sum()))


def learn_vocabulary(texts: Sequence[set[str]]) -> Vocabulary:
    """Count the texts' words. The clumping is what random parts of the texts show, against the rest."""
    with_words = sum(map(bool, texts))
    most_words = math.ceil(_LONGEST_TEXT * sum(map(len, texts)) / with_words) if with_words else None
    places, buckets = buckets_of(texts, most_words)
    whole = np.bincount(buckets, minlength=BUCKETS)
    chance = min(0.5, _TEXTS_IN_A_TRIAL / max(1, len(texts)))
    chosen = np.random.default_rng(0).random((_TRIALS, len(texts))) < chance
    parts = np.array([np.bincount(buckets[part[places]], minlength=BUCKETS) for part in chosen])
    least_share = _least_share(with_words, whole.astype(float))
    distance, error, _ = _distance(Counts.of(whole - parts), Counts.of(parts), least_share)
    errors = ratio(distance, error)
    clumping = _MARGIN * max(1.0, float(np.sqrt(np.mean(np.nan_to_num(errors) ** 2))))
    return Vocabulary(Counts.of(whole), round(clumping, 3), with_words, most_words)


class VocabularyShift(NamedTuple):
    """How far, and how surely, each window's words are from the reference's."""

    distance: Floats
    p_value: Floats


def vocabulary_shift(reference: Vocabulary, current: Counts) -> VocabularyShift:
    """Return `Σ ((c − r)² − v) / m` over the buckets' shares of words, which is 0 by chance alone.

    Here m is the pooled share, but at least that of a word in 3% of texts, and v is what chance adds to the
    square. Like PSI, it is a chi-square divergence.

    >>> usual = [outer_words("where is my order"), outer_words("cancel my order")]
    >>> before = learn_vocabulary(usual * 200)
    >>> after = learn_vocabulary([*usual, outer_words("wo ist mein Paket")] * 100)
    >>> vocabulary_shift(before, after.buckets).distance.round(1).item()
    1.0
    """
    least_share = _least_share(reference.texts or 0, reference.buckets.rows)
    distance, error, freedom = _distance(reference.buckets, current, least_share)
    # Words that come together act as fewer, and chance then has the long tail of a chi-square with as few.
    freedom = freedom / reference.clumping**2
    statistic = freedom + ratio(distance, error * reference.clumping) * np.sqrt(2 * freedom)
    return VocabularyShift(np.maximum(distance, 0), chdtrc(freedom, np.maximum(statistic, 0)))


def _distance(reference: Counts, current: Counts, least_share: float) -> tuple[Floats, Floats, Floats]:
    """Return the distance with its standard error and degrees of freedom, were words independent."""
    noise = sum(
        ratio(side.squares, side.weight.sum(axis=-1, keepdims=True) ** 2) for side in (reference, current)
    )
    rows = reference.rows + current.rows
    pooled = ratio(np.maximum(rows, 1), rows.sum(axis=-1, keepdims=True))
    scale = np.maximum(pooled, least_share)
    distance = (((current.shares - reference.shares) ** 2 - noise * (1 - pooled)) / scale).sum(axis=-1)
    # A bucket that only one text uses adds nothing, either way.
    freedom = ((1 - 1 / np.maximum(rows, 1)) * (pooled / scale) ** 2).sum(axis=-1)
    return distance, np.sum(noise, axis=-1) * np.sqrt(2 * freedom), freedom
