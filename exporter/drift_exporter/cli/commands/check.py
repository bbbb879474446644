from pathlib import Path
from typing import Annotated

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, ConfigOption, MonitorOption
from drift_exporter.errors import InputError


def check(
    config: ConfigOption = DEFAULT_CONFIG,
    monitor: MonitorOption = None,
    offline: Annotated[
        bool,
        typer.Option("--offline", help="Read only the config and its profiles. Needs no database or secret."),
    ] = False,
) -> None:
    """Try the config on the data. This covers tables, columns, types, the reference and indexes."""
    if offline:
        _check_offline(config, monitor)
    else:
        _check_on_the_data(config, monitor)


def _check_on_the_data(path: Path, only: str | None) -> None:
    from drift_exporter.cli.opening import Failures, now_or, open_monitors
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.tools.check.lines import check_monitor

    config = read_config(path)
    failures = Failures()
    lines = []
    with open_monitors(path, only, config) as monitors:
        for monitor in monitors:
            with failures.of(monitor):
                lines += check_monitor(monitor, now_or(None), config.refresh)
    if lines:
        typer.echo("\n".join(lines))
    failures.exit_if_any()


def _check_offline(path: Path, only: str | None) -> None:
    from drift_exporter.cli.opening import chosen_monitors, now_or
    from drift_exporter.tools.check.offline import OfflineCheck

    checking = OfflineCheck(path, now_or(None))
    errors = []
    for name in chosen_monitors(checking.config, path, only):
        remarks = checking.of_monitor(name)
        if own_errors := [f"{name}: {remark.text}" for remark in remarks if remark.kind == "error"]:
            errors += own_errors
        else:
            typer.echo("\n  ".join([f"{name}: ok offline", *map(str, remarks)]))
    for remark in checking.of_the_rest():
        if remark.kind == "error":
            errors.append(remark.text)
        else:
            typer.echo(remark)
    for error in errors:
        typer.echo(f"error: {error}", err=True)
    if errors:
        raise typer.Exit(InputError.exit_code)
