"""This module reads database URLs, and keeps their secrets out of messages."""

import re
from urllib.parse import quote, unquote

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from drift_exporter.errors import InputError

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "sqlite": "sqlite",
}
# Without a driver's name, this dialect would ask for psycopg2, which is not installed.
_DEFAULT_DRIVERS = {"cockroachdb": "cockroachdb+psycopg"}
# To the end, since what looks like the next parameter may be more of the password.
_SECRET_PARAMETER = re.compile(r"[?&][^=&]*(?:pass|pwd|secret|token|key)[^=&]*=(.*)", re.IGNORECASE)
# The password runs to the last @, whatever punctuation it holds.
_CREDENTIALS = re.compile(r"([\w+]+://[^:/?]*:)(.*)(@[^@]*)", re.DOTALL)
_UP_TO_QUERY = re.compile(r".*?@[\w.:\[\],-]*(?:/[^?@]*)?\?\w+=", re.DOTALL)
_WITHOUT_PASSWORD = re.compile(r"[\w+]+://(?:[^:/?@]*@)?[^:/?@]*(?::\d+)?(?:/[^?@]*)?\?\w+=")


def parse_url(text: str) -> URL:
    try:
        url = make_url(_escaped(text))
    except (ArgumentError, ValueError):
        raise InputError("database.url is not a URL such as postgresql://user@host:5432/name") from None
    driver = _DEFAULT_DRIVERS.get(url.drivername, url.drivername)
    return url.set(drivername=_DRIVERS.get(url.get_backend_name(), driver))


def _escaped(text: str) -> str:
    """A password's punctuation is escaped, whether it stands before the host or in the query string."""
    if start := _WITHOUT_PASSWORD.match(text) or _UP_TO_QUERY.match(text):
        text = start[0] + text[start.end() :].replace("@", "%40")
    found = _CREDENTIALS.fullmatch(text)
    return found[1] + quote(unquote(found[2]), safe="") + found[3] if found else text


def secrets_in(text: str, url: URL) -> set[str]:
    """The secrets are the passwords, and the pieces that a URL parser might have cut them into."""
    whole = {url.password or ""}
    for rest in _SECRET_PARAMETER.findall(text):
        whole |= {rest, rest.partition("&")[0]}
    whole |= {unquote(secret) for secret in whole}
    pieces = {piece for secret in whole for piece in re.split(r"[@:/?#&=+\s]", secret) if len(piece) > 2}
    return (whole | pieces) - {""}


def without_secrets(message: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
    return message
