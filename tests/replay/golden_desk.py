"""The rows behind the profile of format 2: text, ratings, classes, rare categories and a regression."""

import numpy as np

from tests.benchmarks.alert_quality.shop import save
from tests.models import tickets
from tests.watching import DAY, HOUR, MONDAY

PER_DAY = 700


def texts(random, topic, lengths):
    """Each text has words of one topic, of which a few are common and most are rare."""
    words = [f"{topic}{number}" for number in range(300)]
    shares = 1 / np.arange(1, len(words) + 1)
    return np.array([" ".join(random.choice(words, n, p=shares / shares.sum())) for n in lengths], object)


def golden_desk(days, seed, start=MONDAY):
    """Give the tables by name. A transcript is long, and ends in other words than it begins with."""
    tables = tickets(days, PER_DAY, seed, start)
    made, reviews = tables["tickets"], tables["reviews"]
    random = np.random.default_rng(seed + 1000)
    count = len(made["id"])
    made["at"] = made.pop("created_at")
    is_weekend = (made["at"] - MONDAY) // DAY % 7 >= 5
    words = random.integers(5, 25, count)
    cost = random.gamma(4, 5, count).round(2)
    openings = texts(random, "start", [70] * count)
    made |= {
        "version": np.full(count, "v1"),
        "question": texts(random, "ask", words),
        "transcript": openings + " " + texts(random, "end", [40] * count),
        "words": words,
        "minutes": (words * 2 + random.normal(0, 2, count)).round(1),
        "backlog": (random.normal(20, 5, count) + 6 * is_weekend).round(),
        "store": random.integers(0, 150, count),
        "cost": cost,
        "refused": random.random(count) < np.where(is_weekend, 0.12, 0.03),
        "status": np.where(random.random(count) < 0.005, 500, 200),
    }
    reviewed = reviews["ticket_id"]
    rated = made["id"][::3]
    return {
        "tickets": made,
        "reviews": {
            "id": reviewed,
            "at": reviews["reviewed_at"],
            "team": reviews["team"],
            "cost": (cost[reviewed] + random.normal(0, 2, len(reviewed))).round(2),
        },
        "ratings": {
            "id": rated,
            "at": made["at"][rated] + HOUR / 4,
            "thumbs_up": random.random(len(rated)) < 0.85,
            "stars": random.choice([2, 3, 4, 5], len(rated), p=[0.05, 0.15, 0.3, 0.5]),
        },
    }


def write_tables(folder, tables):
    for name, columns in tables.items():
        save(folder / f"{name}.parquet", columns)
