"""A scrape target whose monitors each show one situation, so that every sentence of the rules is reached."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from drift_exporter.config.values import parse_instant
from drift_exporter.publish.catalog import CATALOG

AWKWARD = "<!channel> & co"
# What would end a code span, a PromQL string or a format, or mention everyone on Mattermost.
AWKWARDER = 'a=`@all` "%s\\'
MORNING = parse_instant("2026-03-10T08:00Z")


class Stage:
    """Only what the catalog holds can be staged."""

    def __init__(self):
        self.registry = CollectorRegistry()
        self._gauges = {
            name: Gauge(name, metric.help, ("monitor", *metric.labels), registry=self.registry)
            for name, metric in CATALOG.items()
        }
        self._monitor = None
        self.published = b""

    def publish(self, withheld=()):
        """Show scrapes all that has been set, but for these findings."""
        lines = generate_latest(self.registry).decode().splitlines(keepends=True)
        kept = (line for line in lines if not any(f'finding="{name}"' in line for name in withheld))
        self.published = "".join(kept).encode()

    def set(self, name, value, *labels):
        self._gauges[f"drift_{name}"].labels(self._monitor, *labels).set(value)

    def on(self, monitor):
        self._monitor = monitor
        return self

    def monitor(self, name, *findings, diagnosis=("healthy", "", ""), reviews=(495, 0.958, 0.936, 0.972)):
        self.on(name)
        for metric, value in {"up": 1, "stale": 0, "window_rows": 1000}.items():
            self.set(metric, value)
        self.set("last_success_timestamp_seconds", MORNING)
        self.set("threshold", 0.95, "confidence", "", "", "")
        self.set("threshold", 30, "min_reviews", "", "", "")
        self.set("diagnosis", 1, *diagnosis)
        for finding in findings:
            self.set("finding", 1, *finding)
        if reviews:
            self.set("agreement_reference_ratio", 0.951)
            self.measured(("reviews", "agreement"), reviews, "main")
            self.slo("agreement", 0.9, main=reviews)

    def measured(self, stems, numbers, *labels):
        names = stems[0], *(f"{stems[1]}{bound}_ratio" for bound in ("", "_lower", "_upper"))
        for name, value in zip(names, numbers, strict=True):
            self.set(name, value, *labels)

    def slo(self, name, objective, **windows):
        self.set("slo_objective_ratio", objective, name)
        for window, numbers in windows.items():
            self.measured(("slo_events", "slo"), numbers, name, window)

    def slice(self, name, value, numbers):
        self.measured(("slice_reviews", "slice_agreement"), numbers, name, value, "main")

    def moved(self, column, psi=None, what=None, before=None, now=None):
        self.set("level", 2, *column)
        if psi:
            self.set("psi", psi, *column)
            self.set("p_value", 5e-34, *column, "chi2")
            self.set("change_value", before, *column, what, "reference")
            self.set("change_value", now, *column, what, "current")


def _drift(stage):
    stage.monitor(
        "french", ("InputDrift", "inputs"), ("FeatureDrift", "language"), diagnosis=("harmless", "", "")
    )
    stage.moved(("input", "language", "inputs"), 0.343, AWKWARD, 0.054, 0.249)
    stage.moved(("input", "message_chars", "inputs"), 0.25, "median", 225, 178.5)
    stage.moved(("input", "text", "inputs"))

    stage.monitor("noted", ("FeatureDrift", "language"), ("TooLittleData", "reviews"))

    moved = ("OutputDrift", "outputs"), ("ShareShift", "needs_human")
    stage.monitor("decisions", *moved, diagnosis=("unverified", "", ""), reviews=None)
    for number in range(5):
        stage.moved(("output", f"price{number}", "outputs"), 1 + number, "03: 120 to 180", 0.1, 0.5)
    for bound, value in {"": 0.4, "_lower": 0.37, "_upper": 0.431, "_reference": 0.25}.items():
        stage.set(f"share{bound}_ratio", value, "needs_human")

    stage.monitor("broken", ("DataQuality", "intake"))
    total = "input", "order_total", "intake"
    stage.set("column_usable", 0, "input", "country", "intake")
    stage.set("bad_values", 1, *total, "missing")
    stage.set("bad_values_reference_ratio", 0, *total, "missing")
    stage.set("missing_ratio", 0.4, *total)


def _quality(stage):
    stage.monitor(
        "sliced", ("QualityAtRisk", f"language={AWKWARDER}"), diagnosis=("slice_fell", "language", AWKWARDER)
    )
    stage.slice("language", AWKWARDER, (60, 0.5, 0.377, 0.623))

    reasons = "slow_burn", "expected", "roc_auc", "error_rate", "version=v7"
    stage.monitor("risky", *(("QualityAtRisk", reason) for reason in reasons))
    stage.slo("agreement", 0.9, slow=(3400, 0.895, 0.884, 0.905))
    stage.set("expected_agreement_ratio", 0.88)
    stage.set("quality", 0.91, "roc_auc", "late", "reference")
    stage.set("quality", 0.85, "roc_auc", "late", "current")
    stage.set("detector_last_event_timestamp_seconds", MORNING, "adwin")

    stage.monitor("battery", ("ConceptDrift", "labels"), diagnosis=("answers_changed", "product", "battery"))
    stage.set("p_value", 1e-9, "input", "product", "inputs", "concept")
    stage.set("distance", 0.11, "input", "product", "inputs", "concept")

    stage.monitor("unreviewed", ("LabelsStalled", "labels"))
    stage.set("newest_review_timestamp_seconds", MORNING)
    stage.set("expect_every_seconds", 4 * 86400, "labels")
    stage.set("matured_coverage_ratio", 0.5, "reference")
    stage.set("matured_coverage_ratio", 0.1, "current")
    stage.set("slo_events", 12, "recall", "slow")

    stage.set("evidence_age_seconds", 8 * 86400 + 10)

    stage.monitor("weekly", ("MonitorBlind", "ambiguous_labels"), reviews=None)
    stage.monitor("purged", ("MonitorBlind", "no_reference"))
    stage.monitor("shrunk", ("MonitorBlind", "reference_shrank"))
    stage.set("reference_rows", 10)

    stage.monitor("thin", ("MonitorBlind", "too_few_rows"))
    stage.set("window_rows", 350)
    stage.set("threshold", 500, "min_rows", "", "", "")

    stage.monitor("silent", ("MonitorBlind", "no_rows"), ("LabelsStalled", "labels"))
    stage.set("newest_row_timestamp_seconds", MORNING)
    stage.set("expect_every_seconds", 7200, "predictions")


def _pages(stage):
    findings = ("SLOBreach", "agreement"), ("InputDrift", "inputs"), ("OutputDrift", "outputs")
    stage.monitor(
        "wrong",
        *findings,
        ("QualityAtRisk", "slow_burn"),
        diagnosis=("weak_slice", "language", AWKWARD),
        reviews=(476, 0.853, 0.818, 0.882),
    )
    stage.slo("agreement", 0.9, fast=(3, 0, 0, 0.56))
    stage.moved(("input", "language", "inputs"), 0.343, AWKWARD, 0.054, 0.249)
    stage.set("disagreement_timestamp_seconds", MORNING, "main", "earliest")
    stage.set("disagreement_timestamp_seconds", MORNING + 82_800, "main", "latest")
    stage.slice("version", "v7", (300, 0.8, 0.75, 0.84))
    stage.slice("version", "v6", (176, 166 / 176, 0.9, 0.97))
    stage.set("version_rows", 1000, "v8")
    stage.set("evidence_age_seconds", 2 * 86400 + 3600)

    stage.monitor("failing", ("SLOBreach", "success"), ("InputDrift", "inputs"))
    stage.slo("success", 0.9995, fast=(9000, 0.9971, 0.9958, 0.998))


def every_situation():
    stage = Stage()
    for add in (_drift, _quality, _pages):
        add(stage)
    for name in ("down_a", "down_b"):
        stage.monitor(name)
        stage.set("up", 0)
    return stage


@contextmanager
def serving(stage):
    """Yields the address to scrape."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.end_headers()
            self.wfile.write(stage.published)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
