"""A report shows the figures that its verdict rests on, and none that seem to disagree."""

import re

import numpy as np
import pytest

from drift_exporter.report.html import as_html
from tests import models
from tests.monitor.desk import WATCHED, Desk
from tests.report.many_classes import COLLAPSED, MISTAKEN_FOR, watch_many_classes
from tests.watching import DAY, HOUR, MONDAY, Metrics, load_days, metrics_at


def tiles_of(report):
    return {name: (value, note.splitlines()) for name, value, note in report.tiles}


def test_a_breached_mae_leads_the_tiles_and_has_a_column(sqlite_database, watch, run):
    price = np.arange(600.0)
    end = load_days(sqlite_database, *({"price": price + error, "paid": price} for error in (2, 2, 9)))
    labels = {"table": "predictions", "compare": {"price": {"label": "paid", "within": 20}}}
    monitor = watch(sqlite_database, labels=labels, slo={"agreement": 0.9, "mae": 5})
    tiles = tiles_of(monitor.refresh(end).report())
    assert list(tiles)[:2] == ["MAE", "Agreement"]
    value, note = tiles["MAE"]
    assert (value.text, value.status) == ("9", "page")
    assert note[0] == "breached, objective 5"
    assert note[2] == "reference 2"

    lines = run("report", "--windows", "1d", at=end).out.splitlines()
    headings = next(re.split(r"\s{2,}", line) for line in lines if line.startswith("From (UTC)"))
    days = [re.split(r"\s{2,}", line) for line in lines if line.startswith("2026-")]
    assert [day[headings.index("MAE")] for day in days] == ["2", "2", "9"]


def test_every_kind_of_objective_has_a_tile(sqlite_database, watch_example):
    slo = {
        "success": 0.99,
        "mean": {"judge": {"over": 4}, "cost_usd": {"under": 1}, "refused": {"under": 0.1}},
    }
    outputs = {"cost_usd": "numeric"}
    monitor = watch_example(
        "assistant", sqlite_database, models.chats(2, 600), features={}, outputs=outputs, slo=slo
    )
    snapshot = monitor.refresh(MONDAY + 2 * DAY)
    described = (sample.labels for sample in Metrics.of(snapshot).matching("indicator_info"))
    promised = {labels["title"] for labels in described if labels.get("slo")}
    assert len(promised) == 4
    assert promised <= tiles_of(snapshot.report()).keys()


def test_wape_and_bias_are_percentages_in_the_table_of_quality(sqlite_database, watch):
    days = ({"forecast": [forecast] * 600, "sold": [100.0] * 600} for forecast in (110.0, 75.0))
    end = load_days(sqlite_database, *days)
    labels = {"table": "predictions", "compare": {"forecast": "sold"}}
    report = watch(sqlite_database, labels=labels, slo={"wape": 0.3}).refresh(end).report()
    rows = {row["Measure"]: (row["#Reference"], row["#Current"]) for row in report.tables["Quality"]}
    assert (rows["WAPE"], rows["bias"], rows["MAE"]) == (("10%", "25%"), ("10%", "-25%"), ("10", "25"))


def test_between_step_ends_a_finding_quotes_the_headlines_figure(sqlite_database, watch):
    desk = Desk(4)
    desk.wrong |= desk.after(1.5) & (desk.random.random(len(desk.at)) < 0.15)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    snapshot = monitor.refresh(MONDAY + 3 * DAY + HOUR - 60)
    report = snapshot.report()
    figure = re.search(r" to ([\d.]+%)", report.headline)[1]
    assert f"{figure} of the last" in report.findings[0].words.sentence
    assert figure not in snapshot.published.findings[0].words.sentence
    assert not any("window" in remark for remark in report.remarks)


def test_a_breach_in_another_window_than_the_headlines_names_both(sqlite_database, watch):
    desk = Desk(3, per_day=3000)
    desk.wrong |= desk.after(2.8) & (desk.columns["answer"] == 0)
    monitor = watch(desk.load(sqlite_database), **WATCHED)
    seen = metrics_at(monitor, desk.end)
    main, fast = (f"{seen('agreement_ratio', window=window):.1%}" for window in ("main", "fast"))
    report = monitor.refresh(desk.end).report()
    assert report.remarks[0].startswith(f"Agreement is {main} over the last 1,500 reviews, and {fast} over")
    assert "of the fast (" in report.remarks[0]
    value, note = tiles_of(report)["Agreement"]
    assert (value.text, "fast" in note[1]) == (fast, True)


def test_a_finding_with_a_list_is_one_sentence(sqlite_database, watch, run):
    desk = Desk(4)
    desk.columns["language"] = np.where(desk.after(1), desk.mix(0.6), desk.mix(0.05))
    desk.columns["answer"] = np.where(desk.after(1), desk.mix(0.95) == "fr", desk.columns["answer"])
    desk.wrong |= desk.after(1) & (desk.columns["language"] == "fr")
    monitor = watch(desk.load(sqlite_database), **WATCHED, outputs={"answer": "categorical"})
    report = monitor.refresh(desk.end).report()
    (words,) = (finding.words for finding in report.findings if finding.name == "RetrainCandidate")
    assert re.search(r"under its objective: \w+: .+; \w+: .+\.$", words.sentence)
    assert "\n• " in words.labels["description"]
    for written in (as_html([report]), run("report", at=desk.end).out):
        assert words.sentence.split(": ")[1] in written
        assert "\\n" not in written


@pytest.mark.parametrize("slo", [{}, {"precision": {str(MISTAKEN_FOR): 0.9}}])
def test_a_rare_class_in_trouble_leads_a_large_confusion_matrix(sqlite_database, watch, slo):
    # With so strict a test no class collapses, and only the objective tells of the trouble.
    thresholds = {"p_value": 1e-300} if slo else {}
    monitor, end = watch_many_classes(sqlite_database, watch, slo=slo, thresholds=thresholds)
    confusion = monitor.refresh(end).report().facts["confusion"]
    classes = confusion["classes"]
    matrix = np.array(confusion["actual_by_predicted"])
    assert set(classes[:2]) == {COLLAPSED, MISTAKEN_FOR}
    assert matrix[classes.index(COLLAPSED), classes.index(MISTAKEN_FOR)] == 30
    assert (len(classes), classes[-1], matrix.sum()) == (11, "(other)", 1860)
