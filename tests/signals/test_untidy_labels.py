"""Labels and ratings as people write them: respelled, in words, several at once, or for forecasts."""

import numpy as np
import pytest
from pytest import approx

from drift_exporter.errors import InputError
from drift_exporter.tools.check.lines import check_monitor
from drift_exporter.tools.replay.freezing import freeze_monitor
from tests.databases import ENGINES
from tests.watching import DAY, HOUR, MONDAY, instants, load_days, metrics_at, period, spread

on_every_engine = pytest.mark.parametrize("database", ENGINES, indirect=True)
CLASSES = ["billing", "tech help", "größe"]
ROWS = 600
PAGE = ("SLOBreach", "agreement")


def classified(watch, database, *days, **monitor):
    """Each day is its answers and its labels, which repeat to fill it."""
    end = load_days(
        database,
        *({"answer": np.resize(answers, ROWS), "truth": np.resize(labels, ROWS)} for answers, labels in days),
    )
    labels = database.place("predictions") | {"time": None, "compare": {"answer": "truth"}}
    return watch(database, labels=labels, **{"slo": {"agreement": 0.9}} | monitor), end


@on_every_engine
def test_a_label_in_other_case_and_spaces_is_its_class(database, watch):
    respelled = ["BILLING", " Tech\tHelp ", "GRÖSSE", "Billing\r", "TechHelp", "GRÖßE"]
    slo = {"agreement": 0.9, "recall": {"billing": 0.9}}
    monitor, end = classified(watch, database, (CLASSES, CLASSES), (CLASSES, respelled), slo=slo)
    seen = metrics_at(monitor, end)
    assert seen("agreement_ratio", window="main") == 1
    assert seen("slo_events", slo="recall:billing", window="main") == ROWS / 3
    assert seen.by("class", "class_quality", measure="recall", period="current") == dict.fromkeys(CLASSES, 1)
    assert seen("psi", role="target") == 0
    assert seen.findings == set()


@pytest.mark.parametrize(
    ("reference", "answers", "labels", "agreement"),
    [
        pytest.param(["a", "b"], ["A", "B"], ["A", "B"], 1, id="both sides change"),
        pytest.param(["a", "b"], ["A", "B"], ["a", "b"], 0, id="only the model changes"),
        pytest.param(["a", "b"], ["a", "b"], ["B", "B"], 0.5, id="a wrong answer stays wrong"),
        pytest.param(["a", "A"], ["a", "A"], ["A", "A"], 0.5, id="classes that differ in case"),
        pytest.param(["ab", "AB"], ["ab", "AB"], ["Ab", "Ab"], 0, id="a label like two classes"),
        pytest.param(["a", "b"], ["a", "New One"], ["A", "NEWONE"], 1, id="a class that is new"),
        pytest.param(["a", "b"], ["a", "b"], ["a", " "], 1, id="a blank is no label"),
        pytest.param(["true", "false"], ["true", "false"], ["TRUE", "False"], 1, id="flags"),
    ],
)
def test_only_a_sure_spelling_is_mended(database, watch, reference, answers, labels, agreement):
    monitor, end = classified(watch, database, (reference, reference), (answers, labels))
    assert metrics_at(monitor, end)("agreement_ratio", window="main") == agreement


def test_late_reviews_of_the_reference_may_have_the_new_spelling(sqlite_database, watch, tmp_path):
    capitals = [name.upper() for name in CLASSES]
    monitor, end = classified(watch, sqlite_database, (CLASSES, CLASSES * 9 + capitals), (CLASSES, capitals))
    freeze_monitor(monitor, tmp_path / "profile.json", None, end)
    labels = {"table": "predictions", "time": None, "compare": {"answer": "truth"}}
    frozen = watch(sqlite_database, labels=labels, reference={"profile": "profile.json"})
    for seen in (metrics_at(monitor, end), metrics_at(frozen, end)):
        assert seen("agreement_ratio", window="main") == seen("agreement_reference_ratio") == 1


@pytest.mark.parametrize("database", ["sqlite", "files", "trino"], indirect=True)
def test_hundreds_of_classes_may_change_their_spelling(database, watch):
    classes = [f"class number {number}" for number in range(ROWS)]
    monitor, end = classified(watch, database, (classes, classes), (classes, list(map(str.title, classes))))
    assert metrics_at(monitor, end)("agreement_ratio", window="main") == 1


