"""Rule files are read only as far as a backtest needs. Prometheus evaluates the expressions."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.errors import InputError
from drift_exporter.replay.prometheus import promtool
from drift_exporter.serve.exposition import CATALOG

SHIPPED = Path(__file__).parents[1] / "stack" / "prometheus" / "rules"
_UNITS = SECONDS_IN | {"y": 365 * SECONDS_IN["d"]}


@dataclass(frozen=True)
class Rule:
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
