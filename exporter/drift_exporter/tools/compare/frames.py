"""Each file is counted as a training set would be, and the two make a frame of one window."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cuts import Partition
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan, compared_pairs, needs_of
from drift_exporter.monitor.reference.learning import TRAINING, learn_reference
from drift_exporter.monitor.signal import Signal
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Activity, Use
from drift_exporter.tools.compare.answers import Answers


def settings_of(file: Relation, answers: Answers | None, **columns: Mapping[str, str]) -> MonitorSettings:
    """Return the config of a monitor whose reference is this file, and whose predictions are never read."""
    place = file.model_dump(exclude_none=True)
    given: dict[str, Any] = {
        "predictions": place | {"time": "unused"},
        "reference": place,
        "thresholds": {"min_rows": 1, "min_reviews": 1},
        **columns,
    }
    if answers:
        # Without a prediction, the target stands as a label that always agrees with itself.
        compared = {answers.prediction or answers.target: {"label": answers.target, "within": answers.within}}
        given["labels"] = place | {"compare": compared}
    return MonitorSettings.model_validate(given)


def frame_of(
    connections: Connections,
    sides: Sequence[MonitorSettings],
    signals: Sequence[type[Signal]],
    vanished: Mapping[str, str],
) -> Frame:
    """Return the frame whose reference is the first side, and whose window is the second."""
    settings = sides[0]
    uses: list[tuple[Field, Use]] = [(need.field, need.use) for need in needs_of(settings, signals)]
    for pair in compared_pairs(settings).values():
        use: Use = "text" if pair.within is None else "number"
        uses += [(pair.predicted, use), (pair.actual, use)]
    before, after = map(connections.source, sides)
    unusable: dict[Field, str] = {}
    for source in (before, after):
        unusable |= source.inspect(uses, training=True).unusable
    unusable |= {Field(name): reason for name, reason in vanished.items()}

    reference = learn_reference(settings, signals, before, 0, training_has_labels=True)
    plan = Plan("", settings, signals, reference.binning, None, unusable)
    whole = Activity(np.zeros(1, np.int64), np.zeros(1), np.zeros(1))
    return Frame(plan, reference, Partition(plan, after, TRAINING, None, whole))
