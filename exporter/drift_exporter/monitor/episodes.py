"""One lasting change is one episode: what has begun goes on under a weaker condition than began it."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Flags, Integers
from drift_exporter.stats.persistence import held, persisted

Subject = TypeVar("Subject", bound=Hashable)


class Conditions(NamedTuple):
    begins: Flags
    lasts: Flags

    def latched(self, persist: int, steps_per_window: int) -> Flags:
        """It stands from when it has begun, while it lasts, for up to seven windows since it last began."""
        longest = LONGEST_WINDOW_FACTOR * steps_per_window
        return held(persisted(self.begins, persist), longest, ~(self.begins | self.lasts))


Read = Callable[[Frame], Mapping[Subject, Conditions]]


def latched(frame: Frame, key: Hashable, read: Read[Subject], persist: int) -> dict[Subject, Flags]:
    """Earlier windows are read only while something lasts whose beginning they may hold."""
    if not frame.cut.is_rolling:
        return {}

    def is_open(found: Mapping[Subject, Conditions]) -> bool:
        return any(
            (begins | lasts).all() and not persisted(begins, persist).any()
            for begins, lasts in found.values()
        )

    found = looking_back(frame, key, read, is_open, LONGEST_WINDOW_FACTOR + 1)
    steps = frame.plan.steps_per_window
    return {
        subject: conditions.latched(persist, steps)[-len(frame.times) :]
        for subject, conditions in found.items()
    }


def looking_back(
    frame: Frame,
    key: Hashable,
    read: Read[Subject],
    needs_more: Callable[[Mapping[Subject, Conditions]], bool],
    most_windows: int,
) -> dict[Subject, Conditions]:
    """The frame's conditions are led by earlier ones. `needs_more` sees them up to its first that counts."""
    found, plan, timeline = dict(read(frame)), frame.plan, frame.timeline
    first, window = frame.warm_up + 1, plan.steps_per_window
    # What lasts has often only just begun, so the first looks are short.
    looks = {0, window // 4, window // 2, *range(window, most_windows * window + 1, window)}
    for near, far in pairwise(sorted(looks)):
        if not needs_more(
            {name: Conditions(*(flags[:first] for flags in conditions)) for name, conditions in found.items()}
        ):
            break
        ends = frame.times[0] + np.arange(-far, -near) * plan.step
        earlier = timeline.settled((key, ends[0], ends[-1]), partial(_read_at, read, timeline, ends))
        never = np.zeros((2, len(ends)), dtype=bool)
        found = {
            name: Conditions(*np.hstack([earlier.get(name, never), conditions]))
            for name, conditions in found.items()
        }
        first += len(ends)
    return found


def _read_at(read: Read[Subject], timeline: Timeline, ends: Integers) -> Mapping[Subject, Conditions]:
    return read(Frame.along(timeline, ends))
