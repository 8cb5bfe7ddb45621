"""A short run in this process, for decisions that all chains must share."""

import copy

import numpy as np
import pymc as pm

from ideal_models.sampling.graphs import by_draw
from ideal_models.sampling.step import ParallelTempering

_TUNE, _DRAWS = 100, 200


def pilot_draws(step: ParallelTempering, model: pm.Model) -> dict[str, np.ndarray]:
    """Rough draws of each free variable. The seed is fixed, so they depend on the model alone."""
    step = copy.copy(step)
    step.ladder, step.sweeps = 1, 1
    step.setup_chain(np.random.default_rng(0), _TUNE, _DRAWS)
    start = step.start
    points = [step.step(start)[0] for _ in range(_TUNE + _DRAWS)][_TUNE:]
    stacked = {name: np.array([point[name] for point in points]) for name in start}
    values = by_draw(model.value_vars, model.replace_rvs_by_values(model.free_RVs), stacked)
    return {rv.name: draws for rv, draws in zip(model.free_RVs, values, strict=True)}
