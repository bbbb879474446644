"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if settings.labels and not settings.features:
        yield SilentAlert(Lack.CONFIG, "ConceptDrift", "there are no features")
