"""Values worked out by hand or published elsewhere, reproduced through real databases."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chi2_contingency
from statsmodels.stats.proportion import proportion_confint

from tests.demo.published import published_days
from tests.watching import DAY, MONDAY, evenly, load_days, metrics_at


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize(
    ("before", "after", "rows", "psi", "p_value"),
    [
        (5, 25, 100, 0.369, 7.5e-05),
        (5, 25, 1000, 0.369, 5.5e-36),
        (7, 14, 100, 0.054, 0.11),
        (7, 14, 1000, 0.054, 3.3e-07),
    ],
)
def test_two_categories(database, watch, before, after, rows, psi, p_value):
    counts = [percent * rows // 100 for percent in (before, after)]
    end = load_days(database, *({"x": np.where(evenly(count, rows), "fr", "en")} for count in counts))
    seen = metrics_at(watch(database, features={"x": "categorical"}, thresholds={"min_rows": 100}), end)
    assert seen("psi") == approx(psi, abs=5e-4)
    assert seen("p_value", test="chi2") == approx(p_value, rel=0.04, abs=0)
    table = [[count, rows - count] for count in counts]
    assert seen("p_value", test="chi2") == approx(
        chi2_contingency(table, correction=False).pvalue, abs=0, rel=1e-9
    )


def test_the_help_desks_three_days(database, watch):
    days = published_days()
    database.load("predictions", days.tickets)
    database.load("labels", days.reviews)
    monitor = watch(
        database,
        predictions={"time": "created_at"},
        features={"language": "categorical"},
        shares={"needs_human": "needs_human"},
        labels={
            "id": "ticket_id",
            "time": "reviewed_at",
            "compare": {"team": "team", "needs_human": "needs_human"},
        },
        slo={"agreement": 0.9},
    )
    table = [
        (0.054, 0, 1, 451, 474, 0.928, 0.967, False),
        (0.249, 0.343, 5e-34, 474, 495, 0.936, 0.972, False),
        (0.034, 0.010, 0.029, 406, 476, 0.818, 0.882, True),
    ]
    for day, (french, psi, p_value, agreeing, reviews, lower, upper, pages) in enumerate(table, 1):
        seen = metrics_at(monitor, MONDAY + day * DAY)
        assert seen("bin_ratio", bin="fr", period="current") == approx(french)
        assert seen("psi", feature="language") == approx(psi, abs=5e-4)
        assert seen("p_value", feature="language", test="chi2") == approx(p_value, rel=0.1, abs=0)
        assert (seen("agreeing_reviews", window="main"), seen("reviews", window="main")) == (
            agreeing,
            reviews,
        )
        bounds = seen("agreement_lower_ratio", window="main"), seen("agreement_upper_ratio", window="main")
        assert bounds == approx((lower, upper), abs=5e-4)
        assert bounds == approx(proportion_confint(agreeing, reviews, method="wilson"))
        assert (("SLOBreach", "agreement") in seen.findings) == pages
        assert seen("share_ratio") == approx(days.tickets["needs_human"][:1000].mean())
        assert seen("label_coverage_ratio") == approx(reviews / 1000)
        assert seen.by("percentile", "review_delay_seconds") == approx({"50": 300, "95": 300}, rel=0.06)
        assert seen("reviews_needed") == 139
