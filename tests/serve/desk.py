"""A small help desk whose right numbers are known, and stay so for hours."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pymysql
import pytest

ROWS = 1000
LANGUAGE_PSI = (0.25 - 0.05) * math.log(0.25 / 0.05) + (0.75 - 0.95) * math.log(0.75 / 0.95)
AGREEMENT = 0.95
ID_MARK = "ticketno"
NOW = datetime.now(UTC).replace(microsecond=0)
REFERENCE_START = NOW - timedelta(days=20)
WINDOW_START = NOW - timedelta(hours=18)


def tickets(start, french_every, batch):
    """One every 20 seconds."""
    return {
        "id": [f"{ID_MARK}{batch}{n}" for n in range(ROWS)],
        "created_at": [start + timedelta(seconds=20 * n) for n in range(ROWS)],
        "language": ["fr" if n % french_every == 0 else "en" for n in range(ROWS)],
        "chars": [float(n % 50) for n in range(ROWS)],
        "team": ["billing" if n % 5 == 0 else "support" for n in range(ROWS)],
    }


def reviews(reviewed, wrong_every=20):
    return {
        "id": reviewed["id"],
        "reviewed_at": [made + timedelta(minutes=10) for made in reviewed["created_at"]],
        "team": ["legal" if n % wrong_every == 0 else team for n, team in enumerate(reviewed["team"])],
    }


def fill(database):
    """`tickets` with their `reviews`, and the view `paused`, which `pause` can make slow."""
    for batch in (tickets(REFERENCE_START, 20, "a"), tickets(WINDOW_START, 4, "b")):
        database.load("tickets", batch)
        database.load("archive", batch)
        database.load("reviews", reviews(batch))
    if database.engine == "files":
        return
    for table, column in [("tickets", "id"), ("tickets", "created_at"), ("reviews", "id")]:
        database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
    database.load("pause", {"seconds": [0]})
    sleep = {
        "postgres": "(SELECT pg_sleep(seconds) IS NOT NULL FROM pause)",
        "mariadb": "(SELECT SLEEP(seconds) FROM pause) = 0",
        "sqlite": "(WITH RECURSIVE busy(n) AS (SELECT seconds * 10000000 FROM pause "
        "UNION ALL SELECT n - 1 FROM busy WHERE n > 0) SELECT count(*) FROM busy)",
    }[database.engine]
    database.execute(f"CREATE VIEW paused AS SELECT * FROM archive WHERE {sleep}")


def pause(database, seconds):
    database.execute(f"UPDATE pause SET seconds = {seconds}")


def monitor(table="tickets", *, labels=False):
    settings = {
        "predictions": {"table": table, "id": "id", "time": "created_at", "expect_every": "7d"},
        "reference": {
            "start": REFERENCE_START.isoformat(),
            "end": (REFERENCE_START + timedelta(days=1)).isoformat(),
        },
        "features": {"language": "categorical", "chars": {"type": "numeric", "group": "intake"}},
    }
    if labels:
        compare = {"team": "team"}
        settings["labels"] = {"table": "reviews", "time": "reviewed_at", "compare": compare}
        settings["slo"] = {"agreement": 0.9}
    return settings


def config(url, timeout="60s", **changes):
    return {
        "database": {"url": url, "timeout": timeout},
        "refresh": "0.2s",
        "stale_after": "60s",
        "monitors": {"desk": monitor()},
    } | changes


def assert_nothing_wrong(scrape):
    """A number may be absent, but never other than this."""
    for name, labels, right in [
        ("drift_window_rows", {}, ROWS),
        ("drift_reference_rows", {}, ROWS),
        ("drift_psi", {"feature": "language"}, LANGUAGE_PSI),
        ("drift_psi", {"feature": "chars"}, 0),
        ("drift_missing_ratio", {}, 0),
        ("drift_reviews", {"window": "main"}, ROWS),
        ("drift_agreement_ratio", {"window": "main"}, AGREEMENT),
        ("drift_finding", {"finding": "SLOBreach"}, 0),
    ]:
        for value in scrape.values(name, **labels):
            assert value == pytest.approx(right), (name, labels)


def grant(database, password):
    """Makes a user who may only read, and gives its name."""
    user, literal = f"reader_{database.name}", password.replace("'", "''")
    if database.engine == "postgres":
        database.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{literal}'")
        database.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {user}")
    else:
        database.execute(f"CREATE USER {user} IDENTIFIED BY '{literal}'")
        for table in ("tickets", "reviews", "paused"):
            database.execute(f"GRANT SELECT ON {table} TO {user}")
    return user


def sessions(database):
    """The state of each of the reader's sessions: idle, idle in transaction, sleeping or active."""
    user = f"reader_{database.name}"
    query = {
        "postgres": "SELECT CASE wait_event WHEN 'PgSleep' THEN 'sleeping' ELSE state END "
        f"FROM pg_stat_activity WHERE usename = '{user}' AND backend_type = 'client backend'",
        "mariadb": "SELECT CASE WHEN state = 'User sleep' THEN 'sleeping' "
        "WHEN command <> 'Sleep' THEN 'active' WHEN trx_id IS NULL THEN 'idle' ELSE 'idle in transaction' "
        "END FROM information_schema.processlist LEFT JOIN information_schema.innodb_trx "
        f"ON trx_mysql_thread_id = id WHERE user = '{user}'",
    }[database.engine]
    if database.engine == "mariadb":
        time.sleep(0.15)  # InnoDB refreshes its list of transactions only after 0.1 s without a reader.
    with suppress(psycopg.OperationalError, pymysql.OperationalError):  # The server may be down.
        return [state for (state,) in database.execute(query)]
    return []


def end_sessions(database):
    user = f"reader_{database.name}"
    if database.engine == "postgres":
        database.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{user}'")
    else:
        database.execute(f"KILL USER {user}")
