"""Widen a model's default bounds while they censor its posterior."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ideal_models.posterior.draws import Draws
from ideal_models.priors.bounds import DefaultBeta, pressures, widened
from ideal_models.sampling import ParallelTempering
from ideal_models.sampling.pilot import pilot_draws
from ideal_models.sampling.response import existing

if TYPE_CHECKING:
    from ideal_models.models.item_response import ItemResponseModel

type Bound = tuple[str, str]  # a parameter, and "lower" or "upper"

_MOST_DOUBLINGS = 3  # of each bound: answers that are perfectly ordered would press on any
_CLEARLY_BINDING = 1.25


def piloted[M: ItemResponseModel](
    original: M, options: Mapping[str, Any]
) -> tuple[M, ParallelTempering]:
    """The model to sample, and a step for it."""
    model, step = original, original.step(**options)
    while _defaults(original):
        draws = pilot_draws(step, model.pymc_model)
        if (wider := widen_one(original, model, _binding(model, draws, 1.0))) is None:
            break
        model, step = wider, wider.step(**options)
    return model, step


def widen_one[M: ItemResponseModel](original: M, model: M, bounds: list[Bound]) -> M | None:
    """`model` with the first of `bounds` moved that may be.

    One at a time, for a bound that binds stretches the scale against the others.
    """
    for name, end in bounds:
        if name in _defaults(original):
            now, then = (m.priors[name].parameters[end] for m in (model, original))
            if abs(math.log2(now / then)) < _MOST_DOUBLINGS:
                return model.variation(priors={name: widened(model.priors[name], end)})
    return None


def clearly_binding(model: "ItemResponseModel", draws: Draws) -> list[Bound]:
    """In a fit's `draws`. What was rotated afterwards no longer lines up with its bounds."""
    rotated = [p.name for p in model.response.parameters if p.dim == "dimension"]
    return _binding(model, {n: v for n, v in draws.items() if n not in rotated}, _CLEARLY_BINDING)


def _defaults(model: "ItemResponseModel") -> list[str]:
    """The priors that may be widened. A copy of the model would lose any added terms."""
    names = [name for name, prior in model.priors.items() if isinstance(prior, DefaultBeta)]
    return [] if model.altered else names


def _binding(model: "ItemResponseModel", draws: Draws, least: float) -> list[Bound]:
    """The bounds on which `draws` press by more than `least`, the hardest pressed first."""
    found: dict[Bound, float] = {}
    for p in (p for p in model.response.parameters if p.name in draws):
        values, mask = draws[p.name], existing(p.dim, model.sizes)
        values = values.reshape(len(values), -1) if mask is None else values[:, mask]
        found |= {(p.name, end): x for end, x in pressures(model.priors[p.name], values).items()}
    return sorted((bound for bound in found if found[bound] > least), key=lambda b: -found[b])
