"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.releases.signal import Releases, name_of
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    signal = frame.get(Releases)
    if signal and signal.choice.lack:
        serving, owner, lack = signal.choice
        alert = f"OutputDrift against the reference of {name_of(serving)} itself"
        yield SilentAlert(Lack.REFERENCE, alert, f"{lack}, so that of {name_of(owner)} stands in")
