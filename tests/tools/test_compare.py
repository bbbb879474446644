"""`compare`, against scipy."""

import csv
import json

import duckdb
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import jensenshannon
from scipy.stats import chi2_contingency, entropy, ks_2samp, wasserstein_distance
from sklearn.datasets import load_iris, load_wine


@pytest.fixture
def compare(run, tmp_path):
    def compared(reference, current, *arguments, form="json"):
        for name, columns in (("a.csv", reference), ("b.csv", current)):
            with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return run("compare", "a.csv", "b.csv", "--format", form, *arguments)

    return compared


def by_name(report):
    return {one["name"]: one for one in report["features"]}


def halves(dataset, first):
    columns = dict(zip(dataset.feature_names, dataset.data.T, strict=True)) | {"kind": dataset.target}
    return [
        {name: values[part] for name, values in columns.items()}
        for part in (slice(first), slice(first, None))
    ]


@pytest.mark.parametrize(
    ("load", "first", "added"), [(load_iris, 100, 0), (load_iris, 100, 2), (load_wine, 130, 0)]
)
def test_the_teaching_cases(compare, load, first, added):
    before, now = halves(load(), first)
    if added:
        now["petal length (cm)"] = now["petal length (cm)"] + added
    report = compare(before, now, "--target", "kind").json
    assert by_name(report).keys() == before.keys() - {"kind"}
    for name, feature in by_name(report).items():
        test = ks_2samp(before[name], now[name])
        assert feature["type"] == "numeric"
        assert feature["ks"] == approx(test.statistic, abs=0.02)
        distance = wasserstein_distance(before[name], now[name]) / before[name].std()
        assert feature["wasserstein"] == approx(distance, abs=0.03, rel=0.03)
        assert test.pvalue > 1e-6 or feature["level"] == 2
    assert (report["targets"][0]["type"], report["targets"][0]["level"]) == ("categorical", 2)
    assert report["targets"][0]["moved"] == "unseen values 0% → 100%"
    assert f"the reference has {first} rows" in report["notes"][0]


def test_categories(compare):
    before, now = np.array([700, 250, 50]), np.array([500, 250, 250])
    report = compare(*({"x": np.repeat(["en", "de", "fr"], counts)} for counts in (before, now))).json
    (x,) = report["features"]
    assert x["psi"] == approx(entropy(now, before) + entropy(before, now))
    assert x["p_value"] == approx(chi2_contingency([before, now]).pvalue, rel=1e-6, abs=0)
    assert (x["js"], x["kl"]) == approx((jensenshannon(before, now, 2), entropy(now, before)))
    assert (x["ks"], x["wasserstein"], x["level"], x["moved"], report["notes"]) == (
        None,
        None,
        2,
        "fr 5% → 25%",
        [],
    )


@pytest.mark.parametrize("numeric", [False, True])
def test_concept_drift_is_not_a_change_of_mix(compare, numeric):
    random = np.random.default_rng(0)

    def rows(mean, rule):
        x = random.normal(mean, size=3000)
        y = rule * x + random.normal(size=3000)
        return {"x": x.round(), "y": y if numeric else y > 0}

    def findings(current):
        return {one["name"] for one in compare(rows(0, 1), current, "--target", "Y").json["findings"]}

    assert findings(rows(0.7, 1)) == {"InputDrift", "FeatureDrift"}
    assert findings(rows(0, -1)) == {"ConceptDrift"}


def test_columns_are_matched_by_name_and_the_rest_accounted_for(compare):
    x, kind = np.arange(600) % 7 / 2, np.tile(["a", "b"], 300)
    before = {"id": np.arange(600), "x": x, "kind": kind, "lost": x, "late": [None] * 600, "noise": x}
    now = {"KIND": kind, "new": x, "X": x, "id": np.arange(600), "late": x, "noise": x + 9}
    printed = compare(before, now, "--ignore", "noise", "--fail-on", "large")
    assert {name: one["level"] for name, one in by_name(printed.json).items()} == {
        "x": 0,
        "kind": 0,
        "late": 2,
    }
    assert {one["name"]: one["reason"] for one in printed.json["left_out"]} == {
        "id": "an identifier",
        "lost": "missing from the current file",
        "noise": "ignored, as asked",
        "new": "only in the current file",
    }
    assert (printed.code, printed.json["status"]) == (1, "investigate")
    assert compare(before, before, "--fail-on", "info").code == 0
    assert by_name(compare(before, before, "--categorical", "x").json)["x"]["type"] == "categorical"


