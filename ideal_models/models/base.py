"""What every item-response model shares: its PyMC graph, and fitting."""

import copy
import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from ideal_models.data import Responses
from ideal_models.posterior import Fit
from ideal_models.posterior.orientation import Anchor, resolve_anchor
from ideal_models.posterior.rounds import MAX_SWEEPS, Settings, sample_until_converged
from ideal_models.priors import Prior, PriorError
from ideal_models.priors.bounds import DefaultBeta, pressures, widened
from ideal_models.sampling import ParallelTempering
from ideal_models.sampling.answers import answers_rv
from ideal_models.sampling.chain import STANDARD_TUNE, LadderChoice
from ideal_models.sampling.likelihood import Cells
from ideal_models.sampling.pilot import pilot_draws
from ideal_models.sampling.reflection import REFLECTION, ReflectionModel, record_reflection
from ideal_models.sampling.response import ITEMS, PERSONS, Parameter, Response

_log = logging.getLogger("ideal_models")

_MAX_WIDENINGS = 3


class ItemResponseModel:
    """A model in which each answer depends on its person's `theta` and its item's parameters.

    A subclass defines `log_probabilities`, whose arguments are `theta` and the item parameters,
    and gives each of these a prior in `default_priors`.

    Parameters
    ----------
    data : Responses, DataFrame or array
        Persons x items answers.
    priors : dict of Prior, optional
        Replacements for default priors, by parameter name.

    Attributes
    ----------
    responses : Responses
    priors : dict of Prior
    pymc_model : pm.Model
    """

    default_priors: ClassVar[Mapping[str, Prior]] = {"theta": Prior("Normal", mu=0, sigma=1)}
    per_threshold: ClassVar[Sequence[str]] = ()
    log_probabilities: Callable[..., Sequence[Tensor]]

    def __init__(self, data: Any, priors: Mapping[str, Prior] | None = None) -> None:
        self.responses = data if isinstance(data, Responses) else Responses(data)
        self.cells = Cells.from_matrix(self.responses.codes, self.responses.n_categories)
        self.response = self._response()
        defaults: dict[str, Prior] = {}
        for cls in reversed(type(self).__mro__):
            defaults |= vars(cls).get("default_priors", {})
        self.priors = self._checked_priors(defaults, priors or {})
        self._may_widen = [
            name
            for name, prior in self.priors.items()
            if isinstance(prior, DefaultBeta) and name not in (priors or {})
        ]

    @staticmethod
    def normalise(log_weights: Sequence[Any]) -> list[Tensor]:
        """Log-probabilities in proportion to the exponentials of `log_weights`."""
        total = pt.logaddexp(*log_weights)
        return [weight - total for weight in log_weights]

    def _response(self) -> Response:
        sizes = tuple(np.unique(self.cells.sizes).tolist())
        parameters = tuple(
            Parameter(name, ITEMS, max(sizes) - 1, per_threshold=True)
            if name in self.per_threshold
            else Parameter(name, PERSONS if name == "theta" else ITEMS)
            for name in inspect.signature(self.log_probabilities).parameters
        )
        return Response(self.log_probabilities, parameters, sizes)

    def _checked_priors(
        self, defaults: Mapping[str, Prior], given: Mapping[str, Prior]
    ) -> dict[str, Prior]:
        names = [p.name for p in self.response.parameters]
        for name in given:
            if name not in names:
                raise PriorError(
                    f"{type(self).__name__} has no parameter {name!r}. "
                    f"Give priors for any of {', '.join(names)}."
                )
        priors = {name: given.get(name, defaults.get(name)) for name in names}
        for name, prior in priors.items():
            if not isinstance(prior, Prior):
                raise PriorError(
                    f"The prior of {name} is {prior!r}. Give it one such as "
                    f"Prior('Normal', mu=0, sigma=1), in priors= or in default_priors."
                )
        return priors  # type: ignore[return-value]

    @cached_property
    def pymc_model(self) -> pm.Model:
        """The model as a PyMC graph. `y` has one entry for each observed cell."""
        cells = self.cells
        coords = {
            "person": self.responses.persons,
            "item": self.responses.items,
            "threshold": range(1, cells.sizes.max()),
        }
        with ReflectionModel(coords=coords, model=None) as model:
            model.add_coord("cell", length=len(cells.answer))
            variables = {p.name: self._variable(p) for p in self.response.parameters}
            person = pm.Data("cell_person", cells.person.astype(np.int32), dims="cell")
            item = pm.Data("cell_item", cells.item.astype(np.int32), dims="cell")
            answers = answers_rv(self.response, variables, person, item, cells.sizes)
            model.register_rv(answers, "y", observed=cells.answer, dims="cell")
        record_reflection(model)
        return model

    def _variable(self, parameter: Parameter) -> Tensor:
        prior, dims = self.priors[parameter.name], parameter.dims
        shape = self.cells.shape[parameter.side], *([parameter.length] if parameter.length else [])
        prior.check_shape(parameter.name, shape)
        return prior.create_variable(parameter.name, dims=dims)

    def fit(
        self,
        draws: int = 1000,
        *,
        anchor: Anchor | None = None,
        tune: int = STANDARD_TUNE,
        chains: int = 4,
        cores: int | None = None,
        random_seed: Any = None,
        progressbar: bool = True,
        ladder: LadderChoice = "auto",
        max_sweeps: int = MAX_SWEEPS,
        mp_ctx: Any = None,
    ) -> Fit:
        """Sample the posterior until the chains agree.

        Parameters
        ----------
        draws, tune, chains, cores, random_seed, progressbar, mp_ctx
            As in `pm.sample`. By default every core is used, up to one for each chain.
        anchor : dict, optional
            Which side a person or item is on, such as ``{"JAYAPAL": -1}``. See `orient`.
        ladder : "auto", int or list of float
            The temperatures. See `ParallelTempering`.
        max_sweeps : int
            The cap on sweeps per kept draw, which rise from 2 until the chains agree.

        Warns
        -----
        ConvergenceWarning
            If the chains still disagree. The fit is returned, and `Fit.diagnose` says more.
        """
        settings = Settings(
            draws, tune, chains, cores, random_seed, progressbar, max_sweeps, mp_ctx
        )
        resolve_anchor(anchor, {"person": self.responses.persons, "item": self.responses.items})
        model, step = self._with_room(ladder)
        idata = sample_until_converged(model.pymc_model, step, settings, anchor, model.meaningful)
        changes = [
            f"The default bounds of {name} were binding, so its prior is {prior!r}."
            for name, prior in model.priors.items()
            if prior is not self.priors[name]
        ]
        idata.attrs["widened"] = "\n".join(changes)
        for change in changes:
            _log.warning(change)
        fit = Fit(model, idata)
        fit.diagnose().warn()
        return fit

    def _with_room(self, ladder: LadderChoice) -> tuple[Self, ParallelTempering]:
        """The model, with default bounds widened while a pilot finds them binding, and a step."""
        model, graph = self, self.pymc_model
        step = ParallelTempering(model=graph, ladder=ladder)
        # Terms that the user added to `pymc_model` exist only there, so it is then used as it is.
        untouched = list(graph.named_vars)[-1] == REFLECTION
        for _ in range(_MAX_WIDENINGS if self._may_widen and untouched else 0):
            pressure = model.bound_pressures(pilot_draws(step, model.pymc_model))
            # One at a time: a bound that binds stretches the scale against the others.
            name, bound = max(
                (k for k in pressure if k[0] in self._may_widen), key=pressure.__getitem__
            )
            if pressure[name, bound] <= 1:
                break
            model = copy.copy(model)
            model.priors = model.priors | {name: widened(model.priors[name], bound)}
            del model.pymc_model
            step = ParallelTempering(model=model.pymc_model, ladder=ladder)
        return model, step

    def meaningful(self, name: str) -> np.ndarray | None:
        """For a per-threshold parameter, which entries exist: shorter items have fewer."""
        if name not in self.per_threshold:
            return None
        return np.arange(1, self.cells.sizes.max()) < self.cells.sizes[:, None]

    def bound_pressures(self, draws: Mapping[str, np.ndarray]) -> dict[tuple[str, str], float]:
        """By parameter and bound, how hard the draws press on it. Above 1, the bound binds."""
        result = {}
        for name, prior in self.priors.items():
            mask = self.meaningful(name)
            values = draws[name].reshape(len(draws[name]), -1)
            for bound, value in pressures(
                prior, values if mask is None else values[:, mask.ravel()]
            ).items():
                result[name, bound] = value
        return result

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.responses!r}>"
