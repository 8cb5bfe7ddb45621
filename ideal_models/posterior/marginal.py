"""Persons' positions on a grid, for integrating them out and for scoring new people."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import logsumexp

from ideal_models.posterior.curves import Curves
from ideal_models.posterior.draws import Draws, Model
from ideal_models.posterior.tables import tails
from ideal_models.sampling.likelihood import Cells
from ideal_models.sampling.response import ITEMS

_MOST_POINTS = 20_000
_FLOOR = -1e4  # stands for the log of zero in matrix products
_SECOND_MODE = 0.05  # the least mass that counts as a mode


class Grid:
    """Evenly spaced points that cover the prior of theta and resolve each person's posterior."""

    def __init__(self, model: Model, draws: Draws, fineness: float = 1.0) -> None:
        if model.altered:
            raise ValueError(
                "Terms added to pymc_model cannot be carried over to persons left out of the fit. "
                "State them as priors, or leave out cells instead."
            )
        theta = np.atleast_3d(draws["theta"])
        # A posterior can be narrower than its sd where it has two modes, hence the cap.
        step = min(0.9 * np.quantile(theta.std(axis=0), 0.02), 0.2 * theta.std()) / fineness
        reach = max(
            5.5 * theta.std(), 1.2 * abs(theta - theta.mean()).max(), 5.5 * min(theta.std() * 2, 1)
        )
        self.axis = theta.mean() + np.arange(-reach, reach + step, step)
        if len(self.axis) ** theta.shape[-1] > _MOST_POINTS and theta.shape[-1] > 1:
            self.axis = self._coarser(theta.shape[-1], step * fineness)
        self.points = np.reshape(
            np.meshgrid(*[self.axis] * theta.shape[-1], indexing="ij"), (theta.shape[-1], -1)
        )
        self._model, self._draws = model, draws
        self._curves = Curves(model, self.points.shape[1])

    def _coarser(self, dimensions: int, step: float) -> np.ndarray:
        axis = np.linspace(
            self.axis[0], self.axis[-1], int(10 * _MOST_POINTS ** (1 / dimensions) / 10)
        )
        if axis[1] - axis[0] > 2 * step:
            raise ValueError(
                f"Persons cannot be integrated over {dimensions} dimensions this sharply measured. "
                "Leave out cells instead, or add new people to the data and fit again."
            )
        return axis

    def log_joints(self, cells: Cells, same_persons: bool) -> Iterator[np.ndarray]:
        """For each draw, persons x points: the log of prior mass times likelihood."""
        categories, (persons, items) = cells.sizes.max(), cells.shape
        columns = cells.answer.astype(int) * items + cells.item
        answers = scipy.sparse.csr_array(
            (np.ones(len(columns), np.float32), (cells.person, columns)),
            (persons, categories * items),
        )
        if answers.nnz > 0.03 * np.prod(answers.shape):
            answers = answers.toarray()
        blocks = self._model.response.pack(self._draws, ITEMS)
        for block, prior in zip(blocks, self._log_priors(same_persons), strict=True):
            table = self._curves.log_probabilities(self.points, block).transpose(0, 2, 1)
            table = np.maximum(table, _FLOOR).astype(np.float32).reshape(categories * items, -1)
            yield answers @ table + prior

    def _log_priors(self, same_persons: bool) -> np.ndarray:
        """Draws x (persons or 1) x points, each summing to one over the points."""
        prior, (count, persons) = self._model.priors["theta"], self._draws["theta"].shape[:2]
        vector = self._draws["theta"].ndim == 3
        # Axes: point, draw, person and perhaps dimension.
        x = self.points.T[:, None, None] if vector else self.points.T[..., None]
        hyper = {
            n: v.reshape(count, 1, *[1] * vector) for n, v in self._draws.items() if v.ndim == 1
        }
        density = prior.log_density(x, "theta", hyper)
        density = np.moveaxis(density.sum(axis=-1) if vector else density, 0, -1)
        if density.shape[1] > 1 and not same_persons:
            raise ValueError(
                f"The prior of theta differs among the {persons} fitted persons, so new people "
                "have none. Add them to the data with priors of their own, and fit again."
            )
        density = np.maximum(density - logsumexp(density, axis=-1, keepdims=True), _FLOOR)
        return np.broadcast_to(density.astype(np.float32), (count, *density.shape[1:]))


def normalised(log_joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's masses, and the logarithm of its total."""
    peak = log_joint.max(axis=1, keepdims=True)
    masses = np.exp(np.maximum(log_joint - peak, -60))
    totals = masses.sum(axis=1, keepdims=True)
    return masses / totals, (peak + np.log(totals))[:, 0]


def person_log_likelihood(model: Model, draws: Draws, cells: Cells) -> np.ndarray:
    """Draws x persons: the log-probability of all of a person's answers, theta integrated out."""
    joints = Grid(model, draws).log_joints(cells, same_persons=True)
    return np.array([normalised(joint)[1] for joint in joints])


def score_new(
    model: Model, draws: Draws, cells: Cells, dimension: int, prob: float
) -> pd.DataFrame:
    """The posterior of new people, averaged over the items' draws, and ranked among the fitted."""
    theta = np.atleast_3d(draws["theta"])
    grid = Grid(model, draws, fineness=3 if theta.shape[-1] == 1 else 1)
    masses = sum(normalised(joint)[0] for joint in grid.log_joints(cells, same_persons=False))
    masses = np.reshape(masses, (cells.shape[0], *[len(grid.axis)] * theta.shape[-1]))
    masses = np.moveaxis(masses, 1 + dimension, 1).reshape(cells.shape[0], len(grid.axis), -1)
    masses = masses.sum(axis=2, dtype=float)
    masses /= masses.sum(axis=1, keepdims=True)

    mean, edges = masses @ grid.axis, grid.axis + (grid.axis[1] - grid.axis[0]) / 2
    table = pd.DataFrame({"mean": mean, "sd": np.sqrt(masses @ grid.axis**2 - mean**2)})
    table[["lower", "upper"]] = [
        np.interp(tails(prob), row, edges) for row in masses.cumsum(axis=1)
    ]
    fitted = theta[..., dimension]
    table["rank"] = 1 + np.searchsorted(np.sort(fitted.mean(axis=0)), mean)
    below = np.searchsorted(np.sort(fitted, axis=None), table[["lower", "upper"]]) / len(fitted)
    table[["rank_lower", "rank_upper"]] = 1 + np.c_[
        np.floor(below[:, 0]), np.ceil(below[:, 1])
    ].astype(int)
    table[["mode", "second_mode", "second_mode_mass"]] = [_modes(row, grid.axis) for row in masses]
    return table.assign(bimodal=table.second_mode.notna())


def _modes(masses: np.ndarray, axis: np.ndarray) -> tuple[float, float, float]:
    """The highest mode, and the heaviest other that a real dip separates from it, with its mass."""
    top, best = int(masses.argmax()), (np.nan, 0.0)
    for outward in (slice(top, None), slice(top, None, -1)):
        side = masses[outward]
        rise = side - 1.25 * np.minimum.accumulate(side)
        if rise.max() > 0:
            dip = int(side[: rise.argmax()].argmin())
            if (mass := side[dip:].sum()) > max(best[1], _SECOND_MODE):
                best = axis[outward][dip + side[dip:].argmax()], mass
    return axis[top], *best
