import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from drift_exporter.addons.embeddings.profile import EMBEDDINGS
from drift_exporter.addons.expected_error.signal import TREES
from drift_exporter.addons.joint.signal import PAIRS
from drift_exporter.addons.scores.rankings import SCORE_BINS
from drift_exporter.addons.text.profile import VOCABULARIES
from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.loader import load
from drift_exporter.errors import InputError
from drift_exporter.monitor.reference.profile import read_profile
from drift_exporter.monitor.reference.profile_format import reference_hash, reference_to_json
from drift_exporter.signals import signals_for
from tests.benchmarks.alert_quality.shop import Shop
from tests.replay.golden_desk import golden_desk, write_tables
from tests.replay.running import run
from tests.watching import DAY, MONDAY, metrics_at

GOLDEN = Path(__file__).parent / "golden"


def golden_shop(days, seed):
    shop = Shop(days, per_day=600, features=3, seed=seed)
    shop.columns["x0"] = shop.columns["x0"].round()
    shop.columns["confidence"] = shop.columns["confidence"].round(1)
    shop.columns["weight"] = shop.random.choice([1, 2], len(shop.at))
    shop.columns["price"] = shop.random.choice([2, 3], len(shop.at))
    return shop


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(GOLDEN, tmp_path / "golden"))


def read_whole(path, settings):
    """Read a profile, and have each add-on take its part. Its hash is then worked out anew."""
    reference = read_profile(path, settings, signals_for(settings))
    for part in (SCORE_BINS, PAIRS, EMBEDDINGS, VOCABULARIES, TREES):
        reference.binning.get(part)
    reference.stored_hash = ""
    return reference


def opened(folder, name="format-1.json"):
    return read_whole(folder / name, load(folder / "drift.yml").monitors["shop"])


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("name", ["format-1.json", "format-1-31848ea.json"])
def test_format_1_is_read_whole(name):
    stored, reference = json.loads((GOLDEN / name).read_text()), opened(GOLDEN, name)
    written = json.loads(json.dumps(reference_to_json(reference)))
    assert all(written.values())
    assert all(written["bins"].values())
    assert written.items() <= stored.items()
    assert reference_hash(reference) == stored["hash"]


def test_a_monitor_runs_on_format_1(folder):
    shop = golden_shop(2, seed=1)
    shop.columns["x0"] += 2
    shop.write(folder)
    with open_monitors(folder / "drift.yml") as (monitor,):
        metrics = metrics_at(monitor, shop.end)
    levels = metrics.by("feature", "level", role="input")
    assert levels == {"x0": 2, "region": 0, "vector": 0}
    assert metrics("share_reference_ratio") == pytest.approx(0.25, abs=0.04)
    assert metrics("agreement_reference_ratio") == pytest.approx(0.95, abs=0.03)
    assert metrics("expected_agreement_ratio") == pytest.approx(0.95, abs=0.03)
    mae = metrics.by("period", "quality", measure="mae")
    assert np.allclose([mae["reference"], mae["current"]], 0.5, atol=0.1)


def test_format_2_is_read_whole():
    stored = json.loads((GOLDEN / "format-2.json").read_text())
    settings = load(GOLDEN / "format-2.yml").monitors["desk"]
    reference = read_whole(GOLDEN / "format-2.json", settings)
    written = json.loads(json.dumps(reference_to_json(reference)))
    assert list(written) == list(stored)[list(stored).index("origin") :]
    assert written.items() <= stored.items()
    assert reference_hash(reference) == stored["hash"] == "fc9462aa08031e32"


def test_a_monitor_runs_on_format_2(folder):
    write_tables(folder, golden_desk(2, seed=1, start=MONDAY + 7 * DAY))
    with open_monitors(folder / "format-2.yml") as (monitor,):
        metrics = metrics_at(monitor, MONDAY + 9 * DAY)
    assert metrics.findings == set()
    assert metrics("threshold", feature="backlog", name="psi_large") == 1.79
    assert metrics.by("rating", "rating_reference_value") == pytest.approx(
        {"thumbs": 0.8543451652386781, "judge": 4.267441860465116}
    )
    assert metrics.by("class", "class_quality", measure="recall", period="reference") == pytest.approx(
        {"billing": 0.8943894389438944, "technical": 0.8976458546571137, "urgent": 0.9233716475095786}
    )
    assert metrics("quality", measure="mae", period="reference") == pytest.approx(1.585759183673469)
    assert metrics("expected_mae") == pytest.approx(1.57, abs=0.05)
    distances = metrics.by("feature", "distance", measure="vocabulary")
    assert distances == pytest.approx({"question": 0, "transcript": 0}, abs=0.003)


def test_check_says_what_needs_a_new_freeze(folder):
    golden_shop(2, seed=1).write(folder)
    lacking = [
        line.strip()
        for line in run("check", "-c", folder / "drift.yml").splitlines()
        if "freeze again" in line
    ]
    assert [line.split(":")[0] for line in lacking] == [
        "InputDrift for joint",
        "DataQuality for volume",
        "DataQuality for a stuck column or a vanished category",
        "DataQuality for a value of region",
    ]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "drift.yml",
            "max: 3",
            "max: 4",
            'its feature x0 is .*"max": 3.0}, and the config\'s is .*"max": 4.0',
        ),
        ("drift.yml", "answer = 1", "answer = 0", "its share flagged is"),
        ("drift.yml", "Europe/Paris", "UTC", "its seasons is"),
        ("drift.yml", "    timezone", "    window: 6h\n    timezone", 'its window is "1d"'),
        ("drift.yml", "within: 1.5", "within: 1", "its labels.compare is"),
        ("drift.yml", "[region]", "[region, x1]", "it has no slice x1"),
        ("format-1.json", '"format": 1', '"format": 4', "has format 4; this release reads up to 3"),
        ("format-1.json", '"rows": 1', '"rows": 2', "was edited or damaged"),
        ("format-1.json", '"rows"', '<<<<<<< "rows"', "is not valid JSON"),
    ],
)
def test_a_profile_that_does_not_fit_is_refused(folder, name, old, new, message):
    replace(folder / name, old, new)
    with pytest.raises(InputError, match=message):
        opened(folder)


def test_a_config_may_watch_less_and_git_may_change_line_ends(folder):
    replace(folder / "drift.yml", "      region: categorical\n", "")
    replace(folder / "drift.yml", "0.9}", "0.8}")
    profile = folder / "format-1.json"
    profile.write_bytes(b"\xef\xbb\xbf" + profile.read_bytes().replace(b"\n", b"\r\n"))
    assert reference_hash(opened(folder)) == reference_hash(opened(GOLDEN))
