"""What `check` says of this add-on."""

from collections.abc import Iterable, Iterator

from drift_exporter.addons.classes.by_class import (
    FEWEST_FOR_A_COLLAPSE,
    Classes,
    known_classes,
    measured_classes,
)
from drift_exporter.addons.classes.keys import ClassObjectives, by_class
from drift_exporter.monitor.frame import Frame
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    if frame.get(Classes) is None:
        return
    may_collapse = len(measured_classes(frame.plan)) >= FEWEST_FOR_A_COLLAPSE
    if may_collapse and not frame[ReviewAgreement].has_reference:
        yield SilentAlert(Lack.REFERENCE, "QualityAtRisk for a class", "the reference has too few reviews")
    for kind, stated in ClassObjectives.of(frame.plan.settings.slo):
        yield from of_unknown_classes(frame, kind, by_class(stated))


def of_unknown_classes(frame: Frame, kind: str, promised: Iterable[str]) -> Iterator[SilentAlert]:
    seen = known_classes(frame.plan)
    for name in promised:
        if seen and name not in seen:
            why = "no review of the reference has that class; check its spelling"
            yield SilentAlert(Lack.REFERENCE, f"SLOBreach for {kind}:{name}", why)
