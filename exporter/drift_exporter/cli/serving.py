"""Runs the exporter until it is told to stop."""

import logging
import signal
import socket
import ssl
import sys
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from drift_exporter.errors import DriftError, InputError
from drift_exporter.monitor.fleet import Fleet
from drift_exporter.publish.access import accepted_credentials
from drift_exporter.publish.app import make_app
from drift_exporter.publish.exposition import prepare

# A scrape waits for the interpreter this long at a time while a refresh computes; the default is 5 ms.
_THREAD_SWITCH_SECONDS = 0.0005


def _bind(listen: str) -> socket.socket:
    try:
        address = urlsplit(f"//{listen}")
        if address.port is None:
            raise ValueError
    except ValueError:
        raise InputError(f"--listen takes HOST:PORT, such as 127.0.0.1:10187, not {listen!r}") from None
    host = address.hostname or "0.0.0.0"
    try:
        bound = socket.create_server(
            (host, address.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise DriftError(f"cannot listen on {listen}: {error.strerror}") from None
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def _configure(fleet: Fleet) -> uvicorn.Config:
    web = fleet.config.web
    accepted_credentials(web)
    config = uvicorn.Config(
        make_app(fleet),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
        ssl_certfile=web.tls_cert_file,
        ssl_keyfile=web.tls_key_file,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise InputError(
            f"cannot load {web.tls_cert_file} and {web.tls_key_file}: {error.strerror}"
        ) from None
    return config


def run(config_path: Path, listen: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("drift_exporter").setLevel(logging.INFO)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # The server raises its signal again once it has stopped; this lets the monitors be closed after that.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _bind(listen) as bound, closing(Fleet(config_path, prepare)) as fleet:
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: fleet.ask_for_reload())
        config = _configure(fleet)
        host, port = bound.getsockname()[:2]
        address = f"{'https' if config.is_ssl else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        print(f"Serving on {address}/ with metrics at {address}/metrics", flush=True)
        uvicorn.Server(config).run([bound])
