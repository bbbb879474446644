"""Reviews that come late, twice, seldom or not at all."""

import numpy as np
import pytest
from pytest import approx

from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, instants, metrics_at, period

PAGE, INPUT_DRIFT = ("SLOBreach", "agreement"), ("InputDrift", "inputs")
few_engines = pytest.mark.parametrize("database", ["sqlite", "files", "postgres"], indirect=True)


def add_review(database, ticket, time, answer):
    database.load("labels", {"id": [int(ticket)], "at": instants([time]), "answer": [int(answer)]})


@pytest.mark.slow
@pytest.mark.exhaustive
def test_late_reviews_neither_delay_drift_nor_do_old_ones_clear_it(sqlite_database, watch):
    desk = Desk(5)
    desk.columns["language"] = desk.mix(np.where(desk.after(3), 0.9, 0.05))
    desk.delay[:] = 12 * HOUR
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    hours = [metrics_at(monitor, MONDAY + 3 * DAY + hour * HOUR) for hour in range(36)]
    large = [seen("level", feature="language") for seen in hours].index(2)
    firing = [hour for hour, seen in enumerate(hours) if INPUT_DRIFT in seen.findings]
    cleared = [seen("cleared", group="inputs") for seen in hours].index(1)
    assert firing == list(range(large + 2, cleared))
    assert cleared > large + 12
    assert ("FeatureDrift", "language") in hours[-1].findings
    assert all(seen.messages <= {INPUT_DRIFT} for seen in hours)
    assert hours[large + 2]("diagnosis", state="unverified") == 1
    assert hours[-1]("diagnosis", state="harmless") == 1


def test_a_finding_stays_for_a_quarter_of_the_window(sqlite_database, watch):
    desk = Desk(5)
    desk.columns["language"] = desk.mix(np.where(desk.after(2) & ~desk.after(3), 0.9, 0.05))
    monitor = watch(desk.load(sqlite_database), features=WATCHED["features"])
    hours = [metrics_at(monitor, MONDAY + 3 * DAY + hour * HOUR) for hour in range(36)]
    last_large = max(hour for hour, seen in enumerate(hours) if seen("level") == 2)
    assert [hour for hour, seen in enumerate(hours) if INPUT_DRIFT in seen.findings] == list(
        range(last_large + 6)
    )


@pytest.mark.parametrize(
    ("extra", "fires"),
    [
        ({}, True),
        ({"investigate_needs_output": True}, False),
        ({"thresholds": {"psi_large": 9}}, False),
        ({"features": {"language": {"type": "categorical", "thresholds": {"psi_large": 9}}}}, False),
        (
            {
                "features": {
                    "language": {"type": "categorical", "importance": 1},
                    "id": {"type": "categorical", "importance": 50},
                }
            },
            False,
        ),
    ],
)
def test_what_keeps_input_drift_from_opening_an_investigation(sqlite_database, watch, extra, fires):
    desk = Desk(3)
    desk.columns["language"] = desk.mix(np.where(desk.after(1), 0.5, 0.05))
    settings = {"features": WATCHED["features"], "outputs": {"answer": "categorical"}} | extra
    seen = metrics_at(watch(desk.load(sqlite_database), **settings), desk.end)
    assert ("FeatureDrift", "language") in seen.findings
    assert (INPUT_DRIFT in seen.findings) == fires


@few_engines
def test_a_small_weak_slice_is_named(database, watch):
    desk = Desk(6)
    french = desk.columns["language"] == "fr"
    desk.wrong = np.where(french & desk.after(1), desk.random.random(len(french)) < 0.5, desk.wrong)
    seen = metrics_at(watch(desk.load(database), slices=["language"], **WATCHED), desk.end)
    assert seen("agreement_ratio", window="slow") > 0.9
    assert ("QualityAtRisk", "language=fr") in seen.findings
    assert not {PAGE, ("QualityAtRisk", "language=en")} & seen.findings


def test_a_slice_that_was_always_weak_is_not_news(sqlite_database, watch):
    desk = Desk(6)
    desk.wrong |= (desk.columns["language"] == "fr") & (desk.random.random(len(desk.at)) < 0.5)
    seen = metrics_at(watch(desk.load(sqlite_database), slices=["language"], **WATCHED), desk.end)
    assert seen("slice_agreement_upper_ratio", value="fr", window="slow") < 0.7
    assert seen.messages == set()


def test_one_review_that_disagrees_pages_nobody(database, watch):
    desk = Desk(2)
    desk.reviewed[:-20] = desk.reviewed[-18:] = False
    desk.wrong[:] = True
    seen = metrics_at(watch(desk.load(database), **WATCHED), desk.end)
    assert (seen("reviews", window="fast"), seen("agreement_ratio", window="fast")) == (1, 0)
    assert ("TooLittleData", "reviews") in seen.findings
    assert PAGE not in seen.findings


