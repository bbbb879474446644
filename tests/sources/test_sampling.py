"""Samples are bounded, fair, and the same whatever the engine or the order of the rows."""

import json

import numpy as np
import pytest
from scipy.stats import ks_2samp

from drift_exporter.sources.dimensions import Field
from drift_exporter.sources.requests import Steps
from tests.sources.harness import EVER, HOUR, START, at, opened

X, VECTOR = Field("x"), Field("v")
ROWS = 3000


def samples(database, order):
    columns = {"id": order, "name": [f"n{n}" for n in order], "x": order * 1.0}
    columns |= {"at": [at(START + int(n) // 1000 * HOUR) for n in order], "v": [f"[{n}, 0.5]" for n in order]}
    database.load("p", columns)
    found = []
    for ids in (["id"], ["name"], []):
        with opened(database, {"id": ids}, uses=[(X, "number"), (VECTOR, "vector")]) as source:
            found.append(sorted(source.sample_numbers(EVER, [X], 300)[0]))
            if ids == ["id"]:
                keys, vectors = source.sample_vectors(EVER, VECTOR, Steps(HOUR), 20)
                assert (keys - START // HOUR).tolist() == [vector[0] // 1000 for vector in vectors]
                assert np.unique(keys, return_counts=True)[1].tolist() == [20] * 3
                found.append(sorted(vector[0] for vector in vectors))
    return found


@pytest.mark.parametrize("database", ["files", "postgres", "mariadb", "trino"], indirect=True)
def test_the_same_rows_everywhere(database, sqlite_database):
    found = samples(database, np.random.default_rng(0).permutation(ROWS))
    assert found == samples(sqlite_database, np.arange(ROWS))
    assert list(map(len, found)) == [300, 60, 300, 300]
    assert min(ks_2samp(sample, np.arange(ROWS)).pvalue for sample in found) > 0.001


def test_what_is_no_vector_comes_back_empty(database):
    texts = ["[1, 2]", "oops", "[1, null]", "[[1]]", '{"a": 1}', "[NaN]", None]
    database.load("p", {"at": [at(START)] * len(texts), "v": texts})
    with opened(database, uses=[(VECTOR, "vector")]) as source:
        _, vectors = source.sample_vectors(EVER, VECTOR, None, 10)
    assert sorted(vector.tolist() for vector in vectors) == [[]] * 5 + [[1, 2]]


@pytest.mark.parametrize(
    ("database", "array"),
    [
        ("postgres", "float4[]"),
        ("postgres", "numeric[]"),
        ("postgres", "jsonb"),
        ("files", "FLOAT[2]"),
        ("trino", "array(real)"),
    ],
    indirect=["database"],
)
def test_arrays(database, array):
    value = f"'{json.dumps([0.5, -2])}'" if array == "jsonb" else "ARRAY[0.5, -2]"
    database.execute(f"CREATE TABLE p AS SELECT {START} AS seen, 1 AS n, CAST({value} AS {array}) AS v")
    with opened(database, {"time": "seen"}, uses=[(VECTOR, "vector"), (Field("n"), "vector")]) as source:
        assert "cannot be read as a vector" in source.schema.unusable[Field("n")]
        assert source.sample_vectors(EVER, VECTOR, None, 5)[1][0].tolist() == [0.5, -2]


def test_rare_vectors_still_fill_the_sample(database):
    database.load("p", {"at": [at(START + n) for n in range(500)], "v": ["[1]", *[None] * 9] * 50})
    with opened(database, uses=[(VECTOR, "vector")]) as source:
        assert len(source.sample_vectors(EVER, VECTOR, None, 20)[1]) == 20
