"""A batch job is judged by its latest finished run, which `predictions.batch` names."""

from functools import partial

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.windows import VALUES_PER_KEY, Run
from drift_exporter.sources.dimensions import Everything
from drift_exporter.sources.requests import GroupBy, Rows, Tally
from drift_exporter.stats.counts import Integers
from drift_exporter.streams import PREDICTIONS

# Runs differ a little in size, and a straggler must not put a whole one in doubt.
_NEARLY_WHOLE = 0.9


def pause_that_ends_a_run(step: int) -> float:
    return step / 2


def latest_runs(timeline: Timeline, times: Integers) -> list[Run | None]:
    """A run has finished once a later one has begun, or no row has come for half a step."""
    plan, field = timeline.plan, timeline.plan.batch
    assert field is not None
    stops, window = -(-times // plan.step), plan.steps_per_window
    # The last run must stay in view until the next has finished.
    most = max(LONGEST_WINDOW_FACTOR, int(timeline.patience(PREDICTIONS) // plan.settings.window)) + 1
    for factor in sorted({min(2**n, most + 1) for n in range(1, most.bit_length() + 2)}):
        steps = range(int(stops[0]) - factor * window, int(stops[-1]))
        busy, runs = _by_step(
            timeline.tally(PREDICTIONS, (Everything(),), steps, GroupBy(field, VALUES_PER_KEY))
        )
        places = np.searchsorted(busy, stops)
        is_over = np.array(busy)[places - 1] < times // plan.step - 1 if busy else places >= 0
        if not is_over.all():
            quiet = np.minimum(times, timeline.now) - timeline.last_seen(PREDICTIONS, times)
            is_over |= quiet >= pause_that_ends_a_run(plan.step)
        for place in np.unique(places[is_over]).tolist():
            is_over &= (places != place) | (times >= _loaded_at(timeline, *runs[place]))
        found = [runs[place][0 if over else 1] for place, over in zip(places, is_over, strict=True)]
        if all(run and run.first >= steps.start + window for run in found):
            break
    oldest = stops - most * window
    return [run if run and run.first >= since else None for run, since in zip(found, oldest, strict=True)]


def _loaded_at(timeline: Timeline, run: Run | None, previous: Run | None) -> float:
    """Return the time until which a run may still be loading, whatever the times in its rows say.

    Only a run that is clearly smaller than the one before is doubted. It is not judged while it is seen to
    grow. Rows that share one time cannot show a pause, so if they are far too few, they get some steps.
    """
    if run is None or previous is None or run.weight >= _NEARLY_WHOLE * previous.weight:
        return 0
    plan = timeline.plan
    grew_at = max(timeline.cache.grew_at.get(step, 0) for step in range(run.first, run.last + 1))
    loaded_at = grew_at + pause_that_ends_a_run(plan.step)
    if run.first == run.last and 2 * run.weight < previous.weight:
        ask = partial(_only_time, timeline, run.first)
        if (only_time := timeline.cache.remember(("only time", run), ask)) is not None:
            loaded_at = max(loaded_at, only_time + plan.thresholds.persist * plan.step)
    return loaded_at


def _only_time(timeline: Timeline, step: int, now: int) -> float | None:
    """Return the time of the step's rows, if they all have the same."""
    seconds = timeline.plan.step
    seen = timeline.source.activity(Rows("predictions", step * seconds, (step + 1) * seconds, now), None)
    return float(seen.first[0]) if seen.first.size and seen.first[0] == seen.last[0] else None


def _by_step(tally: Tally) -> tuple[list[int], list[tuple[Run | None, Run | None]]]:
    """The steps that have rows come with the latest two runs before them all, and after each."""
    seen: dict[str, Run] = {}
    latest: dict[int, tuple[Run | None, Run | None]] = {}
    two: list[Run] = []
    names = [] if tally.name is None else tally.name.tolist()
    for step, name, weight in zip(tally.key.tolist(), names, tally.sums[1].tolist(), strict=True):
        latest.setdefault(step, (None, None))  # Rows that name no run are judged by their time.
        if name is not None:
            before = seen.get(name, Run(step, step, name, 0))
            seen[name] = Run(before.first, step, name, before.weight + weight)
            two = sorted([seen[name], *(run for run in two if run.name != name)], reverse=True)[:2]
            latest[step] = two[0], two[1] if len(two) > 1 else None
    return list(latest), [(None, None), *latest.values()]
