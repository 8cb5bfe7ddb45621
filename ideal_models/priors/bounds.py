"""Tell when a prior's bounds censor the posterior, and move them."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ideal_models.priors.prior import Prior

_EDGE = 0.02  # of the range

# Censoring shows in two ways. A few parameters are pinned to a bound, as short batteries show;
# or very many, each poorly measured, lean on it slightly, as roll calls do.
_PINNED_DRAWS, _PINNED_PARAMETERS = 0.4, 0.05
_EXCESS_OVER_PRIOR = 0.003


class DefaultBeta(Prior):
    """A four-parameter Beta prior whose bounds a fit may widen."""

    def __init__(self, alpha: float, beta: float, lower: float, upper: float) -> None:
        super().__init__("FourParameterBeta", alpha=alpha, beta=beta, lower=lower, upper=upper)


def binding_bounds(prior: Prior, draws: np.ndarray) -> list[str]:
    """Which of "lower" and "upper" censor `draws`, an array of draws x parameters."""
    lower, upper = (prior.parameters.get(bound) for bound in ("lower", "upper"))
    if not all(np.isscalar(p) and np.isfinite(p) for p in (lower, upper, *prior.parameters.values())):
        return []
    margin = _EDGE * (upper - lower)
    edges = pt.as_tensor(np.array([lower + margin, upper - margin]))
    below = np.exp(pm.logcdf(prior.dist(), edges).eval(mode="FAST_COMPILE"))
    binding = []
    for name, at_edge, expected, outward in (
        ("lower", draws < lower + margin, below[0], lower < 0),
        ("upper", draws > upper - margin, 1 - below[1], upper > 0),
    ):
        pinned = (at_edge.mean(axis=0) > _PINNED_DRAWS).mean() >= _PINNED_PARAMETERS
        # Items that measure nothing always crowd a bound near zero, and do no harm there.
        leaning = outward and at_edge.mean() > expected + _EXCESS_OVER_PRIOR
        if pinned or leaning:
            binding.append(name)
    return binding


def widened(prior: Prior, bounds: list[str]) -> Prior:
    """`bounds` moved by a factor of two. A prior that is symmetric about zero stays so."""
    lower, upper = prior.parameters["lower"], prior.parameters["upper"]
    if lower == -upper:
        bounds = ["lower", "upper"]
    moved = {"lower": min(2 * lower, lower / 2), "upper": max(2 * upper, upper / 2)}
    return prior.replace(**{name: moved[name] for name in bounds})
