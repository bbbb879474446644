"""`drift_exporter.compare`, against the command."""

import csv
import gc
import json
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import drift_exporter
from drift_exporter import DriftError, InputError, compare

ROWS = 900
SMALL = pd.DataFrame({"size": [1.5, 2.5], "label": [0, 1]})
OF_ORIGIN = {"name": "", "method": {}}


def untidy(seed):
    random = np.random.default_rng(seed)
    x = random.normal(seed, size=ROWS)
    is_known = random.random(ROWS) > 0.1
    table = pd.DataFrame(
        {
            "x": np.where(is_known, x, np.nan),
            "single": x.astype("float32"),
            "town": pd.Categorical(random.choice(["Oslo", "Rome", None], ROWS), ["Rome", "Oslo", "Bern"]),
            "visits": pd.Series(random.poisson(3 + seed, ROWS), dtype="Int64").where(is_known),
            "member": pd.Series(x > 0, dtype="boolean").where(is_known),
            "plan": pd.Series(random.choice(["free", "paid"], ROWS), dtype="string").where(is_known),
            "at": pd.date_range("2026-03-01", periods=ROWS, freq="h", tz="Asia/Tokyo"),
            "waited": pd.to_timedelta(random.integers(1, 500, ROWS), unit="s"),
            "label": (x > seed).astype(int),
            "answer": np.where(is_known, x + random.normal(0, 0.2 + seed, ROWS) > seed, np.nan),
        }
    )
    return table.set_index(random.integers(0, 50, ROWS))


def numbers_of(document):
    return document | OF_ORIGIN


def in_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def command(run):
    """Run the command on Parquet files of the two untidy tables."""
    for seed, name in enumerate(("a.parquet", "b.parquet")):
        untidy(seed).to_parquet(name, index=False)
    options = "--target", "label", "--prediction", "answer", "--categorical", "visits", "--ignore", "single"
    return lambda form: run("compare", "a.parquet", "b.parquet", *options, "--format", form)


def like_the_command(reference, current):
    return compare(
        reference, current, target="label", prediction="answer", categorical=["visits"], ignore="single"
    )


def test_paths_give_all_that_the_command_prints(command):
    result = like_the_command("a.parquet", Path("b.parquet"))
    document = command("json").json
    assert result.to_dict() == document
    assert f"{result}\n" == command("text").out
    assert result.to_html() == command("html").out
    assert (result.status, result.headline) == ("investigate", document["headline"])
    assert result.headline in repr(result)


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype(dict.fromkeys(["x", "town", "visits", "member", "plan"], object)),
        pl.from_pandas,
        lambda table: pl.from_pandas(table, nan_to_null=False).lazy(),
        lambda table: pa.Table.from_pandas(table, preserve_index=False),
        lambda table: pa.Table.from_pandas(table, preserve_index=False).to_reader(100),
    ],
    ids=["pandas", "pandas on Arrow", "objects", "Polars", "lazy with NaN", "Arrow", "stream"],
)
def test_tables_give_the_commands_numbers(command, convert):
    document = like_the_command(convert(untidy(0)), convert(untidy(1))).to_dict()
    assert numbers_of(document) == numbers_of(command("json").json)
    assert document["name"] == "current against reference"
    assert tempfile.gettempdir() not in json.dumps(document)


def test_a_table_is_held_against_a_file_and_left_unchanged(command):
    table = untidy(1)
    document = like_the_command("a.parquet", table).to_dict()
    assert numbers_of(document) == numbers_of(command("json").json)
    pd.testing.assert_frame_equal(table, untidy(1))


def test_odd_names_and_values_are_read_as_a_csv_file_has_them(run):
    def table(seed):
        x = np.random.default_rng(seed).uniform(0, 3, 6000).round(2)
        mixed = pd.Series(np.arange(6000) % 4 + seed, dtype=object)
        mixed[[1234, 2345]] = ["unknown", None]
        columns = {
            "mixed": mixed,
            "band": pd.cut(x, [-1, 1, 3]),
            ("a", 1): pd.arrays.SparseArray(x),
            7: x > 1,
        }
        return pd.DataFrame(columns)

    table(0).to_csv("a.csv", index=False)
    table(1).to_csv("b.csv", index=False)
    document = compare(table(0), table(1), target=7).to_dict()
    printed = run("compare", "a.csv", "b.csv", "--target", "7", "--format", "json")
    assert numbers_of(document) == numbers_of(printed.json)
    assert {column["name"] for column in document["features"]} == {"mixed", "band", "('a', 1)"}


