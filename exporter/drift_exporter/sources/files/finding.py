"""Which files a path stands for: itself, a folder's data files, or a glob's matches."""

import glob
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from drift_exporter.config.places import Place
from drift_exporter.errors import DriftError, InputError
from drift_exporter.sources.files.survey import Found, Signature

MAX_FILES = 100_000
WHOLE_FOLDER = "**/*"
DELTA_LOG = "_delta_log"
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
}
# These formats keep replaced rows in their folders, and only their own records say which.
TABLE_FORMATS = {"Delta Lake": DELTA_LOG, "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
# Spark keeps its bookkeeping under names that start with an underscore, and writers rename what is finished.
_NO_DATA = re.compile(r"(^|/)_[^=/]*(/|$)|\.(tmp|part|inprogress|crc|_COPYING_)$")


def format_of(file: Place | str) -> str | None:
    _, dot, ending = str(file).lower().removesuffix(".gz").rpartition(".")
    return _FORMATS.get(dot + ending)


def is_data(name: str, pattern: str | None) -> bool:
    """Return whether a pattern's match is to be read. Without a pattern, the name is any in a folder."""
    if pattern is None:
        return bool(format_of(name)) and not _NO_DATA.search(name)
    return pattern[0] == "_" or not _NO_DATA.search(name)


def matches_glob(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Return whether `glob` would find this name. Both are split at their slashes."""
    if not parts or not pattern:
        return not parts and not pattern
    is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] != "**":
        return not is_hidden and fnmatchcase(parts[0], pattern[0]) and matches_glob(parts[1:], pattern[1:])
    ends_here = matches_glob(parts, pattern[1:] or ["*"])
    return ends_here or (not is_hidden and matches_glob(parts[1:], pattern))


def require_few_enough(place: Place, files: int, limit: int = MAX_FILES) -> None:
    if files > limit:
        raise InputError(f"{place}: matches more than the limit of {limit:,} files")


def is_delta_table(path: Path) -> bool:
    return os.path.isdir(path / DELTA_LOG)  # noqa: PTH112 It raises nothing for a name that is too long.


def find_files(path: Path) -> Found:
    """Return the files on this machine."""
    found: dict[str, Signature] = {}
    try:
        # Whatever exists is meant literally, even if it is called `export [1]`.
        root = next(folder for folder in (path, *path.parents) if folder.exists())
        if root == path and not path.is_dir():
            files = [str(path.absolute())]
        else:
            pattern = None if root == path else str(path.relative_to(root))
            names = glob.glob(pattern or WHOLE_FOLDER, root_dir=root, recursive=True)  # noqa: PTH207 Skips hidden files.
            inside = str(root.absolute()).rstrip("/")
            files = [f"{inside}/{name}" for name in sorted(names) if is_data(name, pattern)]
            _refuse_table_formats(path, files)
        require_few_enough(path, len(files))
        for file in files:
            with suppress(FileNotFoundError, NotADirectoryError):
                if stat.S_ISREG((seen := os.stat(file)).st_mode):  # noqa: PTH116
                    found[file] = seen.st_size, seen.st_mtime_ns, seen.st_ctime_ns, seen.st_ino
    except OSError as error:
        raise DriftError(f"{path}: cannot be read: {error.strerror}") from None
    if not found:
        raise InputError(f"{path}: no such file")
    return Found(found)


def _refuse_table_formats(path: Path, files: list[str]) -> None:
    folders = {file.rpartition("/")[0] for file in files}
    while above := {folder.rpartition("/")[0] for folder in folders} - folders:
        folders |= above
    for name, mark in TABLE_FORMATS.items():
        for folder in sorted(folders):
            has_its_folder = os.access(f"{folder}/{mark.partition('/')[0]}", os.F_OK)
            if has_its_folder and any(Path(f"{folder}/").glob(mark)):
                raise table_refusal(path, folder, name)


def table_refusal(place: Place, folder: str, table_format: str) -> InputError:
    advice = "export its rows to plain Parquet, or read it through Trino"
    if TABLE_FORMATS[table_format] == DELTA_LOG:
        advice = "name that folder alone"
    return InputError(
        f"{place}: {folder} is a table in the {table_format} format, whose files also hold replaced and "
        f"deleted rows; {advice}"
    )