def test_hours_without_reviews_have_counts_and_no_ratio(sqlite_database, watch):
    desk = Desk(3)
    desk.reviewed &= ~desk.after(2.5)
    seen = metrics_at(watch(desk.load(sqlite_database), **WATCHED), desk.end)
    assert (seen("reviews", window="fast"), seen("agreeing_reviews", window="fast")) == (0, 0)
    assert seen("agreement_ratio", window="fast") is seen("agreement_upper_ratio", window="fast") is None
    assert seen.messages == {("LabelsStalled", "labels")}


def test_coverage_that_halves_is_a_stall(sqlite_database, watch):
    desk = Desk(4)
    desk.reviewed &= ~desk.after(2) | (np.arange(len(desk.at)) % 10 == 0)
    seen = metrics_at(watch(desk.load(sqlite_database), **WATCHED), desk.end)
    assert seen.by("period", "matured_coverage_ratio") == approx(
        {"reference": 0.5, "current": 0.1}, abs=0.005
    )
    assert seen.messages == {("LabelsStalled", "labels")}


def test_a_correction_counts_once_from_its_own_time_on(database, watch):
    desk = Desk(2)
    desk.reviewed[:-1000] = desk.reviewed[-998:] = False
    desk.wrong[:] = True
    desk.load(database)
    add_review(database, 1000, MONDAY + DAY + 10.5 * HOUR, desk.columns["answer"][1000])
    monitor = watch(database, **WATCHED)
    for hour, counts in {10: (1, 0), 11: (1, 1), 24: (1, 1), 30: (1, 1), 35: (0, 0)}.items():
        seen = metrics_at(monitor, MONDAY + DAY + hour * HOUR)
        assert (seen("reviews", window="main"), seen("agreeing_reviews", window="main")) == counts


def test_a_number_agrees_with_its_text_and_null_with_nothing(database, watch):
    times = instants(MONDAY + np.arange(4) * HOUR)
    database.load(
        "predictions", {"id": [1, 2, 3, 4], "at": times, "answer": [1, 1, None, 1], "language": ["en"] * 4}
    )
    database.load("labels", {"id": [1, 2, 3, 4], "at": times, "answer": ["1", "2", "1", None]})
    seen = metrics_at(watch(database, **WATCHED), MONDAY + DAY)
    assert (seen("reviews", window="main"), seen("agreeing_reviews", window="main")) == (3, 1)


def test_labels_of_one_class_have_agreement_and_no_roc_auc(sqlite_database, watch):
    desk = Desk(2)
    desk.columns |= {"answer": 1 - desk.wrong, "score": desk.random.random(len(desk.at))}
    seen = metrics_at(
        watch(desk.load(sqlite_database), score={"column": "score", "positive": 1}, **WATCHED), desk.end
    )
    assert seen("agreement_lower_ratio", window="main") < 0.95 < seen("agreement_upper_ratio", window="main")
    assert seen("quality", measure="recall", period="current") == approx(0.95, abs=0.003)
    assert not seen.matching("quality", measure="roc_auc")


@pytest.mark.parametrize("change", [8.5, 9.5, 10.5, 11.5])
@pytest.mark.slow
def test_one_change_in_errors_is_one_event_across_refreshes_and_restarts(sqlite_database, watch, change):
    desk = Desk(15)
    desk.wrong = desk.random.random(len(desk.at)) < np.where(desk.after(change), 0.18, 0.08)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    end = MONDAY + (change + 3) * DAY
    views = [
        metrics_at(monitor, end),
        metrics_at(monitor, end + 60),
        metrics_at(watch(sqlite_database, **WATCHED), end + DAY),
    ]
    assert [seen("detector_events", detector="adwin") for seen in views] == [1, 1, 1]
    (time,) = {seen("detector_last_event_timestamp_seconds", detector="adwin") for seen in views}
    assert 0 < time - (MONDAY + change * DAY) < 2 * DAY


def test_a_first_wrong_answer_is_no_event(sqlite_database, watch):
    desk = Desk(1, per_day=64)
    desk.wrong = np.arange(64) == 62
    seen = metrics_at(watch(desk.load(sqlite_database), **WATCHED), desk.end + HOUR)
    assert seen.by("detector", "detector_events") == {"adwin": 0, "ddm": 0, "page_hinkley": 0}


