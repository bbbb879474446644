from functools import cache

import numpy as np
import pytest

from drift_exporter.addons.diagnosis.statistic import STATES, Candidate, diagnose
from drift_exporter.stats.counts import Counts
from drift_exporter.tools.demo.tickets import TEAMS, TicketMix, generate
from tests.stats.samples import tally

SEEDS = 200
WATCHED = "language", "product", "channel", "message_chars", "prompt_version"
SETTINGS = {"min_reviews": 30, "p_value": 0.01, "confidence": 0.95}


@cache
def reviewed(traffic, seed):
    """The reviewed tickets of the demo, about 480 for each run."""
    batch = generate(traffic, 0, 1, seed, count=960 * SEEDS)
    rows = batch.reviews["ticket_id"] - 1
    tickets = {name: column[rows] for name, column in batch.tickets.items()}
    tickets["message_chars"] = tickets["message_chars"].clip(0, 699) // 70
    agrees = (tickets["team"] == batch.reviews["team"]) & (
        tickets["needs_human"] == batch.reviews["needs_human"]
    )
    answers = np.searchsorted(np.sort(TEAMS), batch.reviews["team"]), batch.reviews["needs_human"]
    counts = {}
    for name in *WATCHED, "topic":
        values, bins = np.unique(tickets[name], return_inverse=True)
        shape = SEEDS, len(values)
        by_answer = tuple(tally([rows % SEEDS, bins, answer], (*shape, 4)) for answer in answers)
        counts[name] = values, tally([rows % SEEDS, bins, agrees], (*shape, 2)), by_answer
    return counts


def told(traffic, watched=WATCHED, inputs_moved=False, objective=0.9):
    """Each run's state, with the slice that it names."""
    before, now = reviewed(TicketMix(), 1), reviewed(traffic, 2)
    candidates = [Candidate(before[name][1], now[name][1], before[name][2], now[name][2]) for name in watched]
    totals = candidates[0].reference.sum(-2), candidates[0].current.sum(-2)
    found = diagnose(candidates, *totals, np.full(SEEDS, inputs_moved), objective=objective, **SETTINGS)
    np.testing.assert_allclose(found.mix + found.rest, totals[1].shares[:, 1] - totals[0].shares[:, 1])
    names = [f" {now[watched[at]][0][bin]}" if at >= 0 else "" for at, bin in zip(*found[1:3], strict=True)]
    return np.array([STATES[state] + name for state, name in zip(found.state, names, strict=True)]), found


@pytest.mark.parametrize("objective", [0.9, None])
@pytest.mark.parametrize(
    ("traffic", "options", "expected"),
    [
        (TicketMix(), {}, "healthy"),
        (TicketMix(french=0.25), {"inputs_moved": True}, "harmless"),
        (TicketMix(silent_topic=0.25), {}, "unexplained"),
        (TicketMix(silent_topic=0.25), {"watched": (*WATCHED, "topic")}, "weak_slice trade_in"),
        (TicketMix(battery_needs_human=True), {}, "answers_changed battery"),
        (TicketMix(battery_needs_human=True), {"watched": (*WATCHED, "topic")}, "answers_changed battery"),
    ],
)
def test_the_story_is_told_right_in_95_runs_of_100(traffic, options, expected, objective):
    assert (told(traffic, objective=objective, **options)[0] == expected).mean() >= 0.95


def test_the_mix_accounts_for_a_weak_slice_and_not_for_a_new_rule():
    weak = told(TicketMix(silent_topic=0.25), (*WATCHED, "topic"))[1]
    rule = told(TicketMix(battery_needs_human=True))[1]
    assert np.median([weak.mix, weak.rest, rule.mix], axis=-1) == pytest.approx([-0.1, 0, 0], abs=0.01)


def one(before, now, inputs_moved=False, objective=0.9):
    candidate = Candidate(Counts.of([before]), Counts.of([now, now]))
    totals = candidate.reference.sum(-2), candidate.current.sum(-2)
    found = diagnose([candidate], *totals, np.full(2, inputs_moved), objective=objective, **SETTINGS)
    return STATES[found.state[1]], found.bin[1]


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([[25, 475], [0, 0]], [[15, 285], [60, 140]], ("slice_fell", 1)),
        ([[25, 475], [0, 0]], [[0, 0], [75, 425]], ("slice_fell", 1)),
        ([[25, 475], [0, 0]], [[45, 255], [30, 170]], ("unexplained", -1)),
        ([[25, 475], [1, 9]], [[75, 425], [0, 10]], ("unexplained", -1)),
        ([[10, 390], [30, 70]], [[10, 390], [80, 20]], ("slice_fell", 1)),
        ([[9, 891], *[[12, 18]] * 3], [[4, 396], *[[80, 120]] * 3], ("weak_slice", 1)),
        ([[25, 475]], [[9, 9]], ("unverified", -1)),
        ([[0, 0]], [[75, 425]], ("unexplained", -1)),
        ([[0, 0]], [[5, 495]], ("healthy", -1)),
        ([[50_000, 950_000]], [[52_000, 948_000]], ("healthy", -1)),
    ],
    ids=[
        "a bad version beside a good one",
        "a bad version alone",
        "a new version, as bad as the old",
        "the largest bin is not blamed for everything",
        "a weak slice gets worse",
        "several weak bins grow",
        "few reviews",
        "a breach with no reference",
        "the objective met with no reference",
        "a sure but trifling fall",
    ],
)
def test_cases(before, now, expected):
    assert one(before, now) == expected


def test_drift_is_not_called_harmless_on_weak_evidence():
    assert one([[25, 475]], [[4, 31]], inputs_moved=True) == ("unverified", -1)


def test_with_nothing_watched_a_fall_is_unexplained():
    found = diagnose(
        [], Counts.of([[25, 475]]), Counts.of([[75, 425]]), np.array([False]), objective=None, **SETTINGS
    )
    assert (STATES[found.state[0]], found.mix[0], found.rest[0]) == ("unexplained", 0, pytest.approx(-0.1))
