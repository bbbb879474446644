"""Alerts for one value of a slice: pages on simulated reviews, and faults seeded in real flights."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import yaml

from drift_exporter.addons.slice_objectives.signal import SliceObjectives, SlicePagesOfLabels
from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import parse_instant
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Binning
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.pages import FastPages, PagesOfLabels
from drift_exporter.sources.requests import Tally
from drift_exporter.stats.counts import Counts
from tests.benchmarks.alert_quality.pages import HEALTHY, NO_REFERENCE, OBJECTIVE, SETTINGS, WEEK, starts
from tests.benchmarks.light import flights_monitor
from tests.watching import DAY, HOUR, findings_along

TENANTS = 20
NAMES = np.array([f"t{number}" for number in range(TENANTS)], object)
SIGNALS = [ReviewAgreement, Indicators, PagesOfLabels, FastPages, SliceObjectives, SlicePagesOfLabels]

# This carrier has 5% of the flights.
CARRIER = "9E"
SEEDED = {
    "missing": ("dep_delay", "NULL"),
    "units": ("distance", "distance * 100"),
    "one value, of a number": ("distance", "500"),
    "one value, of a category": ("dest", "'ORD'"),
    "lost traffic": None,
}
SEEDED_ON = [
    parse_instant(f"2013-{month:02}-{month + 3:02}T{2 * month - 4:02}:00Z") for month in range(3, 13)
]


class Reviews:
    """A source that knows each hour's and tenant's reviews that disagree and agree."""

    def __init__(self, agreement, per_day, seed):
        random = np.random.default_rng(seed)
        arrived = random.poisson(per_day / 24, agreement.shape)
        agreeing = random.binomial(arrived, agreement)
        self.counts = np.stack([arrived, arrived - agreeing, agreeing], axis=-1)

    def of_feedback(self, _):
        return self

    def count_steps(self, rows, breakdowns, *_):
        first = max(0, rows.start // HOUR)
        counts = self.counts[first : max(first, rows.end // HOUR)]
        if breakdowns[0].group_by:
            hour, tenant, cell = np.nonzero(counts)
            sums = Counts.of(counts[hour, tenant, cell]).sums
            yield [Tally(hour + first, hour + first, cell, sums, NAMES[tenant])], {}
        else:
            totals = counts.sum(axis=1)[:, 1:]
            hour, cell = np.nonzero(totals)
            yield [Tally(hour + first, hour + first, cell, Counts.of(totals[hour, cell]).sums)], {}


def _along(timeline, start, end):
    """Return whether each finding stands at each step end."""
    hours = (end - start) // HOUR + 1
    found = defaultdict(lambda: np.zeros(hours, bool))
    for ends in chunks(timeline, start, end):
        for key, holds in findings_along(timeline, ends).items():
            found[key][(ends - start) // HOUR] = holds
    return found


def paging(agreement, per_day, seed):
    """Given each hour's and tenant's true agreement, return where each subject pages."""
    settings = SETTINGS | {"slices": ["tenant"], "slo": {"agreement": OBJECTIVE, "by": ["tenant"]}}
    plan = Plan("model", MonitorSettings.model_validate(settings), SIGNALS, Binning())
    last = (len(agreement) - 1) * HOUR
    timeline = Timeline(Cache(Reviews(agreement, per_day, seed), HOUR, last + HOUR), plan, NO_REFERENCE)
    return {
        subject: holds for (name, subject), holds in _along(timeline, 0, last).items() if name == "SLOBreach"
    }


def _count(pages):
    return sum(int(starts(holds).sum()) for holds in pages.values())


def false_pages(per_day, years, seed):
    return _count(paging(np.full((years * 365 * 24, TENANTS), HEALTHY), per_day, seed))


def incident(fallen, seed):
    """So many tenants fall to 50% for three days. Return the hours to the first page, and the pages."""
    agreement = np.full((3 * WEEK, TENANTS), HEALTHY)
    agreement[WEEK : WEEK + 72, :fallen] = 0.5
    pages = paging(agreement, 50, seed)
    paged = np.any(list(pages.values()), axis=0)[WEEK:]
    return paged.argmax() if paged.any() else np.inf, _count(pages)


def _findings_of_flights(folder, flights, start, end):
    monitor = flights_monitor(folder) | {"slices": ["carrier", "origin"]}
    monitor["predictions"]["file"] = str(flights)
    with TemporaryDirectory() as scratch:
        config = Path(scratch, "drift.yml")
        config.write_text(yaml.safe_dump({"monitors": {"flights": monitor}}))
        with open_monitors(config) as (opened,):
            found = _along(opened.timeline_at(end), start, end)
    return {
        subject: holds for (name, subject), holds in found.items() if name == "DataQuality" and "=" in subject
    }


def needless_on_flights(folder):
    """Return the days, counted from the first of March, on which each finding of a slice began."""
    start, end = parse_instant("2013-03-01"), parse_instant("2014-01-01")
    found = _findings_of_flights(folder, folder / "flights.parquet", start, end)
    return {
        subject: (np.flatnonzero(starts(holds)) // 24).tolist()
        for subject, holds in found.items()
        if holds.any()
    }


def hours_to_find(folder, fault):
    """Break one carrier for three days in each month, and return how long each took to find."""
    spells = " OR ".join(f"epoch(predicted_at) BETWEEN {time} AND {time + 3 * DAY}" for time in SEEDED_ON)
    is_broken = f"carrier = '{CARRIER}' AND ({spells})"
    rows = f"SELECT * FROM '{folder / 'flights.parquet'}' WHERE NOT ({is_broken})"
    if SEEDED[fault]:
        column, value = SEEDED[fault]
        changed = f"CASE WHEN {is_broken} THEN {value} ELSE {column} END AS {column}"
        rows = f"SELECT * REPLACE ({changed}) FROM '{folder / 'flights.parquet'}'"
    with TemporaryDirectory() as scratch:
        flights = Path(scratch, "flights.parquet")
        duckdb.execute(f"COPY ({rows}) TO '{flights}'")
        found = _findings_of_flights(folder, flights, SEEDED_ON[0], SEEDED_ON[-1] + 3 * DAY)
    stands = found.get(f"carrier={CARRIER}", np.zeros(365 * 24, bool))
    spells = (stands[(time - SEEDED_ON[0]) // HOUR :][:72] for time in SEEDED_ON)
    return [int(spell.argmax()) if spell.any() else np.inf for spell in spells]
