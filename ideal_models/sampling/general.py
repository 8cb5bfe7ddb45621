"""The general path: Hamiltonian Monte Carlo on any continuous model, on PyMC's scale."""

import math
from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.pytensorf import (
    compile,
    find_rng_nodes,
    join_nonshared_inputs,
    reseed_rngs,
    rewrite_pregrad,
)
from pytensor.gradient import NullTypeGradError
from pytensor.graph.traversal import ancestors

from ideal_models.sampling.hamiltonian import Hamiltonian
from ideal_models.sampling.target import Explorer, Point, Replica, Target

_REFERENCE_SD = 10.0


class GeneralTarget(Target):
    """At beta = 0 it draws afresh from the prior, which is what carries a chain between modes.

    Where the prior cannot be drawn from, as with `pm.Flat`, a wide normal stands in for it at
    beta = 0, and its ratio to the posterior is what is tempered.
    """

    searches = 3
    hottest = 1e-5
    affordable_barrier = 15.0

    def __init__(self, model: pm.Model, start: Point) -> None:
        start = {value.name: start[value.name] for value in model.value_vars}
        self._centre, self._layout = DictToArrayBijection.map(start)
        self._draw_prior = _prior_sampler(model)
        (prior, likelihood), x = join_nonshared_inputs(
            start, [model.varlogp, model.datalogp], model.value_vars
        )
        if self._draw_prior is None:
            reference = -0.5 * (((x - self._centre) / _REFERENCE_SD) ** 2).sum()
            prior, likelihood = reference, prior + likelihood - reference
        beta = pt.dscalar()
        try:
            density = rewrite_pregrad(prior + beta * likelihood)
            gradient, self.smooth = pt.grad(density, x, disconnected_inputs="ignore"), True
        except (NotImplementedError, NullTypeGradError):
            gradient, self.smooth = pt.zeros_like(x), False
        outputs = [prior, likelihood, gradient]
        self._evaluate = compile([x, beta], outputs, on_unused_input="ignore")

    def evaluate(self, x: np.ndarray, beta: float) -> tuple[float, float, np.ndarray]:
        prior, likelihood, gradient = self._evaluate(x, beta)
        prior, likelihood = float(prior), float(likelihood)
        if not math.isfinite(prior + likelihood):
            return -math.inf, -math.inf, gradient
        return prior + float(beta) * likelihood, likelihood, gradient

    def seed(self, rng: Generator) -> None:
        if self._draw_prior is not None:
            generators = find_rng_nodes(self._draw_prior.maker.fgraph.outputs)  # type: ignore[attr-defined]
            reseed_rngs(generators, int(rng.integers(2**62)))

    def replica(self, point: Point) -> Replica:
        x = np.concatenate([np.ravel(point[name]) for name, *_ in self._layout])
        return Replica(x, self.evaluate(x, 1.0)[1])

    def point(self, replica: Replica) -> Point:
        return DictToArrayBijection.rmap(RaveledVars(replica.position.copy(), self._layout))

    def scatter(self, replica: Replica, rng: Generator) -> None:
        """Draw from the prior, and stay put if the posterior rules that place out."""
        if self._draw_prior is None:
            x = rng.normal(self._centre, _REFERENCE_SD).astype(self._centre.dtype)
        else:
            with np.errstate(all="ignore"):
                x = self._draw_prior()
        if (likelihood := self.evaluate(x, 0.0)[1]) > -math.inf:
            replica.position, replica.log_likelihood = x, likelihood

    def explorer(self, replica: Replica) -> Explorer:
        return Hamiltonian(self, replica.position.size)


def _prior_sampler(model: pm.Model) -> Callable[[], np.ndarray] | None:
    """Draws on PyMC's scale, NaN where a transform excludes them; None if there can be none."""
    nodes = {v.owner for v in ancestors(model.free_RVs)}
    if any(rv.owner in nodes for rv in model.observed_RVs):
        return None
    values = []
    for rv in model.free_RVs:
        value = rv
        if (transform := model.rvs_to_transforms[rv]) is not None:
            value = transform.forward(rv, *rv.owner.inputs)
            kept = pt.isclose(transform.backward(value, *rv.owner.inputs), rv).all()
            value = pt.switch(kept, value, np.nan)
        values.append(value.ravel())
    sampler = compile([], pt.concatenate(values), mode="FAST_COMPILE", random_seed=0)
    try:
        with np.errstate(all="ignore"):
            usable = any(np.isfinite(sampler()).all() for _ in range(20))
    except NotImplementedError:
        return None
    return sampler if usable else None
