"""A backtest runs rules over monitors' history in a real Prometheus."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import yaml

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.errors import DriftError, InputError
from drift_exporter.monitor.chunks import step_ends
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.serve.exposition import labelled
from drift_exporter.serve.routing import alert_labels
from drift_exporter.shipped import STACK
from drift_exporter.tools.catalog import CATALOG
from drift_exporter.tools.replay.backfill import Backfill, play
from drift_exporter.tools.replay.episodes import Episode, firing_spans
from drift_exporter.tools.replay.prometheus import Prometheus, promtool

SHIPPED = STACK / "prometheus" / "rules"
_UNITS = SECONDS_IN | {"y": 365 * SECONDS_IN["d"]}
_TARGET = {"job": "drift-exporter", "instance": "backtest"}


@dataclass(frozen=True)
class Rule:
    """A rule is read only as far as a backtest needs. Prometheus evaluates its expression."""

    name: str
    is_alert: bool
    expression: str
    labels: Mapping[str, str]
    wait: float
    linger: float
    """These two are the seconds of `for` and of `keep_firing_for`."""


def read_rules(folder: Path) -> list[Rule]:
    """The heartbeat is left out, since it always fires."""
    paths = sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")])
    if not paths:
        raise InputError(f"there are no rule files (*.yml, *.yaml) in {folder}")
    promtool("check", "rules", *(str(path.absolute()) for path in paths), failure=InputError)
    documents = (yaml.load(path.read_bytes(), yaml.BaseLoader) or {} for path in paths)
    rules = [
        Rule(
            rule.get("alert") or rule["record"],
            "alert" in rule,
            rule["expr"],
            {**(group.get("labels") or {}), **(rule.get("labels") or {})},
            _seconds(rule.get("for", "")),
            _seconds(rule.get("keep_firing_for", "")),
        )
        for document in documents
        for group in document.get("groups") or ()
        for rule in group.get("rules") or ()
    ]
    if not any(rule.is_alert for rule in rules):
        raise InputError(f"the rule files in {folder} have no alerts")
    return [rule for rule in rules if rule.labels.get("tier") != "heartbeat"]


def _seconds(duration: str) -> float:
    return sum(int(amount) * _UNITS[unit] for amount, unit in re.findall(r"(\d+)(ms|[ywdhms])", duration))


def metrics_named(rules: Collection[Rule]) -> set[str]:
    words = {word for rule in rules for word in re.findall(r"\w+", rule.expression)}
    return set(CATALOG) if "__name__" in words else words & CATALOG.keys()


def run_backtest(
    monitors: Sequence[Monitor], rules: Sequence[Rule], start: int, end: int, external_url: str | None
) -> list[Episode]:
    """Rules are evaluated at step ends, so monitors with different steps are tested apart."""
    episodes: list[Episode] = []
    routing_names = {name for monitor in monitors for name, _ in alert_labels(monitor.settings)}
    for step in sorted({monitor.settings.step_seconds for monitor in monitors}):
        alike = [monitor for monitor in monitors if monitor.settings.step_seconds == step]
        with (
            TemporaryDirectory(prefix="drift-backtest-") as folder,
            closing(Prometheus(Path(folder), step)) as prometheus,
        ):
            path = Path(folder, "history.txt")
            _write_history(path, alike, metrics_named(rules), start, end, external_url)
            prometheus.load(path)
            episodes += _evaluate(prometheus, rules, step_ends(start, end, step), path, routing_names)
    return sorted(episodes, key=lambda one: (one.start, one.name, sorted(one.labels.items())))


def _write_history(
    path: Path, monitors: Sequence[Monitor], metrics: set[str], start: int, end: int, external_url: str | None
) -> None:
    with TemporaryFile(dir=path.parent) as spool, path.open("wb") as out:
        history = Backfill(spool, _TARGET)
        for monitor in monitors:
            try:
                history.add(monitor.name, play(monitor, start, end, metrics, external_url), [0], end)
            except DriftError as error:
                raise type(error)(f"{monitor.name}: {error}") from None
        history.write(out)


def _evaluate(
    prometheus: Prometheus, rules: Sequence[Rule], times: range, scratch: Path, routing_names: set[str]
) -> Iterator[Episode]:
    unloaded: dict[str, list[str]] = {}
    for rule in sorted(rules, key=lambda rule: rule.is_alert):
        # Prometheus evaluates no rules over loaded blocks, so what a rule records is loaded too.
        if any(name in rule.expression or "__name__" in rule.expression for name in unloaded):
            scratch.write_bytes("".join([*chain.from_iterable(unloaded.values()), "# EOF\n"]).encode())
            prometheus.load(scratch)
            unloaded.clear()
        try:
            found = prometheus.query(rule.expression, times)
        except InputError as error:
            raise InputError(f"the rule {rule.name} cannot be evaluated: {error}") from None
        from_config = frozenset(routing_names - rule.labels.keys())
        for own, samples in found.items():
            labels = {name: value for name, value in {**dict(own), **rule.labels}.items() if value}
            if rule.is_alert:
                for start, end in firing_spans({time for time, _ in samples}, times, rule.wait, rule.linger):
                    yield Episode(
                        rule.name,
                        labels,
                        start,
                        end or times[-1],
                        ongoing=end is None,
                        routing_names=from_config,
                    )
            else:
                name = labelled(rule.name, labels)
                unloaded.setdefault(rule.name, []).extend(
                    f"{name} {value} {time}\n" for time, value in samples
                )
