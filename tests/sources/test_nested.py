"""A dotted name reaches a key inside a column, on every engine."""

import json

import pytest

from drift_exporter.config.data import Relation
from drift_exporter.sources.dimensions import Agreement, Categories, Field, Numbers, Pair
from drift_exporter.sources.requests import Rows
from drift_exporter.stats.counts import Edge
from drift_exporter.tools.init.guess import sort_columns
from drift_exporter.tools.init.sample import take_sample
from tests.sources.harness import DAY, START, at, cells, opened

ODD_KEYS = [
    "two words",
    "it's",
    'say "x"',
    '"',
    "a/b~c",
    "größe",
    "back\\slash",
    "*",
    "0",
    "",
    "x'); --",
    "%s {}",
]
JSON_TYPES = {"files": "JSON", "postgres": "json", "mariadb": "JSON"}
JSON_ENGINES = "sqlite", "files", "postgres", "mariadb", "trino"
WITH_JSON = pytest.mark.parametrize("database", JSON_ENGINES[:4], indirect=True)


def sampled(source, database, table="p"):
    return take_sample(source.connections.catalog(Relation.model_validate(database.place(table))))


def values_of(source, *names):
    fields = list(map(Field, names))
    assert not source.inspect([(field, "text") for field in fields]).unusable
    return source.count_values(Rows("predictions", START, START + DAY, START + DAY), fields, 9)


@pytest.mark.parametrize(
    ("database", "typed"),
    [*((name, False) for name in JSON_ENGINES), *((name, True) for name in JSON_TYPES)],
    indirect=["database"],
)
def test_keys_at_any_depth(database, typed):
    documents = [
        {"n": 1.0, "ok": True, "a": {"b": {"c": "x"}, "http.method": "GET"}, "real": 1},
        {"n": 1, "ok": False, "a": {"b": None}},
        {"n": None, "a": 5},
    ]
    texts = [*map(json.dumps, documents), None if typed else '{"cut": ']
    types = {"value": JSON_TYPES[database.engine]} if typed else None
    database.load("p", {"at": [at(START)] * 4, "value": texts, "value.real": ["wins"] * 4}, types)
    with opened(database) as source:
        names = "value.n", "VALUE.ok", "value.a.b.c", "value.a.http.method", "value.real", 'value."real"'
        found = [{"1": 2}, {"1": 1, "0": 1}, {"x": 1}, {"GET": 1}, {"wins": 4}, {"1": 1}]
        assert values_of(source, *names) == values_of(source, *names) == found
        gone = Field("valu.n")
        assert "there is no column valu.n" in source.inspect([(gone, "number")]).unusable[gone]


@WITH_JSON
def test_every_key_that_is_found_can_be_read(database):
    document = {key: f"v{n}" for n, key in enumerate(ODD_KEYS)} | {"a.b": {"c": "dotted"}, "a": {"b": "deep"}}
    database.load("p", {"at": [at(START)], "j": [json.dumps(document)]}, {"j": "varchar(999)"})
    with opened(database) as source:
        columns = sampled(source, database)[1:]
        assert len(columns) == len(document)
        assert values_of(source, *(one.name for one in columns)) == [{one.values[0]: 1} for one in columns]


@WITH_JSON
def test_a_time_an_id_a_weight_and_labels_are_keys(database):
    def texts(*rows):
        return {"j": [json.dumps({"at": at(START + 9).isoformat()} | row) for row in rows]}

    database.load("p", texts({"id": 1, "w": 3, "said": "a"}, {"id": 2, "w": 1, "said": "b"}))
    database.load("l", texts({"of": "1", "was": "a"}, {"of": "2", "was": "a"}, {"of": "3", "was": "a"}))
    labels = database.place("l") | {"id": "j.of", "time": "j.at", "compare": {"j.said": "j.was"}}
    pair, keys = (
        Pair(Field("j.said"), Field("j.was", side="label")),
        {"time": "j.at", "id": "j.id", "weight": "j.w"},
    )
    with opened(database, keys, uses=[(pair.predicted, "text")], labels=labels) as source:
        rows = Rows("predictions", START, START + DAY, START + DAY)
        assert source.count(rows, [Categories(pair.predicted, ("a",))]).sums[1].sum() == 4
        for kind in ("reviews", "reviewed"):
            assert cells(source, Agreement((pair,)), Rows(kind, START, START + DAY, START + DAY)) == [1, 1, 0]
        assert source.recurrence(START, START + DAY).ids == 2
        assert source.missing_indexes() == []