def test_a_lost_column_fails_the_gate_alone(compare):
    printed = compare({"x": [1.5, 2.5], "y": [1.5, 2.5]}, {"x": [1.5, 2.5]}, "--fail-on", "2", form="text")
    assert (printed.code, printed.err) == (1, "--fail-on 2: b.csv against a.csv: y could not be measured\n")
    assert "y is gone" in printed.out.splitlines()[0]


def test_formats_mix_and_embeddings_are_compared(run, tmp_path):
    random = np.random.default_rng(0)
    for name, mean in (("a", 0), ("b", 1), ("c", 0)):
        rows = [{"v": vector, "x": vector[0]} for vector in random.normal(mean, size=(600, 8)).tolist()]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with duckdb.connect() as connection:
        connection.execute("COPY (FROM 'a.jsonl') TO 'a.parquet'")
    for current, level in (("b.jsonl", 2), ("c.jsonl", 0)):
        features = run("compare", "a.parquet", current, "--format", "json").json["features"]
        assert {one["type"]: one["level"] for one in features} == {"embedding": level, "numeric": level}


@pytest.mark.parametrize("form", ["text", "json", "html"])
@pytest.mark.parametrize(
    "values", [[1.5], [0.0, 0.0], [1e308, -1e308, 0.5], [1e-320, 2e-320], [1e15 + 0.5, 1e15]]
)
def test_tiny_and_extreme_files_get_numbers(compare, form, values):
    printed = compare({"x": values}, {"x": values[::-1]}, form=form)
    assert printed.code == 0
    assert "No column drifted" in printed.out
    assert "Small sample" in printed.out


def test_headers_stay_text_in_a_terminal(compare):
    columns = {"[red]a[/red]": [0.5, 1.5], "b\x1b[2J": [0.5, 1.5], ":smile:": [0.5, 1.5]}
    printed = compare(columns, columns, form="text").out
    assert all(name in printed for name in ["[red]a[/red]", r"b\x1b[2J", ":smile:"])


@pytest.mark.parametrize(
    ("current", "arguments", "message"),
    [
        ({"size": []}, [], "b.csv: the file has no rows"),
        ({"other": [1.5]}, [], "no column to compare: size (missing from the current file)"),
        ({"size": [1.5]}, ["--target", "sise"], "no column sise in the reference; did you mean size?"),
        ({"other": [1.5]}, ["--target", "size"], "no column size in the current file"),
        ({"size": ["1,234", "2,345"]}, [], "give --decimal"),
    ],
)
def test_what_cannot_be_compared_is_refused(compare, current, arguments, message):
    printed = compare({"size": [1.5, 2.5]}, current, *arguments)
    assert printed.code == 2
    assert message in printed.err


def test_nested_keys_are_columns(run, tmp_path):
    random = np.random.default_rng(0)
    for name, mean, last in (("a", 0, {"gone": 1}), ("b", 4, {"new": 1})):
        rows = [
            {"in": {"age": age, "geo": {"zone": 7}}, "debug": {"n": 1}, "out": {"y": age > mean}}
            for age in random.normal(mean, size=4000).tolist()
        ]
        rows[-1]["in"] |= last
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = "--categorical", "in.geo.zone", "--ignore", "debug", "--target", "out.y"
    report = run("compare", "a.jsonl", "b.jsonl", "--format", "json", *options).json
    found = {name: (one["type"], one["level"]) for name, one in by_name(report).items()}
    assert found == {"in.age": ("numeric", 2), "in.geo.zone": ("categorical", 0)}
    assert report["targets"][0]["level"] == 0
    assert {one["name"]: one["reason"] for one in report["left_out"]} == {
        "in.gone": "missing from the current file",
        "in.new": "only in the current file",
        "debug": "ignored, as asked",
    }


