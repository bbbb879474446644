"""A page's advice follows its diagnosis, and what needs no review is heard beside it."""

import re

import numpy as np
import pytest

from drift_exporter.monitor.wording.words import plain, wrong_answers_command
from tests import models
from tests.monitor.desk import WATCHED, Desk
from tests.watching import DAY, HOUR, MONDAY, metrics_at

VERSIONED = WATCHED | {"predictions": {"version": "version"}, "features": {"product": "categorical"}}


def page_of(monitor, time):
    (words,) = metrics_at(monitor, time).matching("finding_info", finding="SLOBreach")
    return "\n".join(words.labels.get(part, "") for part in ("description", "more", "action"))


def shop():
    desk = Desk(2, per_day=2000)
    desk.columns["product"] = desk.random.choice(["battery", "cable"], 4000, p=[0.2, 0.8])
    desk.columns["version"] = desk.random.choice(["v1", "v2"], 4000)
    return desk


def test_a_slice_gets_its_figure_and_no_rollback(sqlite_database, watch):
    desk = shop()
    desk.wrong |= desk.after(1) & (desk.columns["product"] == "battery")
    page = page_of(watch(desk.load(sqlite_database), **VERSIONED), desk.end)
    assert re.search(r"In that slice: \S+% of 2?\d+ reviews agree with the model, against 9", page)
    assert "Send the cases where `product` is `battery` to a person" in page
    assert "--wrong --slice product=battery" in page
    assert "roll" not in page
    assert "Versions" not in page


@pytest.mark.parametrize(("slo", "where"), [("recall", "answer_reviewed=1"), ("precision", "answer=1")])
def test_a_page_about_one_class_lists_only_its_mistakes(sqlite_database, watch, slo, where):
    desk = Desk(2)
    desk.wrong |= desk.after(1) & (desk.random.random(2000) < 0.4)
    page = page_of(watch(desk.load(sqlite_database), **WATCHED | {"slo": {slo: 0.85}}), desk.end)
    assert f"--wrong --slice {where}`" in page


def test_the_reviewers_answers_are_not_passed_off_as_the_models(sqlite_database, watch):
    desk = Desk(2)
    desk.wrong |= desk.after(1) & (desk.columns["answer"] == 1)
    page = page_of(watch(desk.load(sqlite_database), **WATCHED), desk.end)
    assert re.search(r"the reviewers' `answer`: .* of reviews", page)


def test_a_version_is_rolled_back(sqlite_database, watch):
    desk = shop()
    desk.wrong |= desk.after(1) & (desk.columns["version"] == "v2") & (desk.random.random(4000) < 0.4)
    page = page_of(watch(desk.load(sqlite_database), **VERSIONED), desk.end)
    assert "If version `v2` is still serving, roll it back." in page
    assert "Versions behind the wrong answers over the last 24h: `v2` (wrong in " in page


@pytest.mark.parametrize("slo", [{"agreement": 0.99}, {"recall": 0.995}, {"precision": {"1": 0.995}}])
def test_an_objective_that_the_reference_missed_was_never_met(sqlite_database, watch, reported, run, slo):
    desk = Desk(3)
    page = page_of(watch(desk.load(sqlite_database), **WATCHED | {"slo": slo}), desk.end)
    assert "The model never met this objective: it was at 9" in page
    assert not {"fell", "fall", "roll"} & set(page.split())
    assert "under the objective" in run("check").out
    if "agreement" in slo:
        report = reported(at=desk.end)
        assert report["headline"].endswith("which the model never met: it was 95.0% in the reference.")
        assert report["diagnosis"]["state"] == "never_met"


def test_a_real_fall_under_such_an_objective_is_still_a_fall(sqlite_database, watch):
    desk = Desk(2)
    desk.wrong |= desk.after(1) & (desk.random.random(2000) < 0.3)
    page = page_of(watch(desk.load(sqlite_database), **WATCHED | {"slo": {"agreement": 0.99}}), desk.end)
    assert "Over the last 24h, agreement fell from" in page
    assert "Note: The model never met this objective" in page


@pytest.mark.parametrize("value", ["`; touch x; `", "$(x)", "it's", "a\nb"])
def test_no_value_from_the_data_becomes_shell_code(value):
    assert plain(wrong_answers_command("m", f"topic={value}")).startswith(
        'drift-exporter sample -m "m" --wrong lists'
    )


def test_a_warning_that_needs_no_review_is_raised_beside_a_page(sqlite_database, watch_example):
    tables = models.tickets(2, 1000, skill=np.repeat([2.2, 0.3], 1000))
    seen = metrics_at(
        watch_example("router", sqlite_database, tables, slo={"agreement": 0.85}), MONDAY + 2 * DAY
    )
    assert {("SLOBreach", "agreement"), ("QualityAtRisk", "expected")} <= seen.messages
    assert ("QualityAtRisk", "roc_auc") not in seen.messages


@pytest.mark.parametrize(("reviews_stop", "is_stalled"), [(3, False), (2, True)])
def test_silent_predictions_explain_silent_reviews_unless_those_stopped_first(
    sqlite_database, watch, reviews_stop, is_stalled
):
    desk = Desk(3)
    desk.reviewed &= ~desk.after(reviews_stop)
    seen = metrics_at(watch(desk.load(sqlite_database), **WATCHED), desk.end + 12 * HOUR)
    assert ("MonitorBlind", "no_rows") in seen.messages
    assert (("LabelsStalled", "labels") in seen.messages) == is_stalled
