"""A classifier of twenty classes, whose rarest is always taken for the next rarest from the second day on."""

import numpy as np

from tests.watching import evenly, load_days

CLASSES = np.array([f"department_number_{number:02}" for number in range(20)])
COLLAPSED = CLASSES[-1]
MISTAKEN_FOR = CLASSES[-2]


def watch_many_classes(database, watch, **settings):
    """Return the monitor, and the end of its rows."""
    truth = np.repeat(CLASSES, [*[100] * 18, 30, 30])
    np.random.default_rng(0).shuffle(truth)
    healthy = {
        "truth": truth,
        "answer": np.where(evenly(40, len(truth)), CLASSES[0], truth),
        "size": np.arange(len(truth)) % 7,
        "length": np.arange(len(truth)) % 11,
    }
    broken = healthy | {"answer": np.where(truth == COLLAPSED, MISTAKEN_FOR, healthy["answer"])}
    end = load_days(database, healthy, broken, broken)
    monitor = watch(
        database,
        features={"size": "numeric", "length": "numeric"},
        labels={"table": "predictions", "compare": {"answer": "truth"}},
        **settings,
    )
    return monitor, end
