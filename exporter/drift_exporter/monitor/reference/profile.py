"""A profile is a file that stands in for the reference's rows."""

import json
from collections.abc import Sequence
from typing import Any

from drift_exporter.config.places import Place
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_duration, format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.plan import Counted, Plan
from drift_exporter.monitor.reference.content import Json, Reference
from drift_exporter.monitor.reference.learning import learners
from drift_exporter.monitor.reference.profile_format import (
    digest_of,
    reference_from_json,
    reference_hash,
    reference_to_json,
)
from drift_exporter.sources.places import read_bytes, stamp_of, write_bytes

FORMAT = 3
_HEADER = {"format", "hash", "checksum", "monitor", "period", "training_set", "source", "frozen_at"}


def _definitions(settings: MonitorSettings, signals: Sequence[type[Counted]]) -> Json:
    """These say what the counts mean. A config fits a profile that holds each of them, unchanged."""
    found: Json = {
        "window": format_duration(settings.window),
        "weight": settings.predictions.weight,
        "seasons": [
            {"name": name, "timezone": settings.timezone}
            | season.model_dump(mode="json", include={"weekdays", "hours", "dates"})
            for name, season in settings.seasons.items()
        ],
    }
    return found | {
        key: meaning for signal in learners(signals) for key, meaning in signal.definitions(settings)
    }


def _lay_out(value: Any, indent: str = "") -> str:
    """The JSON has a key on each line and a list on one, so that a diff shows what changed."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_lay_out(part, inner)}" for key, part in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def write_profile(path: Place, plan: Plan, reference: Reference, now: int) -> None:
    settings = plan.settings
    source, period = settings.predictions, settings.reference.period
    body = {"definitions": _definitions(settings, plan.signals), **reference_to_json(reference)}
    header = {
        "format": FORMAT,
        "hash": reference_hash(reference),
        "checksum": digest_of(body),
        "monitor": plan.name,
        "period": period and [format_instant(time) for time in period],
        "training_set": bool(settings.reference.places),
        "source": source.file.name if source.file else source.table or "query",
        "frozen_at": format_instant(now),
    }
    try:
        write_bytes(path, f"{_lay_out(header | body)}\n".encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def profile_stamp(path: Place) -> object:
    """Return something that changes when the profile does, or None if there is none."""
    try:
        return stamp_of(path)
    except OSError as error:
        raise InputError(f"cannot read the profile {path}: {error.strerror}") from None


def open_profile(path: Place) -> Json:
    try:
        stored = json.loads(read_bytes(path))
    except OSError as error:
        raise InputError(f"cannot read the profile {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"the profile {path} is not valid JSON: {error}") from None
    if not isinstance(stored, dict) or "format" not in stored or "hash" not in stored:
        raise InputError(f"{path} is not a profile written by freeze")
    if stored["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"the profile {path} has format {stored['format']}; this release reads up to {FORMAT}"
        )
    return stored


def read_profile(path: Place, settings: MonitorSettings, signals: Sequence[type[Counted]]) -> Reference:
    stored = open_profile(path)
    if digest_of({key: part for key, part in stored.items() if key not in _HEADER}) != stored.get("checksum"):
        raise InputError(f"the profile {path} was edited or damaged; restore it, or run freeze again")
    for key, wanted in _definitions(settings, signals).items():
        if key not in stored["definitions"]:
            reason = f"it has no {key}"
        elif (held := stored["definitions"][key]) != wanted:
            reason = f"its {key} is {json.dumps(held)}, and the config's is {json.dumps(wanted)}"
        else:
            continue
        raise InputError(f"the profile {path} does not fit the config: {reason}; run freeze again")
    return reference_from_json(stored)
