import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.spatial import distance

from drift_exporter.addons.embeddings.statistic import embedding_drift, fit_embedding, moments


def topics(random, rows, dimensions, last=0.05):
    """Unit vectors around five topics, of which the last has the given share."""
    centres = np.random.default_rng(99).normal(size=(5, dimensions))
    vectors = centres[random.choice(5, rows, p=[(1 - last) / 4] * 4 + [last])]
    vectors = vectors + random.normal(size=(rows, dimensions))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


SOURCES = {
    "topics": topics,
    "round": lambda random, rows, dimensions: random.normal(size=(rows, dimensions)),
    "heavy-tailed": lambda random, rows, dimensions: random.standard_t(5, (rows, dimensions)),
}


def levels(reference, samples):
    return embedding_drift(reference, np.stack([moments(reference, sample, 3) for sample in samples])).level


@pytest.mark.parametrize("dimensions", [2, 32])
def test_against_scipy_from_steps_added_up(dimensions):
    random = np.random.default_rng(0)
    before = random.lognormal(size=(500, dimensions)) + 1000
    now = random.normal(size=(300, dimensions)) @ random.normal(size=(dimensions, dimensions)) + 1000
    reference = fit_embedding(before)
    found = embedding_drift(reference, moments(reference, now[:100], 2) + moments(reference, now[100:], 2))
    means, (one, other) = (before.mean(axis=0), now.mean(axis=0)), (np.cov(before.T), np.cov(now.T))
    frechet = distance.sqeuclidean(*means) + np.trace(one + other - 2 * sqrtm(one @ other).real)
    assert found[:3] == pytest.approx((distance.cosine(*means), distance.euclidean(*means), frechet))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("dimensions", "reference_rows"), [(4, 2000), (32, 200), (256, 200), (256, 2000)])
def test_unchanged_vectors_are_quiet_at_any_size(source, dimensions, reference_rows):
    random = np.random.default_rng(0)
    reference = fit_embedding(SOURCES[source](random, reference_rows, dimensions))
    sizes = [100] * 40 + [500] * 5 + [2000] * 2
    assert levels(reference, [SOURCES[source](random, rows, dimensions) for rows in sizes]).max() == 0


def test_only_a_shift_that_matters_is_large():
    random = np.random.default_rng(0)
    reference = fit_embedding(topics(random, 2000, 768))
    windows = [(2000, 0.05), (2000, 0.1), (2000, 0.3), (100, 0.5)]
    assert levels(reference, [topics(random, rows, 768, last) for rows, last in windows]).tolist() == [
        0,
        0,
        2,
        2,
    ]


@pytest.mark.parametrize("dimensions", [8, 128])
def test_a_change_of_spread_alone_is_seen(dimensions):
    random = np.random.default_rng(0)
    reference = fit_embedding(random.normal(size=(1000, dimensions)))
    assert levels(reference, [random.normal(0, 1.5, (300, dimensions))]) == 2


@pytest.mark.parametrize("dimensions", [3, 40])
def test_constant_vectors(dimensions):
    reference = fit_embedding(np.full((50, dimensions), 0.1))
    assert levels(reference, [np.full((50, dimensions), value) for value in (0.1, 0.2)]).tolist() == [0, 2]


@pytest.mark.parametrize("dimensions", [3, 40])
@pytest.mark.parametrize(("before", "now"), [(0, 50), (1, 50), (50, 0), (50, 1), (50, 29)])
def test_too_few_vectors_have_no_level(dimensions, before, now):
    random = np.random.default_rng(0)
    reference = fit_embedding(random.normal(size=(before, dimensions)))
    assert np.isnan(levels(reference, [random.normal(size=(now, dimensions))]))


def test_fitting_is_deterministic():
    sample = np.random.default_rng(0).normal(size=(100, 40))
    np.testing.assert_equal(vars(fit_embedding(sample)), vars(fit_embedding(sample)))
