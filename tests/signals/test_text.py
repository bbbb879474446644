"""Columns of text: their length, emptiness and words."""

import codecs
import logging
import re

import numpy as np
import pytest
from pytest import approx

from drift_exporter.tools.replay.freezing import freeze_monitor
from tests.databases import ENGINES
from tests.models import prose
from tests.watching import DAY, MONDAY, load_days, metrics_at, period

ROWS = 900
FEATURES = {"features": {"question": "text"}}


def questions(seed, change=None):
    """A change applies to a third of the rows, and keeps each one's length."""
    random = np.random.default_rng(seed)
    texts = random.choice(prose("python"), ROWS)
    others = (" ".join(random.choice(prose("statistics"), 5)) for _ in texts)
    changes = {
        "language": lambda text: codecs.encode(text, "rot13"),
        "topic": lambda text: next(others)[: len(text)],
    }
    texts[::3] = [changes.get(change, str)(text) for text in texts[::3]]
    return {"question": texts}


@pytest.mark.parametrize(("change", "level"), [(None, 0), ("language", 2), ("topic", 2)])
def test_other_words_at_the_same_length_are_large_drift(sqlite_database, watch, change, level):
    end = load_days(sqlite_database, questions(0), questions(1, change))
    seen = metrics_at(watch(sqlite_database, **FEATURES), end)
    assert seen("level", feature="question") == level
    assert seen("psi", feature="question") < 0.05
    assert seen.messages == ({("InputDrift", "inputs")} if level else set())
    assert ("its words changed" in seen.text) == bool(level)


@pytest.mark.parametrize("database", ENGINES, indirect=True)
def test_length_is_in_characters_and_blank_text_is_missing(database, watch):
    usual = ["où est ma commande ?", "  注文はどこ  ", "x" * 70, "where is my order"] * 50
    end = load_days(database, {"question": usual}, {"question": usual[:100] + [None, "", "  ", "ask"] * 25})
    seen = metrics_at(watch(database, **FEATURES, thresholds={"min_rows": 100, "persist": 1}), end)
    assert seen("mean", feature="question", period="reference") == approx((20 + 5 + 70 + 17) / 4)
    assert seen("missing_ratio", feature="question") == approx(0.375)
    assert seen("distance", feature="question", measure="vocabulary") > 0.1
    assert "empty texts went from 0% to 37.5% of rows" in seen.text


def test_shorter_texts_are_told_by_their_length(sqlite_database, watch):
    end = load_days(
        sqlite_database, questions(0), {"question": [text[:30] for text in questions(1)["question"]]}
    )
    seen = metrics_at(watch(sqlite_database, outputs={"question": "text"}), end)
    (words,) = seen.matching("finding_info", finding="OutputDrift")
    assert re.search(r"`question`: the \w+ length went from \S+ to (29|30)", words.labels["description"])


def test_no_word_reaches_a_metric_page_log_or_profile(sqlite_database, watch, run, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    days = [
        {"question": [f"{word} {word} qqzebra" for word in words * 400]}
        for words in (["qqa", "qqb"], ["qqc", "qqd"])
    ]
    end = load_days(sqlite_database, *days)
    freeze_monitor(watch(sqlite_database, **FEATURES), tmp_path / "profile.json", None, end)
    seen = metrics_at(watch(sqlite_database, **FEATURES, reference={"profile": "profile.json"}), end)
    assert seen("level", feature="question") == 2
    printed = [run("report", "--format", form, at=end).out for form in ("text", "json", "html")]
    assert all("question" in one for one in printed)
    assert "qq" not in "".join([seen.text, *printed, (tmp_path / "profile.json").read_text(), caplog.text])


def test_rows_without_ids_that_share_a_time_are_sampled(sqlite_database, watch):
    texts = np.concatenate(
        [questions(seed, "language" if seed > 1 else None)["question"] for seed in range(4)]
    )
    sqlite_database.load(
        "predictions", {"at": np.repeat([MONDAY, MONDAY + DAY + 60], 2 * ROWS), "question": texts}
    )
    monitor = watch(sqlite_database, **FEATURES, predictions={"id": []})
    assert metrics_at(monitor, MONDAY + DAY + 7200)("level", feature="question") == 2


def test_compare_finds_another_topic(files_database, run):
    for name, change in (("before", None), ("after", "topic")):
        files_database.load(name, questions(len(name), change))
    files = (files_database.place(name)["file"] for name in ("before", "after"))
    (column,) = run("compare", *files, "--format", "json").json["features"]
    assert (column["type"], column["level"]) == ("text", 2)


def test_answers_without_any_word_are_large_drift(sqlite_database, watch):
    end = load_days(
        sqlite_database, questions(0), {"question": ["!" * len(text) for text in questions(1)["question"]]}
    )
    assert metrics_at(watch(sqlite_database, **FEATURES), end)("level", feature="question") == 2


def test_check_says_that_a_long_fixed_prompt_hides_the_words(sqlite_database, watch, run):
    prompt = " You are a helpful assistant. " * 40
    load_days(sqlite_database, {"question": [prompt + text + prompt for text in questions(0)["question"]]})
    watch(sqlite_database, **FEATURES)
    assert "InputDrift for the words of question: its texts all begin and end with" in run("check").out


@pytest.mark.parametrize("database", ENGINES, indirect=True)
@pytest.mark.parametrize(("change", "level"), [(None, 0), ("language", 2)])
def test_new_questions_show_behind_a_long_prompt(database, watch, change, level):
    prompt = " ".join(prose("statistics")[:7]) + " é" * 100
    days = [questions(0)["question"], questions(1, change)["question"]]
    prompted = [{"question": [f"{prompt} {text}" for text in texts]} for texts in days]
    long_text = {"mariadb": "TEXT", "firebird": "VARCHAR(2000)"}.get(database.engine)
    end = load_days(database, *prompted, types=long_text and {"question": long_text})
    assert metrics_at(watch(database, **FEATURES), end)("level", feature="question") == level


@pytest.mark.parametrize(("every", "level"), [(50, 0), (4, 2)])
def test_a_canned_message_is_drift_only_when_it_is_common(sqlite_database, watch, every, level):
    usual = [questions(seed)["question"] for seed in range(8)]
    usual[-1][::every] = "Please tell me about the spring voucher campaign which was announced this morning"
    end = load_days(sqlite_database, *({"question": texts} for texts in usual))
    monitor = watch(sqlite_database, **FEATURES, reference=period(MONDAY, MONDAY + 7 * DAY))
    seen = metrics_at(monitor, end)
    assert (seen("distance", feature="question", measure="vocabulary") >= 0.03) == (level == 2)
    assert bool(seen.messages) == (level == 2)


def test_short_messages_that_repeat_are_not_taken_for_categories(files_database, run):
    messages = [f"reset the qq{number % 600} account please" for number in range(3000)]
    files_database.load("messages", {"typed": messages})
    file = files_database.place("messages")["file"]
    assert "qq" not in run("compare", file, file, "--format", "json").out
