"""Who may read: a bearer token or basic auth, from files read at each request so that they can rotate."""

import base64
import hmac
import logging
from collections.abc import Callable
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from drift_exporter.config.settings import Web
from drift_exporter.errors import InputError

log = logging.getLogger(__name__)

# Probes carry no credentials, and these say nothing about the data.
OPEN_PATHS = ("/-/healthy", "/-/ready")


def _lines(path: Path) -> list[bytes]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
    if not (lines := [line.strip().encode() for line in text.splitlines() if line.strip()]):
        raise InputError(f"{path} is empty")
    return lines


def accepted_credentials(web: Web) -> list[bytes]:
    """Each Authorization header that is let in, with its scheme in lower case."""
    accepted = (
        [b"bearer " + token for token in _lines(web.bearer_token_file)] if web.bearer_token_file else []
    )
    for line in _lines(web.basic_auth_file) if web.basic_auth_file else ():
        if b":" not in line:
            raise InputError(f"{web.basic_auth_file} must hold one user:password a line")
        accepted.append(b"basic " + base64.b64encode(line))
    return accepted


class RequireCredentials:
    def __init__(self, app: ASGIApp, settings: Callable[[], Web]) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] != "http" or scope["path"] in OPEN_PATHS else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        web = self._settings()
        try:
            accepted = accepted_credentials(web)
        except InputError as error:
            log.error("refusing a request: %s", error)
            return PlainTextResponse("The credentials file cannot be read; see the exporter's log.\n", 503)
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        given = f"{scheme.lower()} {secret.strip()}".encode("latin-1")
        if not accepted or any(hmac.compare_digest(given, one) for one in accepted):
            return None
        challenge = 'Basic realm="drift-exporter", charset="UTF-8"' if web.basic_auth_file else "Bearer"
        return PlainTextResponse("Credentials are needed.\n", 401, {"WWW-Authenticate": challenge})
