"""Trino is read at its default limits, and behind a proxy."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, repeat

import httpx
import numpy as np
import pytest

from drift_exporter.errors import DriftError
from drift_exporter.sources.count import in_place
from drift_exporter.sources.dimensions import Categories, Field
from tests.sources.harness import EVER, START, at, cells, opened, total


def assert_known_values_are_counted(database, columns, known, padding):
    values = [f"{n}é'" + "x" * padding for n in range(known + 3)]
    database.load("p", {"at": [at(START)] * (known + 5), "x": [*values, "true", None]})
    fields = [Field(f"x{n}", f"x || '' /* {n} */") for n in range(columns)]
    with opened(database, uses=[(field, "text") for field in fields]) as source:
        tally = source.count(EVER, [Categories(one, ("1", values[0]), tuple(values[3:])) for one in fields])
    assert np.bincount(tally.cell, tally.sums[0]).tolist() == [1, 1, known, 2, 1] * columns


@pytest.mark.parametrize(("columns", "padding"), [(20, 60), (1, 1200)])
def test_columns_of_900_long_values(trino_database, columns, padding):
    assert_known_values_are_counted(trino_database, columns, 900, padding)


def test_columns_that_are_too_long_together_are_counted_apart(trino_database, monkeypatch):
    counted, count = [], in_place.Statement.count
    monkeypatch.setattr(
        in_place.Statement, "count", lambda one, rows: counted.append(one) or count(one, rows)
    )
    monkeypatch.setattr(in_place, "_LONGEST_CELLS", 400)
    assert_known_values_are_counted(trino_database, 3, 10, 5)
    assert len(set(counted)) == 3


def test_the_padding_of_char_is_no_part_of_a_value(trino_database):
    trino_database.load("p", {"at": [at(START)], "x": ["ab"]}, {"x": "char(4)"})
    with opened(trino_database, uses=[(Field("x"), "text")]) as source:
        assert cells(source, Categories(Field("x"), ("ab",))) == [1, 0, 0, 0]


@contextmanager
def behind_a_proxy(database, statuses, retry_after="0"):
    """Each request gets the next status, and is passed on if that is None. The result is the proxy's URL."""

    class Proxy(BaseHTTPRequestHandler):
        def answer(self):
            body, status, content = (
                self.rfile.read(int(self.headers["Content-Length"] or 0)),
                next(statuses),
                b"",
            )
            if status is None:
                passed = client.request(self.command, self.path, content=body, headers=dict(self.headers))
                status, content = passed.status_code, passed.content
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = answer

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=f"http://{database.server.address}", trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield database.url.replace(database.server.address, f"127.0.0.1:{proxy.server_port}")
        finally:
            proxy.shutdown()


def test_requests_that_a_proxy_turns_away_are_sent_again(trino_database):
    trino_database.load("p", {"at": [at(START)]})
    statuses = cycle([429, None, 502, None, 503, None, 504, None])
    with (
        behind_a_proxy(trino_database, statuses) as url,
        opened(trino_database, connection={"url": url}) as source,
    ):
        assert total(source) == 1


@pytest.mark.parametrize(("status", "retry_after"), [(503, "0"), (429, "3600")])
def test_a_proxy_is_not_waited_for_past_the_timeout(trino_database, status, retry_after):
    with (
        behind_a_proxy(trino_database, repeat(status), retry_after) as url,
        pytest.raises(DriftError, match=f"error {status}"),
        opened(trino_database, connection={"url": url, "timeout": "500ms"}),
    ):
        pass
