"""Mistakes that show only when keys are read together."""

import re
from collections.abc import Iterator

from drift_exporter.addon_list import ADDONS
from drift_exporter.config.base import Mistake
from drift_exporter.config.extension import keys_of
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.config.thresholds import ThresholdKeys, Thresholds
from drift_exporter.config.values import format_duration

MAX_STEPS_PER_WINDOW = 1440
MAX_SERIES = 40_000
SERIES_PER_COLUMN = 45
SERIES_PER_SLICE_VALUE = 8

COLUMN_THRESHOLDS = ("psi_small", "psi_large", "p_value", "min_importance", "bad_values")
SHARE_THRESHOLDS = ("share_shift", "share_factor")
BUILT_IN_MEASURES = (
    "ks",
    "wasserstein",
    "js",
    "kl",
    "mean_shift",
    "concept",
    "cosine",
    "l2",
    "frechet",
    "vocabulary",
)

Mistakes = Iterator[Mistake]


def mistakes(config: Config) -> Mistakes:
    if config.stale_after <= config.refresh:
        refresh = format_duration(config.refresh)
        yield Mistake(f"must be longer than refresh ({refresh}), or findings would lapse", "stale_after")
    if (config.web.tls_cert_file is None) != (config.web.tls_key_file is None):
        yield Mistake("give both tls_cert_file and tls_key_file", "web")
    yield from _psi_order(config.thresholds, "thresholds")
    for name, monitor in config.monitors.items():
        found = [_relations(monitor, has_database=config.database.url is not None)]
        checks = _watched, _columns, _feedback, _objectives, _of_addons, _windows, _thresholds
        found += [check(monitor) for check in checks]
        for mistake in (mistake for each in found for mistake in each):
            yield Mistake(str(mistake), "monitors", name, *mistake.keys)


def _relations(monitor: MonitorSettings, *, has_database: bool) -> Mistakes:
    for keys, relation in monitor.relations.items():
        if relation.is_in_the_database and not has_database:
            yield Mistake("needs a database; set database.url", *keys, "table" if relation.table else "query")
        for option in ("date_format", "decimal"):
            if getattr(relation, option) and relation.file is None:
                yield Mistake("applies only to a file", *keys, option)
    if monitor.reference.template and not monitor.predictions.version:
        key = "profile" if monitor.reference.profile else "file"
        yield Mistake(
            "has {version}, so it needs predictions.version, the version's column", "reference", key
        )
    if monitor.seasons and not (monitor.reference.period or monitor.reference.profile):
        yield Mistake("are learned from dated rows; give the reference a start and an end", "seasons")


