"""The loader that other tests rely on stores what it is given."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_values_survive_loading_and_appending(database):
    texts = ['l\'été \\ "x"\n', "", None]
    columns = {
        "n": np.arange(3),
        "seen": [NOON, NOON.astimezone(timezone(timedelta(hours=2))), None],
        "flag": [True, False, None],
        "x": [0.1 + 0.2, 1e-300, None],
        "words": texts,
    }
    database.load("t", columns)
    database.load("t", {"n": [3], "x": [None]})
    assert database.execute("SELECT flag, x, words FROM t ORDER BY n") == [
        (True, 0.1 + 0.2, texts[0]),
        (False, 1e-300, ""),
        (None, None, None),
        (None, None, None),
    ]
    assert database.execute("SELECT count(seen), count(DISTINCT seen) FROM t") == [(2, 1)]
