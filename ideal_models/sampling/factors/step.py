"""The PyMC step method of factor models."""

import copy
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.step_methods.compound import BlockedStep

from ideal_models.sampling.factors.density import Density
from ideal_models.sampling.hamiltonian import Hamiltonian
from ideal_models.sampling.target import Point, Replica

_SETTLING = 20  # draws of the responses, which start afresh in every chain
_LEARN_AT = (0.3, 0.6)  # shares of the warm-up


class FactorStep(BlockedStep):
    """A sweep draws the responses that are unknown, and then all parameters by one trajectory.

    The variables that `density` replaces keep their starting values, so they must not be recorded.
    """

    name = "factors"
    stats_dtypes_shapes: dict[str, Any] = {
        "sweeps": (int, []),
        "diverging": (bool, []),
        "acceptance_rate": (float, []),
    }

    def __init__(
        self, vars: Any = None, *, density: Density, start: Point, model: pm.Model
    ) -> None:
        self.vars, self.sweeps = model.value_vars, 2 if density.moments.fixed else 1
        self.start, self._shared, self._resumed = start, density, False

    def resume(self, idata: xr.DataTree) -> list[int]:
        """Prepare to go on from the points that PyMC gives. Every chain continues itself."""
        self._resumed = True
        return list(range(idata["posterior"].sizes["chain"]))

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._tune_steps, self._steps = tune, 0

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        with np.errstate(all="ignore"):
            if self._steps == 0:
                self._start(point)
            density, explorer, replica = self._density, self._explorer, self._replica
            explorer.adapting = self._steps < self._tune_steps
            if self._steps in (int(share * self._tune_steps) for share in _LEARN_AT):
                explorer.learn(replica, 1.0)
            self._steps += 1
            diverged = False
            for _ in range(1 if explorer.adapting else self.sweeps):
                density.refresh(replica.position, self.rng)
                explorer.sweep(replica, 1.0, self.rng)
                diverged |= explorer.diverged
        stats = self.sweeps, diverged, explorer.acceptance
        moved = point | density.point(replica.position)
        return moved, [dict(zip(self.stats_dtypes_shapes, stats, strict=True))]

    def _start(self, point: Point) -> None:
        self._density = density = copy.copy(self._shared)
        density.moments = copy.deepcopy(density.moments)
        self._replica = replica = Replica(density.position(point), 0.0)
        if not self._resumed:
            density.scatter(replica, self.rng)
        density.refresh(replica.position, self.rng, _SETTLING)
        self._explorer = Hamiltonian(density, replica.position.size, step=0.4)
