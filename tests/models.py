"""The rows of four kinds of model. Each function gives tables as dicts of columns, with times in seconds."""

import inspect
import re
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
import scipy.signal
import scipy.stats
import yaml

from drift_exporter.cli.opening import open_monitors
from tests.watching import DAY, HOUR, MONDAY, instants, period

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
TEAMS = np.array(["billing", "technical", "urgent"])


def _times(random, days, per_day, start):
    return np.sort(random.uniform(start, start + days * DAY, days * per_day))


def load(database, tables):
    """Columns whose names end in `at` become timestamps. SQLite gets indexes on the ids."""
    for table, columns in tables.items():
        database.load(
            table, {key: instants(part) if key.endswith("at") else part for key, part in columns.items()}
        )
        if database.engine == "sqlite":
            database.execute(f"CREATE INDEX {table}_ids ON {table} ({next(iter(columns))})")


def example(name, reference):
    """This is the monitor of that example config, with another reference."""
    (monitor,) = yaml.safe_load((EXAMPLES / f"{name}.yml").read_text())["monitors"].values()
    return monitor | {"reference": reference}


@pytest.fixture
def watch_example(tmp_path):
    """Loads the tables, and gives that example's monitor of them, with a reference of so many days."""

    def opened(name, database, tables, days=1, **changes):
        load(database, tables)
        monitor = example(name, period(MONDAY, MONDAY + days * DAY)) | changes
        for part in filter(
            None, [monitor["predictions"], monitor.get("labels"), *monitor.get("ratings", {}).values()]
        ):
            part |= database.place(part.pop("table")) if "table" in part else {}
        config = {"database": database.settings, "monitors": {name: monitor}}
        (path := tmp_path / "drift.yml").write_text(yaml.safe_dump(config, sort_keys=False))
        return stack.enter_context(open_monitors(path))[0]

    with ExitStack() as stack:
        yield opened


def _sentences(text):
    found = (" ".join(one.split()) for one in re.split(r"(?<=[.?!])\s+", text))
    return sorted({one for one in found if 40 <= len(one) <= 200 and re.fullmatch(r"[\w ,.;'\"()-]+", one)})


@cache
def prose(topic):
    """These are real sentences: from Python's manual, or from SciPy's on statistics."""
    if topic == "python":
        return np.array(_sentences(" ".join(topics.values())), object)
    described = (one for one in vars(scipy.stats).values() if inspect.isfunction(one))
    return np.array(_sentences(" ".join(one.__doc__ or "" for one in described)), object)


def quotes(days, per_day, seed=0, start=MONDAY):
    """A model prices used cars, and is less exact on old ones. Half are sold, within two days."""
    random = np.random.default_rng(seed)
    at = _times(random, days, per_day, start)
    age, fuel = random.gamma(3, 2, len(at)).round(1), random.choice(["petrol", "diesel", "electric"], len(at))
    price = (30_000 * 0.9**age * np.where(fuel == "electric", 1.3, 1)).round()
    paid = (price + random.standard_t(5, len(at)) * (200 + 100 * age)).round()
    ids, sold = np.arange(len(at)), random.random(len(at)) < 0.5
    return {
        "quotes": {"id": ids, "created_at": at, "age": age, "fuel": fuel, "predicted_price": price},
        "sales": {
            "quote_id": ids[sold],
            "sold_at": (at + random.uniform(HOUR, 2 * DAY, len(at)))[sold],
            "sale_price": paid[sold],
        },
    }


def tickets(days, per_day, seed=0, start=MONDAY, skill=2.2):
    """A model sends tickets to one of three teams. Every other ticket is reviewed within the hour."""
    random = np.random.default_rng(seed)
    at = _times(random, days, per_day, start)
    right = random.choice(3, len(at), p=[0.5, 0.4, 0.1])
    odds = np.exp(random.normal(size=(len(at), 3)) + np.reshape(skill, (-1, 1)) * np.eye(3)[right])
    chances, ids = (odds / odds.sum(axis=1, keepdims=True)).round(4), np.arange(len(at))
    return {
        "tickets": {
            "id": ids,
            "created_at": at,
            "channel": random.choice(["web", "mail"], len(at)),
            "team": TEAMS[chances.argmax(axis=1)],
            **{f"p_{team}": chances[:, place] for place, team in enumerate(TEAMS)},
        },
        "reviews": {"ticket_id": ids[::2], "reviewed_at": at[::2] + HOUR / 2, "team": TEAMS[right[::2]]},
    }


def chats(days, per_day, seed=0, start=MONDAY, canary=0.0, since=0, **worse):
    """An assistant answers questions. From day `since`, a share go to a prompt that may be `worse`."""
    random = np.random.default_rng(seed)
    at = _times(random, days, per_day, start)
    count, ids = len(at), np.arange(len(at))
    is_new = (at >= start + since * DAY) & (random.random(count) < canary)

    def of(name, usual):
        return np.where(is_new, worse.get(name, usual), usual)

    rated, judged = random.random((2, count)) < [[0.2], [0.3]]
    stars = np.clip(np.round(random.normal(of("stars", 4.4), 0.9)), 1, 5).astype(int)
    return {
        "chats": {
            "id": ids,
            "created_at": at,
            "prompt_version": np.where(is_new, "v10", "v9"),
            "language": random.choice(["en", "fr"], count, p=[0.8, 0.2]),
            "question": random.choice(prose("python"), count),
            "answer": random.choice(prose("statistics"), count),
            "refused": random.random(count) < of("refused", 0.02),
            "cost_usd": (of("cost", 0.004) * random.lognormal(0, 0.5, count)).round(5),
            "latency_ms": (of("latency", 800) * random.lognormal(0, 0.5, count)).round().astype(int),
            "status": np.where(random.random(count) < of("errors", 0.002), 500, 200),
        },
        "feedback": {
            "chat_id": ids[rated],
            "created_at": at[rated] + 60,
            "thumbs_up": (random.random(count) < of("thumbs", 0.85))[rated],
        },
        "judgements": {"chat_id": ids[judged], "judged_at": at[judged] + HOUR, "stars": stars[judged]},
    }


def forecasts(days, per_day, seed=0, start=MONDAY, swing=0.05, memory=0.5):
    """A model forecasts sales each night. All of a day's sales `swing` together, and like the day before."""
    random = np.random.default_rng(seed)
    day = np.repeat(np.arange(days), per_day)
    shocks = random.normal(0, swing * np.sqrt(1 - memory**2), days)
    of_the_day = np.exp(scipy.signal.lfilter([1], [1, -memory], shocks))
    usual = random.lognormal(3, 0.8, len(day))
    units = random.poisson(usual * of_the_day[day] * random.lognormal(-0.02, 0.2, len(day)))
    ids = np.arange(len(day))
    made_at = start + day * DAY + 2 * HOUR + random.uniform(0, 600, len(day))
    region = random.choice(["north", "south", "west"], len(day))
    return {
        "forecasts": {"id": ids, "made_at": made_at, "region": region, "forecast": usual.round(1)},
        "sales": {"forecast_id": ids, "counted_at": made_at + DAY, "units": units},
    }
