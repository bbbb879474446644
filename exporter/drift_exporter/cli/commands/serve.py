from drift_exporter.cli.options import DEFAULT_CONFIG, DEFAULT_LISTEN, ConfigOption, ListenOption


def serve(config: ConfigOption = DEFAULT_CONFIG, listen: ListenOption = DEFAULT_LISTEN) -> None:
    """Serve metrics and pages, refreshing in the background."""
    from drift_exporter.cli.serving import run

    run(config, listen)
