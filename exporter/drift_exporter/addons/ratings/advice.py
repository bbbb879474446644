"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.ratings.signal import Ratings
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    signal = frame.get(Ratings)
    if signal is None:
        return
    for name in signal.unpromised:
        ratings = signal.moments(name, None).rows[0]
        if ratings < frame.plan.thresholds.min_reviews:
            why = f"the reference has {ratings:.0f} of them, under min_reviews"
            yield SilentAlert(Lack.REFERENCE, f"QualityAtRisk for the rating {name}", why)
