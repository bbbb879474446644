"""A simulated service whose model never changes, as Parquet files and a config."""

import duckdb
import numpy as np
import yaml

from tests.watching import DAY, HOUR, MONDAY, period


class Shop:
    """Features are standard normal, plus a daily sine and a weekend shift, both in standard deviations.

    Half of the predictions are reviewed, three hours later on average, and 95% of those reviews agree.
    Change `columns`, `wrong`, `reviewed` or `delay` before `write` to stage an incident.
    """

    def __init__(self, days, per_day=1000, features=1, daily=0.0, weekend=0.0, seed=0):
        random = self.random = np.random.default_rng(seed)
        count = random.poisson(days * per_day)
        self.end = MONDAY + days * DAY
        self.at = np.sort(random.integers(MONDAY, self.end, count))
        self.day = (self.at - MONDAY) / DAY
        self.features = [f"x{number}" for number in range(features)]
        self.columns = {
            name: random.normal(size=count)
            + daily * np.sin(2 * np.pi * (self.day + random.random()))
            + weekend * (self.day % 7 >= 5)
            for name in self.features
        }
        confidence = random.beta(19, 1, count)
        self.columns |= {
            "answer": (random.random(count) < 0.25).astype(np.int64),
            "confidence": confidence,
            "region": random.choice(4, count, p=[0.5, 0.3, 0.15, 0.05]) + 10,
            "version": (self.day // 7).astype(np.int64) + 100,
        }
        self.wrong = random.random(count) > confidence
        self.reviewed = random.random(count) < 0.5
        self.delay = random.exponential(3 * HOUR, count).astype(np.int64)

    def between(self, first_day, last_day):
        return (self.day >= first_day) & (self.day < last_day)

    def write(self, folder, since=0):
        ids, kept = np.arange(len(self.at)), self.day >= since
        labels = {"id": ids, "at": self.at + self.delay, "answer": self.columns["answer"] ^ self.wrong}
        save(folder / "predictions.parquet", {"id": ids, "at": self.at} | self.columns, kept)
        save(folder / "labels.parquet", labels, kept & self.reviewed)

    def monitor(self, reference_days):
        return {
            "predictions": {"file": "predictions.parquet", "id": "id", "time": "at", "version": "version"},
            "reference": period(MONDAY, MONDAY + reference_days * DAY),
            "features": dict.fromkeys(self.features, "numeric"),
            "outputs": {"answer": "categorical"},
            "shares": {"flagged": "answer = 1"},
            "score": "confidence",
            "slices": ["region"],
            "labels": {"file": "labels.parquet", "id": "id", "time": "at", "compare": {"answer": "answer"}},
            "slo": {"agreement": 0.9},
        }


def save(path, columns, kept=slice(None)):
    with duckdb.connect() as connection:
        connection.register("made", {name: values[kept] for name, values in columns.items()})
        connection.table("made").write_parquet(str(path))


def write_config(path, **monitors):
    path.write_text(yaml.safe_dump({"monitors": monitors}, sort_keys=False))
    return path
