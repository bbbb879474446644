"""One file against another, with no config. Each is counted as a training set would be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.errors import InputError
from drift_exporter.monitor.comparison import Comparison
from drift_exporter.monitor.drift import Drift
from drift_exporter.monitor.embeddings import EmbeddingDrift, compare_embedding, summarize
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.layout import Layout, Sheet
from drift_exporter.monitor.learning import count_sheet
from drift_exporter.monitor.learning_bins import SAMPLE_VECTORS, count_rows, learn_columns, learn_labels
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.quality import Quality, Reviews
from drift_exporter.monitor.watched import Watched
from drift_exporter.scaffold.guess import sort_columns, type_of
from drift_exporter.scaffold.sample import Sampled, take_sample
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.requests import Rows, Source

MOST_COLUMNS = 1000
_MOST_CLASSES = 12
_LONGEST_NAME = 200
_FEW_VALUES = 200
_ALL = Rows("training")


@dataclass(frozen=True)
class Choices:
    """What the user said of the columns, by name."""

    target: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class FileComparison:
    reference: Path
    current: Path
    comparison: Comparison
    left_out: Mapping[str, str]
    """Each name with its reason."""


def compare_files(
    connections: Connections, files: tuple[Relation, Relation], choices: Choices
) -> FileComparison:
    samples = [_sample(connections, relation) for relation in files]
    types, left_out, vanished = _choose_columns(samples[0], samples[1], choices)
    target = None if choices.target is None else _find_target(samples, choices)
    if not types and not target:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in list(left_out.items())[:6])
        raise InputError(f"the files have no column to compare: {reasons}")
    if len(types) > MOST_COLUMNS:
        raise InputError(f"the files have {len(types):,} columns to compare; the limit is {MOST_COLUMNS:,}")

    settings = [_settings(relation, types, target) for relation in files]
    sources, fields = [connections.source(one) for one in settings], Fields(settings[0])
    unusable: dict[Any, str] = {}
    for source in sources:
        unusable |= source.inspect(
            [(need.field, need.use) for need in fields.needs()], training=True
        ).unusable
    places = dict.fromkeys(fields.columns.values(), _ALL)
    binning = learn_columns(settings[0], sources[0], places, {_ALL: count_rows(sources[0], _ALL)})
    binning = replace(learn_labels(binning, fields, sources[0], _ALL), residuals={})
    plan = Plan(settings[0], binning, unusable=unusable)

    layout = Layout({**plan.predictions.named, **dict(_of_the_target(plan))})
    before, now = (count_sheet(source, _ALL, layout) for source in sources)
    embeddings = [_compare_embedding(plan, sources[1], one, before, now) for one in plan.embedded]
    quality = Quality(plan, Reviews(plan, before, {}), Reviews(plan, now, {})) if target else None
    comparison = Comparison(Drift(plan, before, now, embeddings), quality, vanished=vanished)
    assert files[0].file and files[1].file
    return FileComparison(files[0].file, files[1].file, comparison, left_out)


def _sample(connections: Connections, relation: Relation) -> list[Sampled]:
    sample = take_sample(connections, relation)
    if not sample[0].values:
        raise InputError(f"{relation.file}: the file has no rows")
    return sample


def _find(name: str, columns: Sequence[Sampled]) -> Sampled | None:
    return next((column for column in columns if column.name.lower() == name.lower()), None)


def _require(name: str, columns: Sequence[Sampled], where: str) -> Sampled:
    if found := _find(name, columns):
        return found
    nearest = get_close_matches(name, [column.name for column in columns], n=1)
    raise InputError(
        f"there is no column {name} in {where}" + (f"; did you mean {nearest[0]}?" if nearest else "")
    )


def _stated_types(reference: Sequence[Sampled], choices: Choices) -> dict[str, str]:
    return {_require(name, reference, "the reference").name: kind for name, kind in choices.types.items()}


def _choose_columns(
    reference: Sequence[Sampled], current: Sequence[Sampled], choices: Choices
) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The type of each feature, the reason for each other column, and the features that vanished."""
    stated = _stated_types(reference, choices)
    ignored = {_require(name, [*reference, *current], "either file").name for name in choices.ignored}
    types, vanished, left_out = {}, [], {}
    for column in reference:
        name, other = column.name, _find(column.name, current)
        if choices.target is not None and name.lower() == choices.target.lower():
            continue
        # A column that was empty and is now filled has drifted, too.
        guess = sort_columns(
            [_enough_of(replace(other, name=name) if other and not column.filled else column)]
        )
        if name in ignored:
            left_out[name] = "ignored, as asked"
        elif len(name) > _LONGEST_NAME:
            left_out[name] = f"named with more than {_LONGEST_NAME} characters"
        elif name in guess.left_out and name not in stated:
            left_out[name] = guess.left_out[name]
        elif other is None:
            left_out[name] = "missing from the current file"
            vanished.append(name)
        else:
            types[name] = stated.get(name) or guess.columns[name].type
    left_out |= {one.name: "only in the current file" for one in current if not _find(one.name, reference)}
    return types, left_out, vanished


def _enough_of(column: Sampled) -> Sampled:
    """A few fractions settle a column's type, and guessing takes time for each value."""
    first = column.filled[:_FEW_VALUES]
    fractional = column.kind == "number" and any(value % 1 > 0 for value in first)
    return replace(column, values=first) if fractional else column


def _find_target(samples: Sequence[Sequence[Sampled]], choices: Choices) -> tuple[str, str]:
    """Its name and type. A few whole numbers are classes."""
    assert choices.target is not None
    column = _require(choices.target, samples[0], "the reference")
    _require(choices.target, samples[1], "the current file")
    guessed = "categorical" if len(column.distinct) <= _MOST_CLASSES else type_of(column)
    return column.name, _stated_types(samples[0], choices).get(column.name, guessed)


def _settings(
    relation: Relation, types: Mapping[str, str], target: tuple[str, str] | None
) -> MonitorSettings:
    place = relation.model_dump(exclude_none=True)
    # The predictions are never read, and the target stands as a label that always agrees with itself.
    given: dict[str, Any] = {"predictions": place | {"time": "unused"}, "reference": place, "features": types}
    if target:
        name, kind = target
        given["labels"] = place | {
            "compare": {name: {"label": name, "within": 0 if kind == "numeric" else None}}
        }
    return MonitorSettings.model_validate(given | {"thresholds": {"min_rows": 1, "min_reviews": 1}})


def _of_the_target(plan: Plan) -> Iterator[tuple[str, Any]]:
    """The counts of reviews that target and concept drift need."""
    if plan.settings.labels:
        answers = [
            plan.answers_key(feature, name) for name in plan.fields.compared for feature in plan.features
        ]
        for key in ["agreement", *(target.key for target in plan.targets), *answers]:
            yield key, plan.quality.named[key]


def _compare_embedding(
    plan: Plan, source: Source, column: Watched, before: Sheet, now: Sheet
) -> EmbeddingDrift:
    """From one sample of the whole file, where a monitor takes one of each step."""
    fitted = plan.binning.embeddings[column.name]
    _, vectors = source.sample_vectors(_ALL, plan.fields.columns[column.name], None, SAMPLE_VECTORS)
    return compare_embedding(plan, column, summarize(fitted, vectors, 1)[None], before, now)
