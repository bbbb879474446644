"""The player follows the story against the clock: a row is written when its time has come."""

import time
from collections.abc import Callable
from threading import Event

from drift_exporter.errors import DriftError
from drift_exporter.tools.demo.story import Chapter, HelpDesk, Scene, endlessly_from
from drift_exporter.tools.demo.tables import Tables
from drift_exporter.tools.demo.tickets import join, split

TICK_SECONDS = 0.25


class Player:
    def __init__(
        self,
        tables: Tables,
        first: Chapter,
        speed: float,
        say: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """The past is written at once, ready to play `first` from now."""
        self._tables, self._say, self._clock = tables, say, clock
        self._scene_ends = clock()
        desk = HelpDesk(self._scene_ends, speed=speed)
        self._scenes = desk.play(endlessly_from(first))
        past, self._waiting = split(desk.past, self._scene_ends)
        tables.begin_with(past)
        self._failing = False
        self.chapter = first

    def play(self, stop: Event) -> None:
        self.advance()
        while not stop.wait(TICK_SECONDS):
            self.advance()

    def advance(self) -> None:
        """Rows are written when they are due. While the database is away, they wait for it."""
        now = self._clock()
        turning = now >= self._scene_ends
        if turning:
            scene = next(self._scenes)
            self._waiting, self._scene_ends = join(self._waiting, scene.rows), scene.end
            self.chapter = scene.chapter
            self._say(_announcement(scene))
        due, later = split(self._waiting, now)
        try:
            if turning:
                self._tables.prune(now)
            self._tables.append(due)
        except DriftError as error:
            if not self._failing:
                self._say(f"{error}\nTrying again until it answers.")
            self._failing = True
        else:
            self._waiting, self._failing = later, False


def _announcement(scene: Scene) -> str:
    chapter = scene.chapter
    return (
        f"\n{time.strftime('%H:%M:%S', time.localtime(scene.start))} "
        f"Chapter: {chapter.name} ({scene.end - scene.start:.0f}s)\n"
        f"  {chapter.happens}\n"
        f"  Expect: {chapter.expect}"
    )
