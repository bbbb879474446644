"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.classes.advice import of_unknown_classes
from drift_exporter.addons.classes.keys import by_class
from drift_exporter.addons.scores.keys import AreaObjectives, score_of
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    settings = frame.plan.settings
    if settings.labels and score_of(settings):
        yield from of_unknown_classes(frame, "roc_auc", by_class(AreaObjectives.of(settings.slo).roc_auc))
    elif settings.labels:
        yield SilentAlert(
            Lack.CONFIG, "QualityAtRisk for expected agreement and ROC AUC", "there is no score"
        )
