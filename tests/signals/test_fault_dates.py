"""A page says when the wrong answers began, and which window each of its figures is from."""

import re

import numpy as np
import pytest
import yaml
from scipy.stats import binomtest

from drift_exporter.cli.opening import open_monitors
from drift_exporter.stats.onset import onset
from tests.stack.staged_metrics import Situations, hours, judged, some
from tests.watching import HOUR

PRODUCTS = {"product": some(20, "battery", "cable")}


def healthy(count):
    return hours(count, **PRODUCTS)


def faulty(count, wrong=20):
    return hours(count, wrong=range(wrong), **PRODUCTS)


def page_of(folder, story, **more):
    stage = Situations(folder)
    stage.add("desk", story, slices=["product"], **(judged() | more))
    path = folder / "drift.yml"
    path.write_text(yaml.safe_dump({"database": stage.database.settings, "monitors": stage.monitors}))
    with open_monitors(path) as [monitor]:
        findings = monitor.refresh(stage.times["desk"], once=True).published.findings
    labels = next(finding for finding in findings if finding.tier == "page").words.labels
    return f"{labels['description']}\n{labels['more']}"


@pytest.mark.parametrize(
    ("story", "delay"),
    [
        (healthy(48) + faulty(2), 1),
        (healthy(48) + faulty(9), 1),
        (healthy(48) + faulty(40, wrong=8), 1),
        (healthy(48) + faulty(12), 5 * HOUR),
        (healthy(48) + faulty(9) + healthy(1), 1),
        (healthy(26) + faulty(8, wrong=40) + healthy(14) + faulty(5), 1),
    ],
    ids=["new", "older than the fast window", "mild", "late reviews", "just mended", "after another fault"],
)
def test_the_start_is_the_faults_own_and_no_windows_edge(tmp_path, story, delay):
    """Each fault begins on Wednesday at midnight."""
    page = page_of(tmp_path, story, delay=delay)
    earliest, latest = re.search(r"became this common between (.*) and (.*?) UTC", page).groups()
    assert re.fullmatch(r"Tue 3 Mar 2[0-3]:00", earliest)
    assert re.fullmatch(r"Wed 4 Mar 0[0-4]:00", latest)


def test_a_fault_older_than_the_slow_window_has_stood_at_least_since_its_edge(tmp_path):
    slo = {"agreement": 0.9, "windows": {"slow": "2d"}}
    page = page_of(tmp_path, healthy(24) + faulty(72), slo=slo)
    assert re.search(r"at least since Wed 4 Mar 0[0-2]:00 UTC", page)


def test_a_model_that_never_got_worse_has_no_start(tmp_path):
    assert "Since when" not in page_of(tmp_path, faulty(72))


def test_figures_from_another_window_than_the_deciding_one_name_theirs(tmp_path):
    page = page_of(tmp_path, healthy(48) + faulty(3))
    assert "60% of the last 150 reviews agree" in page
    assert "(95% confidence, fast window of 3h)" in page
    assert "Likely cause: Over the last 24h, agreement fell from 96.0% to 91.5%" in page
    assert "In that slice over the last 24h: 87.5% of 480 reviews" in page


def least_rate(bad, events):
    return binomtest(int(bad.sum()), int(events.sum())).proportion_ci(method="wilson").low


def test_a_mild_fault_older_than_all_rows_is_given_a_start_in_under_1_trial_of_100():
    random = np.random.default_rng(0)
    found = []
    for _ in range(500):
        events = random.poisson(3, 168)
        bad = random.binomial(events, 0.2)
        found.append(onset(bad, events, 0.05, least_rate(bad[-20:], events[-20:])))
    assert np.mean([dated.earliest is not None for dated in found if dated]) < 0.01


@pytest.mark.parametrize(("reviews", "raised"), [(20, 0.5), (20, 0.2), (200, 0.12), (3, 0.6)])
def test_the_range_holds_the_true_start_in_98_trials_of_100(reviews, raised):
    random = np.random.default_rng(0)
    held = []
    for start in random.uniform(60, 160, 500):
        faulty_part = np.clip(np.arange(168) + 1 - start, 0, 1)
        events = random.poisson(reviews, 168)
        bad = random.binomial(events, 0.05 + (raised - 0.05) * faulty_part)
        if found := onset(bad, events, 0.05, least_rate(bad[-24:], events[-24:])):
            held.append((found.earliest or 0) <= start <= found.latest + 1)
    assert len(held) > 450
    assert np.mean(held) >= 0.98