@on_every_engine
@pytest.mark.parametrize(("objective", "message"), [(0.9, ("QualityAtRisk", "class=legal")), (0.98, PAGE)])
def test_a_class_that_only_the_reviews_have_is_named(database, watch, objective, message):
    answers = np.resize(CLASSES, 20).tolist()
    days = (CLASSES, CLASSES), (answers, [*answers[:-1], "legal"])
    monitor, end = classified(watch, database, *days, slo={"agreement": objective})
    seen = metrics_at(monitor, end)
    assert seen("class_quality", measure="recall", period="current", **{"class": "legal"}) == 0
    assert seen.news == {message}
    assert "30 reviews over the last 24h have the class `legal`, which the reference lacks;" in seen.text
    assert "its recall is 0%" in seen.text


def test_a_new_class_that_the_model_knows_or_that_is_rare_is_no_warning(sqlite_database, watch):
    answers = np.resize([*CLASSES, "legal"], ROWS).tolist()
    days = (CLASSES, CLASSES), (answers, ["a private note", *answers[1:]])
    monitor, end = classified(watch, sqlite_database, *days)
    seen = metrics_at(monitor, end)
    assert seen("class_quality", measure="recall", period="current", **{"class": "legal"}) == 1
    assert seen.messages == set()
    assert "private" not in seen.text


def rated(watch, database, values, times=None, **monitor):
    """Every prediction of two days gets a rating of each value, at these seconds after it."""
    end = load_days(database, *[{"size": np.zeros(ROWS)}] * 2)
    ids = np.repeat(np.arange(2 * ROWS), len(values))
    at = spread(2 * ROWS, MONDAY, end)[ids] + np.resize(times or [1], len(ids))
    database.load("ratings", {"id": ids, "at": instants(at), "given": values * 2 * ROWS})
    rating = database.place("ratings") | {"time": "at", "value": "given"}
    return watch(database, ratings={"judge": rating}, **monitor), end


@on_every_engine
@pytest.mark.parametrize("values", [[1, 5, 2], ["1", "5", "2"]], ids=["numbers", "digits"])
def test_ratings_with_one_time_count_as_their_mean(database, watch, values):
    monitor, end = rated(watch, database, values, slo={"mean": {"judge": {"over": 3.5}}})
    seen = metrics_at(monitor, end)
    assert seen("rating_value", window="main") == approx(8 / 3)
    assert seen("rating_reference_value") == approx(8 / 3)
    assert seen("ratings", window="main") == ROWS
    assert seen.messages == {("SLOBreach", "mean:judge")}


def test_later_ratings_replace_earlier_ones(database, watch):
    monitor, end = rated(watch, database, [5, 5, 1, 2, None], times=[1, 1, 2, 2, 2])
    assert metrics_at(monitor, end)("rating_value", window="main") == 1.5


@on_every_engine
def test_votes_in_words_are_read(database, watch):
    monitor, end = rated(watch, database, ["up", " Thumbs_Up", "YES", "down"])
    seen = metrics_at(monitor, end)
    assert seen("rating_value", window="main") == 0.75
    assert seen.messages == set()


@on_every_engine
def test_other_words_in_a_rating_are_named_as_the_cause(database, watch):
    monitor, end = rated(watch, database, ["good", "poor"])
    seen = metrics_at(monitor, end)
    assert seen.messages == {("LabelsStalled", "rating=judge")}
    assert "its values are words, such as `good` and `poor`, where numbers are needed" in seen.text
    assert "stopped" not in seen.text
    with pytest.raises(InputError, match=r"ratings\.judge has words, such as good and poor, in place of"):
        check_monitor(monitor, end, 60)


def test_check_warns_of_some_words_among_the_numbers(sqlite_database, watch):
    monitor, end = rated(watch, sqlite_database, ["up", "down", "neutral"])
    warning = "warning: ratings.judge has words, such as neutral, in place of a number in 600 recent rows"
    assert warning in "".join(check_monitor(monitor, end, 60))


