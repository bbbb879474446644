"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.broken.signal import BrokenInputs
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.limits import why_not_learned
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    signal = frame.get(BrokenInputs)
    if signal and not signal.knows_runs:
        why = why_not_learned(frame.plan.settings)
        yield SilentAlert(Lack.REFERENCE, "DataQuality for a stuck column or a vanished category", why)
