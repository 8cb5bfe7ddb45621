"""A model together with its posterior."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from ideal_models.posterior import tables
from ideal_models.posterior.curves import nonmonotonic
from ideal_models.posterior.diagnosis import Diagnosis, diagnose
from ideal_models.posterior.draws import Model, blocks, pooled, side_named
from ideal_models.posterior.statistics import fit_statistics, mean_probabilities
from ideal_models.sampling.response import ITEMS

_CURVE_DRAWS, _PROBABILITY_DRAWS = 500, 2000


class Fit:
    """The result of a model's `fit`.

    Attributes
    ----------
    idata : DataTree
        The oriented draws, the sampler's statistics and the data, as ArviZ reads them.
    model
        The model as it was sampled, with any default bounds widened.
    """

    def __init__(self, model: Model, idata: xr.DataTree) -> None:
        self.model, self.idata = model, idata

    @property
    def priors(self) -> Mapping[str, object]:
        """The priors that were used."""
        return self.model.priors

    def scores(self, *, prob: float = 0.95) -> pd.DataFrame:
        """Each person's position, in the order of the input.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `lower` and `upper` of theta; `rank` of the mean, from 1 for the lowest,
            with the interval `rank_lower` to `rank_upper`; then the data's `person_info`.
        """
        responses = self.model.responses
        table = tables.score_table(pooled(self.idata)["theta"], responses.persons, prob)
        return tables.with_info(table, responses.person_info)

    def items(self, *, prob: float = 0.95) -> pd.DataFrame:
        """Each item's parameters, in the order of the input.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        DataFrame
            Each parameter's mean, and its `_sd`, `_lower` and `_upper`. `nonmonotonic` says
            whether the expected answer both rises and falls across the persons at the posterior
            means, and `p_nonmonotonic` is the posterior probability of that. Then `item_info`.
        """
        model, draws = self.model, pooled(self.idata)
        own = {p.name: draws[p.name] for p in model.response.side(ITEMS)}
        table = tables.item_table(model, own, prob)
        means = {name: values.mean(axis=0, keepdims=True) for name, values in draws.items()}
        (table["nonmonotonic"],) = nonmonotonic(model, *blocks(model.response, means))
        some = blocks(model.response, pooled(self.idata, _CURVE_DRAWS))
        table["p_nonmonotonic"] = nonmonotonic(model, *some).mean(axis=0)
        return tables.with_info(table, model.responses.item_info)

    def fit_statistics(self, by: Literal["person", "item"] | None = None) -> Any:
        """How well the posterior mean probabilities reproduce the answers, in sample.

        Parameters
        ----------
        by : "person" or "item", optional
            Give a row for each, instead of one Series for the whole.

        Returns
        -------
        Series or DataFrame
            `n` answers; `lppd`, the sum of their log mean probabilities; the share `correct`;
            `apre`, the reduction in errors from guessing each item's commonest answer; `brier`;
            `auc`; and `gmp`, the geometric mean probability.
        """
        cells = self.model.cells
        if by is None:
            whole = np.zeros_like(cells.item)
            return fit_statistics(cells, self._probabilities, whole).iloc[0].rename(None)
        side = side_named(by)
        labels = (self.model.responses.persons, self.model.responses.items)[side]
        table = fit_statistics(cells, self._probabilities, cells.units(side))
        return (
            table.reindex(range(len(labels))).fillna({"n": 0}).astype({"n": int}).set_axis(labels)
        )

    @cached_property
    def _probabilities(self) -> np.ndarray:
        draws = blocks(self.model.response, pooled(self.idata, _PROBABILITY_DRAWS))
        return mean_probabilities(self.model.response, self.model.cells, draws)

    def diagnose(self) -> Diagnosis:
        """Convergence, tempering, orientation and prior bounds: a verdict and what to do."""
        return diagnose(self.idata, self.model.bound_pressures(pooled(self.idata)))

    def __repr__(self) -> str:
        sizes = self.idata["posterior"].sizes
        return f"<Fit of {self.model!r}: {sizes['chain']} chains x {sizes['draw']} draws>"
