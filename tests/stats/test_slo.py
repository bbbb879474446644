"""The paging policy, by simulation: an objective of 90%, a window of 24 steps of an hour."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drift_exporter.stats.counts import Counts
from drift_exporter.stats.persistence import held, persisted
from drift_exporter.stats.slo import breached
from drift_exporter.stats.wilson import Interval, wilson
from tests.stats.samples import seeded

DAY, WEEK, YEAR = 24, 168, 8760
STEPS = 3, DAY, WEEK


def reviews(spells, per_day, runs):
    """Hourly (disagree, agree) through spells of (hours, true agreement)."""
    random = np.random.default_rng(0)
    agreement = np.concatenate([np.full(hours, share) for hours, share in spells])
    return random.poisson(np.stack([1 - agreement, agreement], -1) * per_day / DAY, (runs, agreement.size, 2))


def windows(hourly):
    running = np.pad(np.cumsum(hourly, axis=-2), [(0, 0), (WEEK, 0), (0, 0)])
    return [
        wilson(Counts.of(running[:, WEEK:] - running[:, WEEK - hours : -hours]), 0.95)
        for hours in (1, *STEPS)
    ]


def firing(hourly):
    return held(breached(windows(hourly), STEPS, 0.9, 30), 6)


def pages(fired):
    return (fired[:, 1:] & ~fired[:, :-1]).sum(axis=-1)


def median_hours_until(flags):
    return np.median(np.where(flags.any(axis=-1), flags.argmax(axis=-1) + 1, np.inf))


@pytest.mark.parametrize(("per_day", "most"), [(500, 0.1), (50, 1)])
def test_false_pages_a_year(per_day, most):
    assert pages(firing(reviews([(YEAR, 0.95)], per_day, 60))).mean() < most


def test_a_fall_to_85_pages_within_a_day_and_stays_one_page():
    fired = firing(reviews([(WEEK, 0.95), (WEEK, 0.85)], 500, 400))
    assert median_hours_until(fired[:, WEEK:]) < 24
    assert (pages(fired) == 1).mean() > 0.93


@pytest.mark.parametrize(("per_day", "hours_to_resolve"), [(500, 12), (50, 3 * DAY)])
def test_a_month_at_85_is_one_page_that_ends_with_the_repair(per_day, hours_to_resolve):
    fired = firing(reviews([(WEEK, 0.95), (4 * WEEK, 0.85), (WEEK, 0.95)], per_day, 200))
    assert (pages(fired) == 1).mean() > 0.7
    assert pages(fired).mean() < 1.35
    assert median_hours_until(~fired[:, 5 * WEEK :]) <= hours_to_resolve


def test_a_second_mild_fall_pages_again():
    fired = firing(reviews([(WEEK, 0.95), (DAY, 0.5), (2 * DAY, 0.95), (WEEK, 0.85)], 500, 200))
    assert (pages(fired) >= 2).all()
    assert fired[:, -1].mean() > 0.97


def test_a_day_at_50_pages_soon_and_once_and_resolves():
    fired = firing(reviews([(WEEK, 0.95), (DAY, 0.5), (10 * DAY, 0.95)], 500, 400))
    assert median_hours_until(fired[:, WEEK:]) < 3
    assert median_hours_until(~fired[:, WEEK + DAY :]) < 12
    assert (pages(fired) == 1).mean() > 0.97


def test_a_second_outage_soon_after_a_repair_pages_again():
    fired = firing(reviews([(WEEK, 0.95), (6, 0.5), (14, 0.95), (4, 0.5)], 500, 200))
    assert (pages(fired) == 2).mean() > 0.97


def test_a_short_outage_resolves_long_before_it_leaves_the_main_window():
    fired = firing(np.array([[[1, 19]] * WEEK + [[10, 10]] * 5 + [[1, 19]] * WEEK]))
    assert pages(fired) == 1
    assert not fired[0, WEEK + 5 + 8 :].any()


def test_few_reviews_page_through_the_slow_window():
    assert firing(reviews([(WEEK, 0.6)], 10, 200))[:, -1].mean() > 0.97


def test_one_review_that_disagrees_does_not_page():
    assert not firing(np.array([[[1, 0]]])).any()


def test_a_lucky_hour_does_not_delay_a_page():
    # The good hours that leave the main window make it surely under, just as the newest are perfect.
    hourly = np.array([[[1, 19]] * WEEK + [[0, 600]] + [[5, 15]] * 19 + [[0, 20]] * 6])
    _, fast, main, _ = windows(hourly)
    first = (main.upper < 0.9)[0].argmax()
    assert fast.value[0, first] == 1
    assert breached(windows(hourly), STEPS, 0.9, 30)[0, first]


@pytest.mark.parametrize("per_day", [50, 500])
def test_two_slow_windows_of_history_decide_and_one_main_window_rules_a_breach_out(per_day):
    whole = windows(
        reviews([(2 * WEEK, 0.95), (12, 0.6), (DAY, 0.93), (WEEK, 0.86), (WEEK, 0.96)], per_day, 20)
    )
    expected, ruled_out = breached(whole, STEPS, 0.9, 30), []
    for end in range(2 * WEEK, expected.shape[-1], 5):
        long, short = (
            [Interval(*(part[:, end - history : end + 1] for part in window)) for window in whole]
            for history in (2 * WEEK, DAY)
        )
        assert (breached(long, STEPS, 0.9, 30)[:, -1] == expected[:, end]).all()
        feared = breached(short, STEPS, 0.9, 30, fearing_the_worst=True)[:, -1]
        assert (feared >= expected[:, end]).all()
        ruled_out.append(np.mean(~feared))
    assert per_day == 50 or ruled_out[-1] == 1


@seeded
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=20), st.integers(1, 5))
def test_persisting_and_holding_against_their_definitions(flags, steps):
    raised, ended = np.array(flags).T
    for end in range(len(flags)):
        recent = range(max(end - steps + 1, 0), end + 1)
        assert persisted(raised, steps)[end] == (raised[recent].sum() == steps)
        assert held(raised, steps)[end] == raised[recent].any()
        assert held(raised, steps, ended)[end] == any(
            raised[at] and not ended[at : end + 1].any() for at in recent
        )
