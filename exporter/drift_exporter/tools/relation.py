"""Two files' rows show whether a target still follows the inputs in the same way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.addons.concept.statistic import concept_drift_of_rows
from drift_exporter.addons.concept.strata import Variable
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import binned_features
from drift_exporter.sources.catalog import Catalog

# From each file. That is ample for a change in 5% of the rows, which is the least that is reported.
_MOST_ROWS = 10_000
_MOST_CELLS = 2_000_000
_NOTEWORTHY_SHARE = 0.5


def find_concept_drift(frame: Frame, files: Iterable[Catalog], target: str, kind: str) -> str | None:
    """Give the frame its concept drift. Return a note if many rows could not be judged."""
    names = [feature.name for feature in binned_features(frame.plan)]
    if not names:
        return None
    kinds = {name: frame.plan.settings.features[name].type for name in names} | {target: kind}
    uses: dict[str, Literal["number", "text"]] = {
        name: "number" if kinds[name] == "numeric" else "text" for name in kinds
    }
    most = min(_MOST_ROWS, _MOST_CELLS // len(uses))
    before, after = (
        [row for row in catalog.sample_as_watched(uses, most) if row[-1] not in (None, "")]
        for catalog in files
    )
    if not (before and after):
        return None
    columns = zip(*before, *after, strict=True)
    *inputs, answer = map(_variable, columns, uses.values())
    is_current = np.repeat([False, True], [len(before), len(after)])
    found = concept_drift_of_rows(inputs, answer, is_current)
    frame[ConceptShift].adopt(dict(zip(names, found.by_input, strict=True)))
    if not found.compared:
        return "Concept drift cannot be judged: too few rows of the two files have alike inputs."
    if found.compared < _NOTEWORTHY_SHARE:
        share = formats.percent(found.compared, 0)
        return (
            f"Concept drift is judged on the {share} of current rows that have alike inputs in the reference."
        )
    return None


def _variable(values: Sequence[Any], use: str) -> Variable:
    if use == "number":
        return Variable(np.array(values, float), is_numeric=True)
    places = {value: place for place, (value, _) in enumerate(Counter(values).most_common())}
    return Variable(np.array([places[value] for value in values], float), is_numeric=False)
