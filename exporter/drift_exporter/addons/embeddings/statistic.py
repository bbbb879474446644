"""An embedding's drift is measured from additive moments of bounded samples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drift_exporter.stats.counts import Floats, ratio

MOST_COMPONENTS = 32
RESAMPLES = 200
RESAMPLE_ROWS = 100
LIMIT_DEVIATIONS = 6
FEWEST_VECTORS = 30
ROUNDING = 1e-12
# Squared shifts, in variances. For one normal column, these are the shifts that give a PSI of 0.1 and 0.2.
SMALL = 0.1
LARGE = 0.2
# A distance is held against the variance along the main direction, but at least a tenth of all variance.
_MOST_DIRECTIONS = 10
# A covariance needs more than one vector, beyond rounding.
_JUST_OVER_ONE = 1.001
_SUBSPACE_ITERATIONS = 8


@dataclass(frozen=True)
class EmbeddingReference:
    """A summary of the reference's vectors. Its pairs are for the squared L2, then the Fréchet distance."""

    mean: Floats
    components: Floats
    """The space in which the Fréchet distance is taken, as [dimension, component]."""
    centre: Floats
    """The mean in that space, measured from `mean`."""
    covariance: Floats
    rows: Floats
    """Each distance rests on this many vectors."""
    noise: Floats
    """Each distance's mean between unchanged samples, per unit of `1/n₁ + 1/n₂`."""
    limit: Floats
    """Each distance stays under this between unchanged samples, in the same unit."""
    scale: Floats
    """Each distance is held against this variance."""


class EmbeddingDrift(NamedTuple):
    """Each window's distances from the reference, and its level of drift."""

    cosine: Floats
    l2: Floats
    frechet: Floats
    level: Floats


def fit_embedding(sample: Floats) -> EmbeddingReference:
    """Summarize vectors of [n, dimension]. With under 30, the level of any drift is undefined."""
    random = np.random.default_rng(0)
    mean = sample.sum(axis=0) / max(len(sample), 1)
    centred = sample[random.permutation(len(sample))]
    centred -= mean
    if sample.shape[1] <= MOST_COMPONENTS:
        components = np.eye(sample.shape[1])
        projected = centred
    else:
        # Vectors vary more along components fitted to them than new ones will, so half are kept apart.
        fitted, apart = np.array_split(centred, 2)
        components = _leading_components(fitted, random)
        projected = apart @ components
    rows = np.array([len(centred), len(projected)], dtype=np.float64)
    if len(sample) < FEWEST_VECTORS:
        size = components.shape[1]
        unknown = np.full(2, np.nan)
        return EmbeddingReference(
            mean, components, np.zeros(size), np.zeros((size, size)), rows, unknown, unknown, unknown
        )

    centre, covariance = _gaussian(projected)
    chance = np.stack([_chance_l2(centred, random), _chance_frechet(projected, random)])
    noise = chance.mean(axis=-1)
    variances = np.array([np.vdot(centred, centred) / (len(centred) - 1), np.trace(covariance)])
    main_variance = max(np.linalg.eigvalsh(covariance)[-1], ROUNDING * mean @ mean)
    scale = np.maximum(variances / _MOST_DIRECTIONS, main_variance)
    limit = noise + LIMIT_DEVIATIONS * chance.std(axis=-1)
    return EmbeddingReference(mean, components, centre, covariance, rows, noise, limit, scale)


def moments(reference: EmbeddingReference, vectors: Floats, weight: float) -> Floats:
    """Return sums that add across steps: of weights, their squares, vectors, and components' products."""
    centred = vectors.reshape(-1, reference.mean.size) - reference.mean
    projected = centred @ reference.components
    products = (projected.T @ projected)[np.triu_indices(projected.shape[1])]
    return weight * np.concatenate([[len(centred), len(centred) * weight], centred.sum(axis=0), products])


