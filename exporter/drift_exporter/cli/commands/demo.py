import signal
import socket
from typing import Annotated, Literal

import typer

from drift_exporter.cli.options import DEFAULT_LISTEN
from drift_exporter.errors import DriftError, InputError

ChapterName = Literal["normal", "french", "policy-silent", "battery"]


def demo(
    chapter: Annotated[ChapterName, typer.Option(help="The chapter to begin with.")] = "normal",
    speed: Annotated[
        float, typer.Option(metavar="FACTOR", min=0.25, max=4, help="At 1, the story takes ten minutes.")
    ] = 1,
    database: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="A transactional database to write to. Default: a temporary SQLite file."
        ),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help=f"Default: {DEFAULT_LISTEN}, or a free port if that is taken."
        ),
    ] = None,
    serve: Annotated[
        bool, typer.Option(help="With --no-serve, only write, for another exporter to read.")
    ] = True,
    stack: Annotated[
        bool, typer.Option("--stack", help="Also run the Prometheus and Alertmanager on PATH, and an inbox.")
    ] = False,
) -> None:
    """Simulate a help desk and serve its findings. Needs no config."""
    from drift_exporter.tools.demo.run import run

    # A closed terminal must not leave servers behind. Under nohup, it goes on.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    if stack:
        from drift_exporter.tools.demo.stack import find_programs

        if not serve:
            raise InputError("--stack needs the exporter, so it does not go with --no-serve")
        find_programs()
    run(chapter, speed, database, _bound(listen) if serve else None, typer.echo, stack=stack)


def _bound(listen: str | None) -> socket.socket:
    from drift_exporter.serve.server import bind

    try:
        return bind(listen or DEFAULT_LISTEN)
    except DriftError:
        if listen:
            raise
        return bind("127.0.0.1:0")
