"""A stream of predictions and reviews that tests bend to their case."""

import numpy as np

from tests.watching import DAY, MONDAY, evenly, instants, spread

WATCHED = {
    "features": {"language": "categorical"},
    "labels": {"compare": {"answer": "answer"}},
    "slo": {"agreement": 0.9},
}


class Desk:
    """1,000 tickets a day. Every other one is reviewed ten minutes later, and 19 reviews in 20 agree."""

    def __init__(self, days, per_day=1000):
        count = days * per_day
        self.end = MONDAY + days * DAY
        self.at = spread(count, MONDAY, self.end)
        self.random = np.random.default_rng(0)
        self.columns = {"language": self.mix(0.05), "answer": self.random.integers(2, size=count)}
        self.reviewed = np.arange(count) % 2 == 0
        self.wrong = np.repeat(evenly(count // 40, count // 2), 2)
        self.delay = np.full(count, 600)

    def mix(self, french):
        return np.where(self.random.random(len(self.at)) < french, "fr", "en")

    def after(self, day):
        return self.at >= MONDAY + day * DAY

    def load(self, database, **label_columns):
        ids = np.arange(len(self.at))
        database.load("predictions", {"id": ids, "at": instants(self.at)} | self.columns)
        labels = {
            "id": ids,
            "at": instants(self.at + self.delay),
            "answer": self.columns["answer"] ^ self.wrong,
        }
        database.load(
            "labels", {name: values[self.reviewed] for name, values in (labels | label_columns).items()}
        )
        return database
