"""Commands that run once share these parts."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import typer

from drift_exporter.cli.wording import system_failure
from drift_exporter.config.settings import Config, MonitorSettings
from drift_exporter.errors import DriftError, InputError, lacks_memory
from drift_exporter.monitor.monitor import Monitor, monitor_for
from drift_exporter.serve.fleet import read_config
from drift_exporter.serve.runner import explain
from drift_exporter.signals import signals_for
from drift_exporter.sources.connect import Connections


def now_or(at: int | None) -> int:
    return int(time.time()) if at is None else at


def chosen_monitors(config: Config, path: Path, only: str | None) -> dict[str, MonitorSettings]:
    """Return the settings of all monitors, or of the one that `--monitor` names."""
    if only is None:
        return config.monitors
    if only not in config.monitors:
        raise InputError(f"{path} has no monitor {only}; it has {', '.join(config.monitors)}")
    return {only: config.monitors[only]}


@contextmanager
def open_monitors(
    path: Path, only: str | None = None, config: Config | None = None
) -> Iterator[list[Monitor]]:
    """`config` is what the file holds, if it has been read already."""
    config = config or read_config(path)
    chosen = chosen_monitors(config, path, only)
    with closing(Connections(config.database)) as connections:
        yield [
            monitor_for(name, settings, signals_for, connections.source(settings), config.recheck)
            for name, settings in chosen.items()
        ]


def the_one(monitors: list[Monitor]) -> Monitor:
    if len(monitors) > 1:
        raise InputError(f"choose a monitor with --monitor: {', '.join(one.name for one in monitors)}")
    return monitors[0]


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A spinner turns meanwhile, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(doing)):
        yield


def warn_of_problems(monitor: Monitor) -> None:
    for problem in monitor.problems:
        typer.echo(f"warning: {monitor.name}: {problem}", err=True)


class Failures:
    """Each monitor fails alone, and the command fails at the end."""

    def __init__(self) -> None:
        self.exit_code = 0
        self.last = ""

    @contextmanager
    def of(self, monitor: Monitor) -> Iterator[None]:
        try:
            with progress(f"Reading {monitor.name}"):
                yield
        except Exception as error:
            self.last, details = explain(error)
            if isinstance(error, OSError) and not lacks_memory(error):
                self.last = system_failure(error)
                details = ""
            exit_code = error.exit_code if isinstance(error, DriftError) else DriftError.exit_code
            self.exit_code = max(self.exit_code, exit_code)
            typer.echo(f"error: {monitor.name}: {self.last}{details}", err=True)
        else:
            warn_of_problems(monitor)

    def exit_if_any(self) -> None:
        if self.exit_code:
            raise typer.Exit(self.exit_code)
