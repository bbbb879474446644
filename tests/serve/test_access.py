"""One exporter behind TLS, a bearer token and basic auth."""

import base64
import socket
import ssl
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from tests.serve import desk
from tests.serve.exporter import serve
from tests.stack import engines
from tests.stack.processes import require, run

pytestmark = pytest.mark.xdist_group("access")

WEB = {
    "tls_cert_file": "server.crt",
    "tls_key_file": "server.key",
    "bearer_token_file": "token",
    "basic_auth_file": "users",
}


def make_certificate(folder):
    """A context that trusts the new certificate alone."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "server.key"]
    name = ["-subj", "/CN=exporter", "-addext", "subjectAltName=IP:127.0.0.1"]
    openssl = require("openssl", "apt-get install openssl")
    run([openssl, "req", "-x509", "-days", "2", *key, *name, "-out", "server.crt"], cwd=folder)
    return ssl.create_default_context(cafile=folder / "server.crt")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(pair):
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    database = engines.SQLiteDatabase(folder)
    desk.fill(database)
    (folder / "token").write_text("open-sesame\n")
    (folder / "users").write_bytes("\ufeffprometheus:pass:word\r\n\r\nzoë:clé à\r\n".encode())
    config = desk.config(database.url, web=WEB)
    exporter = serve(folder, config)
    exporter.tls, exporter.headers = make_certificate(folder), bearer("open-sesame")
    with exporter:
        exporter.until("drift_up", 1)
        yield SimpleNamespace(exporter=exporter, config=config)
        assert not [word for word in ("sesame", "pass:word", "clé") if word in exporter.everything_told()]


@pytest.fixture
def exporter(site):
    site.exporter.forget_log()
    return site.exporter


def test_it_announces_https(exporter):
    assert f"Serving on https://{exporter.address}/" in exporter.log


@pytest.mark.parametrize(
    "headers",
    [
        bearer("open-sesame"),
        {"authorization": "bearer  open-sesame"},
        basic("prometheus:pass:word"),
        basic("zoë:clé à"),
    ],
)
def test_right_credentials_are_let_in(exporter, headers):
    status, body, _ = exporter.get("/metrics", headers)
    assert status == 200
    assert "drift_psi" in body


@pytest.mark.parametrize(
    "headers", [{}, bearer(""), bearer("open"), bearer("é"), basic("prometheus:pass"), basic("open-sesame")]
)
def test_others_learn_nothing(exporter, headers):
    for path in ("/metrics", "/", "/monitors/desk", "/monitors/none"):
        status, body, answered = exporter.get(path, headers)
        assert (status, body) == (401, "Credentials are needed.\n")
        assert answered["WWW-Authenticate"].startswith("Basic")


def test_probes_need_no_credentials(exporter):
    assert [exporter.get(path, {})[:2] for path in ("/-/healthy", "/-/ready")] == [(200, "ok\n")] * 2


def test_plain_http_gets_no_answer(exporter):
    with closing(socket.create_connection(("127.0.0.1", exporter.port), 60)) as link:
        link.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer open-sesame\r\n\r\n")
        with suppress(ConnectionResetError):
            assert b"HTTP" not in link.recv(1000)
    assert exporter.scrape().value("drift_up") == 1
    assert not exporter.logged()


def test_a_token_rotates_and_an_empty_file_lets_nobody_in(exporter):
    token = exporter.folder / "token"
    try:
        token.write_text("new-sesame")
        assert exporter.get("/metrics")[0] == 401
        assert exporter.get("/metrics", bearer("new-sesame"))[0] == 200
        token.write_text("\n")
        assert [exporter.get("/metrics", given)[0] for given in ({}, bearer(""), None)] == [503] * 3
        assert exporter.logged() == [f"ERROR refusing all requests: {token} is empty"]
    finally:
        token.write_text("open-sesame\n")


def test_a_certificate_rotates_and_a_broken_one_is_not_used(exporter):
    (exporter.folder / "server.crt").write_text("-----BEGIN CERT")
    assert [exporter.get("/metrics")[0] for _ in range(2)] == [200, 200]
    (line,) = exporter.logged()
    assert line.startswith("ERROR keeping the old certificate: cannot load")

    renewed = make_certificate(exporter.folder)
    with pytest.raises(ssl.SSLCertVerificationError):
        exporter.get("/metrics")
    exporter.tls = renewed
    assert exporter.get("/metrics")[0] == 200


@pytest.mark.parametrize(
    ("dropped", "message"),
    [("tls", "turning TLS on or off needs a restart"), ("b", "serving without credentials needs a restart")],
    ids=["TLS", "credentials"],
)
def test_a_reload_cannot_take_protection_away(site, exporter, dropped, message):
    web = {key: path for key, path in WEB.items() if not key.startswith(dropped)}
    assert message in exporter.reload(site.config | {"web": web})
    assert exporter.get("/metrics", {})[0] == 401
    assert exporter.reload(site.config) == "INFO config reloaded"
