"""What a monitor compares with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.windows import Grouped
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.embedding import EmbeddingReference
from drift_exporter.stats.numeric_bins import NumericBins

Bins = NumericBins | CategoricalBins


@dataclass(frozen=True)
class Binning:
    """How values are sorted into bins. The reference decides it."""

    columns: Mapping[str, Bins] = field(default_factory=dict)
    embeddings: Mapping[str, EmbeddingReference] = field(default_factory=dict)
    score: NumericBins | None = None
    # These three go by the compared column's name.
    targets: Mapping[str, Bins] = field(default_factory=dict)
    residuals: Mapping[str, NumericBins] = field(default_factory=dict)
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reference:
    binning: Binning
    origin: str
    rows: int
    predictions: Sheet
    """By season on the first axis: the ordinary one, then the config's. A training set has only one."""
    reviews: Sheet = field(default_factory=dict)
    slices: Mapping[str, Grouped] = field(default_factory=dict)
    maturity: int | None = None
    """Seconds within which nearly all reviews arrived."""
    longest_gaps: Mapping[str, float] = field(default_factory=dict)
    """The longest silences of `predictions` and `labels`, in seconds."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """What `freeze` learned of how far things stray when all is well, by `limits.limit_key`."""
    empty_parts: tuple[str, ...] = ()
    """A sentence for each part that has no rows: the period, the training set or a season."""
