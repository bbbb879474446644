"""DuckDB has no binary search and runs nested CASEs slowly, so it bins by table lookup."""

import math
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from drift_exporter.sources.engines.dialect import Dialect

_SQUARES = 4096
_FEWEST_EDGES = 16
_TAIL_DIVISOR = 25


def grid_lookup(dialect: Dialect, x: str, least: list[float]) -> str | None:
    """The SQL counts the sorted thresholds that x has reached. It is None where a grid would not pay.

    Most squares of a fine grid lie within one bin, so only values that share a square with a threshold need
    comparing. Each step of the mapping is monotone and exactly rounded, so numpy and SQL agree on it.
    """
    if len(least) < _FEWEST_EDGES:
        return None
    # The far tails hold few rows, so they share the squares at the two ends.
    tail = len(least) // _TAIL_DIVISOR
    low, high = least[tail], least[-1 - tail]
    if not 1e-50 < high - low < 1e50:
        return None
    # Roots spread out what a long right tail crowds together. Bins are taken to be equally full.
    offsets, position = np.maximum(np.array(least) - low, 0), f"greatest({x} - {dialect.real(low)}, 0)"
    choices = []
    for _ in range(3):
        scale = float(_SQUARES / offsets[-1 - tail])
        widths = np.diff(offsets[tail : len(least) - tail] * scale)
        choices.append(((1 / np.maximum(1, widths)).mean(), scale, position, offsets * scale))
        offsets, position = np.sqrt(offsets), f"sqrt({position})"
    _, scale, position, places = min(choices, key=lambda choice: choice[0])
    squares = np.floor(np.minimum(places, _SQUARES + 1)).astype(int)
    table = np.searchsorted(squares, np.arange(_SQUARES + 2)).astype(object)
    table[squares] = "NULL"
    square = f"CAST(floor(least({position} * {dialect.real(scale)}, {_SQUARES + 1})) AS BIGINT) + 1"
    return f"COALESCE(('[{','.join(map(str, table))}]'::INTEGER[])[{square}], {_compared(dialect, x, least)})"


def _compared(dialect: Dialect, x: str, least: list[float]) -> str:
    """Values with a bin to themselves are common, so they are tried first."""
    alone = [
        f"WHEN {dialect.real(value)} THEN {bisect_right(least, value)}"
        for value, following in pairwise(least)
        if following == math.nextafter(value, math.inf)
    ]
    counted = f"len(list_filter('{least}'::DOUBLE[], lambda edge: edge <= {x}))"
    return f"CASE {x} {' '.join(alone)} ELSE {counted} END" if alone else counted
