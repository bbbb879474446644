import numpy as np
import pytest

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import parse_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.reference.seasons import seasons_of
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.replay.running import day, messages, run, without_labels
from tests.watching import HOUR

WEEKEND = {"weekend": {"weekdays": ["sat", "sun"]}}


def test_steps_go_by_the_local_clock_and_the_first_season_that_fits():
    seasons = {
        "sale": {"dates": [{"start": "2026-11-27", "end": "2026-11-29"}]},
        **WEEKEND,
        "nine": {"hours": [9]},
    }
    settings = MonitorSettings.model_validate(
        Shop(1).monitor(1) | {"timezone": "America/New_York", "seasons": seasons}
    )
    expected = {
        "2026-11-27T04:00Z": 0,
        "2026-11-27T05:00Z": 1,
        "2026-11-29T04:00Z": 1,
        "2026-11-29T05:00Z": 2,
        "2026-11-30T05:00Z": 0,
        "2026-11-30T14:00Z": 3,
        "2026-07-01T13:00Z": 3,
        "2026-07-01T14:00Z": 0,
    }
    steps = np.array([parse_instant(time) // HOUR for time in expected])
    assert seasons_of(steps, settings).tolist() == list(expected.values())


def test_a_weekend_is_compared_with_weekends_also_from_a_profile(tmp_path):
    shop = Shop(18, weekend=2)
    shop.columns["x0"] += 2 * shop.between(16, 18)
    shop.write(tmp_path)
    monitor = without_labels(shop.monitor(7))
    # A limit that allows for the weekend also allows a weekday that looks like one.
    assert not messages(write_config(tmp_path / "drift.yml", shop=monitor), 7, 18)

    config = write_config(tmp_path / "drift.yml", shop=monitor | {"seasons": WEEKEND})
    ((finding, times),) = messages(config, 7, 18).items()
    assert finding == ("InputDrift", "inputs")
    assert 16 < times[0] < 17

    assert "no learned limit is above its threshold" in run("freeze", "-c", config)
    write_config(config, shop=monitor | {"seasons": WEEKEND, "reference": {"profile": "shop.profile.json"}})
    assert messages(config, 7, 18)[finding].tolist() == times.tolist()


def test_a_date_range_is_learned_from_a_period_of_its_own(tmp_path):
    shop = Shop(9)
    shop.columns["x0"] += 2 * (shop.between(3, 5) | shop.between(6, 8))
    shop.write(tmp_path)
    sale = {"dates": [{"start": day(6), "end": day(8)}]}
    monitor = without_labels(shop.monitor(2)) | {"seasons": {"sale": sale}}
    with pytest.raises(InputError, match="season sale has no rows in the reference period"):
        messages(write_config(tmp_path / "drift.yml", shop=monitor), 7, 9)
    sale["reference"] = {"start": day(3), "end": day(5)}
    assert not messages(write_config(tmp_path / "drift.yml", shop=monitor), 7, 9)
