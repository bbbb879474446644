"""A model of several classes, held against scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from tests import models
from tests.watching import DAY, HOUR, MONDAY, metrics_at

END = MONDAY + 2 * DAY


def reviewed(tables, start, end):
    """These are the answers, the truth and the probabilities of the reviews that arrived then."""
    reviews, tickets = tables["reviews"], tables["tickets"]
    chosen = (reviews["reviewed_at"] >= start) & (reviews["reviewed_at"] < end)
    ids = reviews["ticket_id"][chosen]
    return (
        tickets["team"][ids],
        reviews["team"][chosen],
        {team: tickets[f"p_{team}"][ids] for team in models.TEAMS},
    )


def test_each_measure_is_that_of_scikit_learn(database, watch_example, reported):
    tables = models.tickets(2, 1500, skill=1.5)
    seen = metrics_at(watch_example("router", database, tables), END)
    answers, truth, chances = reviewed(tables, MONDAY + DAY, END)
    for name, exact in (("recall", sk.recall_score), ("precision", sk.precision_score), ("f1", sk.f1_score)):
        expected = dict(zip(models.TEAMS, exact(truth, answers, average=None), strict=True))
        assert seen.by("class", "class_quality", measure=name, period="current") == approx(expected)
    for name, exact in (("roc_auc", sk.roc_auc_score), ("pr_auc", sk.average_precision_score)):
        expected = {team: exact(truth == team, chances[team]) for team in models.TEAMS}
        assert seen.by("class", "class_quality", measure=name, period="current") == approx(
            expected, abs=0.005
        )
        assert seen("quality", measure=name, period="current") == approx(
            np.mean([*expected.values()]), abs=0.003
        )
    assert seen("slo_value", slo="roc_auc", window="main") == seen(
        "quality", measure="roc_auc", period="current"
    )
    assert seen("slo_ratio", slo="recall:urgent", window="main") == approx(
        sk.recall_score(truth, answers, average=None)[2]
    )
    assert seen("expected_agreement_ratio") == approx(np.mean(truth == answers), abs=0.05)
    if database.engine == "sqlite":
        matrix = sk.confusion_matrix(truth, answers).tolist()
        assert reported(at=END)["confusion"] == {"classes": [*models.TEAMS], "actual_by_predicted": matrix}


def without_urgent():
    tables = models.tickets(2, 1000)
    tickets = tables["tickets"]
    tickets["team"][(tickets["created_at"] > MONDAY + DAY) & (tickets["team"] == "urgent")] = "technical"
    return tables


@pytest.mark.parametrize(
    ("slo", "finding", "said"),
    [
        ({}, ("QualityAtRisk", "class=urgent"), "it is mostly taken for `technical`"),
        (
            {"recall": {"urgent": 0.7}},
            ("SLOBreach", "recall:urgent"),
            "cases of `urgent` were predicted as that",
        ),
        (
            {"precision": {"technical": 0.85}},
            ("SLOBreach", "precision:technical"),
            "• the recall of `urgent`",
        ),
    ],
)
def test_a_class_that_collapses_is_named(sqlite_database, watch_example, slo, finding, said):
    seen = metrics_at(watch_example("router", sqlite_database, without_urgent(), slo=slo, outputs={}), END)
    assert seen.news == {finding}
    assert said in seen.matching("finding_info", subject=finding[1])[0].labels["description"]


def test_a_fall_in_every_class_names_none_and_its_area_pages(sqlite_database, watch_example):
    tables = models.tickets(2, 1000, skill=np.repeat([2.2, 0.5], 1000))
    slo = {"roc_auc": {"billing": 0.9}}
    seen = metrics_at(watch_example("router", sqlite_database, tables, slo=slo, outputs={}), END)
    assert ("SLOBreach", "roc_auc:billing") in seen.messages
    assert not any(subject.startswith("class=") for _, subject in seen.findings)
    assert "the true ROC AUC of `billing` is at most 0.7" in seen.text


def test_a_score_may_be_an_expression(sqlite_database, watch_example):
    tables, score = models.tickets(2, 1000), {"sql": "1 - p_billing - p_technical", "positive": "urgent"}
    seen = metrics_at(watch_example("router", sqlite_database, tables, score=score), END)
    _, truth, chances = reviewed(tables, MONDAY + DAY, END)
    expected = sk.roc_auc_score(truth == "urgent", chances["urgent"])
    assert seen("quality", measure="roc_auc", period="current") == approx(expected, abs=0.005)


def test_check_names_a_misspelt_class(sqlite_database, watch_example, run):
    classes = {"billing": "p_billing", "technical": "p_technical", "Urgent": "p_urgent"}
    monitor = watch_example("router", sqlite_database, models.tickets(2, 600), score={"classes": classes})
    monitor.refresh(END + HOUR)
    assert "score.classes has Urgent, which no review of the reference has" in monitor.problems[0]
    assert run("check").code == 2


def test_a_training_set_alone_gives_the_same_measures(sqlite_database, watch_example):
    tables = models.tickets(2, 1500) | {"training": {"channel": np.array(["web", "mail"] * 300)}}
    monitor = watch_example(
        "router",
        sqlite_database,
        tables,
        reference={"table": "training"},
        features={"channel": "categorical"},
    )
    seen, (answers, truth, chances) = metrics_at(monitor, END), reviewed(tables, MONDAY + DAY, END)
    recalls = dict(zip(models.TEAMS, sk.recall_score(truth, answers, average=None), strict=True))
    assert seen.by("class", "class_quality", measure="recall", period="current") == approx(recalls)
    areas = {team: sk.roc_auc_score(truth == team, chances[team]) for team in models.TEAMS}
    assert seen.by("class", "class_quality", measure="roc_auc", period="current") == approx(areas, abs=0.002)


@pytest.mark.parametrize("rescale", [lambda p: 100 * p, lambda p: np.log((p + 1e-5) / (1.00001 - p))])
def test_a_score_on_another_scale_keeps_its_area(sqlite_database, watch_example, rescale):
    tables = models.tickets(2, 1500)
    tables["tickets"]["p_urgent"][1500:] = rescale(tables["tickets"]["p_urgent"][1500:])
    seen = metrics_at(
        watch_example("router", sqlite_database, tables, score={"column": "p_urgent", "positive": "urgent"}),
        END,
    )
    _, truth, chances = reviewed(tables, MONDAY + DAY, END)
    exact = sk.roc_auc_score(truth == "urgent", chances["urgent"])
    assert seen("quality", measure="roc_auc", period="current") == approx(exact, abs=0.01)


def test_seasons_allow_columns_that_go_together(sqlite_database, watch_example):
    seasons = {"night": {"hours": [0, 1, 2, 3, 4, 5]}}
    monitor = watch_example(
        "prices", sqlite_database, models.quotes(4, 600), days=3, seasons=seasons, estimate_error=False
    )
    assert metrics_at(monitor, MONDAY + 4 * DAY).matching("association", period="reference")
