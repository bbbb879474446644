"""Personal data is left out, and what only resembles it is watched."""

import json

import pytest

from drift_exporter.config.values import format_instant
from drift_exporter.tools.init.guess import sort_columns
from drift_exporter.tools.init.sample import Sampled
from tests.watching import DAY, MONDAY

PEOPLE = ["Ann Abel", "Bo Berg", "Cy Cole", "Di Dunn", "Ed Eck", "Flo Fay"]
ADDRESSES = ["203.0.113.7", "198.51.100.23", "8.8.8.8"]


def guess(name, values):
    kind = "integer" if isinstance(values[0], int) else "text"
    guesses = sort_columns([Sampled(name, kind, values * 50)])
    return guesses.left_out.get(name) or guesses.columns[name].type


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", PEOPLE),
        ("x", ["SMITH, JOHN", "OYELARAN, TEMI", "GARCÍA, JOSÉ"]),
        ("x", ["john.smith", "maria_garcia", "wei chen"]),
        ("x", ["Alice", "Bob", "Carol", "unknown"]),
        ("x", ["Dr. Quill", "Mrs Abara", "J. Thorne"]),
        ("x", ["Jürgen van der Aa", "Siobhán O'Brien", "Anne-Marie Duval"]),
        ("team", PEOPLE),
        ("patient", ["Zorv Quill", "Temi Abara"]),
        ("approvedBy", ["Zorv Quill", "Temi Abara"]),
        ("customer", ["王伟", "李娜"]),
        ("user", [f"zq{at}x" for at in range(40)]),
        ("billing_first_name", ["Zorv", "Temi"]),
        ("x", ["+44 20 7946 0958", "+14155550123", "none"]),
        ("x", ["(415) 555-0123", "212.555.0199"]),
        ("x", ["07700 900123", "030/1234567", "06 12 34 56 78"]),
        ("x", [14155550123, 447700900123, 2125550199]),
        ("mobile", [91234567, 98765432]),
        ("x", ADDRESSES),
        ("x", ["10.0.0.1", "10.0.0.2"]),
        ("x", ["2001:db8::1", "[2001:db8::2]:443"]),
        ("x", ["192.168.1.4:8080", "192.168.1.0/24", "203.0.113.7, 10.0.0.1"]),
        ("version", ADDRESSES),
        ("remote_addr", ["1.2.3.4", "5.6.7.8"]),
        ("x", ["Ann <ann@example.org>", "Bo <bo@example.org>"]),
        ("x", ["12 Main Street, Springfield", "221B Baker St", "Hauptstraße 5", "8 rue Victor Hugo"]),
        ("x", [f"{at} Long Acre Road, Little Town, AB1 2CD" for at in range(200)]),
        ("x", ["078-05-1120", "DE89 3704 0044 0532 0130 00", "4111 1111 1111 1111"]),
    ],
)
def test_personal_values_are_left_out(name, values):
    assert guess(name, values).startswith("personal")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", ["New York", "San Jose", "Los Angeles", "Santa Clara", "St. Louis", "Hong Kong", "São Paulo"]),
        ("x", ["Charlotte", "Austin", "Paris", "Victoria", "Berlin"]),
        ("x", ["Red Widget", "Max Pro", "1 TB Hard Drive", "Coffee Maker"]),
        ("x", ["Customer Support", "Data Science", "Field Sales"]),
        ("brand", ["Calvin Klein", "Ralph Lauren", "Hugo Boss"]),
        ("x", ["1.2.3.4", "1.2.3.5", "2.0.0.1", "10.0.0.1"]),
        ("x", ["120.0.0.0", "121.0.0.0", "10.0.19045.1234"]),
        ("app_version", ["10.0.0.1", "10.1.45.200"]),
        ("x", ["03/2026", "2026-W10", "2026-03", "09:30:00", "01.02.2026"]),
        ("x", ["0-100", "100-1000", "500-1000", "1000-5000"]),
        ("x", ["max_tokens", "stop"]),
        ("x", ["model@1.2", "model@1.3"]),
        ("client", ["Mobile App", "Google Chrome", "ios"]),
        ("customer", ["new", "returning"]),
        ("mobile", ["yes", "no"]),
        ("sku", ["0123456789", "0123456780"]),
        ("memory", [4294967296, 8589934592, 16000000000]),
    ],
)
def test_ordinary_values_are_watched(name, values):
    assert guess(name, values) in ("categorical", "numeric")


def write(path, row):
    rows = ({"ts": format_instant(MONDAY + 432 * at), "x": at % 7 / 2} | row(at) for at in range(2000))
    path.write_text("\n".join(map(json.dumps, rows)))


def test_init_gives_them_no_role(run, tmp_path):
    write(
        tmp_path / "p.jsonl",
        lambda at: {
            "params": {"client": PEOPLE[at % 6], "city": ("New York", "Oslo")[at % 2]},
            "scores": {PEOPLE[at % 6]: 1},
            "predicted_owner": PEOPLE[at % 5],
            "version": ADDRESSES[at % 2],
            "batch": PEOPLE[at // 400],
        },
    )
    assert run("init", "p.jsonl").code == 0
    config = (tmp_path / "drift.yml").read_text()
    assert "Left out (personal: people's names): params.client, batch" in config
    assert "Left out (personal: IP addresses): version" in config
    published = run("metrics", at=MONDAY + 10 * DAY).out
    assert "New York" in published
    assert not [value for value in PEOPLE + ADDRESSES if value in config + published]


def test_compare_names_nobody_from_either_file(run, tmp_path):
    write(tmp_path / "a.jsonl", lambda at: {"old": PEOPLE[at % 6], "new": "none"})
    write(tmp_path / "b.jsonl", lambda at: {"old": "none", "new": PEOPLE[at % 6]})
    printed = run("compare", "a.jsonl", "b.jsonl", "--format", "json")
    reasons = {column["name"]: column["reason"] for column in printed.json["left_out"]}
    assert reasons == {"ts": "a time", "old": "personal: people's names", "new": "personal: people's names"}
    assert "Ann" not in printed.out
