"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.joint.signal import (
    LEAST_FLOOR,
    LEAST_FLOOR_IF_SHORT,
    Joint,
    least_floor,
    watched_pairs,
)
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.reference.limits import has_learned_all, why_not_learned
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    plan = frame.plan
    if not Joint.is_on(plan.settings):
        return
    if not has_learned_all(plan.limits):
        yield SilentAlert(Lack.REFERENCE, "InputDrift for joint", why_not_learned(plan.settings))
    elif plan.settings.reference.period and least_floor(plan.settings) > LEAST_FLOOR:
        alerts = f"InputDrift for joint, of pairs under {LEAST_FLOOR_IF_SHORT}"
        yield SilentAlert(Lack.REFERENCE, alerts, "the reference is under four weeks")
    elif not watched_pairs(plan):
        yield SilentAlert(Lack.REFERENCE, "InputDrift for joint", "no two columns go together steadily")
