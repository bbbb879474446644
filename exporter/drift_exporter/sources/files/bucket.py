"""A bucket lists, reads and writes objects, through obstore. A failure is an `OSError` with its cause."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from drift_exporter.config.places import Address
from drift_exporter.errors import InputError

# An object may be of any size, so what is bounded is each wait for the next bytes.
CLIENT_OPTIONS = {"allow_http": "true", "connect_timeout": "10s", "read_timeout": "60s", "timeout": "1h"}
MOST_RETRIES = 3
_KEYS_PER_PAGE = 1000
_DENIED = "access is denied"
_THROTTLED = "requests are being throttled"
_CAUSES_BY_STATUS = {
    "301": "the bucket is in another region; set AWS_REGION",
    "401": _DENIED,
    "403": _DENIED,
    "404": "it does not exist",
    "429": _THROTTLED,
    "503": _THROTTLED,
}
_CAUSES_BY_CODE = {"AccessDenied": _DENIED, "SlowDown": _THROTTLED}
_CAUSES_BY_WORDS = {
    "redirect": _CAUSES_BY_STATUS["301"],
    "credential|token request|169\\.254\\.|metadata\\.google": "no credentials could be had",
    "account must be specified": "AZURE_STORAGE_ACCOUNT_NAME is not set",
    "timed out": "the server did not answer in time",
    "error sending request|connect": "the server cannot be reached",
}


class Stored(NamedTuple):
    """One version of an object."""

    key: str
    size: int
    written_at: float
    tag: str
    """It changes with the content."""


def cause_of(error: Exception) -> str:
    """Return why a request failed. The libraries' own text quotes keys, tokens and signatures."""
    text = str(error)
    status = re.search(r"status(?: code)?:? (\d{3})\b", text, re.IGNORECASE)
    code = re.search(r"<Code>([A-Za-z]{1,60})</Code>", text)
    if status:
        cause = _CAUSES_BY_STATUS.get(status[1], f"the server answered with status {status[1]}")
    elif code:
        cause = _CAUSES_BY_CODE.get(code[1], "the server refused")
    else:
        known = (cause for words, cause in _CAUSES_BY_WORDS.items() if re.search(words, text, re.IGNORECASE))
        cause = next(known, f"the request failed with {type(error).__name__}")
    return f"{cause} ({code[1]})" if code else cause


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError("reading a bucket needs the extra `cloud`: pip install '.[cloud]'") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:  # It is this machine's, such as a full disk.
            raise
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EIO
        raise OSError(number, cause_of(error)) from None


@lru_cache
def _store(scheme: str, name: str, _environment: frozenset[tuple[str, str]]) -> Any:
    """Return a client. It takes its settings from the environment, and is kept for as long as that is."""
    from obstore.store import from_url

    options: dict[str, Any] = {
        "client_options": CLIENT_OPTIONS,
        "retry_config": {"max_retries": MOST_RETRIES, "retry_timeout": timedelta(minutes=1)},
    }
    if scheme == "s3" and "AWS_SKIP_SIGNATURE" not in os.environ:
        import boto3
        from obstore.auth.boto3 import Boto3CredentialProvider

        # On its own, obstore reads neither ~/.aws nor a single sign-on.
        session = boto3.Session()
        if session.get_credentials() is None:
            raise LookupError("no credentials")
        # These last for less than the margin by which boto3 renews its own.
        options["credential_provider"] = Boto3CredentialProvider(session, ttl=timedelta(minutes=9))
    return from_url(f"{scheme}://{name}", **options)


class Bucket:
    def __init__(self, address: Address) -> None:
        with _naming_the_cause():
            self._store = _store(address.scheme, address.bucket, frozenset(os.environ.items()))

    def listed(self, folder: str, after: str | None = None) -> Iterator[Stored]:
        """Yield the objects at any depth of a folder, or only those whose keys sort after this one."""
        with _naming_the_cause():
            for page in self._store.list(folder or None, offset=after, chunk_size=_KEYS_PER_PAGE):
                yield from map(_stored, page)

    def find(self, key: str) -> Stored | None:
        with suppress(FileNotFoundError), _naming_the_cause():
            return _stored(self._store.head(key))
        return None

    def read(self, key: str) -> bytes:
        with _naming_the_cause():
            return bytes(self._store.get(key).bytes())

    def read_start(self, key: str, length: int) -> bytes:
        with _naming_the_cause():
            return bytes(next(iter(self._store.get(key).stream(length)), b""))[:length]

    def download(self, key: str, path: str) -> None:
        with _naming_the_cause(), Path(path).open("wb") as file:
            file.writelines(self._store.get(key))

    def write(self, key: str, content: bytes) -> None:
        with _naming_the_cause():
            self._store.put(key, content)


def _stored(found: dict[str, Any]) -> Stored:
    return Stored(found["path"], found["size"], found["last_modified"].timestamp(), found["e_tag"] or "")
