"""What a report holds, in plain values. None is undefined. The JSON format is these, field for field."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "info", "investigate", "blind", "page"]
STATUSES: tuple[Status, ...] = ("ok", "info", "investigate", "blind", "page")
"""From the least urgent to the most."""


@dataclass(frozen=True)
class Rate:
    """A share of some events, with its Wilson bounds."""

    share: float | None
    lower: float | None
    upper: float | None
    events: int
    good: int | None = None
    """Left out where rows are weighted, since the share is then not good / events."""


@dataclass(frozen=True)
class Sides:
    name: str
    reference: float | None
    current: float | None


@dataclass(frozen=True)
class Curves:
    """Cumulative shares as (value, share) corners, and the widest gap as (value, reference, current)."""

    reference: list[tuple[float, float]]
    current: list[tuple[float, float]]
    gap: tuple[float, float, float]
    beyond: float
    """The share of current rows outside the reference's range."""


@dataclass(frozen=True)
class Column:
    name: str
    role: str
    group: str
    type: str
    level: int | None
    verdict: str
    moved: str
    psi_small: float
    psi_large: float
    psi: float | None = None
    p_value: float | None = None
    ks: float | None = None
    ks_p_value: float | None = None
    wasserstein: float | None = None
    js: float | None = None
    kl: float | None = None
    other_distances: dict[str, float | None] = field(default_factory=dict)
    impact: float | None = None
    concept_p_value: float | None = None
    concept_distance: float | None = None
    averages: list[Sides] = field(default_factory=list)
    bad_values: list[Sides] = field(default_factory=list)
    bad_values_risen: list[str] = field(default_factory=list)
    bins: list[Sides] = field(default_factory=list)
    curves: Curves | None = field(default=None, metadata={"drawn_only": True})


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str
    group: str | None = None
    """Of a column that should have been measured."""


@dataclass(frozen=True)
class Finding:
    name: str
    subject: str
    tier: Status
    sentence: str


@dataclass(frozen=True)
class Diagnosis:
    state: str
    slice: str
    value: str
    mix: float | None
    rest: float | None
    sentence: str


@dataclass(frozen=True)
class Agreement:
    reference: Rate
    current: Rate
    objective: float | None
    expected: float | None


@dataclass(frozen=True)
class Objective:
    name: str
    target: float | None
    breached: bool
    windows: dict[str, Rate]


@dataclass(frozen=True)
class Share:
    name: str
    reference: Rate
    current: Rate
    shifted: bool


@dataclass(frozen=True)
class Slice:
    name: str
    value: str
    reference: Rate
    current: Rate
    weak: bool


@dataclass(frozen=True)
class Window:
    start: str
    end: str
    rows: int
    status: Status
    verdict: str
    column: str | None
    """The one that drifted most; the next four are its."""
    level: int | None
    psi: float | None
    p_value: float | None
    moved: str
    agreement: Rate | None


@dataclass(frozen=True)
class Trend:
    """Lists have one value for each of `times`."""

    times: list[float]
    psi: dict[str, list[float | None]]
    objectives: dict[str, list[Rate]]
    shares: dict[str, list[Rate]]
    expected: list[float | None]


@dataclass(frozen=True)
class Report:
    name: str
    time: str | None = None
    status: Status = "blind"
    headline: str = ""
    scope: str = ""
    blind: list[str] = field(default_factory=list)
    """Why the rest cannot be trusted to show a problem."""
    notes: list[str] = field(default_factory=list)
    diagnosis: Diagnosis | None = None
    findings: list[Finding] = field(default_factory=list)
    rows: int | None = None
    enough_rows: bool = False
    reference_rows: int | None = None
    confidence: float | None = None
    windows: list[Window] = field(default_factory=list)
    features: list[Column] = field(default_factory=list)
    outputs: list[Column] = field(default_factory=list)
    targets: list[Column] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    agreement: Agreement | None = None
    objectives: list[Objective] = field(default_factory=list)
    shares: list[Share] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)
    quality: list[Sides] = field(default_factory=list)
    method: dict[str, str] = field(default_factory=dict)
    trend: Trend | None = field(default=None, metadata={"drawn_only": True})

    @property
    def columns(self) -> list[Column]:
        return [*self.features, *self.outputs, *self.targets]
