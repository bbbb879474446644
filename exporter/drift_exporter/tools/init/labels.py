"""The right answers are found in a table or file of their own, or in the predictions' rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from drift_exporter.config.data import Relation
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.answers import Answer, could_be_the_truth, pair_by_name, pair_by_values
from drift_exporter.tools.init.guess import is_time, type_of
from drift_exporter.tools.init.keys import Key, Referred
from drift_exporter.tools.init.neighbours import name_of, suggests_labels
from drift_exporter.tools.init.sample import Sampled, take_sample


@dataclass(frozen=True)
class FoundLabels:
    relation: Relation
    key: Key
    time: Sampled | None
    answers: list[Answer]

    @property
    def keys(self) -> dict[str, object]:
        """Its section of a config, but for where it is."""
        compare = {
            answer.predicted.name: answer.actual.name
            if answer.within is None
            else {"label": answer.actual.name, "within": answer.within}
            for answer in self.answers
        }
        keys = {"id": id_of(list(self.key.values())), "time": self.time and self.time.name}
        return {key: name for key, name in keys.items() if name} | {"compare": compare}


def id_of(columns: Sequence[Sampled]) -> str | list[str]:
    """Return the columns as a config's `id` names them."""
    return columns[0].name if len(columns) == 1 else [column.name for column in columns]


def arrival_time(columns: Sequence[Sampled]) -> Sampled | None:
    return review_time(columns) or roles.find_time(columns)


def review_time(columns: Sequence[Sampled]) -> Sampled | None:
    return roles.first_named([column for column in columns if is_time(column)], "(review|label|annotat).*")


@dataclass
class LabelSearch:
    connections: Connections
    relation: Relation
    predictions: Referred
    columns: Sequence[Sampled]
    """Those of the predictions' columns that have no other part."""
    neighbours: Sequence[Relation]
    passed_over: dict[str, str] = field(default_factory=dict)
    """Each place that looks as if it held labels, with the reason why it is not used."""

    def __post_init__(self) -> None:
        costs = [column for column in roles.generated_among(self.columns) if type_of(column) == "numeric"]
        self._comparable = [
            column
            for column in self.columns
            if roles.is_comparable(column) and not roles.is_truth(column) and column not in costs
        ]

    def found(self, stated: Relation | None) -> Iterator[FoundLabels]:
        """Yield the likeliest first. Whether they join is yet to be tried."""
        for relation in [stated] if stated else self.neighbours:
            is_likely = bool(stated) or suggests_labels(relation)
            try:
                yield from self._in(relation, is_likely=is_likely)
            except DriftError as error:  # Not every table in a database is ours to read.
                if is_likely:
                    self.passed_over[name_of(relation)] = str(error)
        if not stated and (answers := self._answers_in_their_rows()):
            yield FoundLabels(self.relation, {}, review_time(self.columns), answers)

    def _answers_in_their_rows(self) -> list[Answer]:
        outputs = [column for column in self._comparable if roles.is_predicted(column)]
        actual = [
            column
            for column in self.columns
            if not roles.is_predicted(column) and could_be_the_truth(column, outputs)
        ]
        others = [column for column in self._comparable if column not in actual]
        return pair_by_name(others, actual) or pair_by_values(outputs or others, actual)

    def _in(self, relation: Relation, *, is_likely: bool) -> Iterator[FoundLabels]:
        """Yield the ways to use a relation. If its name does not suggest labels, its columns' names must."""
        catalog = self.connections.catalog(relation)
        comparable = [column for column in self._comparable if is_likely or roles.is_output(column)]
        if not (is_likely or self._names_suggest_labels(catalog.names(), comparable)):
            return
        theirs = take_sample(catalog)
        # A table without rows may be waiting for its first label. An empty column beside others is unused.
        used = [column for column in theirs if column.filled or not column.values]
        actual = [column for column in used if is_likely or could_be_the_truth(column, comparable)]
        run = self.predictions.run_in(theirs)
        problem: str | None = "no column of it looks like the id of a prediction"
        for key in self.predictions.keys_in(catalog, theirs):
            parts = [column for column in theirs if column is run or column in key.values()]
            # Without a time of their own, actuals are dated by the day or the run that they are about.
            time = arrival_time([column for column in theirs if column not in parts]) or roles.find_time(
                parts
            )
            answers = pair_by_name(
                [column for column in comparable if column not in key],
                [column for column in actual if column not in (time, *parts)],
            )
            if time and answers:
                problem = None
                yield FoundLabels(relation, key, time, answers)
            elif problem and time:
                problem = "no column of it holds the kind of values that the model predicts"
            elif problem:
                problem = "no column of it says when a label arrived"
        if problem:
            raise InputError(problem)

    def _names_suggest_labels(self, names: Sequence[str], outputs: Sequence[Sampled]) -> bool:
        """Go by the names alone, which cost no rows."""
        named = [Sampled(name, "other", []) for name in names]
        has_all_of_ours = len(self.columns) > 1 and {column.name for column in self.columns} <= set(names)
        is_a_copy = has_all_of_ours or any(map(roles.is_predicted, named))
        return not is_a_copy and any(could_be_the_truth(column, outputs) for column in named)
