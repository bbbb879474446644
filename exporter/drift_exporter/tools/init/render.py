"""A draft is written as a short, commented config."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from drift_exporter.config.data import Relation
from drift_exporter.config.values import format_duration
from drift_exporter.monitor.wording.formats import counted, printable
from drift_exporter.streams import LABELS, PREDICTIONS
from drift_exporter.tools.init.drafted import Draft, place_keys
from drift_exporter.tools.init.guess import Guesses
from drift_exporter.tools.init.neighbours import name_of
from drift_exporter.tools.init.origin import URL_VARIABLE, Origin, path_in

SCHEMA_FILE = "drift.schema.json"


def render(draft: Draft, origin: Origin, folder: Path) -> str:
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# Written by `drift-exporter init` from a sample of rows. Look over each line marked as a guess.",
        *(line for note in draft.notes for line in _comment(printable(note))),
        "version: 1",
    ]
    if url := origin.url_in(folder):
        lines += ["database:", f"  url: {_value(url)}"]
    elif origin.url:
        why = "from the environment, to keep secrets out of here"
        lines += ["database:", f"  url: ${{{URL_VARIABLE}}}  # {why}"]
    name = re.sub(r"\W+", "_", name_of(draft.relation)).strip("_")[:200] or "predictions"
    lines += ["monitors:", f"  {_name(name)}:", *(f"    {line}" for line in _monitor(draft, folder))]
    return "\n".join(lines) + "\n"


def summarize(draft: Draft) -> str:
    counts = Counter(
        feature=len(draft.features.columns), output=len(draft.outputs.columns), share=len(draft.shares)
    )
    counts.update(stream.noun for stream in draft.feedback)
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    parts.append(f"labels from {name_of(draft.labels.relation)}" if draft.labels else "no labels")
    return ", ".join(parts)


def _monitor(draft: Draft, folder: Path) -> Iterator[str]:
    periods = draft.periods
    keys = _place_in(folder, draft.relation) | draft.keys
    if late := draft.patience.get(PREDICTIONS):
        keys["expect_every"] = format_duration(late.expect_every)
        yield f"# expect_every is how long a silence is normal: {late.reason}."
    titles = [layout.title for layout in draft.view.layouts if layout.title]
    yield from _entry("predictions", keys, f"  # guess: {titles[0]}" if titles else "  # guess")
    yield f"# A period when the model was known to be good. This one has {periods.reference_rows:,} rows."
    remarks = {
        "reference": "guess",
        "window": f"guess: about {periods.window_rows:,} rows",
        "step": "how often the window moves on",
        "thresholds": "rows are few, so only large changes will show",
    }
    yield from (f"{key}: {_value(value)}  # {remarks[key]}" for key, value in periods.settings.items())
    yield from _columns("features", "what goes into the model", draft.features)
    yield from _columns("outputs", "what comes out", draft.outputs)
    yield from _block("shares", "SQL conditions whose rate matters", draft.shares)
    if draft.slices:
        yield f"slices: {_value(draft.slices)}  # each is also watched on its own"
    if draft.score:
        meaning = "the probability of true" if "positive" in draft.score else "confidence in the answer"
        meaning = "the probability of each class" if "classes" in draft.score else meaning
        yield f"score: {_value(draft.score)}  # guess: {meaning}"
    yield from _block("service", "how requests went", draft.service)
    yield from _labels(draft, folder)
    yield from _other_feedback(draft, folder)
    yield "# Nothing pages until you state an objective."
    if list(draft.objectives) == ["agreement"]:
        share = draft.objectives["agreement"]
        yield f"# slo: {{agreement: {share:.2f}}}  # every window of the reference met this"
    elif draft.objectives:
        yield f"# slo: {_value(draft.objectives)}  # the reference met this"
    else:
        yield "# To suggest one takes labels in the reference period. Write it as slo: {agreement: SHARE}."
    if "mae" in draft.objectives:
        yield "# estimate_error: true  # estimates the MAE before labels come; needs the extra `estimate`"


def _other_feedback(draft: Draft, folder: Path) -> Iterator[str]:
    sections: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for stream, (place, keys, meaning) in draft.feedback.items():
        written = (_place_in(folder, place) if place else {}) | keys
        if late := draft.patience.get(stream):
            written["expect_every"] = format_duration(late.expect_every)
        section, name = stream.path
        sections[section, meaning][name] = written
    for (section, meaning), entries in sections.items():
        yield from _block(section, meaning, entries)


def _columns(key: str, meaning: str, guesses: Guesses) -> Iterator[str]:
    yield from _block(key, meaning, {name: column.type for name, column in guesses.columns.items()})
    by_reason = defaultdict(list)
    for name, reason in guesses.left_out.items():
        by_reason[reason].append(_name(name))
    for reason, names in by_reason.items():
        yield from _comment(f"Left out ({reason}): {', '.join(names)}", "  ")


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, 104, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}#   ")


def _labels(draft: Draft, folder: Path) -> Iterator[str]:
    if labels := draft.labels:
        keys = _place_in(folder, labels.relation) | labels.keys
        yield from _block("labels", "the right answers, compared as prediction column: label column", keys)
        if late := draft.patience.get(LABELS):
            yield f"  expect_every: {format_duration(late.expect_every)}  # guess: {late.reason}"
        if draft.horizon == "all":
            yield "  # Ids are predicted several times before their label, so each of those is scored."
            yield "  horizon: all  # guess"
        elif draft.horizon is not None:
            yield "  # Ids recur, so a label is taken to be about the prediction made this long before it."
            yield f"  horizon: {format_duration(draft.horizon)}  # guess"
    elif not draft.feedback:
        yield "# No right answers were found. They are what tells a wrong model from changed inputs."
        place = "file: reviews.csv" if draft.relation.file else "table: reviews"
        yield f"# labels: {{{place}, id: prediction_id, time: reviewed_at, compare: {{prediction: label}}}}"


def _place_in(folder: Path, relation: Relation) -> dict[str, object]:
    return place_keys(relation) | ({"file": path_in(folder, relation.file)} if relation.file else {})


def _block(key: str, meaning: str, entries: Mapping[str, object]) -> Iterator[str]:
    if entries:
        yield f"{key}:  # guess: {meaning}"
        yield from (f"  {line}" for name, value in entries.items() for line in _entry(name, value))


def _entry(key: str, value: object, remark: str = "") -> Iterator[str]:
    """Yield a key with its value, on one line unless it holds a query."""
    if isinstance(value, dict) and "query" in value:
        yield f"{_name(key)}:{remark}"
        yield from (f"  {line}" for name, item in value.items() for line in _entry(name, item))
    elif key == "query" and isinstance(value, str) and "\n" in value:
        yield "query: |"
        yield from (f"  {line}" for line in value.splitlines())
    else:
        yield f"{_name(key)}: {_value(value)}{remark}"


def _name(text: str) -> str:
    """A name stays bare where any YAML reader would take it for this text."""
    with suppress(ValueError):
        if re.fullmatch(r"[\w/][\w./-]*", text) and isinstance(yaml.safe_load(text), str):
            return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=10**9).strip()


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_name(key)}: {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str):
        return _name(re.sub(r"\$(?=\{[A-Za-z_]\w*(:-[^}]*)?\})", "$$", value))
    return json.dumps(value)
