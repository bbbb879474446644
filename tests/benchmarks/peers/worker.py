"""A peer's side of a measurement, run in the peer's own environment: worker.py PEER JOB_JSON.

Each gets the measures that all three tools have: KS, Wasserstein and JS for numbers, chi-square and JS for
categories. Rows come by COPY and Arrow's CSV reader, so that no Python object is made for a value.

On the advised set-up, NannyML fetches through connectorx, and runs its default methods and accuracy
on daily chunks.
"""

import io
import json
import os
import sys
import time
import timeit
import warnings
from importlib.metadata import version
from statistics import median

# Both peers would report their use.
os.environ.update(DO_NOT_TRACK="1", NML_DISABLE_USAGE_LOGGING="1")

LATER_PASSES = 5


def fetch(place, job):
    import psycopg
    from pyarrow import csv, parquet

    columns = job["numeric"] + job["categorical"]
    if "file" in place:
        return parquet.read_table(place["file"], columns=columns).to_pandas(strings_to_categorical=True)
    select = f"""SELECT {", ".join(columns)} FROM {place["table"]}
        WHERE created_at >= to_timestamp({place["start"]}) AND created_at < to_timestamp({place["end"]})"""
    text = io.BytesIO()
    command = f"COPY ({select}) TO STDOUT (FORMAT csv, HEADER)"
    with psycopg.connect(place["url"]) as connection, connection.cursor().copy(command) as copy:
        for block in copy:
            text.write(block)
    text.seek(0)
    return csv.read_csv(text).to_pandas(strings_to_categorical=True)


def nannyml(reference, job):
    """Learns the reference. Returns what compares a window with it, and gives x0's Wasserstein distance."""
    from nannyml import UnivariateDriftCalculator

    calculator = UnivariateDriftCalculator(
        column_names=job["numeric"] + job["categorical"],
        treat_as_categorical=job["categorical"],
        continuous_methods=["kolmogorov_smirnov", "wasserstein", "jensen_shannon"],
        categorical_methods=["chi2", "jensen_shannon"],
        chunk_number=1,
    ).fit(reference)
    return lambda current: calculator.calculate(current).to_df()["x0", "wasserstein", "value"].iloc[-1]


def evidently(reference, job):
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import ValueDrift

    definition = DataDefinition(numerical_columns=job["numeric"], categorical_columns=job["categorical"])
    methods = {
        "numeric": ("wasserstein", "ks", "jensenshannon"),
        "categorical": ("chisquare", "jensenshannon"),
    }
    report = Report(
        [ValueDrift(column=name, method=m) for kind in methods for name in job[kind] for m in methods[kind]]
    )
    learned = Dataset.from_pandas(reference, data_definition=definition)

    def compare(current):
        result = report.run(Dataset.from_pandas(current, data_definition=definition), learned)
        return result.dict()["metrics"][0]["value"]

    return compare


def measure(learn, job):
    started = time.perf_counter()
    compare = learn(fetch(job["reference"], job), job)
    learned = time.perf_counter()
    current = fetch(job["current"], job)
    fetched = time.perf_counter()
    distance = float(compare(current))
    ended = time.perf_counter()
    return {
        "first": ended - started,
        # A peer keeps its reference, and reads the whole window again at every refresh.
        "later": [ended - learned],
        "fetch": fetched - learned,
        "rows": len(current),
        "wasserstein": distance,
    }


def fetch_with_reviews(place, job):
    import connectorx

    columns = ", ".join([*job["numeric"], *job["categorical"], "created_at", "score", "decision", "answer"])
    start, end = (f"to_timestamp({place[side]})" for side in ("start", "end"))
    now = f"to_timestamp({job['current']['end']})"
    select = f"""SELECT {columns} FROM {place["table"]} p
        LEFT JOIN {place["reviews"]} r ON r.uuid = p.uuid AND reviewed_at < {now}
        WHERE created_at >= {start} AND created_at < {end}"""
    rows = connectorx.read_sql(place["url"], select, return_type="arrow").to_pandas(
        strings_to_categorical=True
    )
    reviewed = rows.loc[rows["answer"].notna(), ["created_at", "score", "decision", "answer"]]
    return rows, reviewed.astype({"decision": int, "answer": int})


def measure_advised(job):
    from nannyml import PerformanceCalculator, UnivariateDriftCalculator

    daily = {"timestamp_column_name": "created_at", "chunk_period": "D"}
    started = time.perf_counter()
    reference, reviewed = fetch_with_reviews(job["reference"], job)
    drift = UnivariateDriftCalculator(
        column_names=job["numeric"] + job["categorical"], treat_as_categorical=job["categorical"], **daily
    ).fit(reference)
    quality = PerformanceCalculator(
        metrics=["accuracy"],
        y_true="answer",
        y_pred="decision",
        y_pred_proba="score",
        problem_type="classification_binary",
        **daily,
    ).fit(reviewed)

    def calculate():
        current, reviewed = fetch_with_reviews(job["current"], job)
        distance = drift.calculate(current).to_df()["x0", "jensen_shannon", "value"].iloc[-1]
        agreement = quality.calculate(reviewed).to_df()["accuracy", "value"].iloc[-1]
        return {"rows": len(current), "js": float(distance), "agreement": float(agreement)}

    found = calculate()
    first = time.perf_counter() - started
    return {
        "first": first,
        "later": [median(timeit.repeat(calculate, repeat=LATER_PASSES, number=1))],
        **found,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, jobs = sys.argv[1], json.loads(sys.argv[2])
    learn = {"nannyml": nannyml, "evidently": evidently}[peer]
    results = [measure_advised(job) if job["is_advised"] else measure(learn, job) for job in jobs]
    print(json.dumps({**results[-1], "version": version(peer)}))
