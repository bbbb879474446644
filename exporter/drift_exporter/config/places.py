"""A file is at a path on this machine, or at an address in a bucket."""

import re
from dataclasses import dataclass
from pathlib import Path

_ADDRESS = re.compile(r"(s3|gs|az)://([\w.-]+)(?:/(.*))?", re.DOTALL | re.IGNORECASE)
_BUCKET_SCHEME = re.compile(r"\s*(s3[an]?|gs|gcs|az|abfss?|wasbs?)://", re.IGNORECASE)
# A lone ? is a glob's.
_SIGNED_OPTIONS = re.compile(r"\?[\w-]+=")


@dataclass(frozen=True)
class Address:
    """An object, a folder of objects or a glob, in S3, Google Cloud Storage or Azure Blob Storage."""

    scheme: str
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.key}"

    @property
    def parts(self) -> tuple[str, ...]:
        return self.bucket, *filter(None, self.key.split("/"))

    @property
    def name(self) -> str:
        return self.parts[-1]

    def absolute(self) -> "Address":
        return self

    def __truediv__(self, name: str) -> "Address":
        return Address(self.scheme, self.bucket, "/".join([*self.parts[1:], name]))


Place = Path | Address


def names_a_bucket(text: str) -> bool:
    """Return whether the text is meant as an address, even if it is no valid one."""
    return bool(_BUCKET_SCHEME.match(text))


def place_of(text: str) -> Place:
    """Return the address or the path. The `ValueError` for any other URL does not quote it.

    >>> place_of("s3://logs/capture/")
    Address(scheme='s3', bucket='logs', key='capture/')
    """
    if not re.match(r"\w\w+:/", text):
        return Path(text)
    address = _ADDRESS.fullmatch(text)
    if address is None or _SIGNED_OPTIONS.search(text):
        raise ValueError(
            "must be a path, or s3://BUCKET/KEY, gs://BUCKET/KEY or az://CONTAINER/KEY, "
            "with any credentials in the environment"
        )
    return Address(address[1].lower(), address[2], address[3] or "")
