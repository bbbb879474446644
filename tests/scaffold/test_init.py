"""`init` on real databases: what it guesses, and that `check` accepts it."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml
from jsonschema import validate
from typer.testing import CliRunner

from drift_exporter.cli.main import app
from drift_exporter.config.loader import load
from drift_exporter.errors import InputError
from drift_exporter.tools.init.origin import Origin
from tests import models

START = datetime(2026, 3, 2, tzinfo=UTC)
DAY = 86400
some_engines = pytest.mark.parametrize("database", ["sqlite", "files", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def init(monkeypatch):
    def init(database, table):
        if database.url:
            monkeypatch.setenv("DATABASE_URL", database.url)
        run("init", *([database.url, "--table", table] if database.url else [database.place(table)["file"]]))
        run("check")
        validate(
            yaml.safe_load(Path("drift.yml").read_text()), json.loads(Path("drift.schema.json").read_text())
        )
        (monitor,) = load(Path("drift.yml")).monitors.values()
        return monitor

    return init


def spread(rows, days):
    return [START + timedelta(days=days * at / rows) for at in range(rows)]


def types(columns):
    return {name: column.type for name, column in columns.items()}


@some_engines
def test_a_help_desk(database, init):
    rows, random = 3000, np.random.default_rng(0)
    tickets = {
        "id": np.arange(rows),
        "updated_at": spread(rows, 11),
        "created_at": spread(rows, 10),
        "email": [f"person{at}@example.org" for at in range(rows)],
        "message": [f"where is my order {at}" for at in range(rows)],
        "language": random.choice(["en", "fr"], rows),
        "chars": random.integers(1, 900, rows),
        "prompt_version": ["v1"] * rows,
        "team": random.choice(["billing", "sales"], rows),
        "needs_human": random.random(rows) < 0.25,
        "confidence": random.random(rows),
        "latency_ms": random.integers(1, 900, rows),
        "status": random.choice([200, 200, 500], rows),
    }
    database.load("tickets", tickets)
    reviewed = {name: tickets[name][::2] for name in ("team", "needs_human")}
    keys = {
        "id": np.arange(rows // 2),
        "ticket_id": tickets["id"][::2],
        "reviewed_at": tickets["updated_at"][::2],
    }
    database.load("ticket_reviews", keys | reviewed)
    database.load("audit_log", {"id": [1], "at": [START], "language": ["en"]})

    monitor = init(database, "tickets")

    predictions, labels = monitor.predictions, monitor.labels
    assert (predictions.id, predictions.time, predictions.version) == (
        ("id",),
        "created_at",
        "prompt_version",
    )
    assert types(monitor.features) == {"message": "text", "language": "categorical", "chars": "numeric"}
    assert types(monitor.outputs) == {
        "team": "categorical",
        "needs_human": "categorical",
        "confidence": "numeric",
    }
    assert list(monitor.shares) == ["needs_human"]
    assert (monitor.score.column, monitor.score.positive) == ("confidence", None)
    assert (monitor.service.latency.column, monitor.service.error) == ("latency_ms", "status >= 500")
    assert (labels.id, labels.time) == (("ticket_id",), "reviewed_at")
    assert {name: pair.label for name, pair in labels.compare.items()} == {name: name for name in reviewed}
    assert monitor.reference.period == (START.timestamp(), START.timestamp() + 7 * DAY)
    assert monitor.window == DAY
    Path("drift.yml").write_text(Path("drift.yml").read_text().replace("# slo:", "slo:"))
    assert load(Path("drift.yml")).monitors["tickets"].slo.agreement == 0.99


@some_engines
def test_json_features_a_probability_and_labels_in_the_same_rows(database, init):
    score = np.random.default_rng(0).random(1500)
    details = [
        json.dumps({"amount": at % 70 * 1.5 if at % 99 else "N/A", "card": "ab"[at % 2]})
        for at in range(1500)
    ]
    payments = {
        "ts": [int(at.timestamp() * 1000) for at in spread(1500, 4)],
        "details": details,
        "score": score,
        "prediction": score > 0.7,
        "label": score > 0.6,
    }
    database.load("payments", payments, {"details": "jsonb"} if database.engine == "postgres" else None)

    monitor = init(database, "payments")

    assert types(monitor.features) == {"details.amount": "numeric", "details.card": "categorical"}
    assert monitor.score.positive == "1"
    assert monitor.labels_are_inline and monitor.labels.compare["prediction"].label == "label"
    assert 'feature="details.card"' in run("metrics", "--at", "2026-03-06")


def test_weekly_batches_of_a_regression(sqlite_database, init):
    price = np.random.default_rng(0).normal(300, 40, 4800)
    times = [START + timedelta(weeks=at // 600) for at in range(4800)]
    sqlite_database.load("quotes", {"scored_at": times, "predicted_price": price, "actual_price": price + 1})

    monitor = init(sqlite_database, "quotes")

    assert monitor.window == 7 * DAY
    assert monitor.reference.end - monitor.reference.start == 42 * DAY
    assert monitor.labels.compare["predicted_price"].within == 10


def test_awkward_names_survive(files_database, init):
    names = ["no", "2024", "a: b # c", 'say "x"', "größe", "two\nlines", "${HOME}", "2026-13-45"]
    columns = {name: ["a", "b"] * 600 for name in names}
    files_database.load(
        "rows", {"Created At": spread(1200, 0.1), "Needs ${HOME}": [True, False] * 600} | columns
    )

    monitor = init(files_database, "rows")

    assert list(monitor.features) == names
    assert monitor.shares["Needs ${HOME}"].sql == '"Needs ${HOME}"'
    assert monitor.window == 3600


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:hunter2@db/app",
        "postgresql://app:12/hunter2@db/app",
        "postgresql://app@db/app?password=hunter2",
        "mssql+pyodbc:///?odbc_connect=PWD%3Dhunter2",
    ],
)
def test_a_url_with_a_secret_is_not_written(url):
    assert Origin.parse(url).url_in(Path()) is None


def test_a_password_reaches_neither_the_config_nor_the_terminal(postgres_database):
    postgres_database.load("rows", {"at": spread(50, 5), "language": ["en", "fr"] * 25})
    url = postgres_database.url + ("&" if "?" in postgres_database.url else "?") + "sslpassword=hunter2"
    said, written = run("init", url), Path("drift.yml").read_text()
    assert "hunter2" not in said + written
    assert "export DATABASE_URL" in said and "${DATABASE_URL}" in written


def test_paths_are_written_for_the_configs_folder(sqlite_database, monkeypatch):
    sqlite_database.load("rows", {"at": spread(1500, 4), "language": ["en", "fr"] * 750})
    monkeypatch.chdir(sqlite_database.path.parent)
    run("init", "sqlite:///data.sqlite", "-c", "elsewhere/drift.yml")
    run("check", "-c", "elsewhere/drift.yml")
    run("init", "data.sqlite")
    assert load(Path("drift.yml")).database.url.get_secret_value() == "sqlite:///data.sqlite"


def test_nothing_is_overwritten():
    Path("out/prometheus").mkdir(parents=True)
    for path in ("drift.yml", "out/prometheus/prometheus.yml"):
        Path(path).write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        run("init", "rows.csv")
    assert "out/prometheus/prometheus.yml, which was there already" in run("init", "--stack", "out")
    assert Path("drift.yml").read_text() == Path("out/prometheus/prometheus.yml").read_text() == "mine"
    for pattern in ("prometheus/rules/*.yml", "alertmanager/alertmanager.yml", "grafana/dashboards/*.json"):
        assert list(Path("out").glob(pattern))


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("a,b\n1,2\n", [], "name it with --time"),
        ("at,b\n", [], "no rows yet"),
        ("at,b\n2026-03-02,1\n", ["--time", "when"], "no column when"),
        ("at,b\n2026-03-02,1\n", ["--table", "rows"], "--table is for a database"),
        ("at,email\n" + "2026-03-02,a@b.org\n2026-03-03,a@b.org\n" * 30, [], "no column to watch"),
        ("at,b\n2026-03-02,1\n2026-03-03,2\n", [], "too few predictions to measure drift: 2 rows"),
        ("at,b\n" + "2026-03-02 10:00:00,1\n2026-03-02 10:02:00,2\n" * 500, [], "as after one load"),
        ("at,b\n2026-03-01,1\n" + "2026-03-02,1\n" * 500, [], "nearly all have the same time"),
        ("at,b\n01/02/2026,1\n", [], "date_format"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(content, arguments, message):
    Path("rows.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        run("init", "rows.csv", *arguments)
    assert not Path("drift.yml").exists()


def test_stated_spellings_are_kept():
    Path("rows.csv").write_text("at;b\n" + "01/02/2026;1.234\n02/02/2026;2.345\n" * 30)
    run("init", "rows.csv", "--date-format", "%d/%m/%Y", "--decimal", ",")
    predictions = load(Path("drift.yml")).monitors["rows"].predictions
    assert (predictions.date_format, predictions.decimal) == ("%d/%m/%Y", ",")


def of_last_weeks(make, **more):
    return make(9, 700, start=int(time.time()) - 10 * DAY, **more)


def with_suggestions():
    """This uncomments each line that `init` suggested, and says how many there were."""
    text, lines = re.subn(r"# (slo|estimate_error):", r"\1:", Path("drift.yml").read_text())
    Path("drift.yml").write_text(text)
    assert "can never fire:\n    SLOBreach" not in run("check")
    return next(iter(load(Path("drift.yml")).monitors.values())), lines


def test_a_price_model(files_database, init):
    models.load(files_database, of_last_weeks(models.quotes))
    guessed = init(files_database, "quotes")
    assert types(guessed.features) == {"age": "numeric", "fuel": "categorical"}
    assert guessed.labels.compare["predicted_price"].label == "sale_price"
    monitor, edited = with_suggestions()
    assert (edited, monitor.estimate_error) == (2, True)
    assert 900 <= monitor.slo.mae <= 1100


@pytest.mark.parametrize("names", [("p_billing", "p_technical", "p_urgent"), ("prob0", "prob1", "prob2")])
@pytest.mark.slow
def test_a_model_of_three_classes(files_database, init, names):
    tables = of_last_weeks(models.tickets)
    for team, name in zip(models.TEAMS, names, strict=True):
        tables["tickets"][name] = tables["tickets"].pop(f"p_{team}")
    models.load(files_database, tables)
    monitor = init(files_database, "tickets")
    assert monitor.score.classes == dict(zip(models.TEAMS, names, strict=True))
    assert (list(monitor.features), list(monitor.labels.compare)) == (["channel"], ["team"])


@pytest.mark.parametrize("database", ["sqlite", "files"], indirect=True)
def test_an_assistant(database, init):
    tables = of_last_weeks(models.chats)
    if database.engine == "files":
        tables["feedback"]["thumbs_up"] = np.where(tables["feedback"]["thumbs_up"], "up", "down")
        tables["chats"]["output_tokens"] = np.random.default_rng(0).integers(
            5, 900, len(tables["chats"]["id"])
        )
    models.load(database, tables)
    guessed = init(database, "chats")
    assert types(guessed.features) == {"language": "categorical", "question": "text"}
    assert types(guessed.outputs).items() >= {"answer": "text", "cost_usd": "numeric"}.items()
    assert (guessed.labels, list(guessed.shares)) == (None, ["refused"])
    keys = {name: (one.id, one.time) for name, one in guessed.ratings.items()}
    assert keys == {"thumbs": (("chat_id",), "created_at"), "judge": (("chat_id",), "judged_at")}
    monitor, edited = with_suggestions()
    targets = {name: one.over for name, one in monitor.slo.mean.items()}
    assert (edited, targets) == (1, pytest.approx({"thumbs": 0.75, "judge": 4.05}, abs=0.06))


@pytest.mark.slow
def test_less_of_a_harmful_score_is_better(files_database, init):
    tables = of_last_weeks(models.chats)
    tables["judgements"]["toxicity_score"] = (5 - tables["judgements"].pop("stars")) / 10
    models.load(files_database, {"chats": tables["chats"], "judgements": tables["judgements"]})
    (rating,) = init(files_database, "chats").ratings.values()
    (objective,) = with_suggestions()[0].slo.mean.values()
    assert (rating.lower_is_better, objective.under) == (True, pytest.approx(0.09, abs=0.02))
