from typing import Annotated

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, ConfigOption, MonitorOption, place_from, time_option


def freeze(
    config: ConfigOption = DEFAULT_CONFIG,
    start: Annotated[int | None, time_option("Start of a healthy period. Default: the reference's.")] = None,
    end: Annotated[int | None, time_option("Its end, which is not included.")] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Default: the profile that the config names, or MONITOR.profile.json beside the config.",
        ),
    ] = None,
    version: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Read only this version's rows. Default period: its first four weeks."
        ),
    ] = None,
    monitor: MonitorOption = None,
) -> None:
    """Save the reference as a profile. It includes limits learned from the period's history."""
    from drift_exporter.cli.opening import Failures, now_or, open_monitors, the_one
    from drift_exporter.errors import InputError
    from drift_exporter.tools.replay.freezing import destinations, freeze_monitor, how_to_use

    period = None if start is None or end is None else (start, end)
    if (start is None) != (end is None) or (period and period[1] <= period[0]):
        raise InputError("give both --start and --end, with the end after the start")
    place = place_from(output, "--output") if output else None
    failures, lines = Failures(), list[str]()
    with open_monitors(config, monitor) as monitors:
        chosen = [the_one(monitors)] if output else monitors
        for one, path in zip(chosen, destinations(chosen, config, place, version), strict=True):
            with failures.of(one):
                lines += freeze_monitor(one, path, period, now_or(None), version)
                lines += how_to_use(one, path, config, version)
    if lines:
        typer.echo("\n".join(lines))
    failures.exit_if_any()
