"""`init` tries its guesses on the data, and writes no config that would be blind."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.watching import DAY, MONDAY, Metrics, instants, spread

ROWS = 1500
END = MONDAY + 5 * DAY
TIMES = spread(ROWS, MONDAY, END)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def save(name, /, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def initialised(run, *arguments):
    ran = run("init", *arguments)
    assert ran.code == 0, ran.err
    (monitor,) = yaml.safe_load(Path("drift.yml").read_text())["monitors"].values()
    return monitor


@pytest.mark.parametrize(
    "columns",
    [
        {"mode": ["INPUT"] * ROWS},
        {"mode": ["TEST"] * 3 + ["INPUT"] * (ROWS - 3), "latency_ms": np.arange(ROWS) % 90},
        {"prediction": np.arange(ROWS) % 2},
        {
            "region": ["eu", "us"] * (ROWS // 2),
            "request": [json.dumps({"rows": [{"age": n}]}) for n in range(ROWS)],
        },
        {"items": [json.dumps([n, n + 900, n + 1800, n + 2700, 7]) for n in range(ROWS)]},
    ],
    ids=["a constant", "but for strays", "only an output", "an unknown envelope", "ids in a list"],
)
def test_without_an_input_nothing_is_written(run, columns):
    save("p.csv", at=instants(TIMES), **columns)
    assert "no column to watch that is an input of the model" in run("init", "p.csv").err
    assert [path.name for path in Path().iterdir()] == ["p.csv"]


def test_a_constant_is_left_out_but_a_rare_flag_is_not(run, random):
    count = 20_000
    columns = {"x": random.normal(size=count), "app": "web", "is_vip": np.arange(count) == 77}
    save("p.csv", at=instants(spread(count, MONDAY, END)), **columns)
    assert list(initialised(run, "p.csv")["features"]) == ["x", "is_vip"]
    assert "Left out (constant): app" in Path("drift.yml").read_text()


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)
def test_a_foreign_key_comes_before_any_name(run, random, database):
    late = random.random(ROWS) < 0.5
    columns = {"id": np.arange(ROWS), "at": instants(TIMES), "x": random.random(ROWS), "predicted_late": late}
    database.load("scores", columns)
    reviews = {
        "prediction_id": np.arange(ROWS)[::-1],
        "about": np.arange(ROWS),
        "at": instants(TIMES + 9),
        "late": late,
    }
    database.load("staged", reviews)
    database.execute("CREATE UNIQUE INDEX scores_id ON scores (id)")
    database.execute(
        "CREATE TABLE reviews (prediction_id BIGINT, about BIGINT, at TIMESTAMP, late BOOLEAN, "
        "FOREIGN KEY (about) REFERENCES scores (id))"
    )
    database.execute("INSERT INTO reviews SELECT * FROM staged")
    database.execute("DROP TABLE staged")
    assert initialised(run, database.url, "--table", "scores")["labels"]["id"] == "about"


@pytest.mark.parametrize(("reviewed", "joins"), [(slice(None, None, 5), False), (slice(0, 900), True)])
def test_a_tables_own_counter_is_not_the_id_of_a_prediction(run, random, reviewed, joins):
    late = random.random(ROWS) < 0.5
    save("p.csv", id=np.arange(ROWS), at=instants(TIMES), x=random.random(ROWS), predicted_late=late)
    save(
        "reviews.csv",
        id=np.arange(len(late[reviewed])),
        at=instants(TIMES[reviewed] + 9),
        late=late[reviewed],
    )
    assert ("labels" in initialised(run, "p.csv")) == joins


def test_a_key_of_two_columns(run, random):
    key = {
        "request_id": np.arange(ROWS) // 5,
        "item_id": np.arange(ROWS) % 5 + random.integers(0, 99, ROWS // 5).repeat(5),
    }
    clicked = random.random(ROWS) < 0.3
    save("p.csv", **key, at=instants(TIMES[::5].repeat(5)), x=random.random(ROWS), predicted_click=clicked)
    save("outcomes.csv", **key, at=instants(TIMES + 60), click=clicked)
    assert initialised(run, "p.csv")["labels"]["id"] == ["request_id", "item_id"]
    assert Metrics(run("metrics", at=END).out)("agreement_ratio", window="main") == 1


def test_each_name_in_a_table_of_scores_is_a_rating(run, random):
    save("traces.csv", id=np.arange(ROWS), at=instants(TIMES), x=random.random(ROWS))
    values = {"helpfulness": random.integers(3, 6, ROWS), "user's vote": random.choice(["up", "down"], ROWS)}
    scores = pd.DataFrame({"trace_id": np.arange(ROWS), "at": instants(TIMES + 1), **values})
    scores.melt(["trace_id", "at"], var_name="name").to_csv("scores.csv", index=False)
    initialised(run, "traces.csv")
    means = Metrics(run("metrics", at=END).out).by("indicator", "indicator_value", window="main")
    last_day = {name: part[TIMES >= END - DAY] for name, part in values.items()}
    assert sorted(means.values()) == pytest.approx(
        [np.mean(last_day["user's vote"] == "up"), last_day["helpfulness"].mean()]
    )


def test_a_backfill_from_long_ago_decides_nothing(run, random):
    times = np.append(spread(200, MONDAY - 500 * DAY, MONDAY - 495 * DAY), TIMES)
    save("p.csv", at=instants(times), x=random.random(len(times)))
    monitor = initialised(run, "p.csv")
    assert monitor["reference"]["start"] == "2026-03-02" and "expect_every" not in monitor["predictions"]


def test_the_fullest_column_is_the_latency_and_a_stray_score_is_no_matter(run, random):
    columns = {
        "x": random.random(ROWS),
        "retry_latency_ms": np.where(np.arange(ROWS) % 50 == 0, 700, np.nan),
        "latency_s": random.random(ROWS) * 3,
        "score": np.where(np.arange(ROWS) == 9, -1, random.random(ROWS)),
    }
    save("p.csv", at=instants(TIMES), **columns)
    monitor = initialised(run, "p.csv")
    assert (monitor["service"]["latency"]["column"], monitor["score"]["column"]) == ("latency_s", "score")


def test_the_prediction_is_the_column_nearest_to_the_truth(run, random):
    actual = random.normal(1200, 50, ROWS)
    near = {"lstm": actual + random.normal(0, 5, ROWS), "yesterday": actual + random.normal(0, 20, ROWS)}
    save("p.csv", date=instants(TIMES), actual=actual, **near)
    monitor = initialised(run, "p.csv")
    assert (list(monitor["labels"]["compare"]), list(monitor["features"])) == (["lstm"], ["yesterday"])


def test_scores_of_classes_need_not_add_up(run, random):
    teams = np.array(["billing", "tech", "sales"])
    scores = dict(zip((f"p_{team}" for team in teams), random.random((3, ROWS)), strict=True))
    team = teams[np.argmax(list(scores.values()), axis=0)]
    save("p.csv", at=instants(TIMES), x=random.random(ROWS), **scores, prediction=team, label=team)
    assert initialised(run, "p.csv")["score"]["classes"] == {team: f"p_{team}" for team in teams}
