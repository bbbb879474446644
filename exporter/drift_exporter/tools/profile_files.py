"""Which files a config's `profile` stands for."""

import glob
from pathlib import Path

from drift_exporter.config.places import Address, Place
from drift_exporter.config.versioned import VERSION_MARK
from drift_exporter.monitor.reference.profile import profile_stamp
from drift_exporter.sources.files.bucket import Bucket

# A profile has its format and its hash on its first lines.
_HEAD_BYTES = 4096


def profile_files(named: Path) -> list[Path]:
    """Return the file if it is there, or each version's if the path has `{version}`."""
    if VERSION_MARK not in str(named):
        return [named] if named.is_file() else []
    pattern = glob.escape(str(named)).replace(VERSION_MARK, "*")
    matches = sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207
    return [path for path in matches if not holds_something_else(path)]


def holds_something_else(place: Place) -> bool:
    """Return whether something other than a profile is there. A damaged profile is still a profile."""
    if isinstance(place, Address):
        head = Bucket(place).read_start(place.key, _HEAD_BYTES) if profile_stamp(place) else b""
    elif place.is_file():
        with place.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    else:
        return place.exists()
    return bool(head) and not (b'"format"' in head and b'"hash"' in head)


def lies_in(path: Path, folder: Path) -> bool:
    """Return whether a path is in a folder or below it, both as it is spelled and where its links lead."""
    is_spelled_so = path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts
    return is_spelled_so and path.resolve().is_relative_to(folder.resolve())
