"""Binning by table lookup, for DuckDB, which has no binary search and runs nested CASEs slowly."""

import numpy as np

from drift_exporter.sources.engines.dialect import Dialect

_SQUARES = 4096
_FEWEST_EDGES = 16
_MOST_UNDECIDED = 0.25


def grid_lookup(dialect: Dialect, x: str, least: list[float]) -> str | None:
    """How many of the sorted thresholds x has reached; None where a grid would not pay.

    Most squares of a fine grid lie within one bin, so only values that share a square with a threshold need
    comparing. Each step of the mapping is monotone and exactly rounded, so numpy and SQL agree on it.
    """
    if len(least) < _FEWEST_EDGES or not 1e-50 < least[-1] - least[0] < 1e50:
        return None
    # Roots spread out what a long right tail crowds together. Bins are taken to be equally full.
    offsets, position = np.array(least) - least[0], f"greatest({x} - {dialect.real(least[0])}, 0)"
    for _ in range(3):
        scale = float(_SQUARES / offsets[-1])
        if (1 / np.maximum(1, np.diff(offsets * scale))).mean() < _MOST_UNDECIDED:
            break
        offsets, position = np.sqrt(offsets), f"sqrt({position})"
    else:
        return None
    squares = np.floor(offsets * scale).astype(int)
    table = np.searchsorted(squares, np.arange(_SQUARES + 2)).astype(object)
    table[squares] = "NULL"
    square = f"CAST(floor(least({position} * {dialect.real(scale)}, {_SQUARES + 1})) AS BIGINT) + 1"
    compared = f"len(list_filter('{least}'::DOUBLE[], lambda edge: edge <= {x}))"
    return f"COALESCE(('[{','.join(map(str, table))}]'::INTEGER[])[{square}], {compared})"
