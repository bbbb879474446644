"""Change detectors from river run on the stream of review errors."""

import sys
from collections.abc import Sequence

import numpy as np

from drift_exporter.stats.counts import Flags, Floats

DETECTORS = ("adwin", "ddm", "page_hinkley")
MOST_PER_STEP = 500
DDM_WARM_REVIEWS = 300
DDM_WARM_ERRORS = 20


def replay(slots: Floats, seed: int) -> Flags:
    """Turn one step's counts [arrival slot, (disagree, agree)] into errors, in order of arrival.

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
    """ADWIN (Bifet and Gavaldà, 2007), DDM (Gama and others, 2004) and Page-Hinkley (Page, 1954).

    Each starts afresh after an event, so one change is one event.

    >>> detectors = Detectors()
    >>> detectors.feed(np.arange(1000) % 20 == 0), detectors.feed(np.arange(300) % 2 == 0)
    ([], ['adwin', 'ddm', 'page_hinkley'])
    """

    def __init__(self, names: Sequence[str] = DETECTORS) -> None:
        from river import drift

        self._names = names
        self._adwin = drift.ADWIN(delta=0.02)
        self._ddm = drift.binary.DDM(drift_threshold=4)
        self._ddm_errors = 0
        # With river's forgetting, the sum stops sinking on a steady stream, and noise alone trips it.
        self._page_hinkley = drift.PageHinkley(delta=0.02, threshold=25, alpha=1, mode="up")

    def feed(self, errors: Flags) -> list[str]:
        """Return the names of the detectors that saw the error rate rise in this batch."""
        stream = errors.tolist()
        updates = {"adwin": self._adwin_rose, "ddm": self._ddm_rose, "page_hinkley": self._page_hinkley_rose}
        risen = []
        for name in self._names:
            rises = list(map(updates[name], stream))  # A detector must see every review, even after a rise.
            if any(rises):
                risen.append(name)
        return risen

    def _adwin_rose(self, error: bool) -> bool:
        before = self._adwin.estimation
        self._adwin.update(error)
        return bool(self._adwin.drift_detected and self._adwin.estimation > before)

    def _ddm_rose(self, error: bool) -> bool:
        # DDM goes by the lowest rate it has seen. Until there are some errors, that is 0 with no spread.
        self._ddm_errors += error
        self._ddm.warm_start = DDM_WARM_REVIEWS if self._ddm_errors >= DDM_WARM_ERRORS else sys.maxsize
        self._ddm.update(error)
        if self._ddm.drift_detected:
            self._ddm_errors = 0
        return bool(self._ddm.drift_detected)

    def _page_hinkley_rose(self, error: bool) -> bool:
        self._page_hinkley.update(error)
        return bool(self._page_hinkley.drift_detected)
