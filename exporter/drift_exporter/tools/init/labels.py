"""The right answers are found in a table or file of their own, or in the predictions' rows."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.files.reader import format_of
from drift_exporter.sources.spelling import folded
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import ID_NAME, is_time, type_of
from drift_exporter.tools.init.keys import shared_key
from drift_exporter.tools.init.sample import Sampled, take_sample

_HINT = re.compile(r"review|label|outcome|feedback|truth|actual|annotat|audit|verdict|correction|result")
_FILLER = re.compile(
    f"{roles.PREDICTED}|{roles.TRUE}|model|label|class|target|outcome|value|y|is|was|did|has|will"
    "|sold|sale|paid|reali[sz]ed"
)
_MOST_CANDIDATES = 10
# A text file is parsed whole, even to list its columns.
_LARGEST_UNHINTED_TEXT = 20_000_000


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
    ids: dict[str, str]
    """Each column of the predictions' id maps to the labels' own."""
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
        keys = {"id": one_or_all(list(self.ids.values())), "time": self.time and self.time.name}
        return {key: name for key, name in keys.items() if name} | {"compare": compare}


def one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def name_of(relation: Relation) -> str:
    """The name has no schema, folder or extension."""
    if relation.file is None:
        return (relation.table or "").rpartition(".")[2].strip('"`')
    stems = (re.sub(r"[*?]|\[.*?\]", "", part).partition(".")[0] for part in reversed(relation.file.parts))
    return next((stem.strip("_- ") for stem in stems if stem.strip("_- /")), "predictions")


@dataclass
class LabelSearch:
    connections: Connections
    predictions: Relation
    columns: Sequence[Sampled]
    ids: Sequence[Sampled]
    batch: Sampled | None

    def __post_init__(self) -> None:
        self.passed_over: dict[str, str] = {}
        """Each place that looks as if it held labels has the reason why it is not used."""
        costs = [one for one in roles.generated_among(self.columns) if type_of(one) == "numeric"]
        self._comparable = [
            one
            for one in self.columns
            if roles.is_comparable(one) and not roles.is_truth(one) and one not in costs
        ]

    def found(self, stated: Relation | None) -> Iterator[FoundLabels]:
        """The likeliest come first. Whether they join is yet to be tried."""
        for relation in [stated] if stated else candidates(self.connections, self.predictions):
            is_likely = bool(stated) or _is_hinted(relation)
            try:
                yield from self._in(relation, is_likely=is_likely)
            except DriftError as error:  # Not every table in a database is ours to read.
                if is_likely:
                    self.passed_over[name_of(relation)] = str(error)
        outputs = [column for column in self._comparable if roles.is_predicted(column)]
        actual = [
            column
            for column in self.columns
            if roles.is_truth(column) or (not roles.is_predicted(column) and _is_outcome_of(outputs, column))
        ]
        answers = _pair([column for column in self._comparable if column not in actual], actual)
        if answers and not stated:
            yield FoundLabels(self.predictions, {}, review_time(self.columns), answers)

    def _in(self, relation: Relation, *, is_likely: bool) -> Iterator[FoundLabels]:
        catalog = self.connections.catalog(relation)
        outputs = list(filter(roles.is_output, self._comparable))
        if not is_likely:
            # Only the names of its columns can speak for it, and they cost no rows.
            names = catalog.names()
            named = [Sampled(name, "other", []) for name in names]
            has_all = len(self.columns) > 1 and {column.name for column in self.columns} <= set(names)
            is_copy = has_all or any(map(roles.is_predicted, named))
            if is_copy or not any(roles.is_truth(one) or _is_outcome_of(outputs, one) for one in named):
                return
        theirs = take_sample(catalog)
        links = [
            (key, one) for key in self.ids for one in references_to(key, name_of(self.predictions), theirs)
        ]
        # An id that the labels repeat, such as an article's, may be only a part of their key.
        if all(link.distinct_share < 1 for _, link in links):
            yield from self._by_shared_key(relation, theirs, is_likely=is_likely)
        run = self.batch and next((one for one in theirs if one.words == self.batch.words), None)
        others = [column for column in theirs if column is not run]
        time = review_time(others) or roles.find_time(others) or (run if run and is_time(run) else None)
        actual = [one for one in others if one is not time and all(one is not link for _, link in links)]
        answers = self._answers(self._comparable, actual, is_likely=is_likely)
        if not links:
            raise InputError("no column of it looks like the id of a prediction")
        if not time:
            raise InputError("no column of it says when a label arrived")
        if not answers:
            raise InputError("no column of it holds the kind of values that the model predicts")
        for key, link in links:
            ids = {key.name: link.name}
            if self.batch and run and key.distinct_share < 1:
                yield FoundLabels(relation, ids | {self.batch.name: run.name}, time, answers)
            yield FoundLabels(relation, ids, time, answers)

    def _by_shared_key(
        self, relation: Relation, theirs: Sequence[Sampled], *, is_likely: bool
    ) -> Iterator[FoundLabels]:
        links = shared_key([*self.ids, *self.columns], theirs)
        our_parts = [ours for ours, _ in links]
        their_parts = [their for _, their in links]
        others = [column for column in theirs if column not in their_parts]
        # Without a time of their own, actuals are dated by the day that they are about.
        time = review_time(others) or roles.find_time(others) or roles.find_time(their_parts)
        comparable = [column for column in self._comparable if column not in our_parts]
        answers = self._answers(
            comparable, [column for column in others if column is not time], is_likely=is_likely
        )
        if links and time and answers:
            yield FoundLabels(relation, {ours.name: their.name for ours, their in links}, time, answers)

    @staticmethod
    def _answers(ours: Sequence[Sampled], theirs: Sequence[Sampled], *, is_likely: bool) -> list[Answer]:
        """Return the pairs. Where a table's name does not suggest labels, its columns' names must."""
        if is_likely:
            return _pair(ours, theirs)
        outputs = list(filter(roles.is_output, ours))
        actual = [column for column in theirs if roles.is_truth(column) or _is_outcome_of(outputs, column)]
        return _pair(outputs, actual)


def _is_hinted(relation: Relation) -> bool:
    return _HINT.search(name_of(relation).lower()) is not None


def _is_outcome_of(outputs: Sequence[Sampled], column: Sampled) -> bool:
    """`late` is the outcome of `predicted_late`, and `approved` may be that of any prediction."""
    return any(roles.is_outcome(column) or [] != _core(column) == _core(output) for output in outputs)


def candidates(connections: Connections, predictions: Relation) -> list[Relation]:
    """Names that suggest labels come first, and among them those that also suggest these predictions."""
    if predictions.file is None:
        others = [Relation(table=name) for name in connections.catalog(predictions).tables()]
    else:
        others = [predictions.model_copy(update={"file": path}) for path in _paths_beside(predictions.file)]
    own = name_of(predictions)
    # The other days of a daily export are no labels.
    others = [other for other in others if re.sub(r"\d", "", name_of(other)) != re.sub(r"\d", "", own)]
    others.sort(
        key=lambda one: (not _is_hinted(one), not re.search(roles.subject_of(own), name_of(one).lower()))
    )
    return others[: _MOST_CANDIDATES * (1 if predictions.file else 10)]


def _paths_beside(path: Path) -> Iterator[Path]:
    """What lies beside a glob's folder counts too."""
    root = next(folder for folder in (path, *path.parents) if folder.exists())
    for folder in [root.parent] if root == path else [root, root.parent]:
        for other in sorted(map(folder.joinpath, glob.glob("*", root_dir=folder))):  # noqa: PTH207
            is_hinted = _HINT.search(other.name.lower())
            if other.is_file() and format_of(other):
                if (
                    is_hinted
                    or format_of(other) == "Parquet"
                    or other.stat().st_size <= _LARGEST_UNHINTED_TEXT
                ):
                    yield other
            elif is_hinted and other.is_dir() and other != root:
                yield other


