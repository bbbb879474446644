"""Pages on simulated reviews. Years of them go from memory through the monitor's windows and policy."""

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.cache.store import Cache
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Binning, Reference
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.pages import FastPages, PagesOfLabels
from drift_exporter.sources.requests import Tally
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.persistence import held
from tests.watching import HOUR, findings_along

HEALTHY, OBJECTIVE, WEEK = 0.95, 0.9, 168
SETTINGS = {
    "predictions": {"table": "predictions", "id": "id", "time": "at"},
    "reference": {"start": "1970-01-01", "end": "1970-01-08"},
    "labels": {"table": "labels", "time": "at", "compare": {"answer": "answer"}},
    "slo": {"agreement": OBJECTIVE},
}
NO_REFERENCE = Reference(Binning(), "none", 0, {"rows": Counts.of([[0]])})


class Reviews:
    """A source that knows each hour's reviews that disagree and agree, which is all that a page rests on."""

    def __init__(self, agreement, per_day, seed):
        random = np.random.default_rng(seed)
        arrived = random.poisson(per_day / 24, len(agreement))
        agreeing = random.binomial(arrived, agreement)
        self.counts = np.column_stack([arrived - agreeing, agreeing])

    def of_feedback(self, _):
        return self

    def count_steps(self, rows, *_, **__):
        hours = np.arange(max(0, rows.start // HOUR), rows.end // HOUR)
        key, sums = hours.repeat(2), Counts.of(self.counts[hours].ravel()).sums
        yield [Tally(key, key, np.tile([0, 1], len(hours)), sums)], {}


def paging(agreement, per_day, seed):
    """Given each hour's true agreement: by rule, whether a page stands at the start of each hour."""
    plan = Plan(
        "model",
        MonitorSettings.model_validate(SETTINGS),
        [ReviewAgreement, Indicators, PagesOfLabels, FastPages],
        Binning(),
    )
    last = (len(agreement) - 1) * HOUR
    source, reference = Reviews(agreement, per_day, seed), NO_REFERENCE
    timeline, ours, plain = Timeline(Cache(source, HOUR, last + HOUR), plan, reference), [], []
    for ends in chunks(timeline, 0, last):
        ours.append(findings_along(timeline, ends)["SLOBreach", "agreement"])
        plain.append(Frame.at(timeline, ends)[ReviewAgreement].measure.estimate("main").value < OBJECTIVE)
    return {"ours": np.concatenate(ours), "plain": held(np.concatenate(plain), plan.hold_steps)}


def starts(flags):
    return np.diff(flags.astype(int), prepend=0) > 0


def false_pages(per_day, years, seed):
    found = paging(np.full(WEEK + years * 365 * 24, HEALTHY), per_day, seed)
    return {rule: int(starts(flags)[WEEK:].sum()) for rule, flags in found.items()}


def incidents(agreement, hours, runs, seed, per_day=500):
    """By rule and run: hours to the page, hours from the repair to the last page's end, and pages."""
    before, after = WEEK, WEEK + 24
    run = np.concatenate([np.full(before, HEALTHY), np.full(hours, agreement), np.full(after, HEALTHY)])
    results = {}
    for rule, flags in paging(np.tile(run, runs), per_day, seed).items():
        firing, began = (each.reshape(runs, -1)[:, before:] for each in (flags, starts(flags)))
        to_page = np.where(began.any(axis=1), began.argmax(axis=1), np.inf)
        to_resolve = firing.shape[1] - firing[:, ::-1].argmax(axis=1) - hours
        results[rule] = to_page, to_resolve, began.sum(axis=1)
    return results
