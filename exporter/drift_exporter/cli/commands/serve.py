import signal
from contextlib import suppress

from drift_exporter.cli.options import DEFAULT_CONFIG, DEFAULT_LISTEN, ConfigOption, ListenOption


def serve(config: ConfigOption = DEFAULT_CONFIG, listen: ListenOption = DEFAULT_LISTEN) -> None:
    """Serve metrics and pages, refreshing in the background."""
    # The import takes a while, and a request to reload that came meanwhile would end the process.
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with suppress(KeyboardInterrupt):
        from drift_exporter.serve.server import run

        run(config, listen)
