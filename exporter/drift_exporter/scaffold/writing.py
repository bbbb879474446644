"""`init` writes files without ever replacing one."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from drift_exporter.errors import DriftError, InputError

STACK_PARTS = ("prometheus", "alertmanager", "grafana")


def create(path: Path, content: bytes) -> bool:
    """The result is False if something of that name is there already."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path.parent}: {error.strerror}") from None
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    except OSError as error:
        raise DriftError(f"cannot write {path}: {error.strerror}") from None
    return True


def write_stack(folder: Path) -> tuple[list[Path], list[Path]]:
    """The result lists the files written, then those that were there already and were kept."""
    stack = files("drift_exporter") / "stack"
    if missing := [part for part in STACK_PARTS if not (stack / part).is_dir()]:
        raise DriftError(
            f"this installation lacks its {missing[0]} files; was it checked out without symlinks?"
        )
    written: list[Path] = []
    kept: list[Path] = []
    for part in STACK_PARTS:
        for source, target in _walk(stack / part, folder / part):
            (written if create(target, source.read_bytes()) else kept).append(target)
    return written, kept


def _walk(source: Traversable, target: Path) -> Iterator[tuple[Traversable, Path]]:
    """Tests and build scripts are left out, since only the project needs them."""
    for child in sorted(source.iterdir(), key=lambda child: child.name):
        if (
            child.name in ("tests", "secrets", "__pycache__")
            or child.name.endswith(".py")
            or child.name[0] == "."
        ):
            continue
        if child.is_dir():
            yield from _walk(child, target / child.name)
        else:
            yield child, target / child.name
