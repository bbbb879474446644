"""Rows of two samples are sorted into small groups that are alike in all the inputs that matter.

Inputs matter if they tell the target, or tell the samples apart. So rows are placed by two scores, a fitted
target and a fitted sample, as in double score matching. Where either fit is right, the samples' targets
within a group differ only by chance or by a changed relation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from drift_exporter.stats.counts import Flags, Floats, Integers

# Smaller groups lose rows for want of both samples, and larger ones let the inputs differ.
_GROUP_ROWS = 10
_KNOTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_MOST_CATEGORIES = 300
# Pairs are many, so they are tried for the strongest inputs alone, and with few levels of each.
_MOST_PAIRED = 8
_PAIRED_LEVELS = 6
# An input that tells little may show only once stronger ones are allowed for.
_ROUNDS = 4
_CHANCE = 0.001
# These bound the time that a fit takes, and how much noise it learns.
_MOST_TERMS = 700
_ROWS_PER_TERM = 5
_MOST_SCORES = 3
_NUMERIC_LEVELS = 10
_RANK_BINS = 100
# A variance or a width up to this is only rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Variable:
    """A column of both samples: numbers with NaN for the missing, or categories numbered by frequency."""

    values: Floats
    is_numeric: bool

    def bins(self, count: int, among: Flags | None = None) -> Integers:
        """Return each row's quantile bin, or its category. Missing and rare values get the number `count`."""
        if not self.is_numeric:
            return np.minimum(self.values, count).astype(np.int64)
        is_known = ~np.isnan(self.values)
        known = self.values[is_known if among is None else is_known & among]
        edges = np.quantile(known, np.arange(1, count) / count, method="lower") if known.size else known
        # A value that fills several quantiles gets a bin of its own.
        places = np.searchsorted(edges, self.values, "left") + np.searchsorted(edges, self.values, "right")
        return np.where(is_known, places // 2, count)

    @cached_property
    def levels(self) -> Integers:
        """The bins by which its bearing on something else is tried."""
        return self.bins(_NUMERIC_LEVELS if self.is_numeric else _MOST_CATEGORIES)

    def line(self) -> Floats:
        """Return [row, 1] of standardised numbers. Outliers are pulled in, so as not to sway a fit."""
        known = self.values[~np.isnan(self.values)]
        if not known.size:
            return np.zeros((len(self.values), 1))
        low, middle, high = np.quantile(known, [0.002, 0.5, 0.998])
        centred = np.nan_to_num(np.clip(self.values, low, high) - middle)
        centred /= abs(centred).max() or 1  # Squares of huge numbers would overflow.
        standard: Floats = centred[:, None] / (centred.std() or 1)
        return standard

    def terms(self) -> Floats:
        """Return [row, term], whose weighted sums are any broken line, or any effect of each category."""
        if not self.is_numeric:
            return indicators(self.levels)
        line = self.line()
        hinges = np.maximum(line - np.unique(np.quantile(line, _KNOTS)), 0)
        return np.column_stack([line, hinges, np.isnan(self.values)])

    def few_terms(self) -> Floats:
        """Return [row, term] of a straight line, or of the commonest categories."""
        return self.line() if self.is_numeric else indicators(self.bins(_PAIRED_LEVELS))


@dataclass(frozen=True)
class _Pair:
    """Two inputs that may act together, as an area does with its town's price."""

    first: Variable
    second: Variable

    @cached_property
    def levels(self) -> Integers:
        return self.first.bins(_PAIRED_LEVELS) * (_PAIRED_LEVELS + 1) + self.second.bins(_PAIRED_LEVELS)

    def terms(self) -> Floats:
        first = self.first.few_terms()
        second = self.second.few_terms()
        products = first[:, :, None] * second[:, None, :]
        return np.column_stack([first, second, products.reshape(len(first), -1)])


def indicators(levels: Integers) -> Floats:
    """Return [row, level], with a 1 under each row's level. Levels that no row has are left out."""
    return np.asarray(levels[:, None] == np.unique(levels), float)


def strata(inputs: Sequence[Variable], target: Variable, is_current: Flags) -> Integers:
    """Return the number of each row's group.

    >>> x = Variable(np.repeat([1.0, 2.0], 50), is_numeric=True)
    >>> groups = strata([x], x, np.arange(100) % 2 == 0)
    >>> len(set(groups[:50])), len(set(groups[50:])), len(set(groups))
    (1, 1, 2)
    """
    # Ranks keep a heavy tail from taking all the groups, and the numbers keep a sum of inputs a sum.
    told = np.column_stack([target.line(), _ranks(target)]) if target.is_numeric else target.terms()
    scores = [_fitted(inputs, told), _fitted(inputs, np.asarray(is_current[:, None], float))]
    return _groups(np.hstack(scores))


def _ranks(variable: Variable) -> Floats:
    return Variable(variable.bins(_RANK_BINS).astype(float), is_numeric=True).line()


def _fitted(inputs: Sequence[Variable], told: Floats) -> Floats:
    """Return [row, score] of a least-squares fit of `told`, on the inputs that bear on it."""
    told = told - told.mean(axis=0)
    told = told / (np.sqrt((told**2).sum(axis=1).mean()) or 1)
    inputs = [*inputs, *_sums(inputs, told)]
    strongest = sorted(inputs, key=lambda variable: _chance_of_bearing(variable.levels, told))
    pairs = [_Pair(*both) for both in combinations(strongest[:_MOST_PAIRED], 2)]
    most_terms = min(_MOST_TERMS, len(told) / _ROWS_PER_TERM)
    fit = np.zeros_like(told)
    design = np.ones((len(told), 1))
    unused: list[Variable | _Pair] = list(strongest)
    for turn in range(_ROUNDS):
        if turn == 1:  # Before this, any pair would pass on the strength of one half.
            unused += pairs
        chances = np.array([_chance_of_bearing(candidate.levels, told - fit) for candidate in unused])
        bearing = np.argsort(chances, kind="stable")[: (chances < _CHANCE).sum()]
        blocks = [design]
        for place in bearing:
            if sum(block.shape[1] for block in blocks) < most_terms:
                blocks.append(unused[place].terms())
        unused = [candidate for candidate, chance in zip(unused, chances, strict=True) if chance >= _CHANCE]
        if len(blocks) > 1:
            design = np.hstack(blocks)
            fit = _least_squares(design, told)
    return _leading(fit)


def _sums(inputs: Sequence[Variable], told: Floats) -> list[Variable]:
    """Return the best weighted sums of the numbers, since many that each tell too little may tell a lot."""
    numbers = [variable for variable in inputs if variable.is_numeric]
    if not _MOST_PAIRED < len(numbers) < len(told) / _ROWS_PER_TERM:
        return []
    design = np.column_stack([np.ones(len(told)), *(variable.line() for variable in numbers)])
    return [Variable(score, is_numeric=True) for score in _leading(_least_squares(design, told)).T]


def _least_squares(design: Floats, told: Floats) -> Floats:
    # A trace of ridge settles terms that repeat each other.
    gram = design.T @ design + 1e-6 * np.eye(design.shape[1])
    fit: Floats = design @ np.linalg.solve(gram, design.T @ told)
    return fit


def _leading(fit: Floats) -> Floats:
    """Return the principal components of a fit of many classes."""
    scores: Floats = fit @ np.linalg.eigh(fit.T @ fit).eigenvectors[:, -_MOST_SCORES:]
    return scores


def _chance_of_bearing(levels: Integers, residuals: Floats) -> float:
    """Return the p-value of an analysis of variance, for the column of residuals that differs most."""
    rows = np.bincount(levels)
    used = rows > 0
    statistics = [
        (np.bincount(levels, column)[used] ** 2 / rows[used]).sum() / column.var()
        for column in residuals.T
        if column.var() > _ROUNDING  # An exact fit leaves only rounding.
    ]
    if not statistics or used.sum() < 2:
        return 1
    largest = max(statistics)
    p_value = float(chdtrc(used.sum() - 1, largest) * len(statistics))
    # Where p-values underflow, the larger statistic must still come first.
    return p_value or -float(largest)


def _groups(scores: Floats) -> Integers:
    """Return the leaves of a tree that halves the widest range of scores, so that gaps part the groups."""
    groups = np.zeros(len(scores), np.int64)
    pending = [np.arange(len(scores))]
    number = 0
    while pending:
        rows = pending.pop()
        own = scores[rows]
        low = own.min(axis=0)
        widths = own.max(axis=0) - low
        widest = widths.argmax()
        if len(rows) > _GROUP_ROWS and widths[widest] > _ROUNDING:
            is_low = own[:, widest] < low[widest] + widths[widest] / 2
            pending += [rows[is_low], rows[~is_low]]
        else:
            groups[rows] = number
            number += 1
    return groups
