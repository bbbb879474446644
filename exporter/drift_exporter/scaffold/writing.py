"""`init` writes files without ever replacing one."""

import re
from pathlib import Path

from drift_exporter.errors import DriftError, InputError
from drift_exporter.shipped import STACK

STACK_PARTS = ("prometheus", "alertmanager", "grafana")
# Tests and build scripts are left out, since only the project needs them.
_LEFT_OUT = re.compile(r"tests|secrets|__pycache__|.*\.py|\..*")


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
    written: list[Path] = []
    kept: list[Path] = []
    for part in STACK_PARTS:
        for source in sorted((STACK / part).rglob("*")):
            name = source.relative_to(STACK)
            if source.is_file() and not any(map(_LEFT_OUT.fullmatch, name.parts)):
                (written if create(folder / name, source.read_bytes()) else kept).append(folder / name)
    return written, kept
