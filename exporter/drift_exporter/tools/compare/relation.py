"""Two files' rows show whether a target still follows the inputs in the same way."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.addons.concept.statistic import Concept, concept_drift_of_rows
from drift_exporter.addons.concept.strata import Variable
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import binned_features
from drift_exporter.sources.catalog import Catalog
from drift_exporter.sources.spelling import as_class
from drift_exporter.tools.compare.answers import Answers, spellings_that_matter

# From each file. That is ample for a change in 5% of the rows, which is the least that is reported.
_MOST_ROWS = 10_000
_MOST_CELLS = 2_000_000
_NOTEWORTHY_SHARE = 0.5
_UNDEFINED = Concept(np.array(np.nan), np.array(np.nan))


class Relationship(NamedTuple):
    """What the rows show, apart from each feature's own result."""

    doubt: str = ""
    """A note, if many rows could not be judged."""
    is_due_to_outputs: bool = False
    """The relation changed, but only with features that may be a model's answers."""


def find_concept_drift(
    frame: Frame, files: Iterable[Catalog], answers: Answers, possible_outputs: Collection[str]
) -> Relationship:
    """Give the frame its concept drift, which no possible output may cause alone."""
    names = [feature.name for feature in binned_features(frame.plan)]
    if not names:
        return Relationship()
    kinds = {name: frame.plan.settings.features[name].type for name in names}
    uses: dict[str, Literal["number", "text"]] = {
        name: "number" if kind == "numeric" else "text"
        for name, kind in (kinds | {answers.target: answers.type}).items()
    }
    most = min(_MOST_ROWS, _MOST_CELLS // len(uses))
    before, after = (
        [row for row in catalog.sample_as_watched(uses, most) if row[-1] not in (None, "")]
        for catalog in files
    )
    if not (before and after):
        return Relationship()
    columns = dict(zip(uses, zip(*before, *after, strict=True), strict=True))
    if uses[answers.target] == "text":
        classes = spellings_that_matter(frame.plan.binning.known_classes(answers.target))
        labels = columns[answers.target]
        columns[answers.target] = tuple(as_class(label, classes, folds_others=True) for label in labels)
    inputs = {name: _variable(values, uses[name]) for name, values in columns.items()}
    target = inputs.pop(answers.target)
    is_current = np.repeat([False, True], [len(before), len(after)])

    shift = frame[ConceptShift]

    def adopt(used: Sequence[str]) -> str:
        """Judge by these features alone, and return any doubt."""
        shift.adopt(dict.fromkeys(names, _UNDEFINED))
        if not used:
            return ""
        found = concept_drift_of_rows([inputs[name] for name in used], target, is_current)
        shift.adopt(shift.tests | dict(zip(used, found.by_input, strict=True)))
        return _doubt(found.compared)

    doubt = adopt(names)
    sure_inputs = [name for name in names if name not in possible_outputs]
    if sure_inputs == names or not _has_moved(shift):
        return Relationship(doubt)
    doubt = adopt(sure_inputs)
    return Relationship(doubt, is_due_to_outputs=not _has_moved(shift))


def _has_moved(shift: ConceptShift) -> bool:
    return any(finding.holds[0] for finding in shift.findings())


def _doubt(compared_share: float) -> str:
    if not compared_share:
        return "Concept drift cannot be judged: too few rows of the two files have alike inputs."
    if compared_share < _NOTEWORTHY_SHARE:
        share = formats.percent(compared_share, 0)
        return (
            f"Concept drift is judged on the {share} of current rows that have alike inputs in the reference."
        )
    return ""


def _variable(values: Sequence[Any], use: str) -> Variable:
    if use == "number":
        return Variable(np.array(values, float), is_numeric=True)
    places = {value: place for place, (value, _) in enumerate(Counter(values).most_common())}
    return Variable(np.array([places[value] for value in values], float), is_numeric=False)
