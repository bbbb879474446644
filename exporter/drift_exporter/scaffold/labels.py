"""The right answers are found in a table or file of their own, or in the predictions' rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import quantiles

from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError
from drift_exporter.scaffold import roles
from drift_exporter.scaffold.guess import ID_NAME, Sampled, is_time, take_sample, type_of
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.files.reader import format_of

_HINT = re.compile(r"review|label|outcome|feedback|truth|actual|annotat|audit|verdict|correction|result")
_FILLER = re.compile(f"{roles.PREDICTED}|{roles.TRUE}|model|label|class|target|outcome|value|y|is|was")
_MOST_CANDIDATES = 10


@dataclass(frozen=True)
class Answer:
    predicted: Sampled
    actual: Sampled

    @property
    def within(self) -> float | None:
        """A regression's tolerance is a tenth of the answers' spread, as a round number."""
        if type_of(self.predicted) != "numeric" or len(self.actual.numbers) < 2:
            return None
        low, *_, high = quantiles(self.actual.numbers, n=10)
        return float(f"{(high - low) / 10:.1g}")


@dataclass(frozen=True)
class FoundLabels:
    relation: Relation
    id: Sampled | None
    time: Sampled | None
    answers: list[Answer]

    @property
    def keys(self) -> dict[str, object]:
        """These make its section of a config, but for where it is."""
        compare = {
            answer.predicted.name: answer.actual.name
            if answer.within is None
            else {"label": answer.actual.name, "within": answer.within}
            for answer in self.answers
        }
        columns = {key: column.name for key, column in (("id", self.id), ("time", self.time)) if column}
        return {**columns, "compare": compare}


def name_of(relation: Relation) -> str:
    """The name has no schema, folder or extension."""
    if relation.file is None:
        return (relation.table or "").rpartition(".")[2].strip('"`')
    stems = (re.sub(r"[*?]|\[.*?\]", "", part).partition(".")[0] for part in reversed(relation.file.parts))
    return next((stem.strip("_- ") for stem in stems if stem.strip("_- /")), "predictions")


def find_labels(
    connections: Connections, predictions: Relation, columns: Sequence[Sampled], key: Sampled | None
) -> FoundLabels | None:
    comparable = [column for column in columns if roles.is_comparable(column) and not roles.is_truth(column)]
    for relation in _candidates(connections, predictions) if key else ():
        try:
            theirs = take_sample(connections, relation)
        except DriftError:
            continue  # Not every table in a database is ours to read.
        assert key is not None
        reference = _reference_to(key, name_of(predictions), theirs)
        time = _review_time(theirs) or roles.find_time(theirs)
        answers = _pair(comparable, [column for column in theirs if column not in (reference, time)])
        if reference and time and answers:
            return FoundLabels(relation, reference, time, answers)
    answers = _pair(comparable, [column for column in columns if roles.is_truth(column)])
    return FoundLabels(predictions, None, _review_time(columns), answers) if answers else None


def _candidates(connections: Connections, predictions: Relation) -> list[Relation]:
    """A candidate's name suggests labels. Those that also suggest these predictions come first."""
    if predictions.file is None:
        others = [Relation(table=name) for name in connections.catalog(predictions).tables()]
    else:
        folder = predictions.file.parent
        files = sorted(filter(format_of, folder.iterdir())) if folder.is_dir() else []
        others = [predictions.model_copy(update={"file": file}) for file in files if file.is_file()]
    own = name_of(predictions)
    hinted = [other for other in others if name_of(other) != own and _HINT.search(name_of(other).lower())]
    hinted.sort(key=lambda other: not re.search(roles.subject_of(own), name_of(other).lower()))
    return hinted[:_MOST_CANDIDATES]


def _reference_to(key: Sampled, table: str, theirs: Sequence[Sampled]) -> Sampled | None:
    named = roles.first_named(
        theirs,
        f"(.*_)?{roles.subject_of(table)}_{ID_NAME}",
        "(prediction|request|inference)_id",
        *([re.escape("_".join(key.words))] if len(key.words) > 1 else []),
    )
    if named:
        return named
    # A lone id is the prediction's. Beside another id, it is more likely the row's own.
    ids = [column for column in theirs if column.is_named(ID_NAME)]
    return ids[0] if len(ids) == 1 and ids[0].words == key.words else None


def _review_time(columns: Sequence[Sampled]) -> Sampled | None:
    return roles.first_named([column for column in columns if is_time(column)], "(review|label|annotat).*")


def _pair(comparable: Sequence[Sampled], actual: Sequence[Sampled]) -> list[Answer]:
    """`predicted_late` goes with `late` or `actual_late`, and `prediction` with `label`."""
    outputs = [column for column in comparable if column.mentions(roles.PREDICTED)]
    pairs = [
        Answer(ours, theirs)
        for ours in comparable
        for theirs in actual
        if _core(ours) == _core(theirs) and not ours.is_named(roles.SCORE) and _could_answer(ours, theirs)
    ]
    if not pairs and len(outputs) == 1:
        likely = sorted(actual, key=lambda column: not roles.is_truth(column))
        pairs = [Answer(outputs[0], theirs) for theirs in likely if _could_answer(outputs[0], theirs)][:1]
    # Where some columns are plainly outputs, the others that match are copies of inputs.
    pairs = [pair for pair in pairs if pair.predicted in outputs] or pairs
    return list({pair.predicted.name: pair for pair in reversed(pairs)}.values())[::-1][:20]


def _core(column: Sampled) -> list[str]:
    return [word for word in column.words if not _FILLER.fullmatch(word)]


def _could_answer(ours: Sampled, theirs: Sampled) -> bool:
    if len(ours.distinct | theirs.distinct) < 2 or is_time(theirs):
        return False
    if not theirs.filled:
        return _core(ours) == _core(theirs)
    if type_of(ours) == "numeric":
        return type_of(theirs) == "numeric"
    # A table that records only one outcome, such as chargebacks, needs `absent`, which cannot be guessed.
    return 2 * len(ours.distinct & theirs.distinct) > len(theirs.distinct) > 1