def _watched(monitor: MonitorSettings) -> Mistakes:
    columns = len(monitor.columns)
    if not (columns or monitor.shares or monitor.watches_more_than_drift):
        *others, last = "features", "outputs", "shares", "labels", *_keys_that_stand_alone()
        yield Mistake(f"has nothing to watch; give {', '.join(others)} or {last}")
    slices = len({*monitor.slices, *(["version"] if monitor.predictions.version else [])})
    sliced = slices * monitor.max_slice_values * (1 + len(monitor.other_feedback))
    series = SERIES_PER_COLUMN * columns + SERIES_PER_SLICE_VALUE * sliced
    if series > MAX_SERIES:
        yield Mistake(
            f"would publish about {series:,} series, over the limit of {MAX_SERIES:,}; "
            "watch fewer columns or slices, or split the monitor"
        )
    for name, share in monitor.shares.items():
        if share.sql.lower() in ("true", "false", "yes", "no", "on", "off") and share.sql != name:
            yield Mistake(
                f"must be a SQL condition; for a true/false column write {name}: {name}", "shares", name
            )
    for index, name in enumerate(monitor.slices):
        if name in monitor.slices[:index]:
            yield Mistake(f"{name!r} is listed twice", "slices", index)
        if name == "version" and monitor.predictions.version != "version":
            message = "the slice called version is always predictions.version; name the column there instead"
            yield Mistake(message, "slices", index)
    for name, target in monitor.measures.items():
        if name in BUILT_IN_MEASURES:
            yield Mistake("is the name of a built-in measure; choose another", "measures", name)
        if not re.fullmatch(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+", target):
            yield Mistake("must be module:function, such as my_measures:hellinger", "measures", name)


def _keys_that_stand_alone() -> list[str]:
    return [addon.keys[0] for addon in ADDONS if addon.stands_alone]


def _columns(monitor: MonitorSettings) -> Mistakes:
    for name in monitor.features:
        if name in monitor.outputs:
            yield Mistake("is also a feature; keep it in one of the two", "outputs", name)


def _feedback(monitor: MonitorSettings) -> Mistakes:
    for stream, rows in monitor.feedback.items():
        yield from _joined(monitor.with_labels(rows), *stream.path)


def _joined(monitor: MonitorSettings, *keys: str) -> Mistakes:
    labels, ids = monitor.labels, monitor.predictions.id
    if labels is None or monitor.labels_are_inline:
        return
    if not ids:
        yield Mistake(f"needs `id`, the column that {keys[0]} refer to", "predictions")
    if labels.time is None:
        yield Mistake("needs `time`, the column that says when each review arrived", *keys)
    if labels.id and len(labels.id) != len(ids):
        message = f"must name as many columns as predictions.id ({len(ids)}), in the same order"
        yield Mistake(message, *keys, "id")


def lacking_labels(monitor: MonitorSettings, *objectives: str) -> Mistakes:
    """Yield a mistake for each of these objectives that is stated without labels."""
    for name in objectives:
        if monitor.labels is None and getattr(monitor.slo, name, None):
            yield Mistake("needs labels, the reviews that it is measured against", "slo", name)


def _objectives(monitor: MonitorSettings) -> Mistakes:
    yield from lacking_labels(monitor, "agreement")
    for name, objective in monitor.promised_shares.items():
        if not all(0 < target < 1 for target in objective.targets):
            message = "is a share, so its objective must be between 0 and 1, such as 0.4"
            yield Mistake(message, "slo", "mean", name)
    for name in monitor.promised_columns:
        if (column := monitor.columns.get(name)) and column.type != "numeric":
            message = f"has no mean, since its type is {column.type}; make it numeric, or a share"
            yield Mistake(message, "slo", "mean", name)


def _of_addons(monitor: MonitorSettings) -> Mistakes:
    for keys in keys_of(monitor.named_addons):
        yield from keys.mistakes(monitor)


def _windows(monitor: MonitorSettings) -> Mistakes:
    window = format_duration(monitor.window)
    if monitor.step_seconds > monitor.window:
        yield Mistake(f"must not be longer than the window ({window})", "step")
    if monitor.window > MAX_STEPS_PER_WINDOW * monitor.step_seconds:
        shortest = format_duration(-(-monitor.window // MAX_STEPS_PER_WINDOW))
        message = f"a window has at most {MAX_STEPS_PER_WINDOW:,} steps; for {window}, use {shortest} or more"
        yield Mistake(message, "step")
    lengths = monitor.slo_windows
    if not lengths["fast"] <= lengths["main"] <= lengths["slow"]:
        spelled = ", ".join(f"{name} is {format_duration(length)}" for name, length in lengths.items())
        yield Mistake(f"must keep fast <= main <= slow, but {spelled}", "slo", "windows")


def _thresholds(monitor: MonitorSettings) -> Mistakes:
    yield from _psi_order(monitor.thresholds, "thresholds")
    for key, kind in (("features", "column"), ("outputs", "column"), ("shares", "share")):
        for name, watched in getattr(monitor, key).items():
            own: Thresholds = watched.thresholds
            if own.model_fields_set:
                yield from _misplaced(own, kind, key, name, "thresholds")
                yield from _psi_order(monitor.thresholds.overridden_by(own), key, name, "thresholds")


def _misplaced(own: Thresholds, kind: str, *keys: str) -> Mistakes:
    allowed = [*(COLUMN_THRESHOLDS if kind == "column" else SHARE_THRESHOLDS)]
    if kind == "column" and not own.model_fields_set.issubset(allowed):
        extensions = (keys for keys in Thresholds.extensions() if issubclass(keys, ThresholdKeys))
        allowed += sorted(name for keys in extensions if keys.for_each_column for name in keys.model_fields)
    for stray in sorted(own.model_fields_set.difference(allowed)):
        message = f"cannot be set on a {kind}, which takes {', '.join(allowed)}; set it on the monitor"
        yield Mistake(message, *keys, stray)


def _psi_order(thresholds: Thresholds, *keys: str) -> Mistakes:
    small, large = thresholds.psi_small, thresholds.psi_large
    if small > large:
        yield Mistake(f"psi_small ({small:g}) is above psi_large ({large:g}); set both", *keys)
