"""This module decides where `freeze` writes, and what it prints."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from drift_exporter.cli.opening import the_one
from drift_exporter.errors import InputError
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.reference.profile import reference_hash
from drift_exporter.replay.freezing import Frozen


def destinations(monitors: list[Monitor], config: Path, output: Path | None) -> list[Path]:
    if output:
        the_one(monitors)
    paths = [output or one.settings.reference.profile or _beside(config, one.name) for one in monitors]
    for one, path in zip(monitors, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f"several monitors use {path}; choose the one to freeze with --monitor")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path != one.settings.reference.profile and _holds_something_else(path):
            raise InputError(f"{path} exists and is not a profile; choose another --output")
    return paths


def _beside(config: Path, name: str) -> Path:
    stem = re.sub(r"[^\w .-]", lambda found: quote(found[0], safe=""), name)
    return config.parent / f"{stem}.profile.json"


def _holds_something_else(path: Path) -> bool:
    if not path.is_file():
        return path.exists()
    # A profile that was damaged in a merge may be replaced, so this does not parse it.
    with path.open("rb") as file:
        head = file.read(4096)
    return bool(head) and not (b'"format"' in head and b'"hash"' in head)


def describe(monitor: Monitor, frozen: Frozen, path: Path, config: Path) -> Iterator[str]:
    reference = frozen.reference
    yield f"{monitor.name}: wrote {path}"
    yield f"  reference {reference_hash(reference)}: {reference.rows:,} rows, {reference.origin}"
    if raised := list(_raised(frozen)):
        yield "  learned limits above the thresholds:"
        yield from (f"    {line}" for line in raised)
    elif reference.limits:
        yield "  no learned limit is above its threshold"
    yield from (f"  warning: {warning}" for warning in frozen.warnings)
    used = monitor.settings.reference.profile
    if used is None or used.resolve() != path.resolve():
        name = json.dumps(os.path.relpath(path, config.parent), ensure_ascii=False)
        yield f"  to use it, set  reference: {{profile: {name}}}"


def _raised(frozen: Frozen) -> Iterator[str]:
    by_subject: dict[str, list[str]] = {}
    for key, limit in frozen.reference.limits.items():
        subject, threshold = key.rsplit(" ", 1)
        if limit > getattr(frozen.settings.thresholds, threshold):
            by_subject.setdefault(subject.replace(":", " ", 1), []).append(f"{threshold} {limit:g}")
    return (f"{subject}: {', '.join(limits)}" for subject, limits in by_subject.items())
