"""What `check` says of this add-on."""

from collections.abc import Iterator
from itertools import compress

from drift_exporter.addons.slice_faults.learning import FEWEST_IN_THE_REFERENCE, most_values
from drift_exporter.addons.slice_faults.profile import usual_slices, watched_slices
from drift_exporter.addons.slice_faults.signal import BrokenSlices
from drift_exporter.addons.slice_faults.traffic import can_be_missed
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.tools.check.silent import NOT_IN_THE_REFERENCE, Lack, SilentAlert

_FREEZE_AGAIN = "the profile lacks what this needs; run freeze again"


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    plan = frame.plan
    known = usual_slices(plan)
    for name in watched_slices(plan) if frame.get(BrokenSlices) else ():
        alert = f"DataQuality for a value of {name}"
        if name not in known:
            why = _FREEZE_AGAIN if plan.settings.reference.profile else NOT_IN_THE_REFERENCE
            yield SilentAlert(Lack.REFERENCE, alert, why)
            continue
        usual = known[name]
        if not usual.values:
            why = f"none has {FEWEST_IN_THE_REFERENCE} rows in the reference"
            yield SilentAlert(Lack.TRAFFIC, alert, why)
            continue
        if len(usual.values) >= most_values(plan, name):
            beyond = f"{alert} beyond the {len(usual.values)} commonest"
            yield SilentAlert(Lack.CONFIG, beyond, "more would take too much memory; see max_slice_values")
        lost = f"DataQuality for lost traffic where {name} is"
        if not usual.traffic.size:
            yield SilentAlert(Lack.REFERENCE, f"{lost} any value", "the reference has no period of a window")
        elif thin := list(compress(plan.names(plan.slices[name], usual.values), ~can_be_missed(usual))):
            why = "the reference has times with hardly any of their rows"
            yield SilentAlert(Lack.TRAFFIC, f"{lost} {formats.listed(thin)}", why)
