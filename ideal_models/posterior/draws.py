"""A posterior's draws in the forms that summaries and kernels take."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import xarray as xr

from ideal_models.data import Responses
from ideal_models.sampling.likelihood import Cells
from ideal_models.sampling.response import ITEMS, PERSONS, Response


class Model(Protocol):
    """All that a `Fit` knows of its model."""

    responses: Responses
    cells: Cells
    response: Response

    @property
    def priors(self) -> Mapping[str, object]: ...

    def meaningful(self, name: str) -> np.ndarray | None: ...

    def bound_pressures(self, draws: Mapping[str, np.ndarray]) -> dict[tuple[str, str], float]: ...


def pooled(idata: xr.DataTree, most: int | None = None) -> dict[str, np.ndarray]:
    """Each variable with chains laid end to end, evenly thinned to at most `most` draws."""
    posterior = idata["posterior"].to_dataset()
    every = -(-posterior.sizes["chain"] * posterior.sizes["draw"] // most) if most else 1
    return {str(n): v.values.reshape(-1, *v.shape[2:])[::every] for n, v in posterior.items()}


def blocks(response: Response, draws: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The persons' and the items' blocks, each draws x rows x units."""
    return response.pack(draws, PERSONS), response.pack(draws, ITEMS)


def side_named(by: str, options: tuple[str, ...] = ("person", "item")) -> int:
    """The position of `by` among `options`."""
    if by not in options:
        raise ValueError(f"by={by!r} is not valid. Use {' or '.join(map(repr, options))}.")
    return options.index(by)
