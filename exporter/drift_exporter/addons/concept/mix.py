"""Agreement may fall only because an input moved to where the model is weak, or has never been."""

import numpy as np

from drift_exporter.stats.counts import Counts, Flags, ratio
from drift_exporter.stats.effective_size import effective_counts
from drift_exporter.stats.homogeneity import g_test

# The answer holds back a finding, so the move must be beyond doubt.
_CHANCE = 0.001
_STANDARD_ERRORS = 2
# An end bin that has grown so much holds numbers farther out than the reference's were.
_PILED_UP = 1.5


def mix_explains_fall(reference: Counts, current: Counts, *, is_numeric: bool) -> Flags:
    """Return whether a feature surely moved, and agreement surely held among rows like the reference's.

    The counts are [..., bin, (disagree, agree)]. A number's bins are in order, with the missing last.
    Agreement held if its fall within the bins that both sides share may be 0, and is surely under half
    of its whole fall.

    >>> before = Counts.of([[10, 890], [50, 50]])
    >>> bool(mix_explains_fall(before, Counts.of([[5, 495], [250, 250]]), is_numeric=False))
    True
    >>> bool(mix_explains_fall(before, Counts.of([[5, 495], [450, 50]]), is_numeric=False))
    False
    """
    before = effective_counts(reference)
    now = effective_counts(current)
    old_rows = before.sum(axis=-1)
    new_rows = now.sum(axis=-1)
    has_moved = g_test(old_rows, new_rows).p_value < _CHANCE

    old_mix = reference.sum(-1).shares
    new_mix = current.sum(-1).shares
    is_alike = (old_rows > 0) & (new_rows > 0)
    if is_numeric:
        ends = [0, -2]
        is_alike[..., ends] &= new_mix[..., ends] <= _PILED_UP * old_mix[..., ends]
    mix = np.where(is_alike, new_mix, 0)
    mix = ratio(mix, mix.sum(axis=-1, keepdims=True))

    falls = np.where(is_alike, reference.shares[..., 1] - current.shares[..., 1], 0)
    # One more review of each kind keeps a small bin that always agrees from passing for certain.
    pooled = (before[..., 1] + now[..., 1] + 1) / (old_rows + new_rows + 2)
    variances = np.where(is_alike, pooled * (1 - pooled) * ratio(old_rows + new_rows, old_rows * new_rows), 0)
    fall_within = (mix * falls).sum(axis=-1)
    margin = _STANDARD_ERRORS * np.sqrt((mix**2 * variances).sum(axis=-1))
    whole_fall = reference.sum(-2).shares[..., 1] - current.sum(-2).shares[..., 1]
    has_held = (fall_within < margin) & (fall_within + margin < whole_fall / 2)
    explains: Flags = has_moved & is_alike.any(axis=-1) & has_held
    return explains
