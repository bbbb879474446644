"""Credentials and TLS come from files, which are read again so that they can rotate."""

import base64
import hmac
import logging
import ssl
from collections.abc import Callable
from pathlib import Path

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from drift_exporter.config.settings import Web
from drift_exporter.errors import InputError

log = logging.getLogger(__name__)

# Probes carry no credentials, and these say nothing about the data.
OPEN_PATHS = ("/-/healthy", "/-/ready", "/-/working")


def _lines(path: Path) -> list[bytes]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
    if not (lines := [line.strip().encode() for line in text.splitlines() if line.strip()]):
        raise InputError(f"{path} is empty")
    return lines


def accepted_credentials(web: Web) -> list[bytes]:
    """Each is an Authorization header that is let in, with its scheme in lower case."""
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
        self._trouble: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] != "http" or scope["path"] in OPEN_PATHS else self._refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        web = self._settings()
        try:
            accepted, self._trouble = accepted_credentials(web), None
        except InputError as error:
            if str(error) != self._trouble:
                log.error("refusing all requests: %s", error)
            self._trouble = str(error)
            return PlainTextResponse("The credentials file cannot be read; see the exporter's log.\n", 503)
        scheme, _, secret = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        given = scheme.lower() + b" " + secret.strip()
        if not accepted or any(hmac.compare_digest(given, one) for one in accepted):
            return None
        challenge = 'Basic realm="drift-exporter", charset="UTF-8"' if web.basic_auth_file else "Bearer"
        return PlainTextResponse("Credentials are needed.\n", 401, {"WWW-Authenticate": challenge})


def _load_certificate(web: Web) -> ssl.SSLContext:
    assert web.tls_cert_file and web.tls_key_file
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # Without a password of some kind, an encrypted key would prompt for one.
        context.load_cert_chain(web.tls_cert_file, web.tls_key_file, password="")
    except OSError as error:
        wrong = "they must be a certificate and its own key, in PEM and without a passphrase"
        reason = wrong if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"cannot load {web.tls_cert_file} and {web.tls_key_file}: {reason}") from None
    return context


def tls_context(settings: Callable[[], Web]) -> ssl.SSLContext:
    """Each new connection gets the certificate that is in the files then, or else the last good one."""
    first = latest = _load_certificate(settings())
    trouble: str | None = None

    def renew(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal latest, trouble
        try:
            latest, trouble = _load_certificate(settings()), None
        except InputError as error:
            if str(error) != trouble:
                log.error("keeping the old certificate: %s", error)
            trouble = str(error)
        connection.context = latest

    first.sni_callback = renew
    return first


def check_web(web: Web, running: Web | None) -> None:
    """Settings are refused if they could not be served with, or if a reload may not change to them."""
    if running and bool(web.tls_cert_file) != bool(running.tls_cert_file):
        raise InputError("web: turning TLS on or off needs a restart")
    # A config that was cut short before its `web` section must not open the door.
    if not accepted_credentials(web) and running and (running.bearer_token_file or running.basic_auth_file):
        raise InputError("web: serving without credentials needs a restart")
    if web.tls_cert_file:
        _load_certificate(web)
