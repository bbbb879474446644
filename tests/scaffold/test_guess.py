from contextlib import closing

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine

from drift_exporter.config.data import Database, Relation
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.init.guess import sort_columns
from drift_exporter.tools.init.sample import Sampled, take_sample

ROWS = range(300)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_teaching_sets_keep_every_measurement(load, tmp_path):
    data, path = load(), tmp_path / "rows.csv"
    header = ",".join([*data.feature_names, "target"])
    np.savetxt(path, np.c_[data.data, data.target][:100], "%g", ",", header=header, comments="")
    with closing(Connections(Database())) as connections:
        columns = sort_columns(take_sample(connections.catalog(Relation(file=path)))).columns
    expected = dict.fromkeys(data.feature_names, "numeric") | {"target": "categorical"}
    assert {name: column.type for name, column in columns.items()} == expected


@pytest.mark.parametrize(
    ("name", "kind", "values", "expected"),
    [
        ("amount", "text", [*(str(at * at) for at in ROWS), "N/A"], "numeric"),
        ("income", "integer", [at * at for at in ROWS], "numeric"),
        ("revenue", "integer", [1_700_000_000 + 7 * at for at in ROWS], "numeric"),
        ("rain", "number", [0.0 for _ in ROWS], "numeric"),
        ("os_version", "number", [17.1, 17.2] * 9, "categorical"),
        ("clause", "text", ["4.1", "4.2", "4.10"] * 9, "categorical"),
        ("unit_price", "text", ["1.1", "1.10", "2.5"] * 9, "numeric"),
        ("paid", "integer", [at % 2 for at in ROWS], "categorical"),
        ("zip", "text", [f"0{at % 9}123" for at in ROWS], "categorical"),
        ("storeId", "integer", [at % 7 for at in ROWS], "categorical"),
        ("customer_tier", "text", ["gold", "silver"] * 9, "categorical"),
        ("vector", "text", [f"[{at}, 0.5, 1, 2]" for at in ROWS], "embedding"),
        ("order_id", "integer", [17 * at for at in ROWS], "an identifier"),
        ("n", "integer", list(ROWS), "an identifier"),
        ("trace", "text", [f"t{at:x}z" * 2 for at in ROWS], "an identifier"),
        ("user_id", "integer", [at % 7 for at in ROWS], "personal or secret"),
        ("contact", "text", ["a@example.org", "b@example.org"] * 9, "personal or secret"),
        ("message", "text", [f"where is order {at}" for at in ROWS], "text"),
        ("ask", "text", [f"注文はどこですか{at}" for at in ROWS], "text"),
        ("title", "text", [f"Blue Mug{at}" for at in ROWS], "names or short phrases"),
        ("link", "text", [f"https://example.org/a/b/{at:060}" for at in ROWS], "long strings"),
        ("seen", "text", ["2026-03-02 10:00:00"] * 9, "a time"),
        ("sent_at", "integer", [1_700_000_000_000 + at for at in ROWS], "a time"),
        ("tags", "array", [["a"], ["a", "b"]], "JSON or a list"),
        ("note", "text", [None, ""], "empty"),
        ("rate", "text", [f"{at}.5%" for at in ROWS], "numbers with a unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_is_typed_or_left_out(name, kind, values, expected):
    guesses = sort_columns([Sampled(name, kind, values)])
    assert (guesses.left_out.get(name) or guesses.columns[name].type).startswith(expected)
