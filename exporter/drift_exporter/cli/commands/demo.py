from typing import Annotated, Literal

import typer

from drift_exporter.cli.options import DEFAULT_LISTEN, ListenOption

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
    listen: ListenOption = DEFAULT_LISTEN,
    serve: Annotated[
        bool, typer.Option(help="With --no-serve, only write, for another exporter to read.")
    ] = True,
) -> None:
    """Simulate a help desk and serve its findings. Needs no config."""
    from drift_exporter.demo.run import run

    run(chapter, speed, database, listen if serve else None, typer.echo)
