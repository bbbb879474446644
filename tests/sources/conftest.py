"""The conformance suite runs on every engine."""

import pytest

from drift_exporter.sources.files import folder
from tests.databases import ENGINES


@pytest.fixture(params=[*ENGINES, "clickhouse", "long_files"])
def database(request):
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture
def long_files_database(files_database, monkeypatch):
    """These files are counted in place, as long ones are."""
    monkeypatch.setattr(folder, "FEW_VALUES", 0)
    return files_database
