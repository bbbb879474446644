"""Change detectors from river, on the stream of review errors."""

import numpy as np

from drift_exporter.stats.counts import Flags, Floats

DETECTORS = ("adwin", "ddm", "page_hinkley")
MOST_PER_STEP = 500


def replay(slots: Floats, seed: int) -> Flags:
    """One step's counts [arrival slot, (disagree, agree)] as errors, in order of arrival.

    The order within a slot is a seeded shuffle. A busy step is thinned to a random 500 of its reviews.

    >>> replay(np.array([[0.0, 2], [1, 0]]), seed=1).tolist()
    [False, False, True]
    """
    random = np.random.default_rng(abs(seed))
    cells = np.maximum(np.rint(slots), 0).astype(np.int64).ravel()
    reviews = int(cells.sum())
    kept = random.choice(reviews, min(reviews, MOST_PER_STEP), replace=False)
    slot, agreed = np.divmod(np.searchsorted(cells.cumsum(), kept, side="right"), 2)
    errors: Flags = agreed[np.argsort(slot, kind="stable")] == 0
    return errors


class Detectors:
    """ADWIN (Bifet and Gavaldà, 2007), DDM (Gama and others, 2004) and Page-Hinkley (Page, 1954)."""

    def __init__(self) -> None:
        from river import drift

        self._adwin = drift.ADWIN(delta=0.01)
        self._ddm = drift.binary.DDM(warm_start=400, drift_threshold=5)
        self._page_hinkley = drift.PageHinkley(delta=0.03, threshold=25, mode="up")

    def feed(self, errors: Flags) -> list[str]:
        """The detectors that saw the error rate rise in this batch."""
        rose = set()
        for error in errors.tolist():
            before = self._adwin.estimation
            self._adwin.update(error)
            self._ddm.update(error)
            self._page_hinkley.update(error)
            if self._adwin.drift_detected and self._adwin.estimation > before:
                rose.add("adwin")
            if self._ddm.drift_detected:
                rose.add("ddm")
            if self._page_hinkley.drift_detected:
                rose.add("page_hinkley")
        return [name for name in DETECTORS if name in rose]
