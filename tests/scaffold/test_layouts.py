"""On each platform's log, `init` with no edit writes a quiet config that tells of a seeded fault."""

import base64
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.watching import DAY, MONDAY, Metrics, instants, spread

BROKEN, END = MONDAY + 9 * DAY, MONDAY + 11 * DAY
TIMES = spread(11 * 510, MONDAY, END)
WORDS = ["where", "is", "my", "order", "cancel", "refund", "invoice", "late", "please", "help", "today"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def write_lines(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def initialised(run, *arguments):
    ran = run("init", *arguments)
    assert ran.code == 0, ran.err
    (monitor,) = yaml.safe_load(Path("drift.yml").read_text())["monitors"].values()
    return monitor


def alerts(run):
    """Return the metrics after the fault, having seen that nobody was told anything before it."""
    assert Metrics(run("metrics", at=BROKEN).out).messages == set()
    return Metrics(run("metrics", at=END).out)


def drifted(metrics):
    return {name for name, level in metrics.by("feature", "level").items() if level == 2}


def applicants(random, at, count):
    """From the fault on, incomes are in cents."""
    factor = 100 if at > BROKEN else 1
    return [
        {
            "age": int(random.integers(18, 70)),
            "income": int(random.lognormal(10, 0.5)) * factor,
            "city": "ab"[n % 2],
        }
        for n in random.integers(0, 2, count)
    ]


def sentence(random, at=0):
    """From the fault on, each is far longer."""
    return " ".join(random.choice(WORDS, random.integers(6, 15) * (8 if at > BROKEN else 1)))


def as_lists(rows):
    return [list(row.values()) for row in rows]


def as_csv(rows):
    return "".join(",".join(map(str, values)) + "\n" for values in as_lists(rows))


def captured(at, number, request, response, encoding):
    def part(mode, text):
        data = base64.b64encode(text.encode()).decode() if encoding == "BASE64" else text
        return {"observedContentType": "text/plain", "mode": mode, "data": data, "encoding": encoding}

    return {
        "captureData": {"endpointInput": part("INPUT", request), "endpointOutput": part("OUTPUT", response)},
        "eventMetadata": {"eventId": f"e{number}", "inferenceId": f"i{number}", "inferenceTime": iso(at)},
        "eventVersion": "0",
    }


@pytest.mark.parametrize(
    ("encoding", "spell", "income"),
    [
        ("CSV", as_csv, "input.1"),
        ("CSV", lambda rows: as_csv(rows).replace(",a", ',"a, north"'), "input.1"),
        ("BASE64", as_csv, "input.1"),
        ("JSON", lambda rows: json.dumps({"instances": rows}), "input.income"),
        ("BASE64", lambda rows: "\n".join(map(json.dumps, rows)), "input.income"),
    ],
    ids=["csv", "quoted csv", "base64 csv", "json", "base64 lines"],
)
def test_sagemaker(run, random, encoding, spell, income):
    records = []
    for number, at in enumerate(TIMES):
        rows = applicants(random, at, 1 + number % 2)
        answers = "\n".join(f"{random.normal(300, 20):.1f}" for _ in rows)
        records.append(captured(at, number, spell(rows), answers, encoding))
    write_lines("capture/2026/03/a.jsonl", records)
    monitor = initialised(run, "capture")
    assert (len(monitor["features"]), monitor["outputs"]) == (3, {"output": "numeric"})
    metrics = alerts(run)
    assert drifted(metrics) == {income} and metrics.messages
    assert metrics("window_rows") == pytest.approx(765, abs=1)


def test_sagemakers_ground_truth(run, random):
    records, truths, agreed = [], {}, []
    for number, at in enumerate(TIMES):
        scores = random.random(1 + number % 2).round(3)
        wrong = random.random(len(scores)) < (0.5 if at > BROKEN else 0.05)
        answers = json.dumps({"predictions": [{"score": score} for score in scores]})
        records.append(captured(at, number, as_csv(applicants(random, 0, len(scores))), answers, "CSV"))
        labels = "\n".join(str(int(label)) for label in (scores >= 0.5) ^ wrong)
        truth = {
            "groundTruthData": {"data": labels, "encoding": "CSV"},
            "eventMetadata": {"eventId": f"i{number}"},
        }
        truths.setdefault(f"{datetime.fromtimestamp(at, UTC):%Y/%m/%d/%H}", []).append(truth)
        agreed += list(~wrong) if at >= END - DAY else []
    write_lines("capture/a.jsonl", records)
    for hour, lines in truths.items():
        write_lines(f"ground-truth/{hour}/truth.jsonl", lines)
    monitor = initialised(run, "capture")
    assert monitor["labels"]["compare"] == {"prediction": "label"}
    assert monitor["score"] == {"column": "probability", "positive": True}
    metrics = alerts(run)
    assert metrics("agreement_ratio", window="main") == pytest.approx(np.mean(agreed), abs=0.02)
    assert {name for name, _ in metrics.messages} == {"QualityAtRisk"}


DATABRICKS_NAMES = {
    "legacy": ("databricks_request_id", "timestamp_ms", "execution_time_ms"),
    "gateway": ("databricks_request_id", "request_time", "execution_duration_ms"),
}
BODIES = [
    lambda rows: {"dataframe_records": rows},
    lambda rows: {"dataframe_split": {"columns": list(rows[0]), "data": as_lists(rows)}},
    lambda rows: {"inputs": {name: [row[name] for row in rows] for name in rows[0]}},
]


def inference_table(random, kind, requests, responses):
    request_id, time, latency = DATABRICKS_NAMES[kind]
    times = (TIMES * 1000).astype(int) if kind == "legacy" else instants(TIMES).astype("datetime64[us]")
    columns = {
        request_id: [f"r{number}" for number in range(len(TIMES))],
        time: times,
        latency: random.integers(10, 90, len(TIMES)),
        "status_code": 200,
        "sampling_fraction": 1.0,
        "request": list(map(json.dumps, requests)),
        "response": list(map(json.dumps, responses)),
        "requester": random.choice(["batch", "web"], len(TIMES)),
    }
    return pd.DataFrame(columns | ({"served_entity_id": "e1"} if kind == "gateway" else {}))


@pytest.mark.parametrize("kind", DATABRICKS_NAMES)
def test_databricks_with_clients_that_send_different_shapes(run, random, kind):
    requests = [BODIES[number % 3](applicants(random, at, 3)) for number, at in enumerate(TIMES)]
    responses = [{"predictions": random.integers(0, 2, 3).tolist()} for _ in TIMES]
    pytest.importorskip("deltalake").write_deltalake(
        "payload", inference_table(random, kind, requests, responses)
    )
    monitor = initialised(run, "payload")
    assert monitor["features"] == {
        "input.age": "numeric",
        "input.income": "numeric",
        "input.city": "categorical",
    }
    assert monitor["service"] == {
        "latency": {"column": "latency_ms", "unit": "ms"},
        "error": "status_code >= 500",
    }
    metrics = alerts(run)
    assert (drifted(metrics), metrics("window_rows")) == ({"input.income"}, 1530)
    assert metrics("missing_ratio", feature="input.age") == 0


def test_a_request_in_a_new_shape_is_missing_and_not_left_out(run, random):
    requests = [BODIES[0](applicants(random, 0, 1)) for _ in TIMES]
    table = inference_table(random, "legacy", requests, [{"predictions": [n % 2]} for n in range(len(TIMES))])
    table[TIMES < BROKEN].to_parquet("p.parquet")
    initialised(run, "p.parquet")
    table.loc[TIMES > BROKEN, "request"] = '{"rows": [[1, 2]]}'
    table.to_parquet("p.parquet")
    metrics = alerts(run)
    assert metrics("missing_ratio", feature="input.age") == 1 and metrics.messages


def completions(random):
    for number, at in enumerate(TIMES):
        question = sentence(random, at)
        said = question if number % 2 else [{"type": "text", "text": question}]
        turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": said}]
        choice = {"message": {"role": "assistant", "content": sentence(random)}, "finish_reason": "stop"}
        usage = {"completion_tokens": int(random.integers(9, 99))}
        yield (
            {"model": "m", "messages": turns},
            {"id": f"c{number}", "created": int(at), "choices": [choice], "usage": usage},
        )


@pytest.mark.parametrize("shape", ["nested", "flat", "databricks"])
def test_chat_completions(run, random, shape):
    pairs = list(completions(random))
    if shape == "databricks":
        inference_table(random, "gateway", *zip(*pairs, strict=True)).to_parquet(name := "chats.parquet")
    else:
        records = (
            sent | got if shape == "flat" else {"request": sent, "response": got} for sent, got in pairs
        )
        write_lines(name := "chats.jsonl", records)
    monitor = initialised(run, name)
    assert (monitor["features"], monitor["outputs"]["answer_text"]) == ({"question_text": "text"}, "text")
    metrics = alerts(run)
    assert (drifted(metrics), len(metrics.messages)) == ({"question_text"}, 1)


def by_name(random, names):
    """Yield each score of each prediction. From the fault on, the first kind is half as often good."""
    for number, at in enumerate(TIMES):
        yield number, at + 60, names[0], float(random.random() < (0.45 if at > BROKEN else 0.9))
        yield number, at + 60, names[1], round(random.random() / 10, 3)


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_phoenix(run, random, database):
    """The tables have the columns and values that Phoenix 20.26 writes, but for some that nothing reads."""
    count = len(TIMES)
    texts = [{"input": {"value": sentence(random)}, "output": {"value": sentence(random)}} for _ in TIMES]
    database.load("projects", {"id": [1, 2], "name": ["default", "support-bot"]})
    database.load(
        "traces", {"id": np.arange(count), "project_rowid": [2] * count, "start_time": instants(TIMES)}
    )
    spans = {
        "id": np.arange(2 * count),
        "trace_rowid": np.tile(np.arange(count), 2),
        "parent_id": [None] * count + ["a1"] * count,
        "name": ["answer"] * count + ["ChatCompletion"] * count,
        "start_time": instants(np.tile(TIMES, 2)),
        "end_time": instants(np.tile(TIMES, 2) + random.uniform(1, 2, 2 * count)),
        "attributes": list(map(json.dumps, texts * 2)),
        "status_code": ["OK"] * 2 * count,
        "cumulative_llm_token_count_prompt": random.integers(9, 99, 2 * count),
        "cumulative_llm_token_count_completion": random.integers(9, 99, 2 * count),
    }
    database.load("spans", spans, {"attributes": "jsonb"} if database.engine == "postgres" else None)
    numbers, times, names, scores = zip(*by_name(random, ("correctness", "toxicity")), strict=True)
    annotations = {
        "id": np.arange(len(numbers)),
        # The second kind is said of the inner span.
        "span_rowid": np.add(numbers, count * (np.array(names) == "toxicity")),
        "name": names,
        "label": [None] * len(names),
        "score": scores,
        "annotator_kind": ["LLM"] * len(names),
        "created_at": instants(times),
    }
    database.load("span_annotations", annotations)
    for table, column in (
        ("spans", "id"),
        ("spans", "trace_rowid"),
        ("traces", "id"),
        ("span_annotations", "span_rowid"),
    ):
        database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
    database.execute("ANALYZE")
    monitor = initialised(run, database.url)
    assert monitor["features"] == {"input": "text", "input_tokens": "numeric"}
    assert monitor["ratings"].keys() == {"correctness", "toxicity"} and "labels" not in monitor
    assert monitor["ratings"]["toxicity"]["lower_is_better"]
    metrics = alerts(run)
    assert metrics("window_rows") == 510
    assert ["correctness" in subject for _, subject in metrics.messages] == [True]


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_mlflow(run, random, database):
    """The tables have the columns and values that MLflow 3.19 writes, but for some that nothing reads."""
    count = len(TIMES)
    database.load("experiments", {"experiment_id": [0, 1], "name": ["Default", "support-bot"]})
    traces = {
        "request_id": [f"tr-{number:032x}" for number in range(count)],
        "experiment_id": [1] * count,
        "timestamp_ms": (TIMES * 1000).astype(int),
        "execution_time_ms": random.integers(100, 900, count),
        "status": ["OK"] * count,
        "request_preview": [json.dumps({"question": sentence(random, at)}) for at in TIMES],
        "response_preview": [json.dumps(sentence(random)) for _ in TIMES],
    }
    database.load("trace_info", traces)
    numbers, times, names, scores = zip(*by_name(random, ("helpful", "relevance")), strict=True)
    assessments = {
        "assessment_id": [f"a-{number}" for number in range(len(numbers))],
        "trace_id": [traces["request_id"][number] for number in numbers],
        "name": names,
        "assessment_type": ["feedback"] * len(names),
        "value": [json.dumps(bool(score) if row % 2 == 0 else score) for row, score in enumerate(scores)],
        "created_timestamp": (np.array(times) * 1000).astype(int),
        "valid": [True] * len(names),
    }
    database.load("assessments", assessments)
    for table, column in (("trace_info", "request_id"), ("assessments", "trace_id")):
        database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
    database.execute("ANALYZE")
    monitor = initialised(run, database.url, "--table", "trace_info")
    assert (monitor["features"], monitor["outputs"]) == ({"input.question": "text"}, {"output": "text"})
    assert monitor["ratings"].keys() == {"helpful", "relevance"}
    metrics = alerts(run)
    subjects = " ".join(subject for _, subject in metrics.messages)
    assert "helpful" in subjects and "relevance" not in subjects
    assert drifted(metrics) == {"input.question"}