def references_to(key: Sampled, table: str, theirs: Sequence[Sampled]) -> list[Sampled]:
    named = roles.first_named(
        theirs,
        *([re.escape("_".join(key.own_words))] if len(key.own_words) > 1 else []),
        f"(.*_)?{roles.subject_of(table)}_{ID_NAME}",
        "(prediction|request|inference)_id",
    )
    if named:
        return [named]
    # A lone id is the prediction's. Beside another id, it is more likely the row's own.
    ids = [column for column in theirs if column.is_named(ID_NAME) and column.distinct_share > 0.1]
    return [column for column in ids if len(ids) == 1 or not column.is_named("id")][:1]


def review_time(columns: Sequence[Sampled]) -> Sampled | None:
    return roles.first_named([column for column in columns if is_time(column)], "(review|label|annotat).*")


def _pair(comparable: Sequence[Sampled], actual: Sequence[Sampled]) -> list[Answer]:
    """`predicted_late` goes with `late` or `actual_late`, and `prediction` with `label`."""
    outputs = [column for column in comparable if roles.is_predicted(column)]
    pairs = [
        Answer(ours, theirs)
        for ours in comparable
        for theirs in actual
        if _core(ours) == _core(theirs) and not ours.is_named(roles.SCORE) and _could_answer(ours, theirs)
    ]
    outputs = [column for column in outputs if not column.is_named(roles.SCORE)] or outputs
    if not pairs and len(outputs) == 1:
        answers = (one for one in actual if not one.mentions(roles.OPINION))
        likely = sorted(answers, key=lambda column: not roles.is_truth(column))
        pairs = [Answer(outputs[0], theirs) for theirs in likely if _could_answer(outputs[0], theirs)][:1]
    # Where some columns are plainly outputs, the others that match are copies of inputs.
    pairs = [pair for pair in pairs if pair.predicted in outputs] or pairs
    return list({pair.predicted.name: pair for pair in reversed(pairs)}.values())[::-1][:20]


def _core(column: Sampled) -> list[str]:
    return [word for word in column.own_words if not _FILLER.fullmatch(word)]


def _could_answer(ours: Sampled, theirs: Sampled) -> bool:
    if len(ours.distinct | theirs.distinct) < 2 or is_time(theirs):
        return False
    if not theirs.filled:
        return _core(ours) == _core(theirs)
    if type_of(ours) == "numeric":
        return type_of(theirs) == "numeric"
    # A table that records only one outcome, such as chargebacks, needs `absent`, which cannot be guessed.
    answers = _classes_of(ours)
    labels = _classes_of(theirs)
    return 2 * len(answers & labels) > len(labels) > 1


def _classes_of(column: Sampled) -> set[object]:
    """Return a column's values, with case and spaces set aside as they are when labels are compared."""
    return {folded(value) if isinstance(value, str) else value for value in column.distinct}
