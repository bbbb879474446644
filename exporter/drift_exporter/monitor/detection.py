"""Change detectors on the reviews in arrival order, replayed so that a restart moves no event."""

import numpy as np

from drift_exporter.monitor.plan import ARRIVAL_SLOTS
from drift_exporter.monitor.tallies import by_key
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.stats.counts import Integers
from drift_exporter.stats.detectors import DETECTORS, Detectors, replay

EPOCH_WINDOWS = 4


def detect(timeline: Timeline, steps: range) -> dict[str, Integers]:
    """The steps, among these closed ones, in which each detector saw errors rise.

    Time is cut into epochs, counted from 1970. Each epoch has its own replay, which warms up on the epoch
    before. It also answers for the last window of that warm-up, so that no change falls between two
    replays. An event within a window of the one before is the same change.
    """
    plan = timeline.plan
    window = plan.steps_per_window
    length = EPOCH_WINDOWS * window
    epochs = range((steps.start - window) // length, (steps.stop - 1 + window) // length + 1)
    tally = timeline.cells(
        "reviews", plan.outcomes, "arrival", range((epochs.start - 1) * length, steps.stop)
    )
    errors = {}
    for step, part in by_key(tally).items():
        arrived = part.origin == step
        slots = np.bincount(part.cell[arrived], part.sums[0, arrived], ARRIVAL_SLOTS * plan.agreement.size)
        errors[step] = replay(np.maximum(slots.reshape(ARRIVAL_SLOTS, -1)[:, :2], 0), abs(step))

    seen: dict[str, set[int]] = {name: set() for name in DETECTORS}
    for epoch in epochs if errors else ():
        detectors = Detectors()
        for step in range((epoch - 1) * length, (epoch + 1) * length):
            for name in detectors.feed(errors[step]) if step in errors else ():
                if step >= epoch * length - window:
                    seen[name].add(step)
    events = {}
    for name, found in seen.items():
        ordered = np.array(sorted(found), dtype=np.int64)
        is_new = np.diff(ordered, prepend=ordered[:1] - window - 1) > window
        events[name] = ordered[is_new & (ordered >= steps.start)]
    return events
