"""A value means the same however a file stores it, and one odd column or file spoils no other."""

import gzip
import os
from contextlib import closing

import duckdb
import pytest

from drift_exporter.config.data import Database, Predictions, ReferenceSettings
from drift_exporter.errors import InputError
from drift_exporter.sources.columns import Finder
from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.engines.duck import Duck
from drift_exporter.sources.table import Reading, Table

# Arrow's schema of one column, x, of durations in microseconds.
MICROSECONDS = (
    "/////3AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAUAAAAEAAUAAgABg"
    "AHAAwAAAAQABAAAAAAAAESEAAAABgAAAAEAAAAAAAAAAEAAAB4AAYACAAGAAYAAAAAAAIA"
)


@pytest.fixture
def engine():
    with closing(Duck(Database())) as opened:
        yield opened


@pytest.fixture
def values(engine, tmp_path):
    def values(use, files=None, name="x", version=None, relation=None):
        for file, content in (files or {}).items():
            (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        table = Table(Finder(engine, relation or Predictions(file=tmp_path, time="at")), version=version)
        table.inspect([(Field(name), use)])
        rows = engine.fetch(f"SELECT {table.read(Reading(use, Field(name)))} FROM {table.source}")
        return table.unusable.get(Field(name)) or sorted((value for (value,) in rows), key=str)

    return values


def parquet(path, value, options=""):
    duckdb.connect().execute(f"COPY (SELECT {value} AS x) TO '{path}' (FORMAT parquet {options})")
    return path


def test_nan_is_missing_though_statistics_leave_it_out(values, tmp_path):
    path = parquet(tmp_path / "a.parquet", "unnest([1.0, 1.5, 2.0]::DOUBLE[])", ", COMPRESSION uncompressed")
    # 1.5 becomes NaN, and the count of NaNs becomes an unknown field, since most writers give none.
    with_nan = path.read_bytes().replace(b"\0" * 6 + b"\xf8\x3f", b"\0" * 6 + b"\xf8\x7f")
    path.write_bytes(with_nan.replace(b"\x11\x11\x16\x00", b"\x11\x11\xf6\x00"))
    assert values("number") == [1, 2, None]
    assert values("text") == ["1", "2", None]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0 days 00:00:30", 30),
        ("-1 days +23:58:29.500000", -90.5),
        ("P-1DT23H58M29.500S", -90.5),
        ("1 day, 3:46:40", 100_000),
        ("PT2M", 120),
        ("2 days", 172_800),
        ("01:02:03", 3723),
    ],
)
def test_a_duration_in_text_is_seconds(values, text, seconds):
    assert values("number", {"a.csv": f"n;x\n1;{text}\n"}) == [seconds]


def test_a_folder_may_store_one_number_in_many_ways(values, tmp_path):
    parquet(tmp_path / "a.parquet", "700000::BIGINT", f", KV_METADATA {{'ARROW:schema': '{MICROSECONDS}'}}")
    for at, value in enumerate(["0.7::FLOAT", "0.7::DECIMAL(9, 2)", "INTERVAL 700 MILLISECOND"]):
        parquet(tmp_path / f"{at}.parquet", value)
    assert values("number") == [0.7] * 4


def test_a_time_of_day_is_seconds_or_a_category(values, tmp_path):
    parquet(tmp_path / "a.parquet", "TIME '01:02:03'")
    assert (values("number"), values("text")) == ([3723], ["01:02:03"])


@pytest.mark.parametrize(
    ("name", "head", "line"), [("a.csv", "x\n", "{}\n"), ("a.jsonl", "", '{{"x": "{}"}}\n')]
)
def test_a_category_keeps_its_spelling(values, name, head, line):
    files = {name: head + "".join(map(line.format, ["1.1", "1.10", "1000", "1e3", "2.0"]))}
    assert values("text", files) == ["1.1", "1.10", "1000", "1e3", "2"]
    assert values("text", version="x") == ["1.1", "1.10", "1000", "1e3", "2.0"]
    assert values("number") == [1.1, 1.1, 1000, 1000, 2]


