"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.regression.growth import ErrorGrowth
from drift_exporter.monitor.frame import Frame
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    if frame.get(ErrorGrowth) and not frame[ReviewAgreement].has_reference:
        yield SilentAlert(Lack.REFERENCE, "QualityAtRisk for error", "the reference has too few reviews")
