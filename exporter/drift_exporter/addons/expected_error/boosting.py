"""Boosted trees learn how large a regression's error is, from its inputs. LightGBM is imported at first use.

The method is NannyML's direct loss estimation: a second model predicts the first one's loss.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from drift_exporter.stats.counts import Floats

# Stopping early would suit single errors. Their mean suffers more from too few trees than from too many.
_TREES = 150
_OPTIONS = {
    "learning_rate": 0.1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def fit_trees(inputs: Floats, losses: Floats, categorical: Sequence[int]) -> str:
    """Return trees, as text, that predict the losses from inputs of [row, column].

    >>> size = np.arange(1000.0)[:, None]
    >>> trees = fit_trees(size, 5.0 * (size[:, 0] >= 500), [])
    >>> predictor(trees)(np.array([[100.0], [900]])).round(1).tolist()
    [0.0, 5.0]
    """
    import lightgbm

    # Losses are held in four bytes, so they are put on a scale that suits those.
    unit = float(losses.mean()) or 1.0
    rows = lightgbm.Dataset(inputs, losses / unit, categorical_feature=list(categorical))
    return f"{unit!r}\n{lightgbm.train(_OPTIONS, rows, _TREES).model_to_string()}"


@lru_cache(maxsize=50)
def predictor(trees: str) -> Callable[[Floats], Floats]:
    import lightgbm

    unit, _, text = trees.partition("\n")
    model = lightgbm.Booster(model_str=text)
    return lambda inputs: np.maximum(np.asarray(model.predict(inputs, num_threads=1)), 0) * float(unit)
