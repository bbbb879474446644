"""All that a reference holds. Each signal fills in its own part."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Generic, TypeVar

from drift_exporter.monitor.windows import Grouped
from drift_exporter.sources.dimensions import Field
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.numeric_bins import NumericBins

Bins = NumericBins | CategoricalBins
Json = dict[str, Any]
Held = TypeVar("Held")


@dataclass(frozen=True)
class Part(Generic[Held]):
    """An add-on's own part of a reference, and how a profile stores it."""

    path: tuple[str, ...]
    """Its keys in the profile's JSON."""
    write: Callable[[Held, bool], Any]
    """Give JSON, or None for nothing. If the flag is set, leave out what may vary in its last digits."""
    read: Callable[[Any], Held]


@dataclass
class Binning:
    """A binning says how values are sorted into bins."""

    columns: dict[str, Bins] = field(default_factory=dict)
    # These three go by the compared column's name.
    targets: dict[str, Bins] = field(default_factory=dict)
    residuals: dict[str, NumericBins] = field(default_factory=dict)
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    in_digits: set[Field] = field(default_factory=set)
    """These categories are written as numbers, so their 1 is not `true`. A profile does not store this."""
    parts: dict[Part[Any], Any] = field(default_factory=dict)
    profile: Json = field(default_factory=dict)
    """What it was read from, if anything. An add-on's part is taken from there when it is first asked for."""

    def get(self, part: Part[Held]) -> Held | None:
        if part not in self.parts:
            stored: Any = self.profile
            for key in part.path:
                stored = stored and stored.get(key)
            if not stored:
                return None
            self.parts[part] = part.read(stored)
        held: Held = self.parts[part]
        return held

    def put(self, part: Part[Held], held: Held) -> None:
        self.parts[part] = held

    def typical_answer(self, compared: str) -> float:
        """Return the size that a regression's right answers have in the reference, to two digits."""
        bins = self.targets.get(compared)
        sizes = [abs(edge.value) for edge in bins.coarse] if isinstance(bins, NumericBins) else []
        return float(f"{fmean(sizes):.2g}") if sizes else 0.0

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
    maturity: int | None = None
    """Nearly all reviews arrived within this many seconds."""
    longest_gaps: dict[str, float] = field(default_factory=dict)
    """These are the longest silences of each stream, in seconds."""
    limits: dict[str, float] = field(default_factory=dict)
    """A period shows how far things stray when all is well. That is keyed by `limits.limit_key`."""
    stored_hash: str = ""
    """A profile's own hash, which also covers the parts of add-ons that are off."""
    # A profile stores none of these.
    compared_values: dict[str, list[Counter[str]]] = field(default_factory=dict)
    """Each compared column has the counts of its actual values, then of its predicted ones."""
    median_delay: int = 0
    """Half of the period's reviews took at most so many seconds."""
    empty_part: str = ""
    """This says so if the period, the training set or a season has no rows."""
    deleted_start: str = ""
    """This says so if retention seems to have taken the period's first rows."""
