"""A change to a folder opens few files, and gives the numbers of a fresh start."""

import re
import tempfile

import duckdb
import numpy as np
import pytest
import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.duck import Duck
from drift_exporter.sources.files import source
from drift_exporter.sources.files.finding import find_files
from drift_exporter.sources.files.reader import open_folder
from drift_exporter.sources.files.survey import Found
from drift_exporter.sources.requests import Rows, Steps
from tests.watching import HOUR, MONDAY, period

ROWS = 20
START = MONDAY + 12 * HOUR


@pytest.fixture(autouse=True)
def _few_files_are_many(monkeypatch):
    monkeypatch.setattr(source, "FEW_FILES", 0)
    monkeypatch.setattr("drift_exporter.sources.files.folder.FEW_FILES", 0)


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect() as connection:
        yield connection


def opened(duck, path, found, before=None):
    return open_folder(lambda sql: duck.execute(sql).fetchall(), "rows", path, found, before)


class Logs:
    """A file of predictions for each hour up to START, and one of labels that come half an hour later."""

    def __init__(self, duck, folder, layout, labels):
        self.duck, self.folder, self.layout = duck, folder, layout
        self.inline = labels["file"] == "predictions"
        monitor = {
            "predictions": {"file": "predictions", "id": "id", "time": "at"},
            "labels": {"time": "labelled", "compare": {"answer": "truth"}} | labels,
            "reference": period(MONDAY, MONDAY + 2 * HOUR),
            "window": "4h",
            "step": "1h",
            "features": {"size": "numeric", "extra": "numeric"},
        }
        self.config = folder / "drift.yml"
        document = {"database": {"timezone": "Europe/Paris"}, "monitors": {"model": monitor}}
        self.config.write_text(yaml.safe_dump(document))
        for hour in range(12):
            self.write("predictions", hour)
            self.write("labels", hour)

    def path(self, side, name):
        return self.folder / ("predictions" if self.inline else side) / self.layout.format(name, name // 6)

    def write(self, side, name, hour=None, salt=0, size="{} / 8", more=""):
        first = ROWS * (name if hour is None else hour)
        at = f"make_timestamp(({MONDAY + HOUR} + n * {HOUR // ROWS} + 7) * 1000000)"
        predicted = f'{at} AS "at", {size.format(f"hash(n, {salt}) % 99")} AS size, n % 2 AS answer{more}'
        labelled = f"{at} + INTERVAL 30 MINUTE AS labelled, (hash(n, {salt}) % 2)::INT AS truth"
        columns = f"{predicted}, {labelled}" if self.inline else labelled if side == "labels" else predicted
        (path := self.path(side, name)).parent.mkdir(parents=True, exist_ok=True)
        self.duck.execute(
            f"COPY (SELECT md5(n::TEXT) AS id, {columns} FROM range({first}, {first + ROWS}) rows(n)) "
            f"TO '{path}' (FORMAT {path.suffix[1:]})"
        )


INLINE = {"file": "predictions", "absent": {"after": "2h", "value": 0}}
APART = {"file": "labels", "id": "id"}


def answers(monitor, now):
    """All that the cache is checked by."""
    monitor.source.inspect([(Field("size"), "number"), (Field("extra"), "number")])
    return [monitor.source.newest("labels", now)] + [
        monitor.source.fingerprints(Rows(kind, MONDAY, START + 2 * HOUR, now), Steps(HOUR))
        for kind in ("predictions", "reviewed", "reviews")
    ]


@pytest.mark.parametrize(
    ("layout", "labels", "seed"), [("part={1}/{0:02}.parquet", APART, 0), ("{0:02}.csv", INLINE, 1)]
)
def test_any_change_gives_what_a_fresh_reading_of_all_files_does(
    duck, tmp_path, monkeypatch, layout, labels, seed
):
    logs, random = Logs(duck, tmp_path, layout, labels), np.random.default_rng(seed)
    changes = [
        lambda side, hour: logs.write(side, hour, salt=1),
        lambda side, hour: logs.path(side, hour).unlink(missing_ok=True),
        lambda side, hour: logs.write(side, 20 + hour, hour, salt=2),
        lambda side, hour: logs.write(side, hour, 12, salt=3),
        lambda side, hour: logs.write(side, hour, more=", n AS extra"),
        lambda side, hour: logs.write(side, hour, size="if(n % 9 = 0, 'none', ({})::TEXT)"),
    ]
    with open_monitors(logs.config) as (monitor,):
        answers(monitor, START)
        for turn, chosen in enumerate(random.permutation(len(changes)).reshape(-1, 2), 1):
            for change, side in zip(chosen, ("labels", "predictions"), strict=True):
                changes[change](side, int(random.integers(12)))
            found = answers(monitor, now := START + turn * 1500)
            with monkeypatch.context() as patch, open_monitors(logs.config) as (fresh,):
                patch.setattr(source, "FEW_FILES", 100)
                assert found == answers(fresh, now)


def test_a_new_file_opens_only_those_near_it(duck, tmp_path, monkeypatch):
    logs, statements = Logs(duck, tmp_path, "{0:02}.parquet", APART), []
    run = Duck.run
    monkeypatch.setattr(Duck, "run", lambda self, sql, read: statements.append(sql) or run(self, sql, read))

    def hours_opened(now):
        statements.clear()
        monitor.refresh(now)
        return {int(hour) for hour in re.findall(r"(\d\d)\.parquet", " ".join(statements))}

    with open_monitors(logs.config) as (monitor,):
        assert hours_opened(START + 60) == set(range(12))
        logs.write("predictions", 12)
        logs.write("labels", 12)
        assert {12} <= hours_opened(START + 600) <= {11, 12}
        assert hours_opened(START + 900) <= {11, 12}


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("{}.csv", ["x,y\n1,2\n", "x,y\n2,\n", "x,y\n0.5,a\n", "y;X\n3;1,5\n", "x,z\n$4,13/02/2024\n"]),
        ("{}.jsonl", ['{"x": 1}', '{"x": null}', '{"x": 0.5}', '{"x": 18446744073709551615}', '{"y": "1"}']),
    ],
)
def test_types_follow_the_files_that_are_there(duck, tmp_path, name, texts):
    def rows(folder):
        result = duck.execute(f"FROM {folder.all_rows} ORDER BY ALL")
        return result.description, result.fetchall()

    folder, paths = None, [tmp_path / name.format(at) for at in range(len(texts))]
    for path, text in [*zip(paths, texts, strict=True), *((path, "") for path in paths[:0:-1])]:
        path.write_text(text)
        folder = opened(duck, tmp_path, find_files(tmp_path), folder)
        assert rows(folder) == rows(opened(duck, tmp_path, find_files(tmp_path)))


@pytest.mark.parametrize(("name", "text"), [("{}.csv", "x,y\n{},a\n"), ("{}.jsonl", '{{"x": {}, "y": "a"}}')])
def test_text_is_parsed_once_and_its_copy_goes_with_it(duck, tmp_path, monkeypatch, name, text):
    for made in (logs := tmp_path / "logs", copies := tmp_path / "copies"):
        made.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(copies))
    folder, found = None, {}
    for at in range(3):
        (path := logs / name.format(at)).write_text(text.format(at) + "\n" * 100_000)
        found = found | find_files(logs).signatures
        folder = opened(duck, logs, Found(found), folder)
        path.unlink()  # So it cannot be read again.
    assert duck.execute(f"SELECT sum(x) FROM {folder.all_rows}").fetchall() == [(3,)]
    folder = opened(duck, logs, Found(dict(list(found.items())[:2])), folder)
    assert len(list(copies.iterdir())) == 2
