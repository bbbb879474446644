"""Watch a test database as a user would: a YAML config in, the metrics' text out."""

from contextlib import ExitStack

import numpy as np
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.values import format_instant, parse_instant
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.signal import TIERS
from drift_exporter.serve.exposition import exposition
from drift_exporter.serve.state import State

HOUR, DAY = 3600, 86400
MONDAY = parse_instant("2026-03-02")


def instants(seconds):
    return np.round(np.multiply(seconds, 1000)).astype(np.int64).astype("datetime64[ms]")


def spread(count, start, end):
    """Times in the middles of equal parts."""
    return start + (np.arange(count) + 0.5) * (end - start) / max(count, 1)


def evenly(count, among):
    """A mask with exactly `count` true values, evenly spaced."""
    return np.diff(np.arange(among + 1) * count // among) > 0


def period(start, end):
    return {"start": format_instant(start), "end": format_instant(end)}


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = [
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        ]
        keys = [(sample.name, *sorted(sample.labels.items())) for sample in self.samples]
        assert len(set(keys)) == len(keys), "a label set is repeated"
        assert np.isfinite([sample.value for sample in self.samples]).all()
        self.by_key = {key: sample.value for key, sample in zip(keys, self.samples, strict=True)}

    @classmethod
    def of(cls, snapshot):
        return cls(exposition([State(snapshot.name, snapshot)]).decode())

    @property
    def of_the_data(self):
        """All that a running exporter and a fresh one must agree on."""
        return {key: value for key, value in self.by_key.items() if key[0] != "drift_check_age_seconds"}

    def matching(self, name, /, **labels):
        return [s for s in self.samples if s.name == f"drift_{name}" and labels.items() <= s.labels.items()]

    def __call__(self, name, /, **labels):
        """The one value that matches, or None."""
        found = self.matching(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def by(self, label, name, /, **labels):
        return {sample.labels[label]: sample.value for sample in self.matching(name, **labels)}

    @property
    def findings(self):
        return {(s.labels["finding"], s.labels["subject"]) for s in self.matching("finding") if s.value}

    @property
    def messages(self):
        """The findings that reach a person."""
        return {finding for finding in self.findings if TIERS[finding[0]] != "info"}

    @property
    def news(self):
        """The messages, but for warnings that began before a page and only wait for its end."""
        worded = (sample.labels for sample in self.matching("finding_info"))
        covered = (
            labels for labels in worded if "Covered:" in labels["description"] + labels.get("more", "")
        )
        return self.messages - {(labels["finding"], labels["subject"]) for labels in covered}


def findings_along(timeline, ends):
    """This says, for each finding, whether it stands at each of these consecutive step ends."""
    return {key: finding.holds for key, finding in judge(Frame.at(timeline, ends)).items()}


def metrics_at(monitor, time):
    return Metrics.of(monitor.refresh(int(time)))


@pytest.fixture
def watch(tmp_path):
    """Gives a monitor of the table `predictions` (id, at), with Monday as its default reference."""

    def opened(database, top=None, **monitor):
        placed = database.place("predictions") | {"id": "id", "time": "at"} | monitor.pop("predictions", {})
        if "labels" in monitor:
            monitor["labels"] = database.place("labels") | {"id": "id", "time": "at"} | monitor["labels"]
        monitor = {"predictions": placed, "reference": period(MONDAY, MONDAY + DAY)} | monitor
        config = {"database": database.settings, **(top or {}), "monitors": {"model": monitor}}
        (path := tmp_path / "drift.yml").write_text(yaml.safe_dump(config, sort_keys=False))
        return stack.enter_context(open_monitors(path))[0]

    with ExitStack() as stack:
        yield opened


def load_days(database, *days, types=None):
    """Loads each dict of columns as a day of predictions from Monday on. Gives the time after the last."""
    counts = [len(next(iter(day.values()))) for day in days]
    times = [spread(count, MONDAY + n * DAY, MONDAY + (n + 1) * DAY) for n, count in enumerate(counts)]
    columns = {name: [value for day in days for value in day[name]] for name in days[0]}
    dated = {"id": np.arange(sum(counts)), "at": instants(np.concatenate(times))}
    database.load("predictions", dated | columns, types)
    return MONDAY + len(days) * DAY
