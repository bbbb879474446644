"""These classes are all that a reference holds. Each signal fills in its own part."""

from collections import Counter
from dataclasses import dataclass, field

from drift_exporter.monitor.windows import Grouped
from drift_exporter.sources.dimensions import Field
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.embedding import EmbeddingReference
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.stats.vocabulary import Vocabulary

Bins = NumericBins | CategoricalBins


@dataclass
class Binning:
    """A binning says how values are sorted into bins."""

    columns: dict[str, Bins] = field(default_factory=dict)
    embeddings: dict[str, EmbeddingReference] = field(default_factory=dict)
    score: NumericBins | None = None
    pairs: list[tuple[str, str]] = field(default_factory=list)
    """These columns may go together. The first of each pair is numeric."""
    error_model: str | None = None
    """These trees, in LightGBM's text, predict the size of a regression's error."""
    # These three go by the compared column's name.
    targets: dict[str, Bins] = field(default_factory=dict)
    residuals: dict[str, NumericBins] = field(default_factory=dict)
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    in_digits: set[Field] = field(default_factory=set)
    """These categories are written as numbers, so their 1 is not `true`. A profile does not store this."""

    def known_classes(self, compared: str) -> tuple[str, ...]:
        """Return the classes of a compared column that the reference holds. A regression has none."""
        bins = self.targets.get(compared)
        reviewed = (*bins.values, *(bins.known or ())) if isinstance(bins, CategoricalBins) else ()
        return tuple(sorted({*self.classes.get(compared, ()), *reviewed}))


@dataclass
class Reference:
    binning: Binning
    origin: str
    rows: int
    predictions: dict[str, Counts]
    """The first axis is the season: the ordinary one, then the config's. A training set has only one."""
    reviews: dict[str, Counts] = field(default_factory=dict)
    slices: dict[str, Grouped] = field(default_factory=dict)
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)
    maturity: int | None = None
    """Nearly all reviews arrived within this many seconds."""
    longest_gaps: dict[str, float] = field(default_factory=dict)
    """These are the longest silences of `predictions` and `labels`, in seconds."""
    limits: dict[str, float] = field(default_factory=dict)
    """A period shows how far things stray when all is well. That is keyed by `limits.limit_key`."""
    # A profile stores none of these.
    compared_values: dict[str, list[Counter[str]]] = field(default_factory=dict)
    """Each compared column has the counts of its actual values, then of its predicted ones."""
    median_delay: int = 0
    """Half of the period's reviews took at most so many seconds."""
    empty_part: str = ""
    """This says so if the period, the training set or a season has no rows."""
    deleted_start: str = ""
    """This says so if retention seems to have taken the period's first rows."""
