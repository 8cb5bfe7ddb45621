"""A mixture of normal distributions for each unit of a block, fitted to that unit's past.

Units lie along the last axis of every array, so that the loops vectorise across them.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ideal_models.sampling.kernels import simd

_EM_STEPS = 6
_SHRINKAGE = 4.0  # pseudo-draws that keep a small component's covariance sensible
_INFLATION = 1.15  # of variances; a proposal too narrow costs more than one too wide
_GUARD_WEIGHT, _GUARD_INFLATION = 0.06, 3.0


class Mixture(NamedTuple):
    """Components come first on each array. `roots` are Cholesky factors of the covariances."""

    weights: np.ndarray
    means: np.ndarray
    roots: np.ndarray
    log_heights: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> "Mixture":
        roots = _cholesky(np.ascontiguousarray(covariances))
        weights = weights / weights.sum(axis=0)
        log_heights = np.log(weights) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=-1)
        return cls(*map(np.ascontiguousarray, (weights, means, roots, log_heights)))

    @classmethod
    def normal(cls, mean: np.ndarray, covariance: np.ndarray) -> "Mixture":
        return cls.of(np.ones((1, mean.shape[1])), mean[None], covariance[None])

    def propose(self, x: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A draw for each unit, and the Hastings term ``log q(x) - log q(draw)``."""
        return _propose(x, *self, rng.standard_normal(x.shape), rng.random(x.shape[1]))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """For each unit, up to a constant."""
        peak, total = _densities(x, *self[1:], np.empty_like(self.weights))
        return peak + np.log(total)


def fit_mixture(history: np.ndarray, components: int) -> Mixture:
    """Fit draws x rows x units by EM. One more component, broad and light, guards the tails."""
    draws, rows, _ = history.shape
    mean = history.mean(axis=0)
    centred = history - mean
    total = np.einsum("tau,tbu->abu", centred, centred) / draws
    variances = np.diagonal(total).T
    total += np.eye(rows)[..., None] * (1e-4 * variances + 1e-6 * np.median(variances) + 1e-12)
    if components == 1:
        return Mixture.normal(mean, total)

    # Start from slices across the longest axis, thinner towards the ends, where rare modes lie.
    longest = np.linalg.eigh(total.T)[1][..., -1]
    position = np.einsum("tau,ua->tu", centred, longest)
    cuts = np.quantile(position, (1 - np.cos(np.linspace(0, np.pi, components + 1)[1:-1])) / 2, 0)
    slices = (position[:, None] > cuts).sum(axis=1)
    shares = (slices[:, None] == np.arange(components)[:, None]).astype(float)
    for step in range(_EM_STEPS + 1):
        counts, means, scatter = _moments(centred, shares)
        typical = scatter.sum(axis=0) / draws + 1e-3 * total
        covariances = (scatter + _SHRINKAGE * typical) / (counts + _SHRINKAGE)[:, None, None]
        if step < _EM_STEPS:
            _assign(centred, *Mixture.of(counts, means, covariances)[1:], shares)
    weights = counts**0.8
    return Mixture.of(
        np.vstack([weights, _GUARD_WEIGHT * weights.sum(axis=0)]),
        np.vstack([means + mean, mean[None]]),
        np.vstack([_INFLATION * covariances, _GUARD_INFLATION * total[None]]),
    )


@simd.kernel
def _cholesky(covariances: np.ndarray) -> np.ndarray:
    roots = np.zeros_like(covariances)
    components, rows, _, units = roots.shape
    for c in range(components):
        for a in range(rows):
            for b in range(a + 1):
                for u in range(units):
                    rest = covariances[c, a, b, u]
                    for k in range(b):
                        rest -= roots[c, a, k, u] * roots[c, b, k, u]
                    roots[c, a, b, u] = np.sqrt(rest) if a == b else rest / roots[c, b, b, u]
    return roots


@simd.kernel
def _densities(
    x: np.ndarray, means: np.ndarray, roots: np.ndarray, log_heights: np.ndarray, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `parts` with the components' densities over exp(peak); return peak and their sum."""
    components, rows, units = means.shape
    white, peak, total = np.empty((rows, units)), np.full(units, -np.inf), np.zeros(units)
    for c in range(components):
        for u in range(units):
            parts[c, u] = log_heights[c, u]
        for a in range(rows):
            for u in range(units):
                white[a, u] = x[a, u] - means[c, a, u]
            for b in range(a):
                for u in range(units):
                    white[a, u] -= roots[c, a, b, u] * white[b, u]
            for u in range(units):
                white[a, u] /= roots[c, a, a, u]
                parts[c, u] -= 0.5 * white[a, u] * white[a, u]
        for u in range(units):
            peak[u] = parts[c, u] if parts[c, u] > peak[u] else peak[u]
    for c in range(components):
        for u in range(units):
            parts[c, u] = simd.exp(parts[c, u] - peak[u])
            total[u] += parts[c, u]
    return peak, total


@simd.kernel
def _assign(
    history: np.ndarray,
    means: np.ndarray,
    roots: np.ndarray,
    log_heights: np.ndarray,
    shares: np.ndarray,
) -> None:
    for t in range(len(history)):
        _, total = _densities(history[t], means, roots, log_heights, shares[t])
        for c in range(shares.shape[1]):
            for u in range(total.size):
                shares[t, c, u] /= total[u]


@simd.kernel
def _moments(history: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each component's count, mean and scatter matrix (lower triangle)."""
    (draws, rows, units), components = history.shape, shares.shape[1]
    counts, means = np.full((components, units), 0.01), np.zeros((components, rows, units))
    scatter = np.zeros((components, rows, rows, units))
    for c in range(components):
        for t in range(draws):
            for u in range(units):
                counts[c, u] += shares[t, c, u]
            for a in range(rows):
                for u in range(units):
                    means[c, a, u] += shares[t, c, u] * history[t, a, u]
                for b in range(a + 1):
                    for u in range(units):
                        scatter[c, a, b, u] += shares[t, c, u] * history[t, a, u] * history[t, b, u]
        for a in range(rows):
            for u in range(units):
                means[c, a, u] /= counts[c, u]
            for b in range(a + 1):
                for u in range(units):
                    scatter[c, a, b, u] -= counts[c, u] * means[c, a, u] * means[c, b, u]
    return counts, means, scatter


@simd.kernel
def _propose(
    x: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    roots: np.ndarray,
    log_heights: np.ndarray,
    normal: np.ndarray,
    uniform: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    components, rows, units = means.shape
    chosen, cumulative = np.zeros(units, np.uint64), np.zeros(units)
    for c in range(components - 1):
        for u in range(units):
            cumulative[u] += weights[c, u]
            chosen[u] += np.uint64(cumulative[u] < uniform[u])
    draw = np.empty_like(x)
    for a in range(rows):
        for u in range(units):
            draw[a, u] = means[chosen[u], a, u]
        for b in range(a + 1):
            for u in range(units):
                draw[a, u] += roots[chosen[u], a, b, u] * normal[b, u]
    parts = np.empty((components, units))
    peak, total = _densities(x, means, roots, log_heights, parts)
    new_peak, new_total = _densities(draw, means, roots, log_heights, parts)
    for u in range(units):
        peak[u] += simd.log(total[u] / new_total[u]) - new_peak[u]
    return draw, peak
