"""Samples of the two files decide what each column is, and whether it is compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from drift_exporter.config.watched import Column
from drift_exporter.errors import InputError
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED, LEAST_SHARE
from drift_exporter.tools.compare.answers import Answers, type_of_pair, type_of_target
from drift_exporter.tools.compare.request import ArgumentError, Options
from drift_exporter.tools.init import roles
from drift_exporter.tools.init.guess import Guesses, sort_columns, why_personal
from drift_exporter.tools.init.sample import Sampled
from drift_exporter.tools.init.spelling import are_codes

MOST_COLUMNS = 1000
_FEW_VALUES = 200
_ENOUGH_FRACTIONS = 20
_MOST_REASONS = 6


@dataclass
class Chosen:
    """What each column is for. All go by their names in the reference."""

    answers: Answers | None
    features: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    """These two have each column's type."""
    left_out: dict[str, str] = field(default_factory=dict)
    vanished: dict[str, str] = field(default_factory=dict)
    """These two have each column's reason."""
    possible_outputs: list[str] = field(default_factory=list)
    """Features that may be a model's answers, though nobody said so. The likeliest comes first."""


def choose_columns(reference: Sequence[Sampled], current: Sequence[Sampled], options: Options) -> Chosen:
    """Give each column a part and a type, or a reason to leave it out."""
    stated = {
        _require_readable(kind, name, reference, "the reference").name: kind
        for kind, names in options.by_type.items()
        for name in names
    }
    ignored = [
        _require("ignore", name, [*reference, *current], "either file").name for name in options.ignore
    ]
    chosen = Chosen(_find_answers(reference, current, options, stated))
    _sort_the_rest(chosen, reference, current, stated, ignored)
    _refuse_too_few_or_many(chosen)
    if chosen.answers:
        _find_outputs(chosen, chosen.answers, reference, current, ignored)
    return chosen


def finder(columns: Sequence[Sampled]) -> Callable[[str], Sampled | None]:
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


def _require(argument: str, name: str, columns: Sequence[Sampled], where: str) -> Sampled:
    if found := finder(columns)(name):
        return found
    nearest = get_close_matches(name, [column.name for column in columns], n=1)
    hint = f"; did you mean {nearest[0]}?" if nearest else ""
    raise ArgumentError(argument, f"there is no column {name} in {where}{hint}")


def _require_readable(argument: str, name: str, columns: Sequence[Sampled], where: str) -> Sampled:
    column = _require(argument, name, columns, where)
    column.require_readable()
    return column


def _in_both(
    argument: str, name: str, reference: Sequence[Sampled], current: Sequence[Sampled]
) -> tuple[Sampled, Sampled]:
    return (
        _require_readable(argument, name, reference, "the reference"),
        _require_readable(argument, name, current, "the current file"),
    )


def _find_answers(
    reference: Sequence[Sampled], current: Sequence[Sampled], options: Options, stated: Mapping[str, str]
) -> Answers | None:
    if options.target is None:
        return None
    target, _ = _in_both("target", options.target, reference, current)
    if options.prediction is None:
        return Answers(target.name, stated.get(target.name) or type_of_target(target))
    predictions = _in_both("prediction", options.prediction, reference, current)
    prediction = predictions[0].name
    if prediction == target.name:
        raise ArgumentError("prediction", f"{prediction} is also the target, so it would always be right")
    kind = stated.get(target.name) or stated.get(prediction) or type_of_pair(target, *predictions)
    return Answers(target.name, kind, prediction)


def _sort_the_rest(
    chosen: Chosen,
    reference: Sequence[Sampled],
    current: Sequence[Sampled],
    stated: Mapping[str, str],
    ignored: Sequence[str],
) -> None:
    """Make each column but the answers a feature, or leave it out."""
    answers = (chosen.answers.target, chosen.answers.prediction) if chosen.answers else ()
    find_in_reference = finder(reference)
    find_in_current = finder(current)
    for column in reference:
        name = column.name
        if name in answers:
            continue
        other = find_in_current(name)
        guess = _guess(column, other)
        if name in ignored:
            chosen.left_out[name] = "ignored, as asked"
        elif name in guess.left_out and name not in stated:
            chosen.left_out[name] = guess.left_out[name]
        else:
            chosen.features[name] = stated.get(name) or guess.columns[name].type
            if other is None:
                chosen.vanished[name] = "missing from the current file"
    for column in current:
        if not find_in_reference(column.name):
            chosen.left_out[column.name] = "only in the current file"


def _refuse_too_few_or_many(chosen: Chosen) -> None:
    if chosen.features.keys() <= chosen.vanished.keys() and not chosen.answers:
        unused = [*chosen.vanished.items(), *chosen.left_out.items()]
        reasons = ", ".join(f"{name} ({reason})" for name, reason in unused[:_MOST_REASONS])
        raise InputError(f"the files have no column to compare: {reasons}")
    if (count := len(chosen.features)) > MOST_COLUMNS:
        raise InputError(f"the files have {count:,} columns to compare; the limit is {MOST_COLUMNS:,}")


def _find_outputs(
    chosen: Chosen,
    answers: Answers,
    reference: Sequence[Sampled],
    current: Sequence[Sampled],
    ignored: Sequence[str],
) -> None:
    """Make outputs of the prediction and its scores, and note which other features may be outputs."""
    in_both = chosen.features.keys() - chosen.vanished.keys()
    features = [column for column in reference if column.name in in_both]
    scores = [column.name for column in features if roles.find_score([column])]
    named = [column.name for column in features if roles.is_predicted(column)]
    if answers.prediction is None:
        named += scores if named else []
    else:
        if answers.prediction in ignored:
            chosen.left_out[answers.prediction] = "ignored, as asked"
        else:
            chosen.outputs[answers.prediction] = answers.type
        for name in scores:
            chosen.outputs[name] = chosen.features.pop(name)
    suspects = dict.fromkeys([*named, *_rewritten(reference, current, answers.target, features)])
    chosen.possible_outputs = [name for name in suspects if name in chosen.features]


def _rewritten(
    reference: Sequence[Sampled], current: Sequence[Sampled], target: str, features: Sequence[Sampled]
) -> list[str]:
    """Return the features that differ, if the target and another feature are the same row for row.

    Files of one length are sampled at the same places.
    """
    find_in_current = finder(current)

    def is_unchanged(column: Sampled | None) -> bool:
        other = column and find_in_current(column.name)
        return bool(column and other and column.values == other.values)

    if not is_unchanged(finder(reference)(target)):
        return []
    if not any(is_unchanged(column) and len(column.distinct) > 1 for column in features):
        return []
    return [column.name for column in features if not is_unchanged(column)]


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
    different = dict.fromkeys(column.filled[:_FEW_VALUES]) if column.kind == "number" else {}
    fractions = [value for value in different if value % 1 > 0]
    # Values that repeat may be versions, which only all of their spellings show.
    if len(fractions) <= _FEW_VALUES / 2:
        return column
    return replace(column, values=fractions[:_ENOUGH_FRACTIONS], rare=(), catalog=None)
