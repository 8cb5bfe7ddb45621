"""A posterior's draws in the forms that summaries and kernels take."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pymc as pm
import xarray as xr

from ideal_models.data import Responses
from ideal_models.sampling.likelihood import Cells
from ideal_models.sampling.response import ITEMS, PERSONS, Response

type Draws = Mapping[str, np.ndarray]


class Model(Protocol):
    """All that a `Fit` knows of its model."""

    responses: Responses
    cells: Cells
    response: Response

    @property
    def priors(self) -> Mapping[str, Any]: ...

    @property
    def pymc_model(self) -> pm.Model: ...

    @property
    def altered(self) -> bool: ...

    def derived(self, draws: Draws) -> dict[str, np.ndarray]: ...

    def bound_pressures(self, draws: Draws) -> dict[tuple[str, str], float]: ...

    def variation(self, codes: Any = None, priors: Any = None) -> "Model": ...

    def fit(self) -> Any: ...


def pooled(idata: xr.DataTree, most: int | None = None) -> dict[str, np.ndarray]:
    """Each variable with chains laid end to end, evenly thinned to at most `most` draws."""
    posterior = idata["posterior"].to_dataset()
    every = -(-posterior.sizes["chain"] * posterior.sizes["draw"] // most) if most else 1
    return {str(n): v.values.reshape(-1, *v.shape[2:])[::every] for n, v in posterior.items()}


def blocks(response: Response, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
    """The persons' and the items' blocks, each draws x rows x units."""
    return response.pack(draws, PERSONS), response.pack(draws, ITEMS)


def choice(name: str, value: object, options: tuple[object, ...]) -> int:
    """The position of an argument's `value` among its `options`."""
    if value not in options:
        raise ValueError(f"{name}={value!r} is not valid. Use {' or '.join(map(repr, options))}.")
    return options.index(value)
