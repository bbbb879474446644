"""Where times tell rows apart, they alone draw a large sample."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from drift_exporter.sources import source as sources
from drift_exporter.sources.dimensions import Field
from tests.sources.harness import EVER, START, at, opened

X, WORD = Field("x"), Field("word")
USES = [(X, "number"), (WORD, "text")]
ROWS = 3000


def samples(database, order, *, held):
    columns = {
        "at": [at(START + 7 * int(n)) for n in order],
        "x": order * 1.0,
        "word": [f"w{n}" for n in order],
    }
    database.load("p", columns)
    with opened(database, uses=USES) as source:
        if held:
            source.will_reread(EVER)
            source.count_values(EVER, [WORD], 1)
        (numbers,) = source.sample_numbers(EVER, [X], 300)
        _, (of_rows,), (words,) = source.sample_rows(EVER, {X: 1.0}, [WORD], 100, {0: ROWS})
    assert words == [f"w{x:.0f}" for x in of_rows]
    return sorted(numbers), of_rows.tolist()


@pytest.mark.parametrize("database", ["files", "postgres", "mariadb", "firebird"], indirect=True)
def test_the_same_rows_are_drawn_here_and_in_the_database(database, sqlite_database, monkeypatch):
    monkeypatch.setattr(sources, "_MOST_DRAWN_BY_ID", 1000)
    numbers, rows = samples(database, np.random.default_rng(0).permutation(ROWS), held=False)
    assert (numbers, rows) == samples(sqlite_database, np.arange(ROWS), held=True)
    assert len(numbers) == pytest.approx(300, abs=60)
    assert len(rows) == pytest.approx(100, abs=35)
    assert min(ks_2samp(sample, np.arange(ROWS)).pvalue for sample in (numbers, rows)) > 0.001


def test_a_batch_job_is_sampled_by_its_rows_and_not_by_its_runs(sqlite_database):
    ids = np.arange(ROWS)
    times = [at(START + 3600 * int(n // 100)) for n in ids]
    sqlite_database.load("p", {"id": ids, "at": times, "x": ids * 1.0})
    with opened(sqlite_database, {"id": ["id"]}, uses=[(X, "number")]) as source:
        (sample,) = source.sample_numbers(EVER, [X], 300)
    assert len(sample) == 300
    assert len(set(sample // 100)) == ROWS // 100