def test_slice_values_that_look_alike_stay_apart(database, watch):
    desk = Desk(2)
    values = [None, "", "(other)", "(missing)", "x" * 200 + "1", "x" * 200 + "2"]
    desk.columns["region"] = [values[n // 2 % 6] if n % 400 else f"rare {n}" for n in range(len(desk.at))]
    seen = metrics_at(watch(desk.load(database), slices=["region"], **WATCHED), desk.end)
    reviews = seen.by("value", "slice_reviews", window="slow")
    assert len(reviews) == 7
    assert {"(missing)", "(empty)", "'(other)'", "'(missing)'"} < reviews.keys()
    assert (reviews["(other)"], sum(reviews.values())) == (5, seen("reviews", window="slow"))
    assert max(map(len, reviews)) <= 100


def test_slices_are_capped_the_newest_version_shows_and_gone_ones_go(sqlite_database, watch):
    desk = Desk(10)
    common = np.char.add("v", (np.arange(len(desk.at)) // 2 % 8).astype(str))
    desk.columns["release"] = np.where(desk.after(9.97), "new", np.where(desk.after(1), common, "old"))
    monitor = watch(
        desk.load(sqlite_database), predictions={"version": "release"}, max_slice_values=2, **WATCHED
    )
    assert "old" in metrics_at(monitor, MONDAY + 2 * DAY).by("value", "slice_reviews", window="slow")
    seen = metrics_at(monitor, desk.end)
    assert '"old"' not in seen.text
    assert "new" in seen.by("version", "version_rows")
    shown = seen.by("value", "slice_reviews", slice="version", window="slow")
    assert {"new", "(other)"} < shown.keys()
    assert len(shown) <= 2 + 5 + 1


@pytest.mark.slow
def test_an_outage_pages_between_step_ends_and_dates_its_predictions(sqlite_database, watch):
    desk = Desk(2, per_day=20_000)
    start = MONDAY + DAY + 12 * HOUR
    desk.wrong |= desk.at >= start
    desk.delay[:] = 1
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    assert PAGE not in metrics_at(monitor, start).findings
    seen = metrics_at(monitor, start + 55 * 60)
    assert PAGE in seen.findings
    dates = seen.by("bound", "disagreement_timestamp_seconds", window="fast")
    assert dates == {"earliest": start - 3 * HOUR, "latest": start + HOUR}


def test_only_audited_reviews_count(sqlite_database, watch):
    desk = Desk(2)
    audited = desk.reviewed.copy()
    desk.wrong[~audited] = desk.reviewed[:] = True
    desk.load(sqlite_database, source=np.where(audited, "random", "complaint"))
    labels = WATCHED["labels"] | {"audit": "source = 'random'"}
    seen = metrics_at(watch(sqlite_database, **WATCHED | {"labels": labels}), desk.end)
    assert seen("agreement_ratio", window="main") == approx(0.95, abs=0.003)
    assert seen.messages == set()


def test_labels_in_a_file_join_predictions_in_a_database(postgres_database, files_database, watch):
    desk = Desk(2)
    desk.load(files_database)
    alone = metrics_at(watch(desk.load(postgres_database), **WATCHED), desk.end)
    postgres_database.execute("DROP TABLE labels")
    labels = WATCHED["labels"] | {"table": None} | files_database.place("labels")
    mixed = metrics_at(watch(postgres_database, **WATCHED | {"labels": labels}), desk.end)
    assert mixed("reviews", window="main") == 500
    assert mixed.by_key == approx(alone.by_key)


def test_a_training_set_may_add_a_period_for_the_decisions(sqlite_database, files_database, watch):
    desk = Desk(3)
    files_database.load("training", {"language": desk.mix(0.5)})
    training, watched = files_database.place("training"), WATCHED | {"outputs": {"answer": "categorical"}}
    alone = metrics_at(watch(desk.load(sqlite_database), reference=training, **watched), desk.end)
    assert (alone("reference_rows"), alone.by("feature", "level")) == (3000, {"language": 2})
    assert alone("agreement_ratio", window="main") == approx(0.95, abs=0.003)
    dated = metrics_at(
        watch(sqlite_database, reference=training | period(MONDAY, MONDAY + DAY), **watched), desk.end
    )
    assert (dated("level", feature="language"), dated("level", role="output")) == (2, 0)
    assert dated("agreement_reference_ratio") == 0.95


def test_a_first_review_is_overdue_only_once_a_prediction_has_waited(sqlite_database, watch):
    desk = Desk(5)
    desk.delay[:] = 30 * DAY
    labels = WATCHED["labels"] | {"expect_every": "3d"}
    monitor = watch(desk.load(sqlite_database), **WATCHED | {"labels": labels})
    assert metrics_at(monitor, MONDAY + 3 * DAY).messages == set()
    assert metrics_at(monitor, MONDAY + 4 * DAY).messages == {("LabelsStalled", "labels")}


def test_what_is_not_known_gets_no_made_up_value(sqlite_database, watch):
    desk = Desk(2)
    desk.columns |= {"release": np.ones(2000, int), "right": np.where(desk.after(1), 1, None)}
    labels = {"table": "predictions", "time": None, "compare": {"answer": "right"}}
    monitor = watch(desk.load(sqlite_database), predictions={"version": "release"}, labels=labels)
    seen = metrics_at(monitor, desk.end)
    assert seen("version_rows", version="1") == seen("slice_reviews", value="1", window="main") == 1000
    assert not seen.matching("review_delay_seconds")
    assert not seen.matching("unseen_ratio")
