import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, ConfigOption, MonitorOption


def check(config: ConfigOption = DEFAULT_CONFIG, monitor: MonitorOption = None) -> None:
    """Try the config on the data. This covers tables, columns, types, the reference and indexes."""
    from drift_exporter.cli.opening import Failures, now_or, open_monitors
    from drift_exporter.serve.fleet import read_config
    from drift_exporter.tools.check.lines import check_monitor

    failures, lines, refresh = Failures(), [], read_config(config).refresh
    with open_monitors(config, monitor) as monitors:
        for one in monitors:
            with failures.of(one):
                lines += check_monitor(one, now_or(None), refresh)
    if lines:
        typer.echo("\n".join(lines))
    failures.exit_if_any()