def test_a_sorted_file_is_judged_on_all_its_rows(compare):
    def rows(mean):
        load = [None] * 4000 + list(np.random.default_rng(mean).normal(mean, size=8000))
        return {"load": load, "store_id": np.arange(12_000) // 3, "trace_id": np.arange(12_000) // 3}

    report = compare(rows(0), rows(3)).json
    found = {name: (one["type"], one["level"]) for name, one in by_name(report).items()}
    assert found == {"load": ("numeric", 2), "store_id": ("categorical", 0)}


def test_values_that_looked_unique_are_compared_once_some_are_common(tmp_path, run):
    (tmp_path / "a.csv").write_text("item,token\n" + "".join(f"i{n},a{n}\n" for n in range(2000)))
    (tmp_path / "b.csv").write_text(
        "item,token\n" + "".join(f"i{n if n % 2 else 7},b{n}\n" for n in range(2000))
    )
    (item,) = run("compare", "a.csv", "b.csv", "--format", "json").json["features"]
    assert (item["name"], item["level"], item["moved"]) == ("item", 2, "i7 0% → 50%")


@pytest.mark.parametrize("row_name", ["", '"1",'])
def test_quotes_that_r_escapes_with_a_backslash(tmp_path, run, row_name):
    rows = [r'"5\" disk, blue",1.5', '"cable",2.5'] * 300
    (tmp_path / "a.csv").write_text(
        '"item","price"\n'
        + "".join(f"{row_name.replace('1', str(n + 1))}{row}\n" for n, row in enumerate(rows))
    )
    features = {
        one["name"]: one for one in run("compare", "a.csv", "a.csv", "--format", "json").json["features"]
    }
    assert {one["name"] for one in features["item"]["bins"]} == {'5" disk, blue', "cable"}


@pytest.mark.parametrize("name", ["app_version", "x"])
def test_versions_are_compared_and_named_as_written(compare, name):
    (column,) = compare({name: ["1.1", "1.2"] * 300}, {name: ["1.10", "1.2"] * 300}).json["features"]
    assert (column["type"], column["level"]) == ("categorical", 2)
    (column,) = compare({name: ["1.1", "1.10"] * 300}, {name: ["1.1", *["1.10"] * 3] * 150}).json["features"]
    assert {part["name"]: part["current"] for part in column["bins"]} == {"1.1": 0.25, "1.10": 0.75}


@pytest.mark.parametrize(
    ("name", "written"), [("price", ["1.10", "1.1", "2.5", "2.50"]), ("x", ["1.10", "1.10", "2.50", "2.50"])]
)
def test_amounts_are_numbers_however_they_are_written(compare, name, written):
    (column,) = compare({name: ["1.1", "2.5"] * 300}, {name: written * 150}).json["features"]
    assert (column["type"], column["psi"]) == ("numeric", 0)


def houses(seed, growth, price):
    random = np.random.default_rng(seed)
    area = random.uniform(50, 150, 2000) * growth
    return {"area": area, "noise": random.normal(size=2000), "price": price * area}


def test_a_price_that_follows_a_grown_area_is_no_concept_drift(compare):
    report = compare(houses(0, 1, 12_000), houses(1, 1.6, 12_000), "--target", "price").json
    assert "ConceptDrift" not in {finding["name"] for finding in report["findings"]}
    assert [column["concept_distance"] for column in report["features"]] == approx([0, 0], abs=0.005)


def test_a_new_price_is_found_though_the_area_grew(compare):
    report = compare(houses(0, 1, 12_000), houses(1, 1.6, 14_000), "--target", "price").json
    assert "ConceptDrift" in {finding["name"] for finding in report["findings"]}
    assert by_name(report)["area"]["concept_distance"] > 0.8


def test_files_without_alike_inputs_are_not_judged(compare):
    report = compare(houses(0, 1, 12_000), houses(1, 4, 12_000), "--target", "price").json
    assert [column["concept_distance"] for column in report["features"]] == [None, None]
    assert report["notes"][0].startswith("Concept drift cannot be judged")
