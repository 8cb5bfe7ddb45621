"""Moves of the whole scale, which persons and items could only make together."""

import copy
import math

import numpy as np
from numpy.random import Generator

from ideal_models.sampling.blocked.structure import Structure
from ideal_models.sampling.blocked.taper import tapered_stretch
from ideal_models.sampling.response import PERSONS
from ideal_models.sampling.symmetry import Blocks, find_symmetries
from ideal_models.sampling.target import Replica

_ACCEPTANCE = 0.44
_MANY_CELLS = 15_000  # from here a shift costs little beside a pass over the answers


class Gauge:
    """Shifts and stretches and, where the priors tell the two ends apart, reflections.

    The likelihood cannot see these, so only the priors judge them. The tapered stretch is the
    exception.
    """

    def __init__(self, structure: Structure) -> None:
        self._structure, self._priors = structure, structure.priors
        found = find_symmetries(structure.response)
        self._reflection, self._shift = found.reflection, found.shift
        self._tapered = found.stretch and tapered_stretch(structure, found.stretch)
        shifts = 3 if self._structure.likelihood.cells.answer.size > _MANY_CELLS else 2
        flows = [("shift", found.shift)] * shifts + [("stretch", self._tapered or found.stretch)]
        self._flows = [(name, flow) for name, flow in flows if flow is not None]
        self._steps = {"shift": 0.05, "stretch": 0.02}
        self._flips = self._priors_lean()

    def copy(self) -> "Gauge":
        twin = copy.copy(self)
        twin._steps = dict(self._steps)
        return twin

    def _priors_lean(self) -> bool:
        if self._reflection is None:
            return False
        rng, units = np.random.default_rng(0), self._structure.likelihood.cells.shape
        for prior, signs, count in zip(self._priors, self._reflection.signs, units, strict=True):
            for spread in np.geomspace(0.1, 5, 20):
                x = abs(rng.normal(0, spread, (len(signs), count)))
                if not np.allclose(prior(x), prior(x * signs), atol=1e-4):
                    return True
        return False

    def update(
        self, replica: Replica, beta: float, rate: float, rng: Generator
    ) -> np.ndarray | None:
        """Move `replica`, adapting at `rate`. Return its persons' log-likelihoods if known."""
        if self._flips:
            self._flip(replica, rng)
        prior, by_person = self._log_prior(replica.position), None
        for name, flow in self._flows:
            moved, gain = flow(replica.position, self._steps[name] * rng.standard_normal())
            new_prior, new_by_person, total = self._log_prior(moved), None, replica.log_likelihood
            if flow is self._tapered and new_prior > -math.inf:
                new_by_person = self._structure.likelihood.by_unit(PERSONS, moved)
                total = float(new_by_person.sum())
            gain += new_prior - prior + beta * (total - replica.log_likelihood)
            if accepted := gain > -rng.standard_exponential():
                replica.position, replica.log_likelihood = moved, total
                prior, by_person = new_prior, new_by_person
            self._steps[name] *= math.exp(rate * (accepted - _ACCEPTANCE))
        return by_person

    def _flip(self, replica: Replica, rng: Generator) -> None:
        """Reflect about zero or about the persons' mean. Each undoes itself and keeps volume."""
        assert self._reflection is not None
        blocks = replica.position
        moved = self._reflection(blocks)
        if self._shift is not None and rng.random() < 0.5:
            moved, _ = self._shift(moved, 2 * blocks[PERSONS][0].mean())
        if self._log_prior(moved) - self._log_prior(blocks) > -rng.standard_exponential():
            replica.position = moved

    def _log_prior(self, blocks: Blocks) -> float:
        return self._priors[0].total(blocks[0]) + self._priors[1].total(blocks[1])
