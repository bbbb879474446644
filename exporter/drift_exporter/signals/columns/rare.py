"""Categories too rare for a bin each are counted by their hash, and are named once they grow common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.monitor.frame import Frame
from drift_exporter.signals.columns.watched import Watched
from drift_exporter.sources.dimensions import Everything
from drift_exporter.stats.categorical_bins import LEAST_SHARE, CategoricalBins, spread_other
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.streams import Stream

_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class RareValues:
    frame: Frame
    stream: Stream
    column: Watched
    bins: CategoricalBins
    coarse: tuple[Counts, Counts]

    @cached_property
    def spread(self) -> tuple[Counts, Counts, Floats]:
        """Each side has `(other)` spread over more bins, by which chance alone adds so much to the PSI."""
        before, now = (side.filled for side in self.frame.sides(self.stream, self.column.rare_key))
        return spread_other(*self.coarse, before, now)

    def with_grown(self, drifted: Flags) -> tuple[Sequence[str], Counts, Counts]:
        """Where the column has drifted, the values that grew leave `(other)` for bins just before it."""
        before, now = (Counts(np.broadcast_to(side.sums, self.coarse[1].sums.shape)) for side in self.coarse)
        if not drifted.any():
            return [], before, now
        names, counts = self._frequent()
        usual = np.array([self.bins.rare_share(name) for name in names])
        rows, weight = (part.sum(axis=-1, keepdims=True) for part in (now.rows, now.weight))
        share = ratio(counts.weight, weight)
        is_sure = (share - usual) * rows > _STANDARD_ERRORS * np.sqrt(share * rows)
        grew = drifted[:, None] & (share >= LEAST_SHARE) & is_sure
        kept = np.flatnonzero(grew.any(axis=0))
        own = before.sums.sum(axis=-1, keepdims=True) * usual * grew, counts.sums * grew
        first, second = (
            _taken_from_other(*side) for side in zip((before, now), (x[..., kept] for x in own), strict=True)
        )
        return [names[at] for at in kept], first, second

    def _frequent(self) -> tuple[list[str], Counts]:
        """This takes another pass over the window's rows."""
        every = self.frame.cut.grouped(self.stream, self.column.field, Everything(), "extended")
        names = [name for name in every.names if name is not None and name not in self.bins.values]
        return names, every.aligned(tuple(names)).sum(-1)


def _taken_from_other(counts: Counts, own: Floats) -> Counts:
    named, other, missing = np.split(counts.sums, [-2, -1], axis=-1)
    rest = other - own.sum(axis=-1, keepdims=True)
    return Counts(
        np.concatenate([named, own, np.where(rest[:1] >= 0.5, np.maximum(rest, 0), 0), missing], axis=-1)
    )
