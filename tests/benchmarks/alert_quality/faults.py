"""Faults of a data pipeline, staged in seasonal data that has no labels, with the default config."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.signal import TIERS
from tests.benchmarks.alert_quality.shop import Shop, save, write_config
from tests.watching import DAY, HOUR, MONDAY, findings_along, period

REFERENCE_DAYS = 28
WATCHED_HOURS = 72


def orders(days, seed):
    """The weather swings far more from day to day than chance would. Tax follows price, and price region."""
    shop = Shop(days, features=2, daily=1, weekend=0.6, seed=seed)
    random, rows, day = shop.random, len(shop.at), shop.day.astype(int)
    region = random.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])
    price = np.exp(3 + 0.5 * region + 0.15 * shop.columns["x1"] + random.normal(0, 0.3, rows))
    risk = shop.columns["x0"] + random.normal(size=rows)
    temperature = 12 + random.normal(0, 5, days)[day] + 3 * np.sin(2 * np.pi * shop.day)
    decision = np.where(risk > 1, "hold", "ship").astype(object)
    columns = {
        "at": shop.at,
        "load": shop.columns["x0"],
        "lift": 0.9 * (risk - risk.mean()) + random.normal(0, 0.6, rows),
        "price": price.round(2),
        "tax": (0.2 * price * random.lognormal(0, 0.2, rows)).round(2),
        "temperature": (temperature + random.normal(0, 0.5, rows)).round(1),
        "humidity": np.clip(60 + random.normal(0, 12, days)[day] + random.normal(0, 4, rows), 0, 100).round(),
        "region": np.array(["north", "south", "east", "west"], object)[region],
        "score": 1 / (1 + np.exp(-risk)),
        "decision": some(random, 0.03, "escalate", decision),
    }
    return columns, random


MONITOR = {
    "predictions": {"file": "predictions.parquet", "time": "at"},
    "reference": period(MONDAY, MONDAY + REFERENCE_DAYS * DAY),
    "features": dict.fromkeys(["load", "lift", "price", "tax", "temperature", "humidity"], "numeric")
    | {"region": "categorical"},
    "outputs": {"score": "numeric", "decision": "categorical"},
}


def some(random, share, new, values):
    return np.where(random.random(len(values)) < share, new, values)


def renamed(values, old, new):
    return np.where(values == old, new, values)


# Each gives new values for some columns of the rows after it began. A negative `at` drops a row.
FAULTS = {
    "none": lambda c, r: {},
    "a sensor stuck at 0": lambda c, r: {"temperature": 0},
    "a sensor stuck at its last value": lambda c, r: {"temperature": c["temperature"][0]},
    "units changed: cents for euros": lambda c, r: {"price": 100 * c["price"]},
    "units changed: kelvin for Celsius": lambda c, r: {"temperature": c["temperature"] + 273.15},
    "units changed: a fraction for a percentage": lambda c, r: {"humidity": c["humidity"] / 100},
    "nulls in half of the rows": lambda c, r: {"humidity": some(r, 0.5, np.nan, c["humidity"])},
    "-999 for a third of the values": lambda c, r: {"price": some(r, 1 / 3, -999, c["price"])},
    "two columns swapped": lambda c, r: {"price": c["tax"], "tax": c["price"]},
    "two sensors swapped": lambda c, r: {"temperature": c["humidity"], "humidity": c["temperature"]},
    "categories renamed": lambda c, r: {"region": np.char.upper(c["region"].astype(str))},
    "a 5% category renamed": lambda c, r: {"region": renamed(c["region"], "west", "West")},
    "a 3% class never predicted": lambda c, r: {"decision": renamed(c["decision"], "escalate", "ship")},
    "a short load: 30% of the rows": lambda c, r: {"at": some(r, 0.7, -1, c["at"])},
    "a number shuffled by a bad join": lambda c, r: {"tax": r.permutation(c["tax"])},
    "a category shuffled by a bad join": lambda c, r: {"region": r.permutation(c["region"])},
    "a flipped sign": lambda c, r: {"lift": -c["lift"]},
    "a constant output": lambda c, r: {"score": 0.5},
}  # fmt: skip


def first_message(fault, seed):
    """The hours from the fault to the first finding that reaches a person, and that finding."""
    columns, random = orders(REFERENCE_DAYS + 11, seed)
    began = MONDAY + REFERENCE_DAYS * DAY + int(random.integers(24, 7 * 24)) * HOUR
    after = columns["at"] >= began
    for name, values in FAULTS[fault](
        {name: values[after] for name, values in columns.items()}, random
    ).items():
        columns[name][after] = values
    with TemporaryDirectory() as name:
        save(Path(name, "predictions.parquet"), columns, columns["at"] > 0)
        with open_monitors(write_config(Path(name, "drift.yml"), shop=MONITOR)) as (one,):
            ends = began + HOUR * np.arange(WATCHED_HOURS + 1)
            found = findings_along(one.timeline_at(int(ends[-1])), ends)
    heard = [
        (int(flags.argmax()), key) for key, flags in found.items() if TIERS[key[0]] != "info" and flags.any()
    ]
    return min(heard, default=(np.inf, None))
