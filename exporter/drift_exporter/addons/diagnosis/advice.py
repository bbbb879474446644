"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if not (settings.features and settings.outputs and settings.slo.is_stated):
        yield SilentAlert(Lack.CONFIG, "RetrainCandidate", "it needs features, outputs and an slo")
