"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.versions.differences import compared_outputs
from drift_exporter.addons.versions.signal import has_measures
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import NOT_IN_THE_REFERENCE, Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if not settings.predictions.version:
        yield SilentAlert(Lack.CONFIG, "VersionDiffers", "there is no predictions.version")
    elif not has_measures(settings):
        yield SilentAlert(Lack.CONFIG, "VersionDiffers", "there are no outputs and no indicators")
    else:
        for column in compared_outputs(frame.plan):
            if not frame.reference.predictions[column.key].rows.any():
                yield SilentAlert(Lack.REFERENCE, f"VersionDiffers for {column.name}", NOT_IN_THE_REFERENCE)
