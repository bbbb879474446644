"""These signals hold every objective to its target, and are the only ones that page."""

from collections.abc import Iterator, Sequence

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.objective import Objective
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.signal import Clock, Pager, Size
from drift_exporter.monitor.wording.words import Words
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.page_words import words_of_a_page
from drift_exporter.stats.counts import Flags, Integers


class Pages(Pager):
    """The breaches that are decided at step ends."""

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.slo.is_stated

    def _breaches(self, names: Sequence[str], earlier_steps: int = 0) -> dict[str, Flags]:
        """Return where these indicators' objectives are breached, from so many steps before the frame's."""
        frame = self.frame
        if not frame.cut.is_rolling:
            return {name: frame[Indicators].objectives[name].is_surely_missed("main") for name in names}
        step = self.plan.step
        ends = range(frame.times[0] - earlier_steps * step, frame.times[-1] + 1, step)
        # The judge asks about the same step ends again and again, and each answer needs a long history.
        known: dict[tuple[str, int], bool] = frame.timeline.settled("breaches", dict)
        if ends[-1] > frame.timeline.now:
            known = dict(known)  # A step that is still open may change.
        if lacking := [end for end in ends if any((name, end) not in known for name in names)]:
            known.update(self._work_out(names, np.arange(lacking[0], lacking[-1] + 1, step)))
        return {name: np.array([known[name, end] for end in ends]) for name in names}

    def _work_out(self, names: Sequence[str], ends: Integers) -> Iterator[tuple[tuple[str, int], bool]]:
        window = self.plan.steps_per_window
        slow = -(-self.settings.slo_windows["slow"] // self.plan.step)
        # A window of history is enough to rule a breach out, as it usually does.
        for history in (window, max(window + 1, 2 * slow)):
            objectives = Frame.along(self.frame.timeline, ends, history)[Indicators].objectives
            found = {
                name: objectives[name].breaches(fearing_the_worst=history == window)[history:]
                for name in names
            }
            if not any(map(np.any, found.values())):
                break
        for name, flags in found.items():
            yield from (((name, end), flag) for end, flag in zip(ends.tolist(), flags.tolist(), strict=True))

    def paged(self, topic: str, earlier_steps: int) -> Flags:
        stated = (objective.indicator for objective in self.frame[Indicators].stated())
        names = [indicator.name for indicator in stated if indicator.topic == topic]
        never = np.zeros(earlier_steps + len(self.frame.times), dtype=bool)
        return np.asarray(np.any([never, *self._breaches(names, earlier_steps).values()], axis=0))

    def findings(self) -> Iterator[Finding]:
        objectives = self.frame[Indicators].stated(self.clock)
        breaches = self._breaches([objective.indicator.name for objective in objectives])
        for objective in objectives:
            yield _page(objective, breaches[objective.indicator.name])

    def words(self, name: str, at: int) -> Words:
        (objective,) = (stated for stated in self.frame[Indicators].stated() if stated.name == name)
        return words_of_a_page(objective, at)

    def sizes(self) -> Iterator[Size]:
        for objective in self.frame[Indicators].stated(self.clock):
            yield from objective.scale.sizes(objective.measure.sums("plain"))


class PagesOfLabels(Pages):
    clock = Clock.LABELS


class FastPages(Pages):
    """An outage does not wait for a step end."""

    clock = Clock.PRESENT
    is_live_only = True

    def findings(self) -> Iterator[Finding]:
        for objective in self.frame[Indicators].stated():
            yield _page(objective, objective.is_breached_fast())


def _page(objective: Objective, holds: Flags) -> Finding:
    topic = objective.indicator.topic
    return Finding("SLOBreach", objective.name, holds, Pages.words, must_last=False, topic=topic)