@pytest.mark.parametrize("database", ["files", "postgres", "trino"], indirect=True)
def test_structs_and_maps(database):
    moment = "TIMESTAMP '2026-03-02 01:00:00'"
    if database.engine == "postgres":
        database.execute("CREATE TYPE pair AS (at timestamp, age float8)")
    selected = {
        "files": f"{{'at': {moment}, 'age': 0.7::FLOAT}} AS s, MAP {{'a.b': 'x'}} AS m",
        "postgres": f"""ROW({moment}, 0.7)::pair AS s, '{{"a.b": "x"}}'::jsonb AS m""",
        "trino": f"CAST(ROW({moment}, 0.7) AS ROW(at TIMESTAMP, age REAL)) s, "
        "MAP(ARRAY['a.b'], ARRAY['x']) m",
    }
    database.execute(f"CREATE TABLE p AS SELECT {selected[database.engine]}")
    with opened(database, {"time": "s.at"}, uses=[(Field("s.age"), "number")]) as source:
        assert cells(source, Numbers(Field("s.age"), (Edge(0.7),)))[:2] == [0, 1]
        assert values_of(source, "m.a.b") == [{"x": 1}]
        guesses = sort_columns(sampled(source, database))
        assert (list(guesses.columns), guesses.left_out) == (["s.age", "m.a.b"], {"s.at": "a time"})


def test_a_reference_file_has_keys_or_flat_columns(sqlite_database, tmp_path):
    sqlite_database.load("p", {"at": [at(START)], "j": ['{"a": 1, "b": 2}']})
    (tmp_path / "train.jsonl").write_text('{"j": {"a": 3, "b": 9}, "j.b": 4}')
    fields = [Field("j.a"), Field("j.b"), Field("j.a", "CAST(j AS json)->>'a'")]
    with opened(sqlite_database, reference={"file": tmp_path / "train.jsonl"}) as source:
        source.inspect([(field, "number") for field in fields], training=True)
        assert [list(one) for one in source.sample_numbers(Rows("training"), fields, 9)] == [[3], [4], [3]]


def test_the_last_rows_count_as_much_as_the_first(database, monkeypatch):
    monkeypatch.setattr("drift_exporter.tools.init.sample._SAMPLE_ROWS", 200)
    rows = range(600)
    database.load(
        "p",
        {
            "at": [at(START)] * len(rows),
            "j": [json.dumps({"a": 1} if row < rows[-1] else {"late": {"b": 0.5}}) for row in rows],
            "rare": [0.5 if row == rows[-1] else None for row in rows],
            "never": ["" if row % 2 else None for row in rows],
            "store": [f"s{row % 200}" for row in rows],
            "trace": [f"t{row}" for row in rows],
            "n": list(rows),
        },
    )
    with opened(database) as source:
        guesses = sort_columns(sampled(source, database)[1:])
    has_json = database.engine != "firebird"
    # ClickHouse gives an inner object as empty text, so its keys are not found.
    keys = {"firebird": [], "clickhouse": ["j.a"]}.get(database.engine, ["j.a", "j.late.b"])
    assert {name.lower(): column.type for name, column in guesses.columns.items()} == dict.fromkeys(
        [*keys, "rare"], "numeric"
    ) | {"store": "categorical"}
    assert {name.lower(): reason for name, reason in guesses.left_out.items()} == {
        "never": "empty",
        "trace": "an identifier",
        "n": "an identifier",
    } | ({} if has_json else {"j": "JSON that the database cannot read"})


@pytest.mark.parametrize("database", ["files", "postgres"], indirect=True)
def test_half_an_emoji_in_json_text_spoils_no_key(database):
    document = {"team": "a", "cut\ud83d": "\ude00 😀 \\ud83d"}
    database.load("p", {"at": [at(START)], "j": [json.dumps(document)]}, {"j": "varchar(999)"})
    with opened(database) as source:
        names = [column.name for column in sampled(source, database)[1:]]
        assert names == ["j.team", "j.cut�"]
        assert values_of(source, *names) == [{"a": 1}, {"� 😀 \\ud83d": 1}]
