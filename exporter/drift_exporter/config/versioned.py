"""A version is text from the data, and becomes part of one file's name and no more."""

import re

from drift_exporter.config.places import Place, place_of

VERSION_MARK = "{version}"

# What separates folders, makes a glob or cannot be seen, and a first dot, which might begin "..".
_UNSAFE = re.compile(r"^\.|[%/\\*?\[\]{}\x00-\x1f\x7f\ud800-\udfff]")


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass"))


def path_for(template: Place, version: str) -> Place:
    """Put a version in the place of `{version}`.

    >>> str(path_for(place_of("profiles/{version}.json"), "../acme/v2"))
    'profiles/%2E.%2Facme%2Fv2.json'
    """
    name = _UNSAFE.sub(_escaped, version) or "%"
    return place_of(str(template).replace(VERSION_MARK, name))
