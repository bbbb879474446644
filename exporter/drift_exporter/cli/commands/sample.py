import sys
from typing import Annotated

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, AtOption, ConfigOption, MonitorOption

MOST_IDS = 100_000


def sample(
    config: ConfigOption = DEFAULT_CONFIG,
    at: AtOption = None,
    monitor: MonitorOption = None,
    feature: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Default: the feature that drifted most.")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MOST_IDS, help="Default: enough for a margin of 5 points."),
    ] = None,
) -> None:
    """Print the ids to review first, as CSV."""
    from drift_exporter.cli.opening import now_or, open_monitors, progress, the_one
    from drift_exporter.tools.sample import as_csv, choose_sample, explain_sample

    with open_monitors(config, monitor) as monitors, progress("Choosing"):
        chosen = choose_sample(the_one(monitors), now_or(at), feature, size)
    typer.echo(as_csv(chosen, for_terminal=sys.stdout.isatty()).encode(), nl=False)
    typer.echo(explain_sample(chosen), err=True)
