"""The set-up that the manual advises, beside NannyML."""

from dataclasses import replace
from operator import itemgetter
from statistics import mean, median

from tests.benchmarks.bench import ADVISED
from tests.benchmarks.measuring import duration, memory, table
from tests.benchmarks.ours import SETTLING_MINUTES
from tests.benchmarks.targets import COLUMNS, FIRST_FLOOR, LATER_FLOOR, RUNS, at_most, faster, slower

MINUTES_IN_A_DAY = 24 * 60
SLICED_MINUTES = 120


def advised(bench):
    turns = [
        (bench.peer("nannyml", ADVISED), bench.first_refresh(ADVISED), bench.floor(ADVISED))
        for _ in range(RUNS)
    ]
    theirs, ours, floors = zip(*turns, strict=True)
    peers = [peer.result for peer in theirs]
    first = median(each.result["first"] for each in ours)
    day = bench.refreshes(ADVISED, MINUTES_IN_A_DAY)
    result = day.result
    peer = f"NannyML {peers[0]['version']}"
    reference_rows = bench.workload(ADVISED).reference_rows
    fetched = "Times that a reference row is fetched"
    times = "{:.2f}".format
    their_first = median(each["first"] for each in peers)
    their_later = median(each["later"][0] for each in peers)
    least_first = median(floor["first"] for floor in floors)
    least_later = median(floor["later"] for floor in floors)
    rows = [
        faster("First refresh", first, peer, their_first, 4),
        faster(FIRST_FLOOR, least_first, peer, their_first, 4),
        faster("Later refresh", mean(result["later"]), peer, their_later, 10),
        faster(LATER_FLOOR, least_later, peer, their_later, 10),
        at_most(f"{fetched}, at the start", result["reference_rows_at_start"] / reference_rows, 1.3, times),
        at_most(f"{fetched}, in a quiet day", result["reference_rows_later"] / reference_rows, 0, times),
        at_most("Peak memory in that day", day.megabytes, 300, memory),
        ["NannyML's peak memory", memory(theirs[0].megabytes), "", "", "", ""],
    ]
    spans = ("the first refresh", f"the first {SETTLING_MINUTES} minutes", "the first day")
    for span, (own, database) in zip(spans, result["cpu"], strict=True):
        rows.append([f"CPU for {span}", duration(own), f"PostgreSQL, {duration(database)}", "", "", ""])
    table(
        "As the manual advises",
        f"PostgreSQL, 20 features, {bench.rows(ADVISED):,} rows a day, UUID ids, four weeks of reference, a "
        f"tenth reviewed in their own table, and `slo.agreement`. First refreshes and NannyML's times are "
        f"medians of {RUNS} runs, taken in turns. A later refresh is the mean of a day's, a minute apart.",
        COLUMNS,
        rows,
    )


def slices(bench):
    sliced = replace(ADVISED, watching="slices")
    turns = [
        [bench.first_refresh(case, SLICED_MINUTES).result for case in (ADVISED, sliced)] for _ in range(RUNS)
    ]
    rows = []
    for what, seconds_of in (("First", itemgetter("first")), ("Later", lambda result: mean(result["later"]))):
        without, with_slices = (median(map(seconds_of, results)) for results in zip(*turns, strict=True))
        rows.append(slower(f"{what} refresh", with_slices, "without the slice", without, 1.5))
    table(
        "With a slice of 20 values",
        f"The advised set-up with `slices` and `slo.by`. Times are medians of {RUNS} runs, taken in turns. A "
        f"later refresh is the mean of {SLICED_MINUTES}.",
        COLUMNS,
        rows,
    )
