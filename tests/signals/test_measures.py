"""Each published measure, from a real database, against an independent library on the same rows."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial.distance import cosine, jensenshannon
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from drift_exporter.errors import InputError
from tests.watching import DAY, MONDAY, instants, load_days, metrics_at, spread

ROWS = 1500
on_files = pytest.mark.parametrize("database", ["files"], indirect=True)


def load_labels(database, days, reviewed=slice(None), **columns):
    """A review of each prediction of `load_days`, at its own time."""
    times = instants(spread(days * ROWS, MONDAY, MONDAY + days * DAY))
    labels = {"id": np.arange(days * ROWS), "at": times} | columns
    database.load("labels", {name: np.asarray(values)[reviewed] for name, values in labels.items()})


def test_distances(database, watch):
    random = np.random.default_rng(0)
    sides = {
        "skewed": (random.lognormal(0, 1, ROWS), random.lognormal(0.3, 1, ROWS)),
        "tied": (random.poisson(3, ROWS), random.poisson(4, ROWS)),
        "zeros": tuple(random.exponential(scale, ROWS) * (random.random(ROWS) < 0.1) for scale in (1, 3)),
        "heavy": (random.standard_t(2, ROWS), random.standard_t(1.5, ROWS)),
        "team": tuple(random.choice(list("abc"), ROWS, p=p) for p in ([0.5, 0.3, 0.2], [0.2, 0.3, 0.5])),
    }
    end = load_days(database, *({name: both[side] for name, both in sides.items()} for side in (0, 1)))
    teams = [np.unique(side, return_counts=True)[1] for side in sides.pop("team")]
    seen = metrics_at(
        watch(database, features=dict.fromkeys(sides, "numeric"), outputs={"team": "categorical"}), end
    )
    for name, (before, now) in sides.items():
        found = seen.by("measure", "distance", feature=name)
        assert found["ks"] == approx(stats.ks_2samp(before, now).statistic, abs=0.02)
        assert found["wasserstein"] == approx(
            stats.wasserstein_distance(before, now) / before.std(), abs=0.03, rel=0.03
        )
        assert found["mean_shift"] == approx((now.mean() - before.mean()) / before.std())
    assert seen.by("measure", "distance", feature="team") == approx(
        {"js": jensenshannon(*teams, base=2), "kl": stats.entropy(teams[1], teams[0])}
    )
    assert seen("entropy", period="current") == approx(stats.entropy(teams[1], base=2))


def test_a_classifiers_quality(database, watch):
    random = np.random.default_rng(1)
    score = random.beta(1, 2, 3 * ROWS)
    blinded = (np.arange(3 * ROWS) >= ROWS) & (random.random(3 * ROWS) < 0.4)
    truth = random.random(3 * ROWS) < np.where(blinded, 1 / 3, score)
    team = random.choice(list("abc"), 3 * ROWS)
    right_team = np.where(random.random(3 * ROWS) < 0.2, "a", team)
    columns = {"score": score, "flag": score > 0.5, "team": team}
    end = load_days(
        database, *({name: x[n * ROWS : (n + 1) * ROWS] for name, x in columns.items()} for n in range(3))
    )
    load_labels(database, 3, truth=truth, team=right_team)
    labels = {"compare": {"flag": "truth", "team": "team"}}
    seen = metrics_at(watch(database, score={"column": "score", "positive": True}, labels=labels), end)

    for period, rows in (("reference", slice(ROWS)), ("current", slice(-ROWS, None))):
        found = seen.by("measure", "quality", field="flag", period=period)
        scores = found["precision"], found["recall"], found["f1"]
        assert scores == approx(
            sk.precision_recall_fscore_support(truth[rows], score[rows] > 0.5, average="binary")[:3]
        )
        assert found["roc_auc"] == approx(sk.roc_auc_score(truth[rows], score[rows]), abs=0.005)
        gaps = np.bincount((score[rows] * 10).astype(int), score[rows] - truth[rows])
        assert found["calibration_error"] == approx(np.abs(gaps).sum() / ROWS)
        f1 = seen("quality", field="team", measure="f1", period=period)
        assert f1 == approx(sk.f1_score(right_team[rows], team[rows], average="macro"))
    agreeing = (team == right_team)[-ROWS:].sum()
    assert seen("field_agreement_lower_ratio", field="team") == approx(
        proportion_confint(agreeing, ROWS, method="wilson")[0]
    )
    assert seen("bin_ratio", role="target", feature="truth", bin="true", period="current") == approx(
        truth[-ROWS:].mean()
    )
    assert ("QualityAtRisk", "roc_auc") in seen.findings


def test_a_regressions_quality(database, watch):
    random = np.random.default_rng(2)
    price = random.lognormal(4, 0.5, 2 * ROWS)
    actual = price + random.normal(np.repeat([0, 3], ROWS), 4)
    end = load_days(database, {"price": price[:ROWS]}, {"price": price[ROWS:]})
    load_labels(database, 2, actual=actual)
    labels = {"compare": {"price": {"label": "actual", "within": 5}}}
    seen = metrics_at(watch(database, outputs={"price": "numeric"}, labels=labels), end)
    now = actual[ROWS:], price[ROWS:]
    assert seen.by("measure", "quality", period="current") == approx(
        {"mae": sk.mean_absolute_error(*now), "rmse": sk.root_mean_squared_error(*now)}
    )
    assert seen("agreement_ratio", window="main") == approx(np.mean(np.abs(now[0] - now[1]) <= 5))
    assert seen.by("feature", "level") == {"price": 0, "actual": 0, "actual_residual": 2}


@on_files
def test_impact_and_expected_agreement_foresee_a_move_to_a_weak_slice(database, watch):
    random = np.random.default_rng(3)
    hard = random.random(3 * ROWS) < np.repeat([0.1, 0.5, 0.5], ROWS)
    wrong = random.random(3 * ROWS) < np.where(hard, 0.4, 0.02)
    columns = {"hard": hard, "confidence": np.where(hard, 0.6, 0.98), "answer": np.ones(3 * ROWS, int)}
    end = load_days(
        database, *({name: x[n * ROWS : (n + 1) * ROWS] for name, x in columns.items()} for n in range(3))
    )
    load_labels(database, 3, slice(ROWS), answer=1 - wrong)
    watched = {"features": {"hard": "categorical"}, "labels": {"compare": {"answer": "answer"}}}
    seen = metrics_at(watch(database, score="confidence", slo={"agreement": 0.9}, **watched), end)
    easy, weak = (1 - wrong[:ROWS][hard[:ROWS] == kind].mean() for kind in (False, True))
    assert seen("impact_ratio") == approx((hard[-ROWS:].mean() - hard[:ROWS].mean()) * (weak - easy))
    assert seen("expected_agreement_ratio") == approx(1 - wrong[-ROWS:].mean(), abs=0.03)
    assert ("QualityAtRisk", "expected") in seen.findings


def test_weights_undo_stratified_logging(database, watch):
    flagged = np.arange(ROWS) % 2 == 0
    everything = {"flag": np.arange(ROWS) % 10 == 0, "weight": np.ones(ROWS)}
    sampled = {"flag": flagged, "weight": np.where(flagged, 1.0, 9.0)}
    end = load_days(database, everything, sampled)
    load_labels(database, 2, flag=np.zeros(2 * ROWS, bool))
    watched = {
        "outputs": {"flag": "categorical"},
        "shares": {"flagged": "flag"},
        "labels": {"compare": {"flag": "flag"}},
    }
    seen = metrics_at(watch(database, predictions={"weight": "weight"}, **watched), end)
    assert (seen("share_ratio"), seen("agreement_ratio", window="main")) == approx((0.1, 0.9))
    assert (seen("psi", role="output"), seen("window_rows")) == (approx(0), ROWS)
    assert seen("throughput_per_second") == approx(5 * ROWS / DAY)


def test_the_service_layer(database, watch):
    random = np.random.default_rng(4)
    days = [
        {
            "ms": np.ceil(random.lognormal(mean, 0.6, ROWS)),
            "status": np.where(random.random(ROWS) < failing, 503, 200),
        }
        for mean, failing in ((6, 0.001), (7, 0.001), (6, 0.05))
    ]
    load_days(database, *days)
    service = {"latency": {"column": "ms", "unit": "ms"}, "error": "status >= 500"}
    monitor = watch(
        database, service=service, slo={"success": 0.99, "latency": {"under": "2s", "objective": 0.95}}
    )
    for number, (day, breaches) in enumerate(zip(days, ([], ["latency"], ["success"]), strict=True), 1):
        seen = metrics_at(monitor, MONDAY + number * DAY)
        assert seen.messages == {("SLOBreach", name) for name in breaches}
        assert seen("error_ratio") == approx(np.mean(day["status"] >= 500))
        assert seen("slo_ratio", slo="latency", window="main") == approx(np.mean(day["ms"] < 2000))
        percentiles = {str(p): np.percentile(day["ms"], p) / 1000 for p in (50, 95, 99)}
        assert seen.by("percentile", "latency_seconds") == approx(percentiles, rel=0.04)


@on_files
def test_a_challenger_and_ones_own_measure(database, watch, tmp_path):
    (tmp_path / "my_measures.py").write_text(
        "def total_variation(reference, current):\n"
        "    return abs(reference / reference.sum() - current / current.sum()).sum() / 2\n"
        "def broken(reference, current):\n"
        "    raise KeyError\n"
    )
    before = {"team": ["a", "b"] * 300, "shadow": ["a", "b"] * 300}
    end = load_days(
        database, before, {"team": ["a", "a", "a", "b"] * 150, "shadow": ["a", "b", None, "b"] * 150}
    )
    outputs = {"team": {"type": "categorical", "challenger": "shadow"}}
    measures = {"tv": "my_measures:total_variation", "broken": "my_measures:broken"}
    seen = metrics_at(watch(database, outputs=outputs, measures=measures), end)
    assert (seen("distance", measure="tv"), seen("distance", measure="broken")) == (0.25, None)
    assert seen("challenger_disagreement_ratio") == approx(1 / 3)
    with pytest.raises(InputError, match="measure tv: cannot import my_measures:nothing"):
        watch(database, outputs=outputs, measures={"tv": "my_measures:nothing"})


def test_embeddings(database, watch):
    random = np.random.default_rng(5)
    vectors = [random.normal(mean, size=(600, 8)).round(3) for mean in (1, 1, np.arange(8) / 2)]
    texts = [[json.dumps(vector) for vector in day.tolist()] for day in vectors]
    spoiled = [[None, "[1, 2]", text][n % 3] for n, text in enumerate(texts[1])]
    load_days(database, *({"text": day} for day in [*texts, spoiled]))
    monitor = watch(database, features={"text": "embedding"})
    unchanged, moved, broken = (metrics_at(monitor, MONDAY + day * DAY) for day in (2, 3, 4))
    assert (unchanged("level"), unchanged.messages) == (0, set())
    assert (moved("level"), moved.messages) == (2, {("InputDrift", "inputs")})
    centres = vectors[0].mean(axis=0), vectors[2].mean(axis=0)
    assert moved("distance", measure="cosine") == approx(cosine(*centres))
    assert moved("distance", measure="l2") == approx(np.linalg.norm(centres[0] - centres[1]))
    assert broken("missing_ratio") == approx(1 / 3)
    assert broken("invalid_ratio") == approx(1 / 3)
    assert ("DataQuality", "inputs") in broken.messages


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_a_column_that_vanishes_stops_alone(database, watch):
    day = {"kept": np.arange(600.0), "gone": np.arange(600.0), "flag": np.arange(600) % 4 == 0}
    end = load_days(database, day, day)
    monitor = watch(database, features={"kept": "numeric", "gone": "numeric"}, shares={"flagged": "flag"})
    assert metrics_at(monitor, end).messages == set()
    database.execute("ALTER TABLE predictions RENAME COLUMN gone TO moved")
    database.execute("ALTER TABLE predictions DROP COLUMN flag")
    seen = metrics_at(monitor, end + 1)
    assert seen.by("feature", "column_usable") == {"kept": 1, "gone": 0, "flagged": 0}
    assert (seen.by("feature", "psi").keys(), seen("share_ratio")) == ({"kept"}, None)
    assert seen.messages == {("DataQuality", "inputs"), ("DataQuality", "shares")}
    database.execute("ALTER TABLE predictions RENAME COLUMN moved TO gone")
    assert metrics_at(monitor, end + 2).by("feature", "level") == {"kept": 0, "gone": 0}


def test_a_challenger_on_part_of_the_traffic_is_judged_on_that_part(sqlite_database, watch):
    day = {"answer": ["a"] * 1000, "shadow": ["a"] * 90 + ["b"] * 10 + [None] * 900}
    end = load_days(sqlite_database, day, day)
    monitor = watch(sqlite_database, outputs={"answer": {"type": "categorical", "challenger": "shadow"}})
    assert metrics_at(monitor, end)("challenger_disagreement_ratio") == 0.1
