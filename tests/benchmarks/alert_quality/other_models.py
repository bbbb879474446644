"""Objectives that are no share, and canaries, on simulated rows that a real monitor reads from Parquet."""

import tempfile
from pathlib import Path

import numpy as np

from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.chunks import chunks
from tests.benchmarks.alert_quality.pages import starts
from tests.benchmarks.alert_quality.shop import save, write_config
from tests.models import forecasts
from tests.watching import DAY, MONDAY, findings_along, period

REFERENCE_DAYS = 28
DAYS_PER_FAULT = 10
HEADROOM = 1.2
_LABELS = {"file": "rows.parquet", "compare": {"value": "truth"}}


def _errors(draw):
    typical = float(np.abs(draw(np.random.default_rng(0), 10**6)).mean())

    def columns(random, bad):
        return {"value": draw(random, len(bad)) * (1 + bad), "truth": np.zeros(len(bad))}

    return columns, {"labels": _LABELS, "slo": {"mae": HEADROOM * typical}}


def _stars(random, bad):
    """The mean is 4.35, and 3.7 when the shortfall from 5 has doubled."""
    usual, worse = ([0.03, 0.04, 0.1, 0.21, 0.62], [0.11, 0.1, 0.16, 0.24, 0.39])
    return {"value": np.where(bad, *(random.choice(5, len(bad), p=p) + 1 for p in (worse, usual)))}


def _scores(random, bad):
    """The area is 0.9, and 0.8 when its shortfall has doubled."""
    truth = random.random(len(bad)) < 0.3
    score = random.normal(np.where(bad, 1.19, 1.812) * truth)
    return {"score": score, "value": score > 1, "truth": truth}


OBJECTIVES = {
    "MAE, Student's t with 3 degrees": _errors(lambda random, count: random.standard_t(3, count)),
    "MAE, log-normal with a shape of 1.25": _errors(lambda random, count: random.lognormal(0, 1.25, count)),
    "a mean cost, log-normal with a shape of 1": (
        lambda random, bad: {"value": random.lognormal(0, 1, len(bad)) * (1 + bad)},
        {"slo": {"mean": {"value": {"under": HEADROOM * float(np.exp(0.5))}}}},
    ),
    "a mean of 1 to 5 stars": (
        _stars,
        {"ratings": {"stars": "value"}, "slo": {"mean": {"stars": {"over": 5 - HEADROOM * 0.65}}}},
    ),
    "ROC AUC": (
        _scores,
        {
            "labels": _LABELS,
            "score": {"column": "score", "positive": True},
            "slo": {"roc_auc": 1 - HEADROOM * 0.1},
        },
    ),
}


def replay(at, columns, monitor, finding):
    """This says at which step ends after the reference a finding of that name stands."""
    end = -(-int(at[-1]) // DAY) * DAY
    with tempfile.TemporaryDirectory() as folder:
        save(Path(folder, "rows.parquet"), {"id": np.arange(len(at)), "at": at} | columns)
        predictions = {"file": "rows.parquet", "id": "id", "time": "at"} | monitor.get("predictions", {})
        monitor = monitor | {
            "predictions": predictions,
            "reference": period(MONDAY, MONDAY + REFERENCE_DAYS * DAY),
        }
        with open_monitors(write_config(Path(folder, "drift.yml"), model=monitor)) as (one,):
            timeline, runs = one.timeline_at(end), []
            for ends in chunks(timeline, MONDAY + REFERENCE_DAYS * DAY + 1, end):
                found = [
                    flags for (name, _), flags in findings_along(timeline, ends).items() if name == finding
                ]
                runs.append(np.any([ends < 0, *found], axis=0))
    return np.concatenate(runs)


def _arrivals(random, days, per_day):
    at = np.sort(
        random.integers(MONDAY, MONDAY + (REFERENCE_DAYS + days) * DAY, (REFERENCE_DAYS + days) * per_day)
    )
    return at, (at - MONDAY) // DAY - REFERENCE_DAYS


def objective_pages(kind, per_day, healthy_days, faults, seed):
    """This gives the pages of the healthy days, and how many of the bad days that follow have one."""
    (columns, monitor), random = OBJECTIVES[kind], np.random.default_rng(seed)
    at, day = _arrivals(random, healthy_days + faults * DAYS_PER_FAULT, per_day)
    bad = (day >= healthy_days) & ((day - healthy_days) % DAYS_PER_FAULT == 0)
    healthy, faulty = np.split(replay(at, columns(random, bad), monitor, "SLOBreach"), [24 * healthy_days])
    return int(starts(healthy).sum()), int(faulty.reshape(faults, -1)[:, :24].any(axis=1).sum())


def canary_alerts(refusals, weeks, seed):
    """Each week a release serves 5% of 1,000 daily requests for three days, and then all of them.

    As a canary it refuses that share, against 3%. It is also up to a tenth dearer and slower. This gives the
    number of alerts, and of canaries that got one on their first day.
    """
    random = np.random.default_rng(seed)
    at, day = _arrivals(random, 7 * weeks, 1000)
    is_canary = (day % 7 < 3) & (random.random(len(at)) < 0.05)
    version = day // 7 + 4 + (is_canary | (day % 7 >= 3))
    dearer, slower = random.uniform(1, 1.1, (2, version.max() + 1))[:, version]
    columns = {
        "version": np.char.add("v", version.astype(str)),
        "refused": random.random(len(at)) < np.where(is_canary & (day >= 0), refusals, 0.03),
        "cost": dearer * random.lognormal(0, 0.5, len(at)),
        "latency": slower * random.lognormal(0, 0.5, len(at)),
        "failed": random.random(len(at)) < 0.005,
        "stars": np.where(random.random(len(at)) < 0.3, _stars(random, at < 0)["value"], np.nan),
    }
    monitor = {
        "predictions": {"version": "version"},
        "outputs": {"cost": "numeric"},
        "shares": {"refused": "refused"},
        "ratings": {"stars": "stars"},
        "service": {"latency": {"column": "latency", "unit": "s"}, "error": "failed"},
    }
    stands = replay(at, columns, monitor, "VersionDiffers")
    return int(starts(stands).sum()), int(stands.reshape(weeks, -1)[:, :24].any(axis=1).sum())


def forecast_pages(swing, bias, healthy_days, faults, seed):
    """Return the pages of healthy forecasts, and how many spells of that bias page within one and three days.

    There are 1,000 forecasts a night. All of a day's sales swing together, and half as the day before did.
    """
    days = REFERENCE_DAYS + healthy_days + faults * DAYS_PER_FAULT
    tables = forecasts(days, 1000, seed, swing=swing)
    at = tables["forecasts"]["made_at"].astype(int)
    day = (at - MONDAY) // DAY - REFERENCE_DAYS - healthy_days
    is_biased = (day >= 0) & (day % DAYS_PER_FAULT < 3)
    columns = {
        "value": tables["forecasts"]["forecast"] * (1 + bias * is_biased),
        "truth": tables["sales"]["units"],
    }
    monitor = {"labels": _LABELS, "slo": {"wape": 0.3, "bias": 0.1}}
    healthy, faulty = np.split(replay(at, columns, monitor, "SLOBreach"), [24 * healthy_days])
    spells = faulty.reshape(faults, -1)
    return int(starts(healthy).sum()), *(int(spells[:, :hours].any(axis=1).sum()) for hours in (24, 72))
