"""A setting that can match nothing is refused, and a model that is only wrong is not."""

import numpy as np
import pytest

from drift_exporter.errors import InputError
from tests.watching import load_days, metrics_at

RANDOM = np.random.default_rng(0)
SCORE = RANDOM.random(600)
TRUTH = RANDOM.random(600) < SCORE
DAY_OF_ROWS = {
    "score": SCORE,
    "leafy": np.where(SCORE < 0.7, 0, SCORE),
    "flag": SCORE > 0.5,
    "word": np.where(SCORE > 0.5, "yes", "no"),
    "truth": TRUTH,
    "true_word": np.where(TRUTH, "yes", "no"),
    "price": SCORE + RANDOM.random(600),
    "never": ["no"] * 600,
}


def watching(database, watch, compare, labels=None, **more):
    own_rows = database.place("predictions") | {"time": None, "compare": compare}
    return watch(database, labels=own_rows | (labels or {}), **more)


@pytest.mark.parametrize("reference", ["period", "training set"])
@pytest.mark.parametrize(
    ("compare", "labels", "more", "message"),
    [
        ({"score": "truth"}, {}, {}, "score holds fractions, such as probabilities, and truth holds none"),
        ({"leafy": "truth"}, {}, {}, "leafy holds fractions"),
        ({"score": "price"}, {}, {}, "no values in common.*give `within`"),
        (
            {"flag": "true_word"},
            {},
            {},
            r"flag \(false and true\) and true_word \(no and yes\) have no values",
        ),
        ({"never": "truth"}, {}, {}, "have no values in common"),
        ({"word": "true_word"}, {"positive": 1}, {}, r"the positive class is 1, .* \(no and yes\)"),
        ({"word": "true_word"}, {}, {"score": {"column": "score", "positive": "Yes"}}, "class is Yes"),
        ({"flag": "truth"}, {"absent": {"value": "none", "after": "1h"}}, {}, "absent.value is none"),
    ],
)
def test_refused(files_database, watch, run, reference, compare, labels, more, message):
    end = load_days(files_database, DAY_OF_ROWS, DAY_OF_ROWS)
    if reference == "training set":
        more = more | {"reference": files_database.place("predictions")}
    with pytest.raises(InputError, match=message):
        metrics_at(watching(files_database, watch, compare, labels, **more), end)
    assert run("check").code == 2


def test_refused_on_every_engine(database, watch):
    end = load_days(database, DAY_OF_ROWS, DAY_OF_ROWS)
    with pytest.raises(InputError, match="holds fractions"):
        metrics_at(watching(database, watch, {"score": "truth"}), end)


@pytest.mark.parametrize("reference", ["period", "training set"])
def test_a_model_that_starts_to_answer_nonsense_pages(files_database, watch, reference):
    end = load_days(files_database, DAY_OF_ROWS, *[DAY_OF_ROWS | {"word": SCORE.astype(str)}] * 2)
    more = {"reference": files_database.place("predictions")} if reference == "training set" else {}
    monitor = watching(files_database, watch, {"word": "true_word"}, slo={"agreement": 0.6}, **more)
    assert ("SLOBreach", "agreement") in metrics_at(monitor, end).messages


def test_a_positive_class_may_be_rare_or_new(files_database, watch):
    end = load_days(
        files_database, DAY_OF_ROWS, DAY_OF_ROWS | {"true_word": np.where(TRUTH, "new", "no")}, DAY_OF_ROWS
    )
    assert metrics_at(watching(files_database, watch, {"never": "never"}, {"positive": "yes"}), end).samples
    seen = metrics_at(watching(files_database, watch, {"word": "true_word"}, {"positive": "new"}), end)
    assert seen("up") == 1
