"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.expected_error.signal import FEWEST_REVIEWS, TREES, ExpectedError
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    if frame.get(ExpectedError) and not frame.plan.binning.get(TREES):
        why = f"the reference has under {FEWEST_REVIEWS} reviews to learn from"
        yield SilentAlert(Lack.REFERENCE, "QualityAtRisk for the expected error", why)
