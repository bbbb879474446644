"""Files in a real S3 server: what is fetched, when a change shows, and what a failure says."""

import asyncio
import io
import json
import logging
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
import yaml

import drift_exporter
from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.places import place_of
from drift_exporter.errors import DriftError
from drift_exporter.sources.files.mirror import LOOKS_PER_LISTING
from drift_exporter.sources.files.shelves import Objects
from tests.stack.bucket_server import KEY_ID, SECRET, Relay
from tests.stack.processes import free_port
from tests.watching import DAY, HOUR, MONDAY, metrics_at, period, spread

pytestmark = pytest.mark.xdist_group("s3")
NOW = MONDAY + 2 * DAY


def rows(hour, count=30, shift=0):
    times = spread(count, MONDAY + hour * HOUR, MONDAY + (hour + 1) * HOUR).astype(int)
    return pd.DataFrame({"at": times, "x": np.random.default_rng(hour).normal(shift, size=count)})


def as_csv(frame):
    return frame.to_csv(index=False).encode()


class Logs:
    """A folder of its own in the bucket, which the product reaches through a relay."""

    def __init__(self, server, relay):
        self.store = server.store()
        self.relay = relay
        self.folder = uuid4().hex
        self.address = f"s3://logs/{self.folder}"

    def put(self, objects):
        async def put_all():
            slots = asyncio.Semaphore(8)

            async def put(name, content):
                async with slots:
                    await self.store.put_async(f"{self.folder}/{name}", content)

            await asyncio.gather(*(put(name, content) for name, content in objects.items()))

        asyncio.run(put_all())

    def two_days(self):
        self.put({f"p/{hour:03}.csv": as_csv(rows(hour)) for hour in range(0, 48)})


@pytest.fixture
def logs(s3, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with closing(Relay(s3)) as relay:
        for name, value in (s3.environment | {"AWS_ENDPOINT_URL": relay.url}).items():
            monkeypatch.setenv(name, value)
        yield Logs(s3, relay)


@pytest.fixture
def monitor_of():
    def opened(place, **keys):
        monitor = {
            "predictions": {"file": str(place), "time": "at"},
            "reference": period(MONDAY, MONDAY + DAY),
            "features": {"x": "numeric"},
        }
        Path("drift.yml").write_text(yaml.safe_dump({"monitors": {"model": monitor | keys}}))
        return stack.enter_context(open_monitors(Path("drift.yml")))[0]

    with ExitStack() as stack:
        yield opened


def window_rows(monitor):
    return metrics_at(monitor, NOW)("window_rows")


def test_more_than_a_page_of_keys_is_read_once_and_as_a_folder_is(logs, monitor_of):
    parts = np.array_split(np.arange(48 * 30), 1010)
    every = pd.concat(map(rows, range(48)))
    objects = {f"p/{at:04}.csv": as_csv(every.iloc[part]) for at, part in enumerate(parts)}
    logs.put(objects | {"p/_SUCCESS": b"", "p/.hidden.csv": b"at,x\n1,1\n", "p2/other.csv": as_csv(rows(30))})
    every.to_csv("all.csv", index=False)
    expected = metrics_at(monitor_of("all.csv"), NOW).of_the_data
    monitor = monitor_of(f"{logs.address}/p")
    assert metrics_at(monitor, NOW).of_the_data == pytest.approx(expected)
    assert sorted(logs.relay.fetched) == [f"/logs/{logs.folder}/{name}" for name in objects]

    logs.relay.requests.clear()
    for _ in range(LOOKS_PER_LISTING):
        assert window_rows(monitor) == 720
    # One listing has two pages, and each of the other looks is one request.
    assert (len(logs.relay.requests), logs.relay.fetched) == (2 + LOOKS_PER_LISTING - 1, [])


def test_a_last_key_shows_at_once_and_any_other_change_within_five_refreshes(logs, monitor_of):
    logs.two_days()
    monitor = monitor_of(f"{logs.address}/p/")
    assert window_rows(monitor) == 720
    logs.relay.requests.clear()
    logs.put({"p/099.csv": as_csv(rows(47, 7))})
    assert window_rows(monitor) == 727
    assert logs.relay.fetched == [f"/logs/{logs.folder}/p/099.csv"]

    logs.put({"p/030-late.csv": as_csv(rows(30, 5)), "p/031.csv": as_csv(rows(31, 10))})
    logs.store.delete(f"{logs.folder}/p/032.csv")
    assert [window_rows(monitor) for _ in range(5)][-1] == 727 + 5 - 20 - 30


def test_every_key_is_listed_before_a_finding_starts(logs, monitor_of):
    logs.put({f"p/{hour:03}.csv": as_csv(rows(hour)) for hour in range(48)} | {"p/last.csv": as_csv(rows(0))})
    monitor = monitor_of(f"{logs.address}/p/")
    assert metrics_at(monitor, NOW).messages == set()
    logs.put({f"p/{hour:03}.csv": as_csv(rows(hour)) for hour in range(48, 72)})
    later = metrics_at(monitor, NOW + DAY)
    assert (later.messages, later("window_rows")) == (set(), 720)


def test_objects_from_before_any_window_are_not_fetched(logs, monitor_of, monkeypatch):
    logs.two_days()
    logs.put({"p/000-old.csv": b"at,x\n1700000000,1\n"})
    # A server dates an object by its own clock.
    monkeypatch.setattr(
        Objects, "latest_time", lambda _, stored, __: 1.7e9 if "old" in stored.key else stored.written_at
    )
    assert window_rows(monitor_of(f"{logs.address}/p/")) == 720
    assert len(logs.relay.fetched) == 48 and not any("old" in path for path in logs.relay.fetched)


@pytest.mark.parametrize(
    ("part", "answer", "said"),
    [
        ("099.csv", (403, "AccessDenied"), "099.csv: cannot be read: access is denied"),
        ("099.csv", (503, "SlowDown"), "099.csv: cannot be read: requests are being throttled"),
        ("099.csv", (404, "NoSuchKey"), "099.csv: cannot be read: it does not exist"),
        ("list-type", (403, "AccessDenied"), "cannot be listed: access is denied"),
    ],
)
def test_a_failure_fails_the_refresh_with_its_cause_and_no_secret(
    logs, monitor_of, caplog, part, answer, said
):
    caplog.set_level(logging.INFO)
    logs.two_days()
    monitor = monitor_of(f"{logs.address}/p/")
    assert window_rows(monitor) == 720
    logs.put({"p/099.csv": as_csv(rows(47, 7))})
    logs.relay.failures[part] = answer
    for _ in range(2):
        with pytest.raises(DriftError, match=said) as raised:
            monitor.refresh(NOW)
    assert raised.value.__suppress_context__
    assert not any(secret in str(raised.value) + caplog.text for secret in (KEY_ID, SECRET, "Signature"))
    logs.relay.failures.clear()
    assert window_rows(monitor) == 727


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", r"access is denied \(SignatureDoesNotMatch\)"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{closed}", "the server cannot be reached"),
        ("AWS_ACCESS_KEY_ID", "", "no credentials could be had"),
    ],
)
def test_wrong_settings_are_named(logs, monitor_of, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value.format(closed=free_port()))
    with pytest.raises(DriftError, match=said):
        monitor_of(f"{logs.address}/p/").refresh(NOW)


