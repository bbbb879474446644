"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.slice_objectives.signal import SliceObjectives
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    signal = frame.get(SliceObjectives)
    for sliced in signal.every if signal else ():
        fewest = sliced.together.fewest
        events = sliced.together.estimate("slow").rows
        noun = sliced.whole.indicator.wording.events
        alert = f"SLOBreach for {sliced.whole.name} where {sliced.slice} is"
        subjects = zip(sliced.subjects, events, strict=True)
        if thin := [subject.place.value for subject, count in subjects if count < fewest]:
            why = f"the slow window has under {fewest} {noun} of each"
            yield SilentAlert(Lack.TRAFFIC, f"{alert} {formats.listed(thin)}", why)
        most = frame.plan.settings.max_slice_values
        if len(sliced.subjects) >= most and events.sum() < sliced.whole.estimate("slow").rows[-1]:
            why = "raise max_slice_values to name more"
            yield SilentAlert(Lack.CONFIG, f"{alert} none of its {most} commonest values", why)
