"""`compare --prediction`, against scikit-learn, statsmodels and scipy."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import fisher_exact
from sklearn.metrics import accuracy_score, mean_absolute_error, root_mean_squared_error
from statsmodels.stats.proportion import proportion_confint

ROWS = 2000
PAIR = "--target", "label", "--prediction", "answer"


@pytest.fixture
def gate(run, tmp_path):
    def gated(reference, current, *arguments, form="json", ending="csv"):
        for name, table in (("a", reference), ("b", current)):
            write = table.to_csv if ending == "csv" else table.to_parquet
            write(tmp_path / f"{name}.{ending}", index=False)
        files = f"a.{ending}", f"b.{ending}"
        return run("compare", *files, "--format", form, "--fail-on", "investigate", *(arguments or PAIR))

    return gated


def classifier(noise, seed=1, holdout=0, rows=ROWS):
    x = np.random.default_rng([0, holdout]).normal(size=rows)
    seen = x + np.random.default_rng([1, seed]).normal(0, noise, rows)
    return pd.DataFrame({"x": x, "answer": (seen > 0).astype(int), "label": (x > 0).astype(int)})


def regressor(noise, seed=1, holdout=0, rows=ROWS, errors="normal"):
    x = np.random.default_rng([0, holdout]).normal(size=rows)
    error = getattr(np.random.default_rng([1, seed]), errors)(size=rows)
    return pd.DataFrame({"x": x, "answer": 50 + 10 * x + noise * error, "label": 50 + 10 * x})


def quality(printed):
    return {record["name"]: record for record in printed.json["quality"]}


def verdicts(printed):
    return {name: record["verdict"] for name, record in quality(printed).items()}


def findings(printed):
    return {finding["name"] for finding in printed.json["findings"] if finding["tier"] != "info"}


def test_a_worse_classifier_fails(gate):
    tables = {"reference": classifier(0.2), "current": classifier(1.5)}
    printed = gate(*tables.values())
    record = quality(printed)["agreement"]
    counts = []
    for side, table in tables.items():
        right = (table.answer == table.label).sum()
        counts.append([right, ROWS - right])
        assert record[side] == approx(accuracy_score(table.label, table.answer))
        bounds = proportion_confint(right, ROWS, method="wilson")
        assert (record[f"{side}_lower"], record[f"{side}_upper"]) == approx(bounds)
    assert record["p_value"] == approx(fisher_exact(counts, "greater").pvalue, rel=1e-6, abs=0)
    assert (printed.code, findings(printed)) == (1, {"QualityAtRisk"})
    assert [column["name"] for column in printed.json["features"]] == ["x"]
    assert [column["name"] for column in printed.json["outputs"]] == ["answer"]


@pytest.mark.parametrize("form", ["text", "html"])
def test_people_are_shown_the_quality_first(gate, form):
    before = classifier(0.2)
    now = classifier(1.5).assign(x=before.x + 3)
    record = quality(gate(before, now))["agreement"]
    shown = gate(before, now, form=form).out
    fall = f"The model is worse. Agreement fell from {record['reference']:.1%} to {record['current']:.1%}."
    bounds = f"{record['current_lower']:.1%} to {record['current_upper']:.1%}"
    assert (
        shown.index(fall) < shown.index("The inputs changed") < shown.index(bounds) < shown.index("Features")
    )


def test_a_worse_regression_fails(gate):
    tables = {"reference": regressor(1), "current": regressor(1.3, seed=2)}
    printed = gate(*tables.values())
    for name, measure in (("mae", mean_absolute_error), ("rmse", root_mean_squared_error)):
        record = quality(printed)[name]
        for side, table in tables.items():
            assert record[side] == approx(measure(table.label, table.answer))
            assert record[f"{side}_lower"] < record[side] < record[f"{side}_upper"]
    assert (printed.code, verdicts(printed)) == (1, {"mae": "worse", "rmse": "worse"})
    assert printed.json["headline"].startswith("The model is worse. The MAE rose")


@pytest.mark.parametrize("model", [classifier, regressor])
def test_an_equal_model_passes(gate, model):
    printed = gate(model(1, seed=2), model(1, seed=3))
    assert (printed.code, printed.json["status"]) == (0, "ok")
    assert set(verdicts(printed).values()) == {"within chance"}


def test_a_better_model_passes_though_its_answers_and_scores_are_new(gate):
    better = classifier(0.2)
    better["score"] = 1 / (1 + np.exp(-5 * better.x))
    baseline = better.assign(answer=0, score=np.linspace(0.4, 0.5, ROWS))
    printed = gate(baseline, better)
    assert {column["name"]: column["level"] for column in printed.json["outputs"]} == {
        "answer": 2,
        "score": 2,
    }
    assert (printed.code, findings(printed)) == (0, set())
    assert printed.json["headline"].startswith("The model is better")


def test_a_better_model_does_not_excuse_changed_inputs(gate):
    age = np.random.default_rng(2).normal(40, 5, ROWS)
    printed = gate(classifier(1.5).assign(age=age), classifier(0.2).assign(age=12 * age))
    assert (printed.code, findings(printed)) == (1, {"InputDrift"})


def test_changed_labels_are_still_found(gate):
    now = classifier(0.2, holdout=1)
    printed = gate(classifier(0.2), now.assign(label=1 - now.label))
    assert findings(printed) == {"QualityAtRisk", "ConceptDrift"}


def test_a_class_that_is_not_given_is_wrong(gate):
    before = classifier(0.5)
    now = before.assign(answer=before.answer.where(before.x.abs() > 0.5))
    printed = gate(before, now)
    assert quality(printed)["agreement"]["current"] == approx((now.answer == now.label).mean())
    assert (printed.code, verdicts(printed)) == (1, {"agreement": "worse"})


@pytest.mark.parametrize("answered", [0.97, 0])
def test_a_regression_that_skips_the_hard_rows_fails(gate, answered):
    before = regressor(1)
    is_easy = (before.answer - before.label).abs().rank(pct=True) <= answered
    printed = gate(before, before.assign(answer=before.answer.where(is_easy)))
    assert quality(printed)["answered"]["current"] == approx(answered)
    assert (printed.code, printed.json["status"]) == (1, "investigate")
    assert "share of rows answered fell" in printed.json["headline"]


@pytest.mark.parametrize(("model", "name"), [(classifier, "agreement"), (regressor, "mae")])
def test_rows_without_a_label_do_not_count(gate, model, name):
    table = model(1)
    table.loc[::2, ["label", "answer"]] = np.nan
    printed = gate(model(1), table)
    assert quality(printed).keys() <= {"agreement", "mae", "rmse"}
    assert quality(printed)[name]["current_events"] == ROWS / 2
    assert printed.code == 0


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("labels", "answers", "later_labels", "later_answers"),
    [
        ((0, 1), (False, True), (False, True), (0.0, 1.0)),
        (("FALSE", "TRUE"), (0.0, 1.0), (0, 1), ("False", "True")),
        (("no", "yes"), ("No", "Yes"), ("NO", "YES"), ("no", "yes")),
        (("no", "yes"), ("no", "yes"), ("no", "yes"), ("No", "YES")),
        ((0, 1), ("False", "True"), ("False", "True"), (0, 1)),
        ((2, 7), (2.0, 7.0), (2.0, 7.0), ("2", "7")),
    ],
)
def test_spelling_changes_nothing(gate, ending, labels, answers, later_labels, later_answers):
    table = classifier(0.5)
    before = table.assign(label=np.take(labels, table.label), answer=np.take(answers, table.answer))
    now = table.assign(label=np.take(later_labels, table.label), answer=np.take(later_answers, table.answer))
    printed = gate(before, now, ending=ending)
    record = quality(printed)["agreement"]
    assert record["reference"] == record["current"] == approx(accuracy_score(table.label, table.answer))
    assert (printed.code, findings(printed)) == (0, set())


def test_classes_that_differ_only_in_case_stay_apart(gate):
    table = classifier(0.5).drop(columns="x")
    letters = table.replace({0: "a", 1: "A"})
    record = quality(gate(letters, letters, ending="parquet"))["agreement"]
    assert record["current"] == approx(accuracy_score(table.label, table.answer))


def test_whole_numbers_are_amounts_or_classes(gate):
    amounts = regressor(2).round()
    assert quality(gate(amounts, amounts)).keys() == {"mae", "rmse"}
    shuffled = np.random.default_rng(0).permutation(amounts.label)
    classes = amounts.assign(answer=amounts.label.where(amounts.index % 3 > 0, shuffled))
    assert quality(gate(classes, classes)).keys() == {"agreement"}
    stars = amounts.assign(label=amounts.label // 20, answer=amounts.answer / 20)
    assert quality(gate(stars, stars)).keys() == {"mae", "rmse"}
    stars = stars.round()
    assert quality(gate(stars, stars)).keys() == {"agreement"}
    assert quality(gate(stars, stars, *PAIR, "--numeric", "label")).keys() == {"mae", "rmse"}


@pytest.mark.parametrize("model", [classifier, regressor])
def test_the_two_columns_are_enough(gate, model):
    before, now = (model(noise).drop(columns="x") for noise in (0, 1.5))
    assert gate(before, now).json["headline"].startswith("The model is worse")
    assert gate(before, before).code == 0


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("model", [classifier, regressor])
@pytest.mark.parametrize(
    ("column", "sides"),
    [("label", [0]), ("label", [1]), ("label", [0, 1]), ("answer", [0]), ("answer", [0, 1])],
)
def test_nothing_to_judge_by_is_blind(gate, model, column, sides, ending):
    tables = [model(1).assign(**{column: None}) if side in sides else model(1) for side in (0, 1)]
    printed = gate(*tables, ending=ending)
    assert (printed.code, printed.json["status"]) == (1, "blind")
    assert printed.json["headline"].startswith("Quality cannot be judged")


def test_classes_that_never_match_are_blind(gate):
    table = classifier(0.2)
    table["label"] = np.take(["stay", "leave"], table.label)
    assert "answer never agrees with label" in gate(table, table).json["blind"][0]


def test_a_few_labels_are_said_to_be_too_few(gate):
    printed = gate(classifier(0.2, rows=20), classifier(0.4, rows=20))
    assert (printed.code, printed.json["status"]) == (0, "info")
    assert "only 20 labelled rows" in printed.json["findings"][-1]["sentence"]


def test_a_few_huge_errors_are_named(gate):
    now = regressor(1)
    now.loc[:2, "answer"] = 1e9
    report = gate(regressor(1), now).json
    assert "3 errors of over" in report["notes"][0]
    assert (report["status"], report["headline"][:12]) == ("info", "The MAE rose")
    now.loc[:20, "answer"] = 1e9
    assert gate(regressor(1), now).code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--prediction", "answer"], "--prediction: it needs a target"),
        (["--target", "label", "--prediction", "LABEL"], "--prediction: label is also the target"),
        (["--target", "label", "--prediction", "anwser"], "in the reference; did you mean answer?"),
        (["--target", "label", "--prediction", "old"], "no column old in the current file"),
        (["--target", "label", "--prediction", "x"], "x holds fractions, such as probabilities"),
    ],
)
def test_a_wrong_pair_is_refused(gate, arguments, message):
    printed = gate(classifier(1).assign(old=1), classifier(1), *arguments)
    assert printed.code == 2
    assert message in printed.err


@pytest.mark.parametrize(("name", "others"), [("prediction", []), ("prediction", ["x"]), ("answer", ["x"])])
def test_an_unnamed_prediction_does_not_put_the_blame_on_the_labels(gate, name, others):
    noise = np.random.default_rng(5).normal(size=ROWS)
    before, now = (
        classifier(spread).assign(x=noise).rename(columns={"answer": name})[[*others, name, "label"]]
        for spread in (0.2, 1.5)
    )
    printed = gate(before, now, "--target", "label")
    assert (printed.code, findings(printed)) == (1, {"OutputDrift"})
    assert f"if {name} holds a model's answers, name it as the prediction" in printed.json["headline"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("model", "shape"), [(classifier, {}), (regressor, {}), (regressor, {"errors": "lognormal"})]
)
def test_equal_models_rarely_fail(gate, model, shape):
    trials = 200
    failed = 0
    for trial in range(trials):
        seeds = 2 * trial, 2 * trial + 1
        tables = (model(0.5, seed, holdout=seed, rows=500, **shape).drop(columns="x") for seed in seeds)
        failed += "worse" in verdicts(gate(*tables, ending="parquet")).values()
    assert failed <= 0.025 * trials
