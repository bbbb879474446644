"""A report is what the signals have to say of one window, in plain values. None is undefined."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from drift_exporter.monitor.alerts import Status
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words
from drift_exporter.stats.counts import Floats, Integers
from drift_exporter.stats.wilson import Interval

STATUSES: tuple[Status, ...] = get_args(Status)
"""They run from the least urgent to the most."""
DRAWN_ONLY = {"drawn_only": True}
"""The JSON format has every field of a report and of its records, but those with this metadata."""


def most_urgent(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="ok")


@dataclass(frozen=True)
class Rate:
    """A rate is a share of some events, with its Wilson bounds."""

    share: float | None
    lower: float | None
    upper: float | None
    events: int
    good: int | None = None
    """It is left out where rows are weighted, since the share is then not good / events."""

    @classmethod
    def of(cls, plan: Plan, interval: Interval, at: int) -> "Rate":
        share, lower, upper, events = (formats.value_at(part, at) for part in interval)
        good = round((share or 0) * (events or 0)) if plan.settings.predictions.weight is None else None
        return cls(share, lower, upper, round(events or 0), good)

    @property
    def bounds(self) -> str:
        spelled = f"{formats.percent(self.lower)} to {formats.percent(self.upper)}"
        return formats.UNDEFINED if self.share is None else spelled

    @property
    def fraction(self) -> str:
        good = formats.percent(self.share) if self.good is None else f"{self.good:,}"
        return f"{good} of {self.events:,}" if self.events else "none"


@dataclass(frozen=True)
class Change:
    name: str
    reference: float | None
    current: float | None


class Cell(NamedTuple):
    text: str
    status: Status | None = None
    rate: Rate | None = None
    """A page may draw this interval beside the text."""


Row = dict[str, str | Cell]
"""A row maps headings to cells. A heading that starts with # is of numbers."""

Tile = tuple[str, str | Cell, str]
"""One of the few numbers to see first: a name, a value, and a note of one or more lines."""


class Trend(NamedTuple):
    """A trend is one line of a chart, with a value for each window."""

    chart: str
    name: str
    values: Floats | Interval
    """An interval is drawn as a band around its line."""
    level: tuple[str, float | None] = ("", None)
    """The chart marks this named value."""
    is_share: bool = True


class History(NamedTuple):
    times: Integers
    trends: list[Trend]

    @classmethod
    def joined(cls, parts: Sequence["History"]) -> "History":
        trends = []
        for pieces in zip(*(part.trends for part in parts), strict=True):
            values = np.hstack([piece.values for piece in pieces])
            trends.append(pieces[-1]._replace(values=Interval(*values) if values.ndim > 1 else values))
        return cls(np.concatenate([part.times for part in parts]), trends)


class WordedFinding(NamedTuple):
    name: str
    subject: str
    tier: Status
    words: Words

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.subject


@dataclass(eq=False)
class Report:
    name: str
    time: str | None = None
    status: Status = "blind"
    headline: str = ""
    scope: str = ""
    blind: list[str] = field(default_factory=list)
    """These say why the rest cannot be trusted to show a problem."""
    notes: list[str] = field(default_factory=list)
    rows: int | None = None
    enough_rows: bool = False
    reference_rows: int | None = None
    confidence: float | None = None
    method: dict[str, str] = field(default_factory=dict)
    findings: list[WordedFinding] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    """These are the signals' own fields of the JSON format."""
    remarks: list[str] = field(default_factory=list, metadata=DRAWN_ONLY)
    tiles: list[Tile] = field(default_factory=list, metadata=DRAWN_ONLY)
    tables: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list), metadata=DRAWN_ONLY)
    history: History | None = field(default=None, metadata=DRAWN_ONLY)
    is_live: bool = field(default=False, metadata=DRAWN_ONLY)
    """It is what the running monitor sees, so the advice in its messages applies."""
    is_stale: bool = field(default=False, metadata=DRAWN_ONLY)
    """Its numbers are from before a refresh that failed."""
    runbook_url: str | None = field(default=None, metadata=DRAWN_ONLY)
    config: Path | None = field(default=None, metadata=DRAWN_ONLY)
    """The file that the commands in its advice must read."""
    may_page: bool = field(default=True, metadata=DRAWN_ONLY)
    """It is False for a monitor whose breaches go to chat only."""

    def add(self, fact: str, record: object, table: str, *rows: Row) -> None:
        """This lists a record in the JSON format, and shows it as rows of a table."""
        self.facts.setdefault(fact, []).append(record)
        self.tables[table] += rows

    @property
    def interval_heading(self) -> str:
        return f"{formats.setting(self.confidence or 0)} interval"