@pytest.mark.parametrize(
    ("current", "options", "message"),
    [
        (SMALL.head(0), {}, "current: the table has no rows"),
        (pl.DataFrame({"size": []}), {}, "current: the table has no rows"),
        (pd.DataFrame(), {}, "current: the table has no columns"),
        (SMALL[["size", "size"]], {}, "current: 2 columns are named size"),
        (pa.table([[1], [2]], names=["a", "A"]), {}, "current: 2 columns are named a"),
        (SMALL["size"], {}, "current: it must be a path, or a pandas, Polars or Arrow table, not Series"),
        (pl.LazyFrame({"size": ["a"]}).cast(pl.Int64), {}, "current: the table cannot be read: conversion"),
        ("/nowhere.csv", {}, "current: /nowhere.csv: no such file"),
        (
            SMALL,
            {"target": "lable"},
            "target: there is no column lable in the reference; did you mean label?",
        ),
        (SMALL[["size"]], {"target": "label"}, "target: there is no column label in the current file"),
        (SMALL, {"prediction": "label"}, "prediction: it needs a target"),
        (SMALL, {"ignore": ["size", "age"]}, "ignore: there is no column age"),
        (SMALL, {"decimal": ";"}, "decimal: it must be"),
    ],
)
def test_errors_name_the_argument(current, options, message):
    with pytest.raises(InputError) as raised:
        compare(SMALL, current, **options)
    assert str(raised.value).startswith(message)


def test_no_room_for_a_copy_is_no_fault_of_the_input(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(DriftError, match="cannot keep a temporary copy") as raised:
        compare(SMALL, SMALL)
    assert not isinstance(raised.value, InputError)


@pytest.mark.parametrize("target", ["label", "absent"])
def test_nothing_is_left_behind(tmp_path, monkeypatch, capfd, caplog, target):
    SMALL.to_csv(tmp_path / "a.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    gc.disable()
    try:
        outcome = compare(tmp_path / "a.csv", SMALL, target=target).status
    except InputError as error:
        outcome = error
    finally:
        left = list(scratch.iterdir())
        gc.enable()
    assert (outcome == "ok") == (target == "label")
    assert (left, caplog.records, tuple(capfd.readouterr())) == ([], [], ("", ""))


def test_long_cells_are_read_whatever_the_programs_own_limit(tmp_path):
    SMALL.assign(note=["word " * 100, "a"]).to_csv(path := tmp_path / "a.csv", index=False)
    usual = csv.field_size_limit(100)
    try:
        assert compare(path, path).status == "ok"
        assert csv.field_size_limit() == 100
    finally:
        csv.field_size_limit(usual)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_a_notebook_gets_one_sealed_frame():
    name = '"></iframe><script>alert(1)</script>&lt;'
    result = compare(pd.DataFrame({name: ["a"] * 600}), pd.DataFrame({name: ["<img src=x>"] * 600}))
    ((tag, attributes),) = Tags(result._repr_html_()).found
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", None, result.to_html())
    assert name in attributes["title"]
    assert not {"script", "img", "iframe"} & {tag for tag, _ in Tags(attributes["srcdoc"]).found}


def test_importing_the_package_loads_no_dependency():
    loaded = in_python(
        "import sys; old = set(sys.modules); import drift_exporter; print(*{*sys.modules} - old)"
    )
    packages = {name.partition(".")[0] for name in loaded.split()}
    assert packages - sys.stdlib_module_names == {"drift_exporter"}


@pytest.mark.parametrize(("library", "other"), [("pandas", "polars"), ("polars", "pandas")])
def test_one_library_is_enough_and_the_process_stays_as_it_was(library, other):
    code = f"""
import csv, gc, logging, os, signal, sys
sys.modules.update(pyarrow=None, {other}=None)
import drift_exporter, numpy, {library}
def state():
    handlers = signal.getsignal(signal.SIGTERM), logging.root.handlers[:]
    return csv.field_size_limit(), gc.get_threshold(), dict(os.environ), numpy.geterr(), handlers
table = {library}.DataFrame(dict(town=["Oslo", None, "Rome"] * 20, label=[0, 1] * 30, answer=[0, 1] * 30))
before = state()
result = drift_exporter.compare(table, table, target="label", prediction="answer")
print(result.status, "Oslo" in result._repr_html_(), "Agreement" in str(result), state() == before)
"""
    assert in_python(code) == "ok True True True\n"


@pytest.mark.slow
def test_mypy_sees_the_signature(tmp_path, monkeypatch):
    (script := tmp_path / "use.py").write_text(
        "import polars, drift_exporter\n"
        "result = drift_exporter.compare(polars.DataFrame(), polars.LazyFrame(), ignore=['id'])\n"
        "reveal_type(result.headline)\n"
        "drift_exporter.compare('a.csv', 3)\n"
    )
    monkeypatch.setenv("MYPYPATH", str(Path(drift_exporter.__file__).parents[1]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(script)]
    revealed, refused, _ = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert revealed.endswith('str"')
    assert 'use.py:4: error: Argument 2 to "compare"' in refused
