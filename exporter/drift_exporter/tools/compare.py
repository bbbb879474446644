"""One file is held against another, with no config. Each is counted as a training set would be."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.addons.diagnosis.signal import Diagnostics
from drift_exporter.config.data import Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.config.watched import Column
from drift_exporter.errors import InputError
from drift_exporter.monitor.cuts import Partition
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.plan import Plan, compared_pairs, needs_of
from drift_exporter.monitor.reference.learning import TRAINING, learn_reference
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.reporting import complete, word
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.signals import signals_for
from drift_exporter.signals.columns.section import columns_in
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import ColumnType
from drift_exporter.signals.data_quality import DataQuality, leave_out
from drift_exporter.signals.summary import Summary
from drift_exporter.sources.connect import Connections
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Activity, Use
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED, LEAST_SHARE
from drift_exporter.tools.init.guess import Guesses, is_measurement, sort_columns, type_of, why_personal
from drift_exporter.tools.init.sample import Sampled, take_sample
from drift_exporter.tools.init.spelling import are_codes
from drift_exporter.tools.relation import find_concept_drift

MOST_COLUMNS = 1000
_MOST_CLASSES = 12
_FEW_VALUES = 200
# Files have no times and no predictions, so only these signals and the types of columns apply.
_SIGNALS = Columns, DataQuality, ConceptShift, Diagnostics, Summary


def compare_files(
    connections: Connections,
    files: Sequence[Relation],
    target_name: str | None,
    stated: Mapping[str, str],
    ignored: Sequence[str],
) -> Report:
    """The reference is the first file. `stated` has the types that the user gave, by column."""
    named = [*stated, *ignored, *filter(None, [target_name])]
    before, after = (_sample(connections, relation, named) for relation in files)
    stated = {_require(name, before, "the reference").name: kind for name, kind in stated.items()}
    for name in filter(None, [*stated, target_name]):
        _require(name, before, "the reference").require_readable()
    ignored = [_require(name, [*before, *after], "either file").name for name in ignored]
    target = None if target_name is None else _find_target(before, after, target_name, stated)
    types, left_out, vanished = _choose_columns(before, after, target_name, stated, ignored)
    if types.keys() <= vanished.keys() and not target:
        reasons = ", ".join(
            f"{name} ({reason})" for name, reason in [*vanished.items(), *left_out.items()][:6]
        )
        raise InputError(f"the files have no column to compare: {reasons}")
    if len(types) > MOST_COLUMNS:
        raise InputError(f"the files have {len(types):,} columns to compare; the limit is {MOST_COLUMNS:,}")

    settings = [_settings(relation, types, target) for relation in files]
    sources, unusable = [connections.source(one) for one in settings], dict[Field, str]()
    signals = _signals_for(settings[0])
    uses: list[tuple[Field, Use]] = [(need.field, need.use) for need in needs_of(settings[0], signals)]
    for pair in compared_pairs(settings[0]).values():
        uses += [
            (side, "text" if pair.within is None else "number") for side in (pair.predicted, pair.actual)
        ]
    for source in sources:
        unusable |= source.inspect(uses, training=True).unusable
    unusable |= {Field(name): reason for name, reason in vanished.items()}

    reference = learn_reference(settings[0], signals, sources[0], 0, training_has_labels=True)
    paths = [Path(relation.file or "") for relation in files]
    plan = Plan(
        f"{paths[1].name} against {paths[0].name}", settings[0], signals, reference.binning, None, unusable
    )
    whole = Activity(np.zeros(1, np.int64), np.zeros(1), np.zeros(1))
    frame = Frame(plan, reference, Partition(plan, sources[1], TRAINING, None, whole))
    doubt = find_concept_drift(frame, map(connections.catalog, files), *target) if target else None
    report = _report(frame, paths, left_out)
    if doubt:
        report.notes.append(doubt)
    return report


def _signals_for(settings: MonitorSettings) -> list[type[Signal]]:
    return [
        signal for signal in signals_for(settings) if signal in _SIGNALS or issubclass(signal, ColumnType)
    ]


def _report(frame: Frame, paths: Sequence[Path], left_out: Mapping[str, str]) -> Report:
    report = Report(frame.plan.name, findings=word(frame, judge(frame)))
    for name, reason in left_out.items():
        leave_out(report, name, reason)
    small, sizes = [], (frame.reference.rows, frame.rows[0])
    for side, path, rows in zip(("Reference", "Current"), paths, sizes, strict=True):
        report.method[side] = f"{path}, {formats.counted(rows, 'row')}."
        if rows < Thresholds().min_rows:
            small.append(f"the {side.lower()} has {formats.counted(rows, 'row')}")
    report.method["Types"] = (
        "Guessed from the reference's values. Columns are matched by name, in any letter case."
    )
    if frame.plan.compared:
        report.method["Concept drift"] = (
            "The share of rows whose target changed for alike inputs, beyond what chance would move."
        )
    if small:
        report.notes.append(
            f"Small sample: {formats.listed(small)}. PSI runs high by chance alone at this size, "
            "and a real change may be missed; go by the verdicts, which allow for chance."
        )
    for target in columns_in(complete(report, frame), "target"):
        report.headline += f" The target has {target.verdict} ({target.moved})." * bool(target.level)
    return report


def _sample(connections: Connections, relation: Relation, named: Sequence[str]) -> list[Sampled]:
    sample = take_sample(connections.catalog(relation), closed=named)
    if not sample[0].values:
        raise InputError(f"{relation.file}: the file has no rows")
    return sample


def _finder(columns: Sequence[Sampled]) -> Callable[[str], Sampled | None]:
    """Return a search for a column in any letter case, and for a key inside one only as it is written."""
    alike = defaultdict(list)
    for column in columns:
        alike[column.name.lower()].append(column)

    def find(name: str) -> Sampled | None:
        for column in alike[name.lower()]:
            if not column.key or name.endswith(column.name[-len(column.key) - 1 :]):
                return column
        return None

    return find


def _require(name: str, columns: Sequence[Sampled], where: str) -> Sampled:
    if found := _finder(columns)(name):
        return found
    nearest = get_close_matches(name, [column.name for column in columns], n=1)
    raise InputError(
        f"there is no column {name} in {where}" + (f"; did you mean {nearest[0]}?" if nearest else "")
    )


def _choose_columns(
    reference: Sequence[Sampled],
    current: Sequence[Sampled],
    target: str | None,
    stated: Mapping[str, str],
    ignored: Sequence[str],
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Each feature gets a type and each other column a reason. The features that vanished come last."""
    types, vanished, left_out = {}, dict[str, str](), {}
    find_in_reference = _finder(reference)
    find_in_current = _finder(current)
    for column in reference:
        name = column.name
        other = find_in_current(name)
        if target is not None and name.lower() == target.lower():
            continue
        guess = _guess(column, other)
        if name in ignored:
            left_out[name] = "ignored, as asked"
        elif name in guess.left_out and name not in stated:
            left_out[name] = guess.left_out[name]
        else:
            types[name] = stated.get(name) or guess.columns[name].type
            vanished |= {} if other else {name: "missing from the current file"}
    for column in current:
        if not find_in_reference(column.name):
            left_out[column.name] = "only in the current file"
    return types, left_out, vanished