def test_words_in_a_regressions_labels_are_named_as_the_cause(sqlite_database, watch):
    days = [{"price": [5.0] * ROWS, "paid": [paid] * ROWS} for paid in ("5", "5 EUR")]
    end = load_days(sqlite_database, *days)
    labels = {"table": "predictions", "time": None, "compare": {"price": "paid"}}
    seen = metrics_at(watch(sqlite_database, labels=labels, slo={"mae": 1}), end)
    assert seen.messages == {("LabelsStalled", "labels")}
    assert "words, such as `5 EUR`," in seen.text


def forecasts(watch, database, slices=("ahead",), **labels):
    """Each day's demand for 40 items is forecast 1, 3 and 7 days ahead, with an error of as many units."""
    day, item, ahead = (part.ravel() for part in np.meshgrid(range(7, 28), range(40), [1, 3, 7]))
    columns = {"item": item, "target": day, "ahead": ahead, "demand": 50.0 + ahead}
    database.load("predictions", columns | {"at": instants(MONDAY + (day - ahead) * DAY)})
    actuals = {"item": item, "target": day, "demand": 0 * day + 50.0}
    actuals["at"] = instants(MONDAY + day * DAY + 20 * HOUR)
    database.load("labels", {name: values[ahead == 1] for name, values in actuals.items()})
    monitor = watch(
        database,
        predictions={"id": ["item", "target"]},
        reference=period(MONDAY, MONDAY + 14 * DAY),
        window="2d",
        step="1d",
        slices=list(slices),
        labels={"id": ["item", "target"], "compare": {"demand": "demand"}} | labels,
        slo={"mae": 2},
        thresholds={"min_rows": 100},
    )
    return metrics_at(monitor, MONDAY + 21 * DAY)


@on_every_engine
def test_with_horizon_all_every_forecast_is_scored(database, watch):
    seen = forecasts(watch, database, horizon="all")
    assert seen("slo_value", window="main") == approx((1 + 3 + 7) / 3)
    assert seen.by("value", "slice_reviews", window="main") == {"1": 80, "3": 80, "7": 80}
    assert seen.messages == {("SLOBreach", "mae")}


@on_every_engine
def test_without_a_horizon_a_slice_that_goes_unscored_is_not_ok(database, watch):
    seen = forecasts(watch, database)
    assert seen("slo_value", window="main") == 1
    assert seen.messages == {("MonitorBlind", "unscored_slice")}
    assert "nothing is scored where `ahead` is `3` and `ahead` is `7`" in seen.text


@pytest.mark.parametrize(("slices", "labels"), [(["ahead"], {"horizon": "0s"}), (["item"], {})])
def test_scoring_only_the_latest_is_fine_if_asked_or_if_no_slice_loses(
    sqlite_database, watch, slices, labels
):
    assert forecasts(watch, sqlite_database, slices, **labels).messages == set()


@pytest.mark.parametrize(
    ("values", "names"),
    [([1], {"1"}), ([1, 0], {"1", "0"}), (["1"], {"1"}), ([True], {"true"}), (["true"], {"true"})],
)
def test_a_one_is_named_as_it_is_written(database, watch, values, names):
    end = load_days(database, *[{"kind": values * ROWS, "answer": ["a"] * ROWS * len(values)}] * 2)
    labels = database.place("predictions") | {"time": None, "compare": {"answer": "answer"}}
    seen = metrics_at(watch(database, features={"kind": "categorical"}, slices=["kind"], labels=labels), end)
    assert seen.by("value", "slice_reviews", window="main").keys() == names
    bins = seen.by("bin", "bin_ratio", feature="kind", period="current")
    assert {name for name, share in bins.items() if share} == names


def test_init_finds_labels_that_are_spelled_in_two_ways(files_database, run, tmp_path):
    answers = np.resize(["billing", "tech", "sales"], 4 * ROWS)
    at = spread(4 * ROWS, MONDAY, MONDAY + 4 * DAY)
    ids = np.arange(4 * ROWS)
    tickets = {"id": ids, "created_at": instants(at), "size": ids % 50, "prediction": answers}
    files_database.load("tickets", tickets)
    labels = np.where(ids % 2, np.char.upper(answers), answers)
    files_database.load("reviews", {"id": ids, "reviewed_at": instants(at + HOUR), "label": labels})
    tickets_file, reviews_file = (files_database.place(name)["file"] for name in ("tickets", "reviews"))
    assert run("init", tickets_file, "--labels", reviews_file).code == 0
    assert "prediction: label" in (tmp_path / "drift.yml").read_text()
