from pathlib import Path
from typing import Annotated, Literal

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, ConfigOption, MonitorOption, time_option
from drift_exporter.errors import InputError


def backtest(
    start: Annotated[int, time_option("The first time to evaluate the rules at.")],
    end: Annotated[int, time_option("The last time to evaluate them at.")],
    config: ConfigOption = DEFAULT_CONFIG,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An edited config: show what it adds and removes.")
    ] = None,
    incident: Annotated[
        list[str] | None,
        typer.Option(
            metavar="START[/END]",
            help="A known incident, for its time to detect. It lasts two windows by default. Repeatable.",
        ),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of rule files. Default: the shipped rules.")
    ] = None,
    form: Annotated[Literal["text", "json"], typer.Option("--format", help="What to print.")] = "text",
    monitor: MonitorOption = None,
) -> None:
    """List the alerts that the rules would have fired. Needs prometheus and promtool on PATH."""
    import json
    from contextlib import ExitStack

    from drift_exporter.cli.opening import now_or, open_monitors, progress, warn_of_problems
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.tools.replay.backfill import check_period
    from drift_exporter.tools.replay.backtest import SHIPPED, read_rules, run_backtest
    from drift_exporter.tools.replay.episodes import Incident, Outcome, as_json, as_text
    from drift_exporter.tools.replay.prometheus import find

    outcomes = []
    with ExitStack() as stack:
        paths = [config, against] if against else [config]
        loaded = {path: read_config(path) for path in paths}
        opened = [stack.enter_context(open_monitors(path, monitor, loaded[path])) for path in paths]
        check_period([one for monitors in opened for one in monitors], start, end, now_or(None))
        window = max(one.settings.window for one in opened[0])
        incidents = [Incident(*_read_incident(text, window, start, end)) for text in incident or ()]
        find("prometheus")
        chosen = read_rules(rules or SHIPPED)
        for path, monitors in zip(paths, opened, strict=True):
            with progress(f"Replaying {path}"):
                episodes = run_backtest(monitors, chosen, start, end, loaded[path].web.external_url)
            outcomes.append(Outcome(str(path), episodes))
            for one in monitors:
                warn_of_problems(one)
    edited = outcomes[1] if against else None
    if form == "json":
        typer.echo(json.dumps(as_json(outcomes[0], incidents, edited), indent=2))
    else:
        typer.echo("\n".join(as_text(outcomes[0], incidents, edited)))


def _read_incident(text: str, window: int, start: int, end: int) -> tuple[int, int]:
    from drift_exporter.config.values import parse_instant

    first, _, last = text.partition("/")
    try:
        began = parse_instant(first)
        ended = parse_instant(last) if last else began + 2 * window
    except ValueError as error:
        raise InputError(f"--incident: {error}") from None
    if ended <= began:
        raise InputError(f"--incident {text} must end after it starts")
    if not start <= began <= end:
        raise InputError(f"--incident {text} does not start between --start and --end")
    return began, ended
