"""Inspection: what stops a monitor, what stops one column, and which indexes are wanted."""

import pytest

from drift_exporter.config.data import Relation
from drift_exporter.errors import InputError
from drift_exporter.sources.dimensions import Agreement, Categories, Field, Numbers, Pair
from drift_exporter.sources.requests import Rows
from tests.sources.harness import DAY, START, at, cells, opened, total

ONE_ROW = {"id": [1], "at": [at(START)], "Price": [2.5], "team": ["a"]}
INDEXED = pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb"], indirect=True)


def test_a_bad_field_stops_only_itself(database):
    database.load("p", ONE_ROW)
    good, gone, broken = Field("price"), Field("teem"), Field("x", "no_such(team)")
    with opened(database, uses=[(good, "number"), (gone, "text"), (broken, "number")]) as source:
        assert set(source.schema.unusable) == {gone, broken}
        assert source.schema.unusable[gone].lower().endswith("did you mean team?")
        assert "no_such" in source.schema.unusable[broken].lower()
        assert cells(source, Numbers(good, ())) == [1, 0, 0]
        assert cells(source, Categories(gone, ("a",))) == [0, 0, 0, 1]
        database.execute("DROP TABLE p")
        database.load("p", ONE_ROW | {"teem": [1]})
        later = source.inspect([(good, "number"), (gone, "text")])
        assert not later.unusable
        assert later.signature != source.schema.signature
        assert source.inspect([(good, "number"), (gone, "text")]).signature == later.signature


def test_what_a_monitor_cannot_do_without(database):
    database.load("p", ONE_ROW)
    labels = database.place("p") | {"compare": {"team": "teams"}}
    for predictions, monitor, message in [
        (database.place("nowhere"), {}, "nowhere"),
        ({"time": "att"}, {}, "no column att .* did you mean at"),
        ({}, {"labels": labels}, "no column teams .* did you mean team"),
    ]:
        with pytest.raises(InputError, match=f"(?i){message}"), opened(database, predictions, **monitor):
            pass


def test_a_column_that_is_not_granted(postgres_database):
    postgres_database.load("p", ONE_ROW)
    role = postgres_database.name
    postgres_database.execute(
        f"CREATE ROLE {role} LOGIN PASSWORD 'word'; GRANT SELECT (at, team) ON p TO {role}"
    )
    url = postgres_database.url.replace("postgres@", f"{role}:word@")
    with opened(
        postgres_database, uses=[(Field("team"), "text"), (Field("id"), "number")], connection={"url": url}
    ) as source:
        assert source.schema.unusable == {Field("id"): "permission denied for table p"}
        assert total(source) == 1


@INDEXED
def test_a_query_as_people_write_it(database):
    database.load("p", ONE_ROW)
    query = "WITH mine AS (SELECT * FROM p)\nSELECT * FROM mine WHERE team NOT LIKE '%:x;' ; -- it's all"
    with opened(database, {"query": query}) as source:
        assert total(source) == 1
        assert source.missing_indexes() == []


@INDEXED
def test_missing_indexes_are_made_by_their_statements(database):
    database.load("p", ONE_ROW)
    database.load("l", ONE_ROW)
    labels = {"table": "l", "time": "at", "compare": {"team": "team"}}
    with opened(database, {"id": "id"}, labels=labels) as source:
        statements = source.missing_indexes()
        assert len(statements) == 4
        for statement in statements:
            database.execute(statement)
        assert source.missing_indexes() == []


def test_ids_of_several_columns_and_other_types(database):
    twice = [at(START)] * 2
    database.load(
        "p", {"shop": ["a", "a", "A", "a"], "n": [1, 1, 1, 2], "at": twice * 2, "team": list("xxyy")}
    )
    database.load(
        "l", {"store": ["a", "A", "a"], "m": ["1", "1", "two"], "at": [*twice, twice[0]], "team": list("xxx")}
    )
    labels = database.place("l") | {"id": ["store", "m"], "time": "at", "compare": {"team": "team"}}
    pair = Pair(Field("team"), Field("team", side="label"))
    with opened(database, {"id": ["shop", "n"]}, uses=[(pair.predicted, "text")], labels=labels) as source:
        for kind in ("reviews", "reviewed"):
            assert cells(source, Agreement((pair,)), Rows(kind, START, START + DAY, START + DAY)) == [1, 1, 0]


def test_a_training_file_beside_a_database(sqlite_database, tmp_path):
    sqlite_database.load("p", ONE_ROW)
    (tmp_path / "train.csv").write_text("total,team\n1,a\n3,b\n,b\n")
    named, computed = Field("total", "details->>'total'"), Field("is_b", "team = 'b'")
    with opened(sqlite_database, {"weight": "Price"}, reference={"file": tmp_path / "train.csv"}) as source:
        schema = source.inspect(
            [(named, "number"), (computed, "text"), (Field("id"), "number")], training=True
        )
        assert list(schema.unusable) == [Field("id")]
        assert sorted(source.sample_numbers(Rows("training"), [named], 10)[0]) == [1, 3]
        assert cells(source, Categories(computed, ("1",)), Rows("training")) == [2, 1, 0, 0]


def test_catalog(database):
    database.load("p", ONE_ROW)
    with opened(database) as source:
        catalog = source.connections.catalog(Relation.model_validate(database.place("p")))
        names, kinds = map(list, zip(*catalog.find(catalog.names()).items(), strict=True))
        assert kinds == (
            ["json"] * 4 if database.engine == "sqlite" else ["integer", "time", "number", "text"]
        )
        assert catalog.sample(names[2:], 5) == [(2.5, "a")]
        assert list(map(str.lower, catalog.tables())) == ([] if database.engine == "files" else ["p"])


@pytest.mark.parametrize("labels_in", ["postgres_database", "files_database"])
def test_uuids_and_their_text(postgres_database, labels_in, request):
    uuid, other = "0b0e8a3c-1111-4222-8333-444455556666", request.getfixturevalue(labels_in)
    postgres_database.load("p", ONE_ROW | {"id": [uuid]}, {"id": "uuid"})
    other.load("l", {"id": [uuid, "no uuid"], "at": [at(START)] * 2, "team": ["a", "a"]})
    labels = other.place("l") | {"time": "at", "compare": {"team": "team"}}
    with opened(postgres_database, {"id": "id"}, labels=labels) as source:
        for kind in ("reviews", "reviewed"):
            assert total(source, Rows(kind, START, START + DAY, START + DAY)) == 1


@pytest.mark.parametrize("theirs", ["utf8mb4_general_ci", "latin1_swedish_ci"])
def test_text_ids_of_two_collations(mariadb_database, theirs):
    rows = {"id": ["é", "b"], "at": [at(START)] * 2, "x": [1, 1]}
    for table, collation in (("p", "utf8mb4_unicode_ci"), ("l", theirs)):
        mariadb_database.load(table, rows, {"id": f"VARCHAR(9) COLLATE {collation}"})
    labels = {"table": "l", "time": "at", "compare": {"x": "x"}}
    with opened(mariadb_database, {"id": "id"}, labels=labels) as source:
        assert total(source, Rows("reviews", START, START + 60, START + 60)) == 2
