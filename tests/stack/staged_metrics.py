"""These scrape targets serve what real monitors publish, and each monitor shows one situation.

A monitor's table repeats an hour of 50 predictions, so every number in a message can be worked out by hand.
Monday is the reference.
"""

import json
import threading
from collections.abc import Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.serve.exposition import CONTENT_TYPE, exposition
from drift_exporter.serve.state import State
from tests.stack.engines import SQLiteDatabase
from tests.watching import DAY, HOUR, MONDAY, instants, period, spread

AWKWARD = "<!channel> & co"
# This would end a code span, a PromQL string or a format, or mention everyone on Mattermost.
AWKWARDER = 'a=`@all` "%s\\'
ROWS = 50
A_LITTLE_FRENCH = ["fr"] + ["en"] * (ROWS - 1)
LANGUAGE = {"features": {"language": "categorical"}}
OWNED = {"alert_labels": {"squad": 'a "b"'}}


def some(count, value, rest):
    """The first rows of an hour have one value, and the others have the rest."""
    return [value] * count + [rest] * (ROWS - count)


def hours(count, wrong=(48, 49), reviewed=ROWS, **columns):
    """Each column is one value or an hour's values. The model always answers yes, unless told otherwise."""
    columns = {"answer": "yes", "language": "en"} | columns
    hour = {name: value if isinstance(value, list) else [value] * ROWS for name, value in columns.items()}
    hour["truth"] = [
        None if row >= reviewed else "no" if row in wrong else answer
        for row, answer in enumerate(hour["answer"])
    ]
    return [hour] * count


class Situations:
    def __init__(self, folder):
        self.folder = folder
        self.database, self.monitors, self.times = SQLiteDatabase(folder), {}, {}

    def add(self, name, story, *, delay=1, every=1, quiet=0, **monitor):
        """Reviews come `delay` seconds late, and the monitor looks `quiet` seconds after the last hour."""
        end = MONDAY + len(story) * HOUR
        columns = {
            column: [value for hour in story for value in hour[column]][::every] for column in story[0]
        }
        times = spread(len(story) * ROWS, MONDAY, end)[::every]
        columns["at"] = instants(times)
        monitor["predictions"] = {"table": name, "time": "at"} | monitor.get("predictions", {})
        if "labels" in monitor:
            is_reviewed = np.array(columns["truth"], dtype=bool)
            columns["reviewed_at"] = np.where(is_reviewed, instants(times + delay), np.datetime64("NaT"))
            inline = {"table": name, "time": "reviewed_at", "compare": {"answer": "truth"}}
            monitor["labels"] = inline | monitor["labels"]
        self.database.load(name, columns)
        for column in columns.keys() & {"at", "reviewed_at"}:
            self.database.execute(f"CREATE INDEX {name}_{column} ON {name} ({column})")
        self.monitors[name] = {"reference": period(MONDAY, MONDAY + DAY)} | monitor
        self.times[name] = end + quiet


def judged(objective=0.9, **labels):
    return {"labels": labels, "slo": {"agreement": objective}}


def _drift(stage):
    def vectors(shift):
        return [json.dumps([shift + row % 5, row % 7]) for row in range(ROWS)]

    usual = {"language": some(2, AWKWARD, "en"), "chars": [*range(200, 250)], "text": vectors(0)}
    moved = {"language": some(15, AWKWARD, "en"), "chars": [*range(180, 230)], "text": vectors(9)}
    features = {"language": "categorical", "chars": "numeric", "text": "embedding"}
    stage.add("french", hours(48, **usual) + hours(24, **moved), delay=DAY, features=features, **judged())

    story = hours(24, reviewed=0, language=some(5, "fr", "en"))
    story += hours(24, reviewed=0, language=some(12, "fr", "en"))
    stage.add("noted", story, **LANGUAGE, **judged(expect_every="7d"))

    def prices(dear):
        return {f"price{number}": some(dear + number, "dear", "cheap") for number in range(5)}

    stage.add(
        "decisions",
        hours(24, **prices(5), human=some(10, 1, 0)) + hours(24, **prices(25), human=some(20, 1, 0)),
        outputs=dict.fromkeys(prices(0), "categorical"),
        shares={"needs_human": "human = 1"},
    )

    canary = {"version": some(5, AWKWARDER, "v6"), "refused": some(2, 1, 0)}
    stage.add(
        "canary",
        hours(24, version="v6", refused=some(1, 1, 0)) + hours(24, **canary),
        predictions={"version": "version"},
        shares={"refused": "refused = 1"},
    )

    intake = {"group": "intake", "thresholds": {"psi_large": 99}}
    stage.add(
        "broken",
        hours(24, order_total=5.0) + hours(24, order_total=some(20, None, 5.0)),
        features={"country": {"type": "categorical"} | intake, "order_total": {"type": "numeric"} | intake},
    )


def _quality(stage):
    language = some(2, AWKWARDER, "en")
    story = hours(24, language=language) + hours(24, wrong=(0, 48, 49), language=language)
    stage.add("sliced", story, slices=["language"], **judged())

    parts = {"version": some(10, "v7", "v6"), "language": some(12, "fr", "en")}
    stage.add(
        "risky",
        hours(24, score=some(45, 0.9, 0.3), **parts)
        + hours(24, wrong=range(8), score=some(20, 0.9, 0.3), **parts),
        predictions={"version": "version"},
        score="score",
        slices=["language"],
        **judged(0.8),
    )

    slo = {"agreement": 0.905, "windows": {"slow": "1d"}}
    story = hours(24, wrong=range(4)) + hours(30, wrong=range(5))
    stage.add("burning", story, labels={}, slo=slo, thresholds={"agreement_drop": 0.5})

    product = some(10, "battery", "cable")
    story = hours(24, product=product) + hours(24, wrong=[*range(6), 48, 49], product=product)
    stage.add("battery", story, features={"product": "categorical"}, **judged(0.8))

    stage.add(
        "unreviewed",
        hours(24) + hours(30, reviewed=1),
        labels={"positive": "yes", "expect_every": "4d"},
        slo={"recall": 0.9, "windows": {"slow": "1d"}},
    )
    stage.add("late", hours(26) + hours(30, reviewed=0), **judged(time=None, expect_every="1d"))


