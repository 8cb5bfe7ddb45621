"""Response curves: every item's category probabilities along the scale."""

import numpy as np

from ideal_models.posterior.draws import Model
from ideal_models.sampling.likelihood import Cells, Likelihood

_POINTS, _DECIMALS = 100, 3


class Curves:
    """Evaluates all items at `points` places on the scale."""

    def __init__(self, model: Model, points: int) -> None:
        sizes = model.cells.sizes
        self._possible = np.arange(sizes.max())[:, None, None] < sizes
        self._likelihoods = [
            Likelihood(model.response, Cells.from_matrix(codes, sizes))
            for codes in (
                np.tile(np.minimum(k, sizes - 1), (points, 1)) for k in range(sizes.max())
            )
        ]

    def probabilities(self, persons: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Categories x points x items, from a block of points and a block of items."""
        values = np.array([like.mean_probability([(persons, items)]) for like in self._likelihoods])
        values = values.reshape(len(values), persons.shape[1], -1) * self._possible
        return values / values.sum(axis=0)


def nonmonotonic(model: Model, persons: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Draws x items: whether the expected answer both rises and falls across the persons.

    As in Duck-Mayr and Montgomery (2023), it is taken to 3 decimals at 100 points.
    """
    curves, found = Curves(model, _POINTS), []
    for theta, parameters in zip(persons, items, strict=True):
        grid = np.zeros((len(theta), _POINTS))
        grid[0] = np.linspace(theta[0].min(), theta[0].max(), _POINTS)
        probabilities = curves.probabilities(grid, parameters)
        expected = np.tensordot(np.arange(len(probabilities)), probabilities, axes=1)
        change = np.diff(np.rint(expected * 10**_DECIMALS), axis=0)
        found.append((change > 0).any(axis=0) & (change < 0).any(axis=0))
    return np.array(found)
