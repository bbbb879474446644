import io
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from drift_exporter.cli.opening import open_monitors
from drift_exporter.errors import InputError
from drift_exporter.monitor import chunks, messages
from drift_exporter.monitor.signal import Series
from drift_exporter.serve.exposition import HEALTH
from drift_exporter.sources.source import SqlSource
from drift_exporter.streams import LABELS
from drift_exporter.tools.replay.backfill import Backfill, Stretch, play
from tests.replay.running import day, run
from tests.stack import processes
from tests.watching import DAY, HOUR, MONDAY, Metrics, metrics_at


def samples(text):
    """Parsed strictly, so series that interleave or go back in time are refused."""
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


@pytest.mark.slow
def test_a_replay_is_what_a_live_exporter_publishes(eventful, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_STEPS_AT_ONCE", 37)
    times = [MONDAY + 5 * DAY + hours * HOUR for hours in (0, 11, 36, 53, 74, 83)]
    with open_monitors(eventful) as (monitor,):
        history, out = Backfill(io.BytesIO(), {}), io.BytesIO()
        history.add("shop", play(monitor, times[0], times[-1]), [0], times[-1])
        history.write(out)
    replayed = defaultdict(dict)
    kept = (
        line
        for line in out.getvalue().decode().splitlines()
        if line[0] == "#" or int(line.split()[-1]) in times
    )
    for sample in samples("\n".join(kept) + "\n"):
        if sample.name not in HEALTH:
            replayed[int(float(sample.timestamp))][sample.name, *sorted(sample.labels.items())] = sample.value

    seen = set()
    with open_monitors(eventful) as (monitor,):
        monitor.retune(monitor.settings, recheck=30 * DAY)
        for time in times:
            live = metrics_at(monitor, time)
            unworded = {*HEALTH, *messages.METRICS}
            assert replayed[time] == pytest.approx(
                {k: v for k, v in live.of_the_data.items() if k[0] not in unworded}
            )
            seen |= {name for name, _ in live.findings}
    assert {"SLOBreach", "FeatureDrift", "InputDrift"} <= seen


@pytest.mark.slow
def test_a_replay_reads_each_step_once_and_forgets_those_behind_it(eventful, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_STEPS_AT_ONCE", 48)
    count, read = SqlSource.count_steps, defaultdict(list)

    def counted(source, rows, breakdowns, *more, **options):
        read[rows.kind, breakdowns[0]].append((rows.start, rows.end))
        return count(source, rows, breakdowns, *more, **options)

    monkeypatch.setattr(SqlSource, "count_steps", counted)
    with open_monitors(eventful) as (opened,):
        monitor = opened.altered(learns_limits=False)
        timeline = monitor.timeline_at(MONDAY + 10 * DAY)
        for _ in play(monitor, MONDAY + 2 * DAY, MONDAY + 10 * DAY):
            pass
        # The page outlasts a chunk, so the window before it is read again, for the warnings that stood then.
        again = [b for ranges in read.values() for a, b in pairwise(sorted(ranges)) if a[1] > b[0]]
        assert len(again) == 1
        assert again[0][1] - again[0][0] <= DAY
        read.clear()
        timeline.tally_of(LABELS.detail, "agreement", timeline.windows(np.array([MONDAY + 3 * DAY])).steps)
    assert read


def test_history_loads_and_has_no_gaps(eventful, tmp_path, start_prometheus):
    start, end, path = MONDAY + 8 * DAY, MONDAY + 8 * DAY + 3 * HOUR, tmp_path / "history.txt"
    run("backfill", "-c", eventful, "--start", day(8), "--end", day(8.125), "--output", path)
    promtool = processes.require("promtool", "apt-get install prometheus")
    processes.run([promtool, "tsdb", "create-blocks-from", "openmetrics", path, tmp_path / "data"])
    prometheus = start_prometheus({}, "--storage.tsdb.retention.time=100y", data=tmp_path / "data")
    for expression in ("drift_up == 1", "drift_stale == 0", 'drift_finding{finding="SLOBreach"} == 1'):
        (series,) = prometheus.query(expression, start=start, end=end, step=60)
        assert len(series["values"]) == 181
        assert {"job": "drift-exporter", "instance": "backfill"}.items() <= series["metric"].items()


@pytest.mark.parametrize(("when", "is_breached"), [(4, False), (8, True)])
def test_history_has_the_routing_series_of_a_live_exporter(staging, when, is_breached):
    names = "drift_links_info", "drift_monitor_labels", "drift_finding_labels"
    target = {"job": "drift-exporter", "instance": "backfill"}
    live = Metrics(run("metrics", "-c", staging, "--at", day(when))).samples
    history = run("backfill", "-c", staging, "--start", day(when - 1), "--end", day(when), "--every", "1h")
    replayed = [sample for sample in samples(history) if float(sample.timestamp) == MONDAY + when * DAY]

    def routing(found):
        return {
            (sample.name, frozenset((sample.labels | target).items()), sample.value)
            for sample in found
            if sample.name in names
        }

    assert routing(replayed) == routing(live)
    owner = target | {"monitor": "shop", "team": "support", "page": "false"}
    assert ("drift_monitor_labels", frozenset(owner.items()), 1) in routing(replayed)
    breach = owner | {"finding": "SLOBreach", "subject": "agreement"}
    assert (("drift_finding_labels", frozenset(breach.items()), 1) in routing(replayed)) == is_breached


def test_awkward_labels_stay_text_and_undefined_values_are_left_out():
    name, history, out = 'a"b\\c\né', Backfill(io.BytesIO(), {}), io.BytesIO()
    first = Stretch(np.array([10, 20]), [Series("drift_version_rows", (name,), [1, np.nan])])
    second = Stretch(np.array([30]), [Series("drift_up", (), True), Series("drift_version_rows", (name,), 3)])
    history.add("m", [first, second], [0, 5], 30)
    history.write(out)
    found = [(s.labels.get("version"), s.value, float(s.timestamp)) for s in samples(out.getvalue().decode())]
    assert found == [(None, 1, 30), (name, 1, 10), (name, 1, 15), (name, 3, 30)]


def test_a_failure_leaves_the_old_file(eventful, tmp_path):
    (path := tmp_path / "history.txt").write_text("old")
    printed = run("backfill", "-c", eventful, "--start", day(-3), "--end", day(-2), "-o", path, exit_code=2)
    assert "the reference is empty" in printed
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        (day(5), day(4), "--end must be after --start"),
        (day(5), "2999-01-01", "--end is yet to come"),
        (day(5.01), day(5.02), "none of shop's steps of 1h ends in this period"),
        ("1800-01-01", day(5), "the most is 1,000,000"),
    ],
)
def test_a_period_that_cannot_be_played_is_refused(eventful, start, end, message):
    with pytest.raises(InputError, match=message):
        run("backfill", "-c", eventful, "--start", start, "--end", end)
