"""A small file, such as a profile, is read and written alike at a path and in a bucket."""

import glob
import os

from drift_exporter.config.places import Address, Place
from drift_exporter.saving import replacing
from drift_exporter.sources.files.bucket import Bucket
from drift_exporter.sources.files.shelves import Objects


def read_bytes(place: Place) -> bytes:
    return Bucket(place).read(place.key) if isinstance(place, Address) else place.read_bytes()


def write_bytes(place: Place, content: bytes) -> None:
    """Replace the file, or else leave it as it was."""
    if isinstance(place, Address):
        Bucket(place).write(place.key, content)
        return
    with replacing(place) as file:
        file.write(content)


def stamp_of(place: Place) -> object:
    """Return something that changes when the file does, or None if there is no file."""
    if isinstance(place, Address):
        return Bucket(place).find(place.key)
    return (place.stat().st_mtime_ns, place.stat().st_ino) if place.exists() else None


def may_exist(place: Place) -> bool:
    """Return whether anything is at a place, which may be a glob. If a bucket fails, reading says why."""
    if not isinstance(place, Address):
        return os.path.exists(place) or bool(glob.glob(str(place), recursive=True))  # noqa: PTH110, PTH207
    try:
        return bool(Objects(place).listed(in_full=True))
    except OSError:
        return True