def test_partitions_globs_and_gzip(logs, monitor_of):
    for hour in range(0, 48, 4):
        parquet, packed = io.BytesIO(), io.BytesIO()
        rows(hour, 200).to_parquet(parquet)
        rows(hour, 200).to_json(packed, orient="records", lines=True, compression="gzip")
        logs.put(
            {f"zone={hour // 24}/{hour}.parquet": parquet.getvalue(), f"j/{hour}.jsonl.gz": packed.getvalue()}
        )
    features = {"x": "numeric", "zone": "categorical"}
    from_parquet = metrics_at(monitor_of(f"{logs.address}/*/*.parquet", features=features), NOW)
    from_json = metrics_at(monitor_of(f"{logs.address}/j"), NOW)
    assert from_parquet("level", feature="zone") == 2
    assert from_parquet("psi", feature="x") == pytest.approx(from_json("psi", feature="x"))


def test_init_compare_and_profiles(logs, monitor_of, run):
    logs.two_days()
    logs.put({"shifted.csv": as_csv(rows(1, 800, shift=2))})
    assert run("init", f"{logs.address}/p/").code == 0
    assert f"{logs.address}/p/" in Path("drift.yml").read_text()
    assert run("check").code == 0

    files = f"{logs.address}/p/", f"{logs.address}/shifted.csv"
    assert run("compare", *files, "--fail-on", "investigate").code == 1
    assert drift_exporter.compare(*files).status == "investigate"

    live = metrics_at(monitor_of(files[0]), NOW)
    profile = f"{logs.address}/profile.json"
    assert run("freeze", "--output", profile).code == 0
    assert json.loads(bytes(logs.store.get(f"{logs.folder}/profile.json").bytes()))
    frozen = metrics_at(monitor_of(files[0], reference={"profile": profile}), NOW)
    assert frozen("psi", feature="x") == pytest.approx(live("psi", feature="x"))


@pytest.mark.parametrize(
    ("answer", "said"), [((403, "AccessDenied"), "denied"), ((503, "SlowDown"), "throttled")]
)
def test_a_delta_table_in_a_bucket(logs, monitor_of, capfd, answer, said):
    deltalake = pytest.importorskip("deltalake")
    table, options = f"{logs.address}/t", {"allow_http": "true"}
    deltalake.write_deltalake(
        table, pd.concat(map(rows, range(48)), ignore_index=True), storage_options=options
    )
    monitor = monitor_of(table)
    assert window_rows(monitor) == 720
    deltalake.DeltaTable(table, storage_options=options).delete(f'"at" >= {NOW - HOUR}')
    assert window_rows(monitor) == 690
    logs.relay.failures["_delta_log"] = answer
    with pytest.raises(DriftError, match=said) as raised:
        monitor.refresh(NOW)
    # The library logs straight to the standard error.
    assert KEY_ID not in str(raised.value) + capfd.readouterr().err


def test_googles_scheme_reads_from_a_server_that_speaks_its_xml(logs, monitor_of, monkeypatch):
    """The server is no Google Cloud Storage, but lists and gives objects in the same way."""
    logs.two_days()
    monkeypatch.setenv("GOOGLE_BASE_URL", logs.relay.url)
    monkeypatch.setenv("GOOGLE_SKIP_SIGNATURE", "true")
    assert window_rows(monitor_of(f"gs://logs/{logs.folder}/p/")) == 720


@pytest.mark.parametrize(
    "text", ["https://example.org/a.csv", "s3://key:secret@logs/a", "s3://logs/a?X-Amz-Signature=secret"]
)
def test_other_addresses_are_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match="credentials in the environment") as raised:
        place_of(text)
    assert "secret" not in str(raised.value)
