"""One lasting change is one episode, and a second change is another."""

import numpy as np
import pytest

from drift_exporter.cli.opening import open_monitors
from tests.benchmarks.alert_quality.pages import starts
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.replay.running import without_labels
from tests.watching import DAY, HOUR, MONDAY, findings_along, load_days, metrics_at


@pytest.mark.parametrize(
    "key", [("InputDrift", "inputs"), ("ShareShift", "flagged"), ("DataQuality", "holes")]
)
@pytest.mark.slow
def test_a_change_that_hovers_at_its_threshold(tmp_path, key):
    shop = Shop(30, features=2)
    changed, chance = shop.between(8, 22) | shop.between(25, 30), shop.random.random((2, len(shop.at)))
    shop.columns["x0"] += 0.46 * changed
    shop.columns["answer"] = (chance[0] < 0.25 + 0.08 * changed).astype(int)
    shop.columns["x1"][changed & (chance[1] < 0.12)] = np.nan
    shop.write(tmp_path)
    monitor = without_labels(shop.monitor(7))
    monitor["features"]["x1"] = {"type": "numeric", "group": "holes"}
    with open_monitors(write_config(tmp_path / "drift.yml", shop=monitor)) as (one,):
        ends = np.arange(MONDAY + 7 * DAY, shop.end, HOUR)
        flags = findings_along(one.timeline_at(shop.end), ends)[key]
        assert starts(flags).sum() == 2
        assert not flags[(ends >= MONDAY + 23 * DAY) & (ends < MONDAY + 25 * DAY)].any()
        for at in range(100, len(ends), 75):
            assert (key in metrics_at(one, ends[at]).findings) == flags[at]


@pytest.mark.slow
def test_an_impact_that_chance_explains_does_not_outrank_a_large_drift(files_database, watch, reported):
    random = np.random.default_rng(2)

    def day(shift):
        small = {f"x{n}": random.normal(0.4 * shift, 1, 600) for n in range(20)}
        truth = (random.random(600) < 0.7).astype(int)
        return small | {"large": random.normal(3 * shift, 1, 600), "answer": [1] * 600, "truth": truth}

    end = load_days(files_database, day(0), day(1))
    labels = files_database.place("predictions") | {"time": None, "compare": {"answer": "truth"}}
    watch(files_database, features=dict.fromkeys(list(day(0))[:21], "numeric"), labels=labels)
    features = reported(at=end)["features"]
    assert features[0]["name"] == "large"
    assert min(one["impact"] for one in features[1:]) < min(-0.005, features[0]["impact"])


@pytest.mark.parametrize(("step", "agreement"), [(-0.8, None), (0.6, None), (1.5, 0.92)])
def test_a_step_in_seasonal_data_is_one_episode(tmp_path, step, agreement):
    """The weekend cancels the first step, and only the weekend shows the second. Reviews clear the third."""
    shop = Shop(44, per_day=600, daily=1, weekend=0.6)
    shop.columns["x0"] += step * (shop.day > 16)
    shop.wrong = shop.random.random(len(shop.at)) > (agreement or 1)
    shop.write(tmp_path)
    monitor = shop.monitor(14) if agreement else without_labels(shop.monitor(14))
    with open_monitors(write_config(tmp_path / "drift.yml", shop=monitor)) as (one,):
        found = findings_along(one.timeline_at(shop.end), np.arange(MONDAY + 14 * DAY, shop.end, HOUR))
    assert starts(found["InputDrift", "inputs"]).sum() == 1
