"""These signals warn when the slow window misses an objective, though not surely."""

from collections.abc import Iterator
from dataclasses import dataclass

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.objective import Objective
from drift_exporter.indicators.scale import Side
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.signal import Clock, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words
from drift_exporter.signals.actions import read_wrong_answers
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.page_words import if_missing_counts

_SEE_THE_SLICES = "Run `drift-exporter report` for the worst slices, and check what was released lately."


@dataclass(frozen=True)
class SlowBurn:
    """The subject of a slow burn. Those of all topics are published as one."""

    topic: str

    def __str__(self) -> str:
        return "slow_burn"


class SlowBurns(Signal):
    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.slo.is_stated

    def findings(self) -> Iterator[Finding]:
        for objective in self.frame[Indicators].stated(self.clock):
            for side in objective.sides:
                begins, lasts = objective.slow_burn(side)
                yield Finding(
                    "QualityAtRisk",
                    SlowBurn(objective.indicator.topic),
                    begins,
                    SlowBurns._words,
                    lasts=lasts,
                    topic=objective.indicator.topic,
                    memory="slow",
                )

    def _words(self, subject: SlowBurn, at: int) -> Words:
        """Word the topic's own objectives, and then any other that is missed, unless that is sure."""
        stated = self.frame[Indicators].stated()
        own = [objective for objective in stated if objective.indicator.topic == subject.topic]
        unsure = [objective for objective in stated if not objective.strongest_window(at)]
        burning = [
            (objective, side)
            for objective in dict.fromkeys([*own, *unsure])
            for side in objective.sides
            if objective.compliance(side, "slow").value[at] < 0
        ]
        objective, side = burning[0] if burning else (own[0], None)
        is_of_labels = objective.clock is Clock.LABELS
        first, *others = [_sentence(*burn, at) for burn in burning] or [
            f"an objective was missed over the slow window. {EASING}"
        ]
        if is_of_labels or side is None:
            summary = "quality is slipping under its objective"
        else:
            summary = f"{objective.indicator.wording.the_measure} is slipping {side.wrong_side} its objective"
        return Words(
            summary,
            " ".join([first, *map(formats.capitalized, others)]),
            "not sure enough to page.",
            read_wrong_answers(self.plan) if is_of_labels else _SEE_THE_SLICES,
            quality=None if is_of_labels else "",
        )


class SlowBurnsOfLabels(SlowBurns):
    clock = Clock.LABELS


def _sentence(objective: Objective, side: Side, at: int) -> str:
    spell = objective.scale.spell
    slow = objective.judged(side, "slow")
    return (
        f"{objective.indicator.wording.the_measure} is {spell(slow.value[at])} over the slow window, "
        f"against an objective of {objective.spelled_targets} "
        f"(likely {spell(slow.lower[at])} to {spell(slow.upper[at])})"
        f"{if_missing_counts(objective, side, 'slow', at)}."
    )
