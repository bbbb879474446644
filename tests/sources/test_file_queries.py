"""A query beside a file reshapes each row alone."""

import json
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.errors import InputError
from drift_exporter.sources.files.row_query import check_query
from tests.watching import DAY, HOUR, MONDAY, metrics_at, period, spread

NOW = MONDAY + 2 * DAY
QUERY = "select ts, unnest(prices) as price from file where not is_test"


def write_hour(hour):
    """Write twenty requests of three prices, and return the rows that the query is to give."""
    random = np.random.default_rng(hour)
    times = spread(20, MONDAY + hour * HOUR, MONDAY + (hour + 1) * HOUR).astype(int).tolist()
    requests = [{"ts": at, "prices": random.random(3).tolist(), "is_test": at % 7 == 0} for at in times]
    Path("log").mkdir(exist_ok=True)
    Path(f"log/{hour}.jsonl").write_text("\n".join(map(json.dumps, requests)))
    return [(one["ts"], price) for one in requests if not one["is_test"] for price in one["prices"]]


def opened(**place):
    monitor = {"predictions": place | {"time": "ts"}, "reference": period(MONDAY, MONDAY + DAY)}
    config = {"monitors": {"model": monitor | {"features": {"price": "numeric"}}}}
    Path("drift.yml").write_text(yaml.safe_dump(config))
    return open_monitors(Path("drift.yml"))


def numbers(monitor):
    metrics = metrics_at(monitor, NOW)
    return metrics("window_rows"), round(metrics("psi"), 9), round(metrics("p_value", test="ks"), 9)


def numbers_of(files):
    rows = chain.from_iterable(files)
    Path("flat.csv").write_text("ts,price\n" + "".join(f"{at},{price}\n" for at, price in rows))
    with opened(file="flat.csv") as (monitor,):
        return numbers(monitor)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_files_that_come_and_go_give_the_numbers_of_their_flat_rows():
    flat = {hour: write_hour(hour) for hour in range(47)}
    with opened(file="log", query=QUERY) as (monitor,):
        assert numbers(monitor) == numbers_of(flat.values())
        flat[47] = write_hour(47)
        Path("log/30.jsonl").unlink()
        del flat[30]
        assert numbers(monitor) == numbers_of(flat.values())


def test_a_query_can_name_each_rows_file():
    flat = [write_hour(hour) for hour in range(48)]
    query = f"{QUERY} and filename not like '%/40.jsonl' and last_modified > '2020-01-01'"
    with opened(file="log", query=query) as (monitor,):
        assert numbers(monitor) == numbers_of(flat[:40] + flat[41:])


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select ts, cost as price from file", "its query is refused: .*cost"),
        (
            "select ts, ('secret' || ts)::double as price from file",
            r"jsonl: its query fails on a value there",
        ),
    ],
)
def test_a_query_that_fails_says_why_without_quoting_a_value(query, said):
    write_hour(0)
    with opened(file="log", query=query) as (monitor,), pytest.raises(InputError, match=said) as raised:
        monitor.refresh(NOW)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "query",
    [
        "select ts, list_avg(prices) as price from file",
        "select ts, (select max(p) from unnest(prices) t(p)) as price from file",
        "select ts, p from file, unnest(prices) t(p)",
        "with kept as (select * from file where ok) select * from kept order by ts;",
        "select ts, a from file union all select ts, b from file",
        "select * from file join (values (1, 'a')) names(code, name) using (code)",
    ],
)
def test_what_stays_within_a_row_is_allowed(query):
    assert check_query(query) is None


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select avg(x) from file", "the aggregate avg"),
        ("select ts from file group by ts", "GROUP BY"),
        ("select distinct ts from file", "DISTINCT"),
        ("select * from file limit 5", "LIMIT"),
        ("select x - lag(x) over (order by ts) from file", "a window function"),
        ("select * from file a join file b using (id)", "a join across rows"),
        ("select * from file where x > (select avg(x) from file)", "aggregate avg"),
        ("select * from file where id in (select parent from file)", "a subquery over the file's rows"),
        ("with a as (from file) select * from a, a b", "a join across rows"),
        ("select ts from file union select ts from file", "UNION ALL"),
        ("select * from file, 'other.csv'", "any table but file"),
        ("select * from file where ts > now() - interval 1 day", "cannot use now"),
        ("select 1", "must select FROM file"),
        ("delete from file", "a single SELECT"),
    ],
)
def test_what_reaches_across_rows_is_refused(query, said):
    with pytest.raises(InputError, match=said):
        check_query(query)