def _guess(before: Sampled, after: Sampled | None) -> Guesses:
    """Return what the reference suggests for a column, unless the current file shows that to be wrong."""
    name = before.name
    if after is None:
        return sort_columns([_enough_of(before)])
    after = _enough_of(after)
    # A column that was empty and is now filled has drifted, too.
    found = sort_columns([_enough_of(before) if before.filled else after])
    reason = next(iter(found.left_out.values()), None)
    kind = next((column.type for column in found.columns.values()), None)
    if reason == "an identifier" and _has_a_common_value(after):
        kind = "categorical"
    if kind == "numeric" and are_codes(after) and len(before.distinct) <= _FEW_VALUES / 2:
        kind = "categorical"
    # The report names the current file's values too.
    if kind and (personal := why_personal(after)):
        return Guesses(left_out={name: personal})
    return Guesses({name: Column(type=kind)}) if kind else Guesses(left_out={name: str(reason)})


def _has_a_common_value(column: Sampled) -> bool:
    """Values that were all rare, and now are not, were no identifiers."""
    rows = max(Counter(map(str, column.filled)).values(), default=0)
    return rows >= max(FEWEST_ROWS_NAMED, LEAST_SHARE * len(column.filled))


def _enough_of(column: Sampled) -> Sampled:
    """A few fractions settle a column's type, and guessing takes time for each value."""
    first = column.filled[:_FEW_VALUES]
    if column.kind != "number" or not any(value % 1 > 0 for value in first):
        return column
    # Values that repeat may be versions, which only all of their spellings show.
    is_varied = len(set(first)) > _FEW_VALUES / 2
    return replace(column, values=first, rare=(), catalog=None) if is_varied else column


def _find_target(
    reference: Sequence[Sampled], current: Sequence[Sampled], name: str, stated: Mapping[str, str]
) -> tuple[str, str]:
    """The result is its name and type. A few whole numbers are classes."""
    column = _require(name, reference, "the reference")
    _require(name, current, "the current file")
    are_classes = len(column.distinct) <= _MOST_CLASSES and not is_measurement(column)
    guessed = "categorical" if are_classes else type_of(column)
    return column.name, stated.get(column.name, guessed)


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
