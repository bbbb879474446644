"""The one way from a config file to settings, for start-up, `check` and reloads alike."""

import os
import re
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from drift_exporter.config.base import KeyPath, Mistake
from drift_exporter.config.checks import mistakes
from drift_exporter.config.document import MAX_BYTES, DocumentError, line_of, parse
from drift_exporter.config.settings import Config
from drift_exporter.errors import InputError

_MAPPING = "must hold 'key: value' pairs, with a space after each colon"
_WORDING = {
    "missing": "this key is required",
    "model_type": _MAPPING,
    "dict_type": _MAPPING,
    "tuple_type": "must be a list, such as [a, b]",
    "string_type": "must be a single value; put it in quotes if it starts with [ or {{",
    "path_type": "must be a path; put it in quotes if it starts with [ or {{",
    "too_short": "must not be empty",
    "too_long": "has more entries than the limit of {max_length:,}",
    "string_too_long": "is longer than the limit of {max_length} characters",
    "int_parsing": "must be a whole number, such as 1000",
    "float_parsing": "must be a number, such as 0.95",
    "bool_parsing": "must be true or false",
}
_MAY_BE_SECRET = re.compile(r"://|@|=")


def load(path: Path) -> Config:
    """Raises an `InputError` that gives the first mistake's file, line and keys."""
    return load_bytes(read_file(path), path)


def read_file(path: Path) -> bytes:
    """Return a config's bytes, up to one more than it may have."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; `drift-exporter init` writes a first config") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def load_bytes(data: bytes, path: Path, variables: dict[str, str] | None = None) -> Config:
    """Load as if the file at `path` held `data`. The variables are the environment's, unless given."""
    try:
        document = parse(data, dict(os.environ) if variables is None else variables)
    except DocumentError as error:
        raise InputError(f"{path}:{error.line}: {error}") from None
    if document is None:
        raise InputError(f"{path}:1: the config is empty; it needs at least one monitor under `monitors`")
    try:
        config = validated(document, path)
    except ValidationError as error:
        mistake = _explain(error.errors()[0])
    else:
        if (found := next(mistakes(config), None)) is None:
            return config
        mistake = found
    place = ".".join(_shown(key) for key in mistake.keys if isinstance(key, str))
    line = line_of(document, mistake.keys + mistake.unnamed)
    raise InputError(f"{path}:{line}: {place or 'the config'}: {mistake}")


def validated(document: object, path: Path) -> Config:
    """Return the settings if each section is right in itself, or raise a `ValidationError`."""
    # A ConfigMap's file is a link into a folder that each update replaces, so links are not resolved.
    return Config.model_validate(document, context={"folder": path.absolute().parent})


def _shown(key: str) -> str:
    if "://" in key:
        return "…"
    return key if key.isprintable() and 0 < len(key) <= 60 else repr(key[:60])


def _explain(error: ErrorDetails) -> Mistake:
    keys: KeyPath = tuple(key for key in error["loc"] if key != "[key]")
    given, kind, context = error["input"], error["type"], error.get("ctx", {})
    cause = context.get("error")
    if isinstance(cause, Mistake):
        return Mistake(str(cause), *keys, *cause.keys, unnamed=cause.unnamed)
    if given is None or given == "":
        return Mistake("has no value", *keys)
    if isinstance(cause, ValueError):
        message = str(cause)
        if not isinstance(given, str) or _MAY_BE_SECRET.search(given) or given in os.environ.values():
            message = message.replace(repr(given), "the value")
    elif kind == "less_than" and context["lt"] == 1:
        message = "must be a share under 1, such as 0.95 for 95%"
    elif (wording := _WORDING.get(kind)) is not None:
        message = wording.format(**context)
    else:
        message = error["msg"].replace("Input should", "must")
    return Mistake(message, *keys)