def test_a_long_id_keeps_its_digits(values):
    ids = [str(10**25), str(10**25 + 1)]
    assert values("text", {"a.jsonl": "".join(f'{{"x": {one}}}\n' for one in ids)}) == ids


def test_an_odd_column_spoils_only_itself(values):
    assert values("number", {"a.csv": "x,day,y,y\n1,01/02/2024,2,3\n"}) == [1]
    assert "set date_format" in values("number", name="day")
    assert "a.csv: two columns are called 'y'" in values("number", name="y")


@pytest.mark.parametrize("delimiter", ",;\t ")
def test_row_names_are_left_out(values, delimiter):
    assert values("number", {"a.csv": '"x","y"\n"1",0.5,"a"\n"2",1.5,"b"\n'.replace(",", delimiter)}) == [
        0.5,
        1.5,
    ]


@pytest.mark.parametrize("header", ["x,2019,2020", "x,0,1", "x,1990,2000"])
def test_numbers_may_name_columns(values, header):
    assert values("text", {"a.csv": f"{header}\na,50,61\nb,52,60\n"}) == ["a", "b"]


@pytest.mark.parametrize("first", ["K1,4,7", "K9,52,60", "K9,4,4"])
def test_a_row_of_data_is_no_header(values, first):
    with pytest.raises(InputError, match="no header"):
        values("text", {"a.csv": f"{first}\nK1,50,61\nK2,52,60\n"})


def test_an_unnamed_index_is_no_column(engine, tmp_path):
    (tmp_path / "a.csv").write_text(",Unnamed: 0,x\n0,5,1.50\n")
    assert Finder(engine, ReferenceSettings(file=tmp_path)).column_names() == ["x"]


@pytest.mark.parametrize(
    ("mark", "name"),
    [("_delta_log/0.json", "Delta"), (".hoodie/a", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_format_is_refused_by_name(values, tmp_path, mark, name):
    for file in (tmp_path / mark, tmp_path / "data/a.parquet"):
        file.parent.mkdir()
        file.touch()
    with pytest.raises(InputError, match=name):
        values("number", relation=ReferenceSettings(file=tmp_path / "data/*.parquet"))


@pytest.mark.parametrize(
    ("ending", "whole", "cut", "read"),
    [
        ("csv", "x,y\n1,a\n", "x,y\n2,a\n3", [1, 2]),
        ("csv", "x,y\n1,a\n", 'x,y\n2,a\n3,"b', [1, 2]),
        ("jsonl", '{"x": 1}\n', '{"x": 2}\n{"x": 3', [1, 2]),
        ("csv.gz", gzip.compress(b"x\n1\n"), gzip.compress(b"x\n2\n")[:-9], [1]),
        ("parquet", None, b"PAR1 and no footer", [1]),
    ],
    ids=["cell", "quote", "json", "gzip", "parquet"],
)
def test_a_cut_file_is_waited_for_and_then_named(values, tmp_path, ending, whole, cut, read):
    whole = whole or parquet(tmp_path / "a.parquet", "1").read_bytes()
    assert values("number", {f"a.{ending}": whole, f"b.{ending}": cut}) == read
    with pytest.raises(InputError, match=f"b.{ending}: the file is cut short"):
        values("number", relation=ReferenceSettings(file=tmp_path))
    os.utime(tmp_path / f"b.{ending}", (1, 1))
    with pytest.raises(InputError, match=f"b.{ending}: the file is cut short"):
        values("number")


def test_a_damaged_file_is_named(values):
    with pytest.raises(InputError, match=r"3\.jsonl: cannot be read"):
        values("number", {f"{at}.jsonl": '{"x": 1}\n' + "{oops\n" * (at == 3) for at in range(5)})


def test_too_little_memory_is_said(engine):
    assert str(engine.explain(duckdb.OutOfMemoryException("failed\nto pin"))).startswith("too little memory")
