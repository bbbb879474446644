"""The conformance suite runs on every engine."""

import pytest

from tests.databases import ENGINES


@pytest.fixture(params=[*ENGINES, "clickhouse", "long_files"])
def database(request):
    return request.getfixturevalue(f"{request.param}_database")