def embedding_drift(reference: EmbeddingReference, moments: Floats) -> EmbeddingDrift:
    """Return the cosine and L2 distances of the centroids, the Fréchet distance, and a level.

    The Fréchet distance is `‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2 √(Σ₁ Σ₂))` (Dowson and Landau, 1982), left squared
    as in FID. The level is above 0 only where a distance is past its limit for this many vectors, and then
    goes by what is left of it without the noise. It and the Fréchet distance need 30 vectors a side.

    >>> random = np.random.default_rng(1)
    >>> reference = fit_embedding(random.normal(size=(500, 8)))
    >>> windows = [moments(reference, random.normal(shift, size=(200, 8)), 1) for shift in (0, 1)]
    >>> embedding_drift(reference, np.stack(windows)).level.tolist()
    [0.0, 2.0]
    """
    dimensions, size = reference.components.shape
    rows = ratio(moments[..., 0] ** 2, moments[..., 1])
    averages = ratio(moments[..., 2:], moments[..., :1] * (reference.rows[0] > 0))
    shift = averages[..., :dimensions]
    centroid = reference.mean + shift
    lengths = np.linalg.norm(centroid, axis=-1) * np.linalg.norm(reference.mean)
    cosine = np.clip(1 - ratio(centroid @ reference.mean, lengths), 0, 2)
    squared = (shift**2).sum(axis=-1)

    centre = shift @ reference.components
    products = np.empty((*rows.shape, size, size))
    first, second = np.triu_indices(size)
    products[..., first, second] = products[..., second, first] = averages[..., dimensions:]
    unbiased = ratio(rows, np.where(rows > _JUST_OVER_ONE, rows - 1, 0))[..., None, None]
    covariance = (products - centre[..., :, None] * centre[..., None, :]) * unbiased
    frechet = _frechet(reference.centre, reference.covariance, centre, covariance)

    distances = np.stack([squared, frechet], axis=-1)
    unit = 1 / rows[..., None] + ratio(1, reference.rows)
    excess = np.where(distances > reference.limit * unit, distances - reference.noise * unit, 0)
    level = sum((excess > least * reference.scale).any(axis=-1) for least in (SMALL, LARGE))
    known = np.isfinite(reference.limit).all() & (rows.round() >= FEWEST_VECTORS)
    return EmbeddingDrift(
        cosine, np.sqrt(squared), np.where(known, frechet, np.nan), np.where(known, level, np.nan)
    )


def _leading_components(vectors: Floats, random: np.random.Generator) -> Floats:
    """Return the main directions, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    basis = random.normal(size=(vectors.shape[1], MOST_COMPONENTS))
    for _ in range(_SUBSPACE_ITERATIONS):
        basis = np.linalg.qr(vectors.T @ (vectors @ basis)).Q
    return basis.round(4)  # Rounding keeps a profile short.


def _gaussian(vectors: Floats) -> tuple[Floats, Floats]:
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    return mean, centred.T @ centred / max(len(vectors) - 1, 1)


def _frechet(mean: Floats, covariance: Floats, means: Floats, covariances: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(np.maximum(values, 0))
    shared = np.linalg.eigvalsh(root.T @ np.where(np.isfinite(covariances), covariances, 0) @ root)
    spread = values.sum() + np.trace(covariances, axis1=-2, axis2=-1)
    spread = np.maximum(spread - 2 * np.sqrt(np.maximum(shared, 0)).sum(axis=-1), 0)
    distance: Floats = ((means - mean) ** 2).sum(axis=-1) + spread
    return distance


def _splits(rows: int, random: np.random.Generator) -> tuple[Floats, float]:
    """Return random parts [resample, row] of 0 or 1, and `1/n₁ + 1/n₂` for a part and the rest."""
    size = min(RESAMPLE_ROWS, rows // 2)
    parts = random.permuted(np.tile(np.arange(rows) < size, (RESAMPLES, 1)), axis=-1)
    return parts.astype(np.float64), 1 / size + 1 / (rows - size)


def _chance_l2(centred: Floats, random: np.random.Generator) -> Floats:
    parts, unit = _splits(len(centred), random)
    distances: Floats = ((parts @ centred) ** 2).sum(axis=-1) * unit
    return distances


def _chance_frechet(projected: Floats, random: np.random.Generator) -> Floats:
    parts, unit = _splits(len(projected), random)
    distances = [
        _frechet(*_gaussian(projected[part == 0]), *_gaussian(projected[part == 1])) for part in parts
    ]
    return np.array(distances) / unit
