"""What every item-response model shares: its parameters, its PyMC graph, and fitting."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from ideal_models.data import Responses
from ideal_models.models import checks
from ideal_models.models.widening import bound_pressures, widen_until_free
from ideal_models.posterior import Fit
from ideal_models.posterior.orientation import Anchor, resolve_anchor
from ideal_models.posterior.rounds import MAX_SWEEPS, Settings, sample_until_converged
from ideal_models.priors import Prior
from ideal_models.sampling.answers import answers_rv
from ideal_models.sampling.chain import STANDARD_TUNE, LadderChoice
from ideal_models.sampling.likelihood import Cells
from ideal_models.sampling.reflection import REFLECTION, ReflectionModel, record_reflection
from ideal_models.sampling.response import ITEMS, PERSONS, SHORTER_BY, Parameter, Response


class ItemResponseModel:
    """A model in which each answer depends on its person's `theta` and its item's parameters.

    A subclass defines `log_probabilities`, whose arguments are `theta` and the item parameters,
    and gives each of these a prior in `default_priors`, which adds to its parents'. A parameter
    that `dims` maps to ``"threshold"`` arrives as a list, one shorter than the item's categories.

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
    dims: Mapping[str, str] = {}
    dimensions = 1
    log_probabilities: Callable[..., Sequence[Tensor]]

    def __init__(self, data: Any, priors: Mapping[str, Prior] | None = None) -> None:
        self.responses = data if isinstance(data, Responses) else Responses(data)
        self.cells = Cells.from_matrix(self.responses.codes, self.responses.n_categories)
        checks.check_declaration(self)
        names = list(inspect.signature(self.log_probabilities).parameters)
        defaults: dict[str, Prior] = {}
        for cls in reversed(type(self).__mro__):
            defaults |= vars(cls).get("default_priors", {})
        chosen = checks.choose_priors(self, names, defaults, priors or {})
        self.response = self._response(names)
        self.priors = {p.name: chosen[p.name] for p in self.response.parameters}
        checks.check_response(self)

    @staticmethod
    def normalise(log_weights: Sequence[Any]) -> list[Tensor]:
        """Log-probabilities in proportion to the exponentials of `log_weights`."""
        total = pt.logaddexp(*log_weights)
        return [weight - total for weight in log_weights]

    def derived(self, draws: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Further item quantities for `Fit.items`, from arrays of draws x items (x vector)."""
        return {}

    def _response(self, names: list[str]) -> Response:
        sizes = tuple(np.unique(self.cells.sizes).tolist())
        lengths = {dim: max(sizes) - fewer for dim, fewer in SHORTER_BY.items()}
        lengths["dimension"] = self.dimensions
        parameters = [
            Parameter(name, PERSONS if name == "theta" else ITEMS, dim, lengths[dim] if dim else 1)
            for name, dim in zip(names, map(self.dims.get, names), strict=True)
        ]
        empty = {p.name: [] for p in parameters if not p.length}  # type: ignore[var-annotated]
        function = partial(self.log_probabilities, **empty)
        return Response(function, tuple(p for p in parameters if p.length), sizes)

    @cached_property
    def pymc_model(self) -> pm.Model:
        """The model as a PyMC graph. `y` has one entry for each observed cell."""
        cells, parameters = self.cells, self.response.parameters
        coords = {"person": self.responses.persons, "item": self.responses.items}
        coords |= {p.dim: range(1, p.length + 1) for p in parameters if p.dim}
        with ReflectionModel(coords=coords, model=None) as model:
            model.add_coord("cell", length=len(cells.answer))
            variables = {
                p.name: self.priors[p.name].create_variable(p.name, dims=p.dims) for p in parameters
            }
            person = pm.Data("cell_person", cells.person.astype(np.int32), dims="cell")
            item = pm.Data("cell_item", cells.item.astype(np.int32), dims="cell")
            answers = answers_rv(self.response, variables, person, item, cells.sizes)
            model.register_rv(answers, "y", observed=cells.answer, dims="cell")
        record_reflection(model)
        return model

    @property
    def altered(self) -> bool:
        """Whether terms were added to `pymc_model`. They exist only there, so no copy has them."""
        return "pymc_model" in vars(self) and list(self.pymc_model.named_vars)[-1] != REFLECTION

    def variation(
        self, codes: np.ndarray | None = None, priors: Mapping[str, Prior] | None = None
    ) -> Self:
        """The same model with other answers to the same items, or with other priors."""
        twin = copy.copy(self)
        vars(twin).pop("pymc_model", None)
        twin.priors = self.priors | dict(priors or {})
        if codes is not None:
            twin.responses = self.responses.recoded(codes)
            twin.cells = Cells.from_matrix(twin.responses.codes, self.cells.sizes)
        return twin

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
        model, step, notes = widen_until_free(self, ladder)
        idata = sample_until_converged(model.pymc_model, step, settings, anchor, self.cells.sizes)
        idata.attrs["widened"] = "\n".join(notes)
        fit = Fit(model, idata)
        fit.diagnose().warn()
        return fit

    def bound_pressures(self, draws: Mapping[str, np.ndarray]) -> dict[tuple[str, str], float]:
        """By parameter and bound, how hard `draws` press on it. Above 1, the bound binds."""
        return bound_pressures(self, draws)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.responses!r}>"
