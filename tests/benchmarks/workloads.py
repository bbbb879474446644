"""The rows that are timed, and the configs that watch them."""

import hashlib
from dataclasses import dataclass

from drift_exporter.config.values import format_instant, parse_instant

DAY = 86400
# On a step of every window used here.
NOW = parse_instant("2026-03-02") // (10 * DAY) * (10 * DAY)
REFERENCE = NOW - 100 * DAY, NOW - 99 * DAY
ADVISED_REFERENCE = NOW - 35 * DAY, NOW - 7 * DAY
RECHECK = 6 * 3600
# The first feature has a standard deviation of 1, and moves this far after the reference, or on the last day.
SHIFT = 0.3
JS_OF_SHIFT = 0.13
# An answer is true as often as its score says, and the decision is the likelier one.
AGREEMENT = 0.75

_NUMERIC_SHAPES = (
    "0.5513 * ln({u} / (1 - {u})) + shift",
    "-100 * ln({u})",
    "CASE WHEN {u} > 0.01 THEN {u} END",
    "greatest(0, 1000 * ({u} - 0.8))",
    "1 / sqrt({u})",
)
_CATEGORY_COUNTS = (3, 5, 8, 12, 20, 50)


def uniform(stream):
    return f"((hash(id * 1000 + {stream}) % 1000000007 + 0.5) / 1000000007)"


@dataclass(frozen=True)
class Workload:
    """A reference, `days` of traffic up to NOW, and some rows still to come."""

    daily_rows: int
    reference_rows: int
    features: int = 20
    days: int = 1
    is_advised: bool = False
    """It has UUIDs, four weeks of reference and a day to come, in place of integers, a day and six hours."""

    @property
    def reference(self):
        return ADVISED_REFERENCE if self.is_advised else REFERENCE

    @property
    def id(self):
        return "uuid" if self.is_advised else "id"

    @property
    def numeric(self):
        return [f"x{n}" for n in range(round(0.7 * self.features))]

    @property
    def categorical(self):
        return [f"c{n}" for n in range(self.features - len(self.numeric))]

    @property
    def name(self):
        """Changes with the SQL, so that a cache is never stale."""
        recipe = "".join(self.parts.values()) + self.reviews_sql("")
        return f"rows_{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"

    @property
    def parts(self):
        """DuckDB queries. Values are hashes of the id, so they do not depend on threads."""
        past = self.daily_rows * self.days
        last_day = self.reference_rows + past - self.daily_rows
        shift = f"{SHIFT} * (range >= {last_day})::INT" if self.is_advised else SHIFT
        coming = DAY if self.is_advised else RECHECK
        return {
            "1-reference": self._rows(0, self.reference_rows, *self.reference, shift=0),
            "2-current": self._rows(self.reference_rows, past, NOW - self.days * DAY, NOW, shift=shift),
            "3-coming": self._rows(
                self.reference_rows + past, self.daily_rows * coming // DAY, NOW, NOW + coming
            ),
        }

    def _rows(self, first_id, count, start, end, shift=SHIFT):
        features = [
            f"round({_NUMERIC_SHAPES[n % 5].format(u=uniform(n))}, 4) AS {name}"
            for n, name in enumerate(self.numeric)
        ] + [
            f"'value_' || floor({_CATEGORY_COUNTS[n % 6]} * {uniform(500 + n)} ^ 2)::INT AS {name}"
            for n, name in enumerate(self.categorical)
        ]
        microseconds = f"{start * 10**6} + floor((id - {first_id}) * ({end - start}e6 / {count}))::BIGINT"
        ids = "id, md5(id::VARCHAR)::UUID AS uuid" if self.is_advised else "id"
        return f"""
            SELECT {ids}, make_timestamptz({microseconds}) AS created_at, {", ".join(features)},
                round({uniform(900)}, 4) AS score,
                {uniform(900)} > 0.5 AS decision,
                {uniform(900)} > 0.55 AS challenger,
                'v' || id % 3 AS version,
                ceil(-300 * ln({uniform(901)}))::INT AS latency_ms,
                CASE WHEN {uniform(902)} < 0.001 THEN 500 ELSE 200 END AS status
            FROM (SELECT range AS id, {shift} AS shift FROM range({first_id}, {first_id + count}))"""

    def reviews_sql(self, predictions):
        """One prediction in ten is reviewed, within two hours."""
        return f"""
            SELECT {self.id}, created_at + to_seconds(7200 * {uniform(903)}) AS reviewed_at,
                {uniform(904)} < score AS answer
            FROM '{predictions}' WHERE {uniform(905)} < 0.1 ORDER BY reviewed_at"""


def monitor(workload, predictions, reviews, watching, window_days=1):
    """A monitor's settings. `watching` is `features`, `labels`, or labels with `slices` or `everything`."""
    start, end = workload.reference
    settings = {
        "predictions": {**predictions, "id": workload.id, "time": "created_at"},
        "reference": {"start": format_instant(start), "end": format_instant(end)},
        "window": f"{window_days}d",
        "features": dict.fromkeys(workload.numeric, "numeric")
        | dict.fromkeys(workload.categorical, "categorical"),
    }
    if watching != "features":
        settings |= {
            "outputs": {"decision": "categorical"},
            "labels": {**reviews, "time": "reviewed_at", "compare": {"decision": "answer"}},
            "slo": {"agreement": 0.7},
        }
    if watching == "slices":
        # This column has 20 values.
        settings["slices"] = settings["slo"]["by"] = workload.categorical[4:5] or workload.categorical[:1]
    if watching == "everything":
        settings["predictions"]["version"] = "version"
        settings["labels"]["positive"] = True
        settings["features"] |= {
            name: {"type": "numeric", "min": -5, "max": 500} for name in workload.numeric
        }
        settings["slo"] |= {
            "recall": 0.7,
            "precision": 0.7,
            "success": 0.995,
            "latency": {"under": "2s", "objective": 0.95},
        }
        settings |= {
            "outputs": {"decision": {"type": "categorical", "challenger": "challenger"}, "score": "numeric"},
            "shares": {"flagged": "decision"},
            "score": {"column": "score", "positive": True},
            "slices": workload.categorical[:2],
            "service": {"latency": {"column": "latency_ms", "unit": "ms"}, "error": "status >= 500"},
            "measures": {"total_variation": "tests.benchmarks.ours:total_variation"},
        }
    return settings
