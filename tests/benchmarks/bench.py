"""One run of the benchmarks. Each case is measured once, however many tables show it."""

import json
import sys
from dataclasses import dataclass, replace
from itertools import count

import yaml

from tests.benchmarks import workloads
from tests.benchmarks.measuring import ROOT, BenchmarkError, expect, note, run
from tests.benchmarks.workloads import AGREEMENT, DAY, JS_OF_SHIFT, NOW, SHIFT, Workload

WARM_UP_ROWS = 1000


@dataclass(frozen=True)
class Case:
    """Sizes are before scaling."""

    engine: str = "postgres"
    daily_rows: int = 1_000_000
    features: int = 20
    watching: str = "features"
    days: int = 1
    window_days: int = 1
    is_advised: bool = False


ADVISED = Case(daily_rows=30_000, watching="labels", days=7, is_advised=True)
MILLION = Case()
TEN_MILLION = Case(days=10, window_days=10)
# The same table as TEN_MILLION, seen as an exporter sees it after a week: seven full windows to re-check.
FULL_HISTORY = Case(days=10)


class Bench:
    def __init__(self, stores, scale):
        self.stores = stores
        self.scale = scale
        self.failed = False
        self._serial = count()
        self._refreshes = {}

    def cells(self, measure, width):
        """A failure spoils its own cells and the exit code, and the rest of the run goes on."""
        try:
            return measure()
        except BenchmarkError as error:
            note(str(error))
            self.failed = True
            return ["failed"] * width

    def scaled(self, rows):
        return max(WARM_UP_ROWS, round(rows * self.scale))

    def workload(self, case):
        daily_rows = self.scaled(case.daily_rows)
        if case.is_advised:
            start, end = workloads.ADVISED_REFERENCE
            reference_rows = daily_rows * (end - start) // DAY
        else:
            reference_rows = self.scaled(min(case.daily_rows, 100_000))
        return Workload(daily_rows, reference_rows, case.features, case.days, case.is_advised)

    def rows(self, case):
        return self.workload(case).daily_rows * case.window_days

    def config(self, case, **top_level):
        workload = self.workload(case)
        url, predictions, reviews = self.stores.place(case.engine, workload)
        monitor = workloads.monitor(workload, predictions, reviews, case.watching, case.window_days)
        return self.write_config(url, monitor, **top_level)

    def write_config(self, url, monitor, **top_level):
        path = self.stores.scratch / f"drift-{next(self._serial)}.yml"
        database = {"timeout": "10m", **({"url": url} if url else {})}
        document = {"database": database, "monitors": {"bench": monitor}, **top_level}
        path.write_text(yaml.safe_dump(document, sort_keys=False))
        return path

    def refreshes(self, case, minutes):
        if (case, minutes) not in self._refreshes:
            self._refreshes[case, minutes] = self.first_refresh(case, minutes)
        return self._refreshes[case, minutes]

    def first_refresh(self, case, minutes=0):
        """Our first refresh, then one a minute, after a tiny warm-up that leaves imports out."""
        config, warm_up = self.config(case), self.config(_warm_up(case))
        note(f"refreshing {case}")
        done = self.run_refreshes(config, warm_up, minutes)
        self.check("the exporter", case, done.result)
        return done

    def run_refreshes(self, config, warm_up, minutes):
        return run(sys.executable, "-m", "tests.benchmarks.ours", "refresh", config, warm_up, NOW, minutes)

    def floor(self, case):
        """The seconds of the reads alone, for a `first` refresh and a `later` one."""
        return run(sys.executable, "-m", "tests.benchmarks.ours", "least", self.config(case), NOW).result

    def peer(self, peer, case):
        """A peer gets the same warm-up, except on files, where each side's whole process is timed."""
        cases = [case] if case.engine == "files" else [_warm_up(case), case]
        jobs = json.dumps([self._job(each) for each in cases])
        note(f"running {peer} on {case.engine}")
        done = run(ROOT / f".venv-{peer}/bin/python", ROOT / "tests/benchmarks/peers/worker.py", peer, jobs)
        self.check(peer, case, done.result)
        return done

    def check(self, who, case, result):
        """A time counts only if the tool read every row and found the drift that was put there."""
        noise = 5 / self.workload(case).reference_rows ** 0.5
        expect(f"the row count of {who}", result["rows"], self.rows(case))
        if not case.is_advised:
            expect(f"the Wasserstein distance of {who}", result["wasserstein"], SHIFT, within=0.03 + noise)
            return
        expect(f"the JS distance of {who}", result["js"], JS_OF_SHIFT, within=0.03 + noise)
        reviews = self.rows(case) / 10
        expect(f"the agreement of {who}", result["agreement"], AGREEMENT, within=2 / reviews**0.5)

    def _job(self, case):
        workload = self.workload(case)
        url, table, reviews = self.stores.place(case.engine, workload)

        def place(part, start, end):
            if case.engine == "files":
                return {"file": str(self.stores.part(workload, part))}
            return {"url": url, **table, "reviews": reviews["table"], "start": start, "end": end}

        return {
            "numeric": workload.numeric,
            "categorical": workload.categorical,
            "reference": place("1-reference", *workload.reference),
            "is_advised": case.is_advised,
            "current": place("2-current", NOW - DAY, NOW),
        }


def _warm_up(case):
    return replace(case, daily_rows=0, features=5, days=1, window_days=1)
