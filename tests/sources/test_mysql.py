"""MySQL and MariaDB get index advice that runs."""

from drift_exporter.sources.dimensions import Field
from tests.sources.harness import START, at, opened


def test_index_advice_runs_and_is_enough(mariadb_database):
    for table in ("p", "l"):
        mariadb_database.load(table, {"id": ["a"], "at": [at(START)], "x": [1]}, {"id": "TEXT"})
    # SQLAlchemy does not know this type, as it does not know VECTOR.
    mariadb_database.execute("ALTER TABLE p ADD place POINT")
    mariadb_database.execute("CREATE VIEW v AS SELECT * FROM p")
    labels = {"table": "l", "time": "at", "compare": {"x": "x"}}
    with opened(mariadb_database, {"id": "id"}, uses=[(Field("x"), "text")], labels=labels) as source:
        advice = source.missing_indexes()
        assert len(advice) == 4
        for statement in advice:
            mariadb_database.execute(statement)
        assert source.missing_indexes() == []
    with opened(mariadb_database, {"table": "v"}) as source:
        assert source.missing_indexes() == []
