"""The `drift-exporter` command starts here."""

import atexit
import csv
import ctypes
import gc
import mmap
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import typer

from drift_exporter import __version__
from drift_exporter.cli.wording import system_failure
from drift_exporter.errors import TOO_LITTLE_MEMORY, DriftError, lacks_memory
from drift_exporter.sources.files.lines import MOST_ROW_BYTES

# Before numpy loads. Its products here are small, and its idle threads would spin against the database's.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Nearly all objects here are modules' or short-lived, so frequent searches for cycles find little.
gc.set_threshold(20_000)
atexit.register(gc.freeze)
csv.field_size_limit(MOST_ROW_BYTES)

_ROOM_FOR_BLAS = 220 * 2**20
_M_ARENA_MAX = -8  # From glibc's malloc.h.
_MOST_ARENAS = 2


def _share_arenas() -> None:
    """Make threads reuse each other's freed memory. By default glibc has up to eight pools for each core."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(AttributeError, OSError):  # Other C libraries have no such setting.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _MOST_ARENAS)


_share_arenas()

app = typer.Typer(
    help="Watch a model in production: tell changed inputs from a model that is wrong.",
    epilog="Start with demo, or with init on your own data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Each module in commands/ holds the function of the same name.
for path in sorted((Path(__file__).parent / "commands").glob("[!_]*.py")):
    app.command(path.stem)(getattr(import_module(f"drift_exporter.cli.commands.{path.stem}"), path.stem))


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    if sys.platform == "linux":
        _load_blas_while_there_is_room()


def _load_blas_while_there_is_room() -> None:
    """OpenBLAS raises nothing when it is refused memory: it ends the process, or asks again for ever."""
    import resource

    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    if limits != {resource.RLIM_INFINITY}:
        mmap.mmap(-1, _ROOM_FOR_BLAS, mmap.MAP_PRIVATE).close()
        import_module("scipy.special")
        square = import_module("numpy").ones((256, 256))
        square.dot(square)


def main() -> None:
    # As with Ctrl-C, the stack unwinds: statements are cancelled, and temporary files removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except DriftError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(error.exit_code)
    except Exception as error:
        if lacks_memory(error):
            sys.exit(f"error: {TOO_LITTLE_MEMORY}")
        if not isinstance(error, OSError):
            raise
        typer.echo(f"error: {system_failure(error)}", err=True)
        sys.exit(DriftError.exit_code)
