"""A learned limit is how far each measure strays in a healthy period, beyond what chance explains."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.limits import FEWEST_WINDOWS, limit_key
from drift_exporter.monitor.signal import Clock, Signal, Size
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.sources.requests import Source
from drift_exporter.stats.counts import Floats

PERCENTILE = 99
MARGIN = 2
_MOST_STEPS = 3000
_MOST_CELLS = 10_000_000
# Learning sets the exporter's peak of memory, so it takes shorter chunks than a replay does.
_CELLS_AT_ONCE = 700_000


def learn_limits(source: Source, plan: Plan, reference: Reference, now: int) -> dict[str, float]:
    """Only windows that lie wholly in the period count. A period under two windows teaches nothing."""
    settings = plan.settings
    start, end = settings.reference.period or (0, 0)
    if (end := min(end, now)) - start < FEWEST_WINDOWS * settings.window or reference.empty_part:
        return {}
    # A period of very many windows, or columns, is looked at fewer times in each window.
    most = min(_MOST_STEPS, _MOST_CELLS // plan.cells_per_window)
    steps = (plan.step * n for n in range(1, plan.steps_per_window) if plan.steps_per_window % n == 0)
    step = next((step for step in steps if step * most >= end - start), settings.window)
    plan = Plan(
        "", settings.model_copy(update={"step": step}), plan.signals, plan.binning, None, plan.unusable
    )
    seen, learners = defaultdict(list), {}
    timeline = Timeline(Cache(source, step, now), plan, reference)
    for subject, name, values, learn, ceiling in _sizes(timeline, start + settings.window, end):
        seen[subject, name].append(values)
        learners[subject, name] = learn or partial(_twice_the_usual, name, ceiling)
    limits: dict[str, float] = {}
    for (subject, name), parts in seen.items():
        learned = learners[subject, name](values) if len(values := np.concatenate(parts)) else {}
        named = (
            {f"{name}:{part}": limit for part, limit in learned.items()}
            if isinstance(learned, Mapping)
            else {name: learned}
        )
        limits |= {limit_key(subject, key): limit for key, limit in named.items() if np.isfinite(limit)}
    return {key: float(f"{limit:.0f}" if limit >= 1000 else f"{limit:.3g}") for key, limit in limits.items()}


def _twice_the_usual(threshold: str, ceiling: float, sizes: Floats) -> float:
    usual = np.percentile(sizes, PERCENTILE) if len(sizes := sizes[np.isfinite(sizes)]) else np.nan
    is_factor = threshold.endswith("_factor")
    limit = usual**MARGIN if is_factor else usual * MARGIN
    is_telling = limit > is_factor
    return float(min(limit, ceiling)) if is_telling else np.nan


def _sizes(timeline: Timeline, start: int, end: int) -> Iterator[Size]:
    periods = {Clock.STEP_ENDS: (start, end)}
    if timeline.plan.settings.labels:
        # Reviews count by their arrival, so the period's own come this much later.
        delay = timeline.reference.median_delay
        periods[Clock.LABELS] = start + delay, min(end + delay, timeline.now)
    for clock, period in periods.items():
        for ends in chunks(timeline, *period, _CELLS_AT_ONCE):
            for signal in Frame.along(timeline, ends).every(Signal):
                if signal.clock is clock:
                    yield from signal.sizes()
