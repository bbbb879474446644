"""Investigate alerts on a service that never changes, from files through DuckDB to findings."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from drift_exporter.cli.opening import open_monitors
from drift_exporter.monitor.chunks import chunks
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.signal import TIERS
from drift_exporter.signals.columns.signal import Columns
from tests.benchmarks.alert_quality.pages import starts
from tests.benchmarks.alert_quality.shop import Shop, write_config
from tests.watching import DAY, MONDAY, findings_along

REFERENCE_DAYS = 28


def needless_alerts(days, seed, features=50):
    """Our investigate alerts by name and subject, and the days on which each plain rule held."""
    shop = Shop(REFERENCE_DAYS + days, features=features, daily=1, weekend=0.6, seed=seed)
    with TemporaryDirectory() as name:
        folder, monitor = Path(name), shop.monitor(REFERENCE_DAYS)
        shop.write(folder)
        with open_monitors(write_config(folder / "drift.yml", shop=monitor)) as (one,):
            return _replay(one.timeline_at(shop.end), MONDAY + REFERENCE_DAYS * DAY, shop.end - 1)


def _replay(timeline, start, end):
    alerts, plain_days, standing = Counter(), Counter(), set()
    for ends in chunks(timeline, start, end):
        findings = findings_along(timeline, ends)
        for key, flags in findings.items():
            if TIERS[key[0]] == "investigate":
                alerts[key] += int(starts(flags).sum() - (flags[0] and key in standing))
        standing = {key for key, flags in findings.items() if flags[-1]}
        # The plain rules get one look a day, as a nightly job gives them.
        columns, midnight = Frame.at(timeline, ends)[Columns].binned, ends % DAY == 0
        plain_days["psi"] += int(np.any([one.psi > 0.2 for one in columns], axis=0)[midnight].sum())
        plain_days["p"] += int(np.any([one.p_value < 0.01 for one in columns], axis=0)[midnight].sum())
    return +alerts, plain_days
