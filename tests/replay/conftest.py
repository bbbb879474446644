import pytest

from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.watching import DAY


@pytest.fixture(scope="session")
def eventful(tmp_path_factory):
    """A config whose inputs move on day 5 and whose model is wrong half of the time on day 7, of 10."""
    folder, shop = tmp_path_factory.mktemp("eventful"), Shop(10, per_day=700)
    shop.columns["x0"] += 2 * shop.between(5, 10)
    shop.wrong |= shop.between(7, 8) & (shop.random.random(len(shop.at)) < 0.5)
    shop.delay = shop.delay.clip(max=DAY // 2)
    shop.write(folder)

    return write_config(folder / "drift.yml", shop=shop.monitor(3))
