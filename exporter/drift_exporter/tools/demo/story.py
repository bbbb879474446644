"""The help desk's story has chapters, and rows that tell it. Nothing here does I/O or reads a clock."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from drift_exporter.config.values import parse_instant
from drift_exporter.tools.demo.tickets import Batch, TicketMix, generate, join

# These match drift.yml.
REFERENCE = parse_instant("2026-03-02T09:00Z"), parse_instant("2026-03-02T09:05Z")
WINDOW = 48
# The slow window, and time for its first reviews to arrive.
HISTORY = 9 * WINDOW
REFERENCE_TICKETS = 7500
_RAMP_STAGES = 5


@dataclass(frozen=True)
class Chapter:
    name: str
    seconds: int
    traffic: TicketMix
    happens: str
    expect: str
    ramp_seconds: int = 0
    """The silent topic takes this long to grow to its full share."""


NORMAL = Chapter(
    "normal",
    30,
    TicketMix(),
    "5% of tickets are in French, and agents agree with the assistant on 95% of those they review.",
    "No new findings.",
)
FRENCH = Chapter(
    "french",
    120,
    TicketMix(french=0.25),
    "A French region starts: 25% of tickets are in French. The assistant handles them as well as any.",
    "InputDrift on language, until reviews of those tickets clear it. Then only FeatureDrift. No page.",
)
POLICY_SILENT = Chapter(
    "policy-silent",
    130,
    TicketMix(silent_topic=0.25),
    "Questions on trade-ins, which the policy does not cover, grow from 4% to 25%. Nobody watches the topic.",
    "No drift at all. As reviews arrive, agreement falls to 85% and SLOBreach pages.",
    ramp_seconds=15,
)
BATTERY = Chapter(
    "battery",
    120,
    TicketMix(battery_needs_human=True),
    "A new rule says that battery tickets need a person. Nobody told the assistant.",
    "Inputs and decisions stay as they were. Reviews show that the right answers changed, and it pages.",
)
RECOVERY = Chapter(
    "recovery",
    100,
    TicketMix(),
    "The cause is gone, but reviews of the bad tickets are still arriving.",
    "SLOBreach ends once good reviews fill the fast window. The slow window may keep QualityAtRisk longer.",
)
STORY = (NORMAL, FRENCH, POLICY_SILENT, RECOVERY, BATTERY, RECOVERY)
CHAPTERS = {chapter.name: chapter for chapter in STORY}


@dataclass(frozen=True)
class Scene:
    """A scene is a chapter at its place in time."""

    chapter: Chapter
    start: float
    end: float
    rows: Batch


class HelpDesk:
    """A help desk is one seeded telling of the story, whose first chapter begins at `start`."""

    def __init__(self, start: float, seed: int = 0, speed: float = 1) -> None:
        self._clock = start
        self._speed = speed
        self._random = np.random.default_rng(seed)
        self._next_id = 1
        reference = self._generate(NORMAL.traffic, *REFERENCE, count=REFERENCE_TICKETS)
        self.past = join(reference, self._generate(NORMAL.traffic, start - HISTORY / speed, start))
        """The past is the reference period, then normal traffic. Its last reviews come after the start."""

    def play(self, chapters: Iterable[Chapter]) -> Iterator[Scene]:
        for chapter in chapters:
            start, end = self._clock, self._clock + chapter.seconds / self._speed
            stages = _RAMP_STAGES if chapter.ramp_seconds else 1
            edges = [*np.linspace(start, start + chapter.ramp_seconds / self._speed, stages), end]
            shares = np.linspace(NORMAL.traffic.silent_topic, chapter.traffic.silent_topic, stages + 1)[1:]
            parts = [
                self._generate(replace(chapter.traffic, silent_topic=share), since, until)
                for share, since, until in zip(shares, edges, edges[1:], strict=False)
            ]
            self._clock = end
            yield Scene(chapter, start, end, join(*parts))

    def _generate(self, traffic: TicketMix, start: float, end: float, count: int | None = None) -> Batch:
        rows = generate(
            traffic, start, end, self._random, count=count, first_id=self._next_id, speed=self._speed
        )
        self._next_id += len(rows.tickets["id"])
        return rows


def endlessly_from(first: Chapter) -> Iterator[Chapter]:
    yield from STORY[STORY.index(first) :]
    yield from cycle(STORY)
