"""A saved file is either whole or as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    path = path.resolve()  # A link stays a link.
    with TemporaryDirectory(dir=path.parent, prefix=".drift-exporter-") as folder:
        with (draft := Path(folder, path.name)).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
