"""`init` writes files without ever replacing one."""

from pathlib import Path

from drift_exporter.errors import DriftError, InputError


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
