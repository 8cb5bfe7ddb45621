"""A response function, and how its parameters are laid out in blocks.

A block holds all parameters of the persons, or of the items, with one column per unit (a person
or an item) and one row per scalar parameter.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from ideal_models.sampling.kernels.tracing import interpret

PERSONS, ITEMS = 0, 1


class Parameter(NamedTuple):
    """A scalar per unit, or a vector of `length` values, which may be one per threshold."""

    name: str
    side: int
    length: int | None = None
    per_threshold: bool = False

    @property
    def dims(self) -> tuple[str, ...]:
        unit = ("person", "item")[self.side]
        if not self.length:
            return (unit,)
        return unit, "threshold" if self.per_threshold else "dimension"


@dataclass(frozen=True, eq=False)
class Response:
    """The probabilities of an item's categories, given a person's and the item's parameters.

    `function` takes the parameters by name, a vector as a list, and returns a list of the
    categories' log-probabilities. `sizes` are the numbers of categories that items have.
    """

    function: Callable[..., Sequence[Tensor]]
    parameters: tuple[Parameter, ...]
    sizes: tuple[int, ...]

    @cached_property
    def rows(self) -> dict[Parameter, slice]:
        """Where each parameter lies in its side's block."""
        rows, used = {}, [0, 0]
        for p in self.parameters:
            rows[p] = slice(used[p.side], used[p.side] + (p.length or 1))
            used[p.side] = rows[p].stop
        return rows

    def side(self, side: int) -> list[Parameter]:
        return [p for p in self.parameters if p.side == side]

    def width(self, side: int) -> int:
        """The number of rows in a side's block."""
        return self.rows[self.side(side)[-1]].stop

    def pack(self, values: Mapping[str, Any], side: int) -> np.ndarray:
        """Named arrays as a block. Leading axes, such as chain and draw, are kept."""
        arrays = [(p, np.asarray(values[p.name], float)) for p in self.side(side)]
        rows = [a.swapaxes(-1, -2) if p.length else a[..., None, :] for p, a in arrays]
        return np.ascontiguousarray(np.concatenate(rows, axis=-2))

    def unpack(self, blocks: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Both blocks as named arrays."""
        return {
            p.name: blocks[p.side][rows].T.copy() if p.length else blocks[p.side][rows.start].copy()
            for p, rows in self.rows.items()
        }

    def log_probabilities(self, blocks: Sequence[Sequence[Tensor]], size: Tensor) -> list[Tensor]:
        """Each category's log-probability for items of `size` categories; -inf beyond those."""
        result: list[Tensor] = []
        for k in sorted(self.sizes, reverse=True):
            own = self.categories(blocks, k)
            own += [pt.constant(-np.inf)] * (max(self.sizes) - k)
            pairs = zip(own, result, strict=False)
            result = [pt.switch(pt.eq(size, k), a, b) for a, b in pairs] or own
        return result

    def log_likelihood(
        self, blocks: Sequence[Sequence[Tensor]], size: Tensor, answer: Tensor
    ) -> Tensor:
        """The log-probability of `answer`, which must be one of the item's categories."""
        by_size = {
            k: _select(answer, dict(enumerate(self.categories(blocks, k)))) for k in self.sizes
        }
        return _select(size, by_size)

    def categories(self, blocks: Sequence[Sequence[Tensor]], size: int) -> list[Tensor]:
        """The response function for items of `size` categories."""
        arguments: dict[str, Any] = {}
        for p, rows in self.rows.items():
            values = list(blocks[p.side][rows])
            vector = values[: size - 1] if p.per_threshold else values
            arguments[p.name] = vector if p.length else values[0]
        return [pt.as_tensor(value) for value in self.function(**arguments)]

    def evaluate(self, persons: np.ndarray, items: np.ndarray, size: Any) -> np.ndarray:
        """Categories x pairs log-probabilities, for blocks that are paired column by column."""
        return self._interpreted(*persons, *items, np.broadcast_to(size, persons.shape[1]))

    @cached_property
    def _interpreted(self) -> Callable[..., np.ndarray]:
        persons, items = self.symbols(pt.dvector)
        size = pt.dvector()
        outputs = [pt.second(size, p) for p in self.log_probabilities([persons, items], size)]
        return interpret([*persons, *items, size], pt.stack(outputs))

    def symbols(self, make: Callable[[], Tensor]) -> list[list[Tensor]]:
        """A new variable for each row of both blocks."""
        return [[make() for _ in range(self.width(side))] for side in (PERSONS, ITEMS)]


def _select(key: Tensor, options: dict[int, Tensor]) -> Tensor:
    *others, (_, result) = options.items()
    for k, option in others:
        result = pt.switch(pt.eq(key, k), option, result)
    return result
