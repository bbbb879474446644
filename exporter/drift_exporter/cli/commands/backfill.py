import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, ConfigOption, MonitorOption, time_option
from drift_exporter.errors import DriftError, InputError


def backfill(
    start: Annotated[int, time_option("The first time to write.")],
    end: Annotated[int, time_option("The last time to write.")],
    config: ConfigOption = DEFAULT_CONFIG,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    every: Annotated[
        str,
        typer.Option(
            metavar="DURATION", help="The longest gap between samples, under Prometheus's look-back."
        ),
    ] = "290s",
    job: Annotated[str, typer.Option(metavar="NAME", help="The job label.")] = "drift-exporter",
    instance: Annotated[str, typer.Option(metavar="NAME", help="The instance label.")] = "backfill",
    monitor: MonitorOption = None,
) -> None:
    """Write past metrics as OpenMetrics. Load them with promtool tsdb create-blocks-from."""
    from tempfile import TemporaryFile

    from drift_exporter.cli.opening import Failures, now_or, open_monitors, progress
    from drift_exporter.config.values import parse_whole_seconds
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.tools.replay.backfill import Backfill, check_period, offsets_within, play

    try:
        gap = parse_whole_seconds(every)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--every") from None
    failures = Failures()
    loaded = read_config(config)
    with open_monitors(config, monitor, loaded) as monitors, TemporaryFile() as spool:
        check_period(monitors, start, end, now_or(None))
        with _destination(output) as out:
            history = Backfill(spool, {"job": job, "instance": instance})
            for watched in monitors:
                with failures.of(watched):
                    offsets = offsets_within(watched.settings.step_seconds, gap)
                    stretches = play(watched, start, end, external_url=loaded.web.external_url)
                    history.add(watched.name, stretches, offsets, end)
            # Backfill with a monitor missing would load without a complaint, so none is written.
            failures.exit_if_any()
            with progress("Writing"):
                history.write(out)


@contextmanager
def _destination(path: Path | None) -> Iterator[IO[bytes]]:
    """Output goes to standard output, or to a file that appears only once it is whole."""
    from drift_exporter.saving import replacing

    if path is None:
        yield sys.stdout.buffer
        return
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"cannot write {path}: --output must be a file in a folder that exists")
    try:
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise DriftError(f"cannot write {path}: {error.strerror}") from None
