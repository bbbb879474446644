"""A backtest runs rules over monitors' history in a real Prometheus."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from drift_exporter.errors import DriftError, InputError
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.replay.chunks import step_ends
from drift_exporter.replay.episodes import Episode, firing_spans
from drift_exporter.replay.openmetrics import Backfill
from drift_exporter.replay.playback import play
from drift_exporter.replay.prometheus import Prometheus
from drift_exporter.replay.rules import Rule, metrics_named
from drift_exporter.serve.exposition import labelled

_TARGET = {"job": "drift-exporter", "instance": "backtest"}


def run_backtest(monitors: Sequence[Monitor], rules: Sequence[Rule], start: int, end: int) -> list[Episode]:
    """Rules are evaluated at step ends, so monitors with different steps are tested apart."""
    episodes: list[Episode] = []
    for step in sorted({monitor.settings.step_seconds for monitor in monitors}):
        alike = [monitor for monitor in monitors if monitor.settings.step_seconds == step]
        with (
            TemporaryDirectory(prefix="drift-backtest-") as folder,
            closing(Prometheus(Path(folder), step)) as prometheus,
        ):
            path = Path(folder, "history.txt")
            _write_history(path, alike, metrics_named(rules), start, end)
            prometheus.load(path)
            episodes += _evaluate(prometheus, rules, step_ends(start, end, step), path)
    return sorted(episodes, key=lambda one: (one.start, one.name, sorted(one.labels.items())))


def _write_history(path: Path, monitors: Sequence[Monitor], metrics: set[str], start: int, end: int) -> None:
    with TemporaryFile(dir=path.parent) as spool, path.open("wb") as out:
        history = Backfill(spool, _TARGET)
        for monitor in monitors:
            try:
                history.add(monitor.name, play(monitor, start, end, metrics), [0], end)
            except DriftError as error:
                raise type(error)(f"{monitor.name}: {error}") from None
        history.write(out)


def _evaluate(
    prometheus: Prometheus, rules: Sequence[Rule], times: range, scratch: Path
) -> Iterator[Episode]:
    for rule in sorted(rules, key=lambda rule: rule.is_alert):
        try:
            found = prometheus.query(rule.expression, times)
        except InputError as error:
            raise InputError(f"the rule {rule.name} cannot be evaluated: {error}") from None
        series = [({**dict(labels), **rule.labels}, samples) for labels, samples in found.items()]
        if rule.is_alert:
            for labels, samples in series:
                for start, end in firing_spans({time for time, _ in samples}, times, rule.wait, rule.linger):
                    yield Episode(rule.name, labels, start, end or times[-1], ongoing=end is None)
        elif series:
            # Prometheus evaluates no rules over loaded blocks, so what a rule records is loaded too.
            with scratch.open("wb") as out:
                for labels, samples in series:
                    name = labelled(rule.name, labels)
                    out.write("".join(f"{name} {value} {time}\n" for time, value in samples).encode())
                out.write(b"# EOF\n")
            prometheus.load(scratch)
