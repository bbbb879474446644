"""A signal declares findings, and the judge gives a verdict on each."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from drift_exporter.monitor.alerts import ALERTS, Status
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.wording.words import Words
from drift_exporter.stats.counts import Flags

Subject = Hashable
"""What a finding is about: a name, or a typed value whose `str` is what gets published."""
Key = tuple[str, str]
"""A finding's name and subject, as they are published."""


class Mutable(NamedTuple):
    """Something that the config can mute."""

    kind: Literal["column", "share"]
    name: str


@dataclass(frozen=True)
class Finding:
    """A condition that a signal measured, with how the judge is to treat it."""

    name: str
    subject: Subject
    holds: Flags
    """A flag for each window: from a signal the condition, and from the judge whether it stands."""
    words: Callable[[Any, Any, int], Words]
    """A method of the signal that takes the subject and a window's index."""
    must_last: bool = True
    """It starts only after `persist` step ends in a row. Either way, it is held for a quarter of a window."""
    lasts: Flags | None = None
    """Once it stands, it goes on while this weaker condition holds, for up to seven windows."""
    ended: Flags | None = None
    """Windows in which it ends at once, as when reviews clear a drift."""
    muted_with: tuple[Mutable, ...] = ()
    """The condition does not count while any of these is muted."""
    topic: str = ""
    """A page covers the warnings that have its topic."""
    memory: Length = "main"
    """The window that its condition rests on, and that remembers a breach after the page has ended."""
    is_transient: bool = False
    """Its series exists only while it stands."""

    # The judge fills these in.
    signal: Any = None
    is_covered: Flags | None = None
    """Windows in which a page covers it."""

    @property
    def key(self) -> Key:
        return self.name, str(self.subject)

    @property
    def tier(self) -> Status:
        return ALERTS[self.name].tier

    @property
    def identity(self) -> Hashable:
        """Conditions that share this are one episode."""
        return self.signal, self.name, self.subject, self.must_last, self.topic


class Verdict(NamedTuple):
    """The judged findings that are published as one. It stands where any of them does."""

    parts: list[Finding]

    @property
    def holds(self) -> Flags:
        return reduce(np.logical_or, (part.holds for part in self.parts)).astype(bool)

    @property
    def is_transient(self) -> bool:
        return all(part.is_transient for part in self.parts)

    def leading(self, at: int) -> Finding:
        """Return the part whose words are shown in a window where it stands.

        A part that only waits for a page to end is no news, so any other comes first.
        """
        stand = [part for part in self.parts if part.holds[at]]
        uncovered = (part for part in stand if part.is_covered is None or not part.is_covered[at])
        return next(uncovered, stand[0])


Findings = dict[Key, Verdict]


def standing(findings: Findings, at: int = -1) -> list[Key]:
    return [key for key, verdict in findings.items() if verdict.holds[at]]