def _blindness(stage):
    customers = list(range(ROWS))
    stage.add(
        "weekly",
        hours(30, id=customers),
        predictions={"id": "id"},
        **judged(table="outcomes", time="at", expect_every="7d"),
    )
    outcomes = {"id": customers, "at": instants([MONDAY + DAY] * ROWS), "truth": ["yes"] * ROWS}
    stage.database.load("outcomes", outcomes)

    gone = period(MONDAY - 2 * DAY, MONDAY - DAY)
    stage.add("purged", hours(30, failed=0), reference=gone, service={"error": "failed = 1"}, **LANGUAGE)
    stage.add("shrunk", hours(30), reference=period(MONDAY - HOUR, MONDAY + 720), **LANGUAGE)
    stage.add("thin", hours(9 * 24), every=25, **LANGUAGE)
    stage.add("silent", hours(26), quiet=8 * HOUR, predictions={"expect_every": "2h"}, **judged())
    stage.add(
        "wordless", hours(24, language=A_LITTLE_FRENCH) + hours(24, language=some(25, "fr", "en")), **LANGUAGE
    )
    stage.add("down", hours(24), **LANGUAGE, **OWNED)


def _pages(stage):
    """The model was always wrong in half of the awkward language, which grows from 8% to 40% of rows."""
    usual = {"language": some(4, AWKWARD, "en"), "answer": some(4, "maybe", "yes"), "version": "v6"}
    moved = {"language": some(20, AWKWARD, "en"), "answer": some(20, "maybe", "yes")}
    stage.add(
        "wrong",
        hours(24, wrong=range(2), **usual)
        + hours(24, wrong=range(10), version=["v7", "v7", "v7", "v6", "v6"] * 10, **moved)
        + hours(25, reviewed=0, version="v8", **moved),
        predictions={"version": "version"},
        outputs={"answer": "categorical"},
        **LANGUAGE,
        **judged(time=None, expect_every="4d"),
    )

    stage.add(
        "failing",
        hours(24, failed=0, language=A_LITTLE_FRENCH)
        + hours(6, failed=0, language="fr")
        + hours(25, failed=some(1, 1, 0), language=A_LITTLE_FRENCH),
        service={"error": "failed = 1"},
        slo={"success": 0.9995},
        **LANGUAGE,
    )

    staging = OWNED | {"page": False, "runbook_url": "https://wiki.example.com/staging"}
    stage.add("staging", hours(48), **judged(0.99), **staging)

    stage.add(
        "priced",
        hours(24, paid=100, price=some(25, 95, 105)) + hours(24, paid=100, price=some(5, 9500, 105)),
        labels={"compare": {"price": "paid"}},
        slo={"mae": 10},
    )


def _replicas(stage):
    """A replica that is six hours behind has other numbers for the share, and has not seen the drift."""
    story = hours(24, human=some(10, 1, 0), language=A_LITTLE_FRENCH)
    story += hours(12, human=some(40, 1, 0), language=A_LITTLE_FRENCH)
    story += hours(6, human=some(40, 1, 0), language="fr")
    stage.add("replicated", story, shares={"needs_human": "human = 1"}, **LANGUAGE)


def every_situation(folder):
    """This gives the states of two replicas. They differ only in the monitor `replicated`."""
    stage = Situations(folder)
    for add in (_drift, _quality, _blindness, _pages, _replicas):
        add(stage)
    config = {"database": stage.database.settings, "monitors": stage.monitors}
    (path := folder / "drift.yml").write_text(yaml.safe_dump(config, sort_keys=False))
    with open_monitors(path) as opened:
        monitors = {monitor.name: monitor for monitor in opened}

        def state(name, lag=0):
            snapshot = monitors[name].refresh(stage.times[name] - lag, once=True, reads_long_ago=False)
            return State(name, snapshot, settings=monitors[name].settings)

        states, behind = {name: state(name) for name in monitors}, state("replicated", 6 * HOUR)
    down = replace(states.pop("down"), error="the database is gone", succeeded_at=stage.times["down"])
    for name in ("down_a", "down_b"):
        states[name] = replace(down, name=name, snapshot=replace(down.snapshot, name=name, rendered={}))
    return list(states.values()), list((states | {"replicated": behind}).values())


@dataclass
class Target:
    address: str = ""
    states: Sequence[State] = ()
    published: bytes = b""

    def publish(self, *withheld):
        """Scrapes then see the states, but for the lines that hold all the texts of a withheld tuple."""
        lines = exposition(self.states).decode().splitlines(keepends=True)
        kept = (line for line in lines if not any(all(text in line for text in one) for one in withheld))
        self.published = "".join(kept).encode()


@contextmanager
def serving():
    """This yields a target that has published nothing yet."""
    target = Target()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", CONTENT_TYPE)
            self.end_headers()
            self.wfile.write(target.published)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        target.address = f"127.0.0.1:{server.server_port}"
        try:
            yield target
        finally:
            server.shutdown()
