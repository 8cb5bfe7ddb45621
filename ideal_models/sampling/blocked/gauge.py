"""Moves of the whole scale. The likelihood cannot see them, so only the priors judge."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from ideal_models.sampling.blocked.structure import Structure
from ideal_models.sampling.response import PERSONS
from ideal_models.sampling.symmetry import Blocks, find_symmetries

_ACCEPTANCE = 0.44


class Gauge:
    """Shifts and stretches and, where the priors tell the two ends apart, reflections."""

    def __init__(self, structure: Structure) -> None:
        self._priors = structure.priors
        self._symmetries = found = find_symmetries(structure.response)
        self.flows = [flow for flow in (found.shift, found.stretch) if flow is not None]
        self._flips = found.reflection is not None and not self._symmetric(structure)

    def _symmetric(self, structure: Structure) -> bool:
        assert self._symmetries.reflection is not None
        rng, shape = np.random.default_rng(0), structure.likelihood.cells.shape
        for prior, signs, units in zip(self._priors, self._symmetries.reflection.signs, shape, strict=True):
            for spread in np.geomspace(0.1, 5, 20):
                x = abs(rng.normal(0, spread, (len(signs), units)))
                if not np.allclose(prior(x), prior(x * signs), atol=1e-4):
                    return False
        return True

    def update(
        self, blocks: Blocks, steps: list[float], repeats: int, rate: float, rng: Generator
    ) -> Blocks:
        """The moved blocks. `steps`, one for each flow, adapt in place at `rate`."""
        prior = self._log_prior(blocks)
        for k in [*range(len(self.flows))] * repeats:
            moved, log_jacobian = self.flows[k](blocks, steps[k] * rng.standard_normal())
            new_prior = self._log_prior(moved)
            if accepted := new_prior - prior + log_jacobian > -rng.standard_exponential():
                blocks, prior = moved, new_prior
            steps[k] *= math.exp(rate * (accepted - _ACCEPTANCE))
        if self._flips:
            moved = self._reflected(blocks, about_mean=rng.random() < 0.5)
            if self._log_prior(moved) - prior > -rng.standard_exponential():
                blocks = moved
        return blocks

    def _reflected(self, blocks: Blocks, about_mean: bool) -> Blocks:
        """Either reflection is its own inverse and keeps volume."""
        reflection, shift = self._symmetries.reflection, self._symmetries.shift
        assert reflection is not None
        if about_mean and shift is not None:
            return shift(reflection(blocks), 2 * blocks[PERSONS][0].mean())[0]
        return reflection(blocks)

    def _log_prior(self, blocks: Sequence[np.ndarray]) -> float:
        return float(self._priors[0](blocks[0]).sum() + self._priors[1](blocks[1]).sum())
