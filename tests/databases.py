"""Fixtures that give a test a fresh, empty database.

`database` runs the test on the four quick engines, and in tests/sources on all. To choose some:

    @pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)

Each has `engine`, `url`, `settings`, `execute(sql)`, `load(table, columns, types)` and `place(table)`;
see tests/stack/engines.py. tests/conftest.py marks some engines' cases as slow.
"""

from contextlib import closing

import pytest

from drift_exporter.sources.files import folder
from tests.stack import engines

ENGINES = ("sqlite", "files", "postgres", "mariadb", "trino", "firebird")


@pytest.fixture(params=ENGINES[:4])
def database(request):
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture
def sqlite_database(tmp_path_factory):
    return engines.SQLiteDatabase(tmp_path_factory.mktemp("sqlite"))


@pytest.fixture
def files_database(tmp_path_factory):
    with closing(engines.FilesDatabase(tmp_path_factory.mktemp("files"))) as database:
        yield database


@pytest.fixture
def postgres_database(postgres):
    with closing(engines.PostgresDatabase(postgres)) as database:
        yield database


@pytest.fixture
def mariadb_database(mariadb):
    with closing(engines.MariaDatabase(mariadb)) as database:
        yield database


@pytest.fixture
def trino_database(trino):
    with closing(engines.TrinoDatabase(trino)) as database:
        yield database


@pytest.fixture
def firebird_database(firebird):
    return engines.FirebirdDatabase(firebird)


@pytest.fixture
def clickhouse_database(clickhouse):
    with closing(engines.ClickHouseDatabase(clickhouse)) as database:
        yield database


@pytest.fixture
def long_files_database(files_database, monkeypatch):
    """These files are counted in place, as long ones are."""
    monkeypatch.setattr(folder, "FEW_VALUES", 0)
    return files_database
