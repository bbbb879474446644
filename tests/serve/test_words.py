"""The exporter words each finding once, and publishes that."""

from drift_exporter.monitor.wording.words import plain
from tests.serve.test_exposition import help_desk
from tests.watching import DAY, HOUR, MONDAY, Metrics, load_days, metrics_at


def words_of(metrics):
    return [sample.labels for name in ("finding_info", "status_info") for sample in metrics.matching(name)]


def test_words_change_at_step_ends_and_not_between_them_or_on_a_restart(sqlite_database, watch):
    days = [{"x": values * 800} for values in (["v0", "v1", "v2"], ["v0", "v0", "v1"], ["v0"] * 3)]
    end = load_days(sqlite_database, *days) - DAY // 2
    monitor, restarted = (watch(sqlite_database, features={"x": "categorical"}) for _ in range(2))
    first, later, next_step = (metrics_at(monitor, end + minutes * 60) for minutes in (1, 50, 61))
    assert first("finding_info", finding="InputDrift") == 1
    assert first("psi") != later("psi")
    assert words_of(first) == words_of(later) == words_of(metrics_at(restarted, end + HOUR - 1))
    assert words_of(next_step) != words_of(later)


def test_the_page_and_the_metrics_say_the_same(sqlite_database, watch):
    snapshot = help_desk(sqlite_database, watch).refresh(MONDAY + 3 * DAY)
    seen, report = Metrics.of(snapshot), snapshot.report()
    assert seen("status_info", status=report.status, headline=report.headline) == 1
    assert seen.messages
    assert {(one.labels["finding"], one.labels["subject"]) for one in seen.matching("finding_info")} == (
        seen.messages
    )
    for one in (one for one in report.findings if one.tier != "info"):
        (published,) = seen.matching("finding_info", finding=one.name, subject=one.subject)
        assert plain(published.labels["summary"]).lower() in one.words.sentence.lower()


def test_each_label_stays_under_1000_bytes(sqlite_database, watch):
    names = [f"{'é' * 28}{number}" for number in range(8)]
    days = [
        {name: [f"{letter * 400}{row % 5}" for row in range(600)] for name in names} for letter in "語言言"
    ]
    end = load_days(sqlite_database, *days)
    seen = metrics_at(watch(sqlite_database, features=dict.fromkeys(names, "categorical")), end)
    lengths = [len(text.encode()) for labels in words_of(seen) for text in labels.values()]
    assert 500 < max(lengths) < 1000
