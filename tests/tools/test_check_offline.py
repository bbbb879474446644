"""`check --offline`, as a pull request runs it: with a config and its profiles, and nothing else."""

import os
import shutil
import socket
from pathlib import Path

import pytest
import yaml

from drift_exporter.config.stand_ins import AssumedConfig
from drift_exporter.errors import InputError
from tests.benchmarks.alert_quality.shop import Shop, write_config

TESTS = Path(__file__).parents[1]
GOLDEN = TESTS / "replay" / "golden"
BAD = TESTS / "config" / "bad"


@pytest.fixture
def config(tmp_path):
    """Return a config that fits the profile beside it, and none of whose data or secrets are there."""
    shutil.copy(GOLDEN / "format-2.json", tmp_path)
    config = yaml.safe_load((GOLDEN / "format-2.yml").read_text())
    config["database"] = {"url": "${DATABASE_URL}", "password_file": "/run/secrets/password"}
    config["web"] = {"tls_cert_file": "server.crt", "tls_key_file": "server.key"}
    return config


@pytest.fixture
def desk(config):
    return config["monitors"]["desk"]


@pytest.fixture
def check(run, config, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it connected"))

    def checked(*options):
        (tmp_path / "drift.yml").write_text(yaml.safe_dump(config, sort_keys=False))
        return run("check", "--offline", *options)

    return checked


def edit(config, keys, value):
    """Set a key, which is the monitor's unless it begins with a dot."""
    *outer, last = (keys[1:] if keys.startswith(".") else f"monitors.desk.{keys}").split(".")
    for key in outer:
        config = config.setdefault(key, {})
    config[last] = value


def test_a_good_config_passes_and_is_told_what_was_not_checked(check):
    ran = check()
    lines = ran.out.splitlines()
    assert (ran.code, ran.err) == (0, "")
    assert lines[0] == "desk: ok offline"
    assert lines[1].startswith("  fits: format-2.json, of ")
    assert lines[-3].startswith("not checked: the data")
    assert lines[-2:] == [
        "not checked: the files of database.password_file, web.tls_cert_file, web.tls_key_file",
        "not checked: what depends on variables that are not set: DATABASE_URL",
    ]


@pytest.mark.parametrize(
    ("keys", "value", "says"),
    [
        ("slo.agreement", 70, "must be a share under 1"),
        ("thresholds.psi_small", 0.5, "is above psi_large"),
        ("features.age", "numeric", "does not fit the config: it has no"),
        ("window", "2d", "does not fit the config: its window"),
        ("reference.profile", "absent.json", "cannot read the profile"),
        ("reference", {"start": "2200-01-01", "end": "2200-02-01"}, "which is yet to come"),
        ("slo.recall", 0.6, "need labels.positive"),
        ("measures.own", "absent_module:gap", "cannot import"),
        ("predictions.date_format", "DD/MM/YYYY", "is not a strptime format"),
        (".database.url", "postgress://reader:${PASSWORD}@db/app", "there is no driver for postgress"),
        (".database.url", "db/app", "is not a URL"),
    ],
)
def test_a_mistake_fails_the_check(check, config, keys, value, says):
    edit(config, keys, value)
    ran = check()
    assert ran.code == 2
    assert says in ran.err


@pytest.mark.parametrize(
    ("keys", "value", "says"),
    [
        ("slo.agreement", 0.999, "warning: agreement in the reference is"),
        ("slo.recall", {"urgnet": 0.6}, "can never fire: SLOBreach for recall:urgnet"),
        ("shares.refused", {"sql": "refused", "mute": {"until": "2020-01-01", "reason": "x"}}, "ended on"),
        ("reference.profile", "/mounted/desk.json", "not checked: the profile /mounted/desk.json"),
        ("reference.profile", "profiles/{version}.json", "warning: no version has a profile"),
    ],
)
def test_what_may_be_meant_is_only_pointed_out(check, config, keys, value, says):
    edit(config, keys, value)
    ran = check()
    assert ran.code == 0
    assert says in ran.out


@pytest.mark.parametrize(
    "edits",
    [
        {".database.url": "postgresql://${USER}:${PASSWORD}@${HOST}:${PORT}/app"},
        {"window": "${DAYS}d", "step": "2h"},
        {"reference": {"end": "${END}", "start": "${START}"}},
        {"slo.recall.urgent": "${RECALL}", "slo.agreement": "${AGREEMENT}", "page": "${PAGE}"},
        {"reference.profile": "${FOLDER}/desk.json", "runbook_url": "${WIKI}/desk"},
    ],
    ids=lambda edits: next(iter(edits)),
)
def test_a_variable_that_is_not_set_is_no_mistake_and_hides_none(check, config, edits):
    for keys, value in edits.items():
        edit(config, keys, value)
    assert check().code == 0
    edit(config, "slo.by", "tenant")
    assert "'tenant' is not a slice" in check().err


def test_a_variable_hides_no_misfit_of_a_profile_that_it_has_no_part_in(check, desk):
    desk["slo"]["agreement"] = "${AGREEMENT}"
    desk["features"]["age"] = "numeric"
    assert "does not fit the config" in check().err


def test_a_variable_is_checked_if_it_has_a_value(check, desk):
    desk["window"] = "${WINDOW}"
    os.environ["WINDOW"] = ""
    assert "not set: DATABASE_URL, WINDOW" in check().out
    os.environ["WINDOW"] = "2d"
    assert "its window is" in check().err


def test_each_versions_profile_is_checked_and_each_monitor_fails_alone(check, config, desk, tmp_path):
    profile = (tmp_path / "format-2.json").read_text()
    (tmp_path / "v1.json").write_text(profile)
    (tmp_path / "v2.json").write_text(profile.replace('"rows": ', '"rows": 1', 1))
    (tmp_path / "of-other.json").write_text(profile.replace('"monitor": "desk"', '"monitor": "other"'))
    (tmp_path / "drift.schema.json").write_text("{}")
    config["monitors"]["other"] = desk | {"reference": {"profile": "of-other.json"}}
    desk["reference"] = {"profile": "{version}.json"}
    ran = check()
    (error,) = ran.err.splitlines()
    assert "v2.json was edited or damaged" in error
    assert ran.out.startswith("other: ok offline")
    assert check("--monitor", "other").code == 0
    (tmp_path / "v2.json").unlink()
    of_desk = check("--monitor", "desk").out
    assert "fits: v1.json" in of_desk
    assert "of-other.json" not in of_desk


def test_a_profile_with_seasons_passes_although_its_warnings_need_rows(run, tmp_path):
    shop = Shop(7, per_day=300)
    shop.write(tmp_path)
    monitor = shop.monitor(7) | {"seasons": {"weekend": {"weekdays": ["sat", "sun"]}}}
    write_config(tmp_path / "drift.yml", shop=monitor)
    run("freeze")
    write_config(tmp_path / "drift.yml", shop=monitor | {"reference": {"profile": "shop.profile.json"}})
    (tmp_path / "predictions.parquet").unlink()
    ran = run("check", "--offline")
    assert ran.code == 0
    assert ran.out.count("not checked: the warnings that need recent rows") == 1


def test_each_bad_config_is_refused_in_the_same_words_beside_an_unset_variable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    plain = [path for path in BAD.glob("*.yml") if b"time: at" in path.read_bytes()]
    assert len(plain) > 50
    for path in plain:
        if not path.stem.startswith("variable"):
            Path(path.name).write_bytes(path.read_bytes().replace(b"time: at", b'time: "${TIME}"'))
            with pytest.raises(InputError) as refusal:
                AssumedConfig(Path(path.name), {})
            assert str(refusal.value) == path.with_suffix(".txt").read_text().strip()
