"""Pairs of samples whose inputs moved, with the same relation to the target or with a new one.

`python -m tests.stats.relations` counts how often each test finds concept drift in them.
"""

import numpy as np

from drift_exporter.addons.concept.statistic import concept_drift, concept_drift_of_rows
from drift_exporter.addons.concept.strata import Variable
from drift_exporter.stats.counts import Counts
from drift_exporter.stats.holm import holm

# Each case draws (inputs, target), given whether its inputs moved and whether its relation changed.


def exact(random, rows, moved, changed):
    area = random.uniform(50, 150, rows) * (1.5 if moved else 1)
    return [area], area * (13_000 if changed else 12_000)


def noisy(random, rows, moved, changed):
    area = random.lognormal(4.9 if moved else 4.5, 0.3, rows)
    return [area], area * (13_000 if changed else 12_000) + random.normal(0, 100_000, rows)


def curved(random, rows, moved, changed):
    x = random.normal(1 if moved else 0, 1, rows)
    return [x], np.sin(2 * x) + (0.3 if changed else 0) + random.normal(0, 0.2, rows)


def several(random, rows, moved, changed):
    inputs = random.normal(0.4 if moved else 0, 1, (6, rows))
    slopes = [1, 1, 1, 1, 1, -1 if changed else 1]
    return list(inputs), slopes @ inputs + random.normal(0, 0.3, rows)


def by_town(random, rows, moved, changed):
    town = random.choice(3, rows, p=[0.2, 0.3, 0.5] if moved else [0.5, 0.3, 0.2])
    area = random.uniform(50, 150, rows) + (40 * (town == 1) if moved else 0)
    return [area, town], area * np.array([8, 14 if changed else 12, 20])[town]


def many_stores(random, rows, moved, changed):
    mix = np.linspace(1, 5 if moved else 1, 60)
    store = random.choice(60, rows, p=mix / mix.sum())
    return [store], store + (8 * (store % 2) if changed else 0) + random.normal(0, 3, rows)


def product(random, rows, moved, changed):
    first = random.normal(size=rows)
    second = 0.6 * first + 0.8 * random.normal(size=rows) if moved else random.normal(size=rows)
    return [first, second], first * second + (0.3 if changed else 0)


def sharp_class(random, rows, moved, changed):
    inputs = random.normal(0.7 if moved else 0, 1, (2, rows))
    return list(inputs), (inputs.sum(axis=0) > (1 if changed else 0.5)).astype(int)


def noisy_classes(random, rows, moved, changed):
    inputs = random.normal(0.6 if moved else 0, 1, (3, rows))
    odds = 2 * inputs[[1, 0, 2] if changed else [0, 1, 2]] * np.array([[1], [-1], [0.5]])
    return list(inputs), (odds + random.gumbel(size=(3, rows))).argmax(axis=0)


def one_slice(random, rows, moved, changed):
    topic = random.choice(5, rows)
    x = random.normal(1 if moved else 0, 1, rows)
    is_flipped = changed & (topic == 0) & (random.random(rows) < 0.7)
    return [x, topic], ((x + random.normal(0, 0.5, rows) > 0) ^ is_flipped).astype(int)


CASES = [
    exact, noisy, curved, several, by_town, many_stores, product, sharp_class, noisy_classes, one_slice,
]  # fmt: skip


def drawn(case, seed, rows, *, moved, changed):
    """Return the inputs with two columns of noise, the target, and which rows are current."""
    random = np.random.default_rng(seed)
    old_inputs, old_target = case(random, rows, False, False)
    new_inputs, new_target = case(random, rows, moved, changed)
    columns = [*map(np.append, old_inputs, new_inputs), *random.normal(size=(2, 2 * rows))]
    *inputs, target = (
        Variable(column.astype(float), column.dtype.kind == "f")
        for column in [*columns, np.append(old_target, new_target)]
    )
    return inputs, target, np.arange(2 * rows) >= rows


def is_found(tests):
    p_values, distances = np.array(tests, float).T
    return bool(((holm(p_values) < 0.01) & (distances >= 0.05)).any())


def found_by_rows(inputs, target, is_current):
    return is_found(concept_drift_of_rows(inputs, target, is_current).by_input)


def found_by_bins(inputs, target, is_current):
    """Test each input's bins alone, with no regard to the other inputs."""

    def counts(variable, side):
        bins = [column.bins(10, ~is_current)[side] for column in (variable, target)]
        return Counts.of(np.histogram2d(*bins, np.arange(12))[0])

    return is_found([concept_drift(counts(each, ~is_current), counts(each, is_current)) for each in inputs])


if __name__ == "__main__":
    print("Findings in 20 runs: by single bins, and by whole rows.")
    print(f"{'steady':>33}{'moved':>13}{'changed':>13}{'both':>13}")
    for rows in (300, 2000):
        for case in CASES:
            cells = []
            for moved, changed in [(False, False), (True, False), (False, True), (True, True)]:
                runs = [drawn(case, seed, rows, moved=moved, changed=changed) for seed in range(20)]
                tests = found_by_bins, found_by_rows
                cells.append("{:>9}{:>3}".format(*(sum(test(*run) for run in runs) for test in tests)))
            print(f"{rows:>5} {case.__name__:<14}", *cells)
