import numpy as np
import pytest
from scipy.stats import chi2_contingency, ks_2samp

from drift_exporter.tools.demo import story
from drift_exporter.tools.demo.tickets import generate, split, take
from tests.demo.published import DAY, DAYS, FIRST_DAY, published_days
from tests.demo.whole_story import whole_story


def sample(chapter, seed=1):
    return generate(chapter.traffic, 0, 1000, seed, count=60_000)


def reviewed(rows):
    """The reviewed tickets, and whether each review agrees."""
    tickets = take(rows.tickets, np.searchsorted(rows.tickets["id"], rows.reviews["ticket_id"]))
    same = [tickets[name] == rows.reviews[name] for name in ("team", "needs_human")]
    return tickets, same[0] & same[1]


def p_value(before, after):
    if before.dtype.kind == "f" or len(np.unique(before)) > 50:
        return ks_2samp(before, after).pvalue
    table = [[np.sum(side == value) for value in np.unique(before)] for side in (before, after)]
    return chi2_contingency(table).pvalue


def moved(before, after):
    names = set(before) - {"id", "created_at"}
    return {name for name in names if p_value(before[name], after[name]) < 1e-4}


@pytest.mark.parametrize(
    ("name", "french", "agreement", "columns_that_move"),
    [
        ("normal", 0.05, 0.95, set()),
        ("french", 0.25, 0.95, {"language"}),
        ("policy-silent", 0.05, 0.85, {"topic"}),
        ("battery", 0.05, 0.845, set()),
    ],
)
def test_a_chapter_changes_only_what_it_says(name, french, agreement, columns_that_move):
    rows = sample(story.CHAPTERS[name])
    tickets, agrees = reviewed(rows)
    assert np.mean(rows.tickets["language"] == "fr") == pytest.approx(french, abs=0.006)
    assert rows.tickets["needs_human"].mean() == pytest.approx(0.25, abs=0.006)
    assert len(agrees) / 60_000 == pytest.approx(0.5, abs=0.01)
    assert agrees.mean() == pytest.approx(agreement, abs=0.008)
    assert (rows.reviews["reviewed_at"] > tickets["created_at"]).all()
    assert moved(sample(story.NORMAL, seed=2).tickets, rows.tickets) == columns_that_move


@pytest.mark.parametrize(("name", "changed"), [("policy-silent", False), ("battery", True)])
def test_only_the_battery_rule_changes_the_right_answers(name, changed):
    def answers(rows):
        tickets, _ = reviewed(rows)
        return tickets["product"] + rows.reviews["team"] + rows.reviews["needs_human"].astype(str)

    before, after = answers(sample(story.NORMAL, seed=2)), answers(sample(story.CHAPTERS[name]))
    assert (p_value(before, after) < 1e-4) == changed


def test_a_seed_tells_one_story_of_ten_minutes():
    (rows, scenes), (again, _), (other, _) = (whole_story(1_800_000_000, seed=seed) for seed in (3, 3, 4))
    assert scenes[-1].end - scenes[0].start == 600
    assert (np.diff(rows.tickets["id"]) == 1).all()
    assert np.array_equal(rows.reviews["team"], again.reviews["team"])
    assert not np.array_equal(rows.reviews["team"], other.reviews["team"])


def test_the_published_days_have_their_exact_counts():
    rest = published_days()
    for number, counts in enumerate(DAYS.values(), 1):
        day, rest = split(rest, FIRST_DAY + number * DAY)
        _, agrees = reviewed(day)
        assert len(day.tickets["id"]) == 1000
        assert (np.sum(day.tickets["language"] == "fr"), len(agrees), agrees.sum()) == counts
