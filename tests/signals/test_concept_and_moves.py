"""A monitor tells a model that cannot follow its inputs from answers that have changed."""

import numpy as np
import pytest

from tests.watching import load_days, metrics_at


@pytest.mark.parametrize(
    ("growth", "price", "is_found"), [(1.6, 12_000, False), (1, 14_000, True), (1.6, 14_000, True)]
)
def test_a_model_that_never_saw_large_houses(sqlite_database, watch, growth, price, is_found):
    random = np.random.default_rng(0)

    def day(growth, price):
        area = random.uniform(50, 150, 800) * growth
        return {
            "area": area,
            "noise": random.normal(size=800),
            "estimate": 12_000 * area.clip(max=150),
            "sold": price * area + random.normal(0, 50_000, 800),
        }

    end = load_days(sqlite_database, day(1, 12_000), day(growth, price), day(growth, price))
    sqlite_database.execute("CREATE TABLE labels AS SELECT id, at, sold FROM predictions")
    monitor = watch(
        sqlite_database,
        features={"area": "numeric", "noise": "numeric"},
        labels={"compare": {"estimate": {"label": "sold", "within": 100_000}}},
    )
    assert (("ConceptDrift", "labels") in metrics_at(monitor, end).findings) == is_found
