"""Find the changes of the latent scale that a response function cannot see.

A model does not declare them. Every simple candidate is tried on random parameters, so a
user's own model gets the same moves and orientation as a built-in, and never a wrong one.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ideal_models.sampling.kernels import simd
from ideal_models.sampling.response import ITEMS, PERSONS, Parameter, Response

type Blocks = Sequence[np.ndarray]


@dataclass(frozen=True)
class Reflection:
    """Each row times its sign."""

    signs: Blocks

    def __call__(self, blocks: Blocks) -> list[np.ndarray]:
        return [block * signs for block, signs in zip(blocks, self.signs, strict=True)]


@dataclass(frozen=True)
class Flow:
    """A shift or a stretch of the scale, by any amount.

    In a stretch each row is multiplied by ``exp(amount * power)``. In a shift, locations gain
    ``amount * offset`` and intercepts gain ``amount`` times a slope.
    """

    powers: Blocks
    offsets: Blocks
    slopes: Blocks

    def __call__(self, blocks: Blocks, amount: float) -> tuple[list[np.ndarray], float]:
        """The moved blocks, and the logarithm of the Jacobian."""
        moved = [np.empty(block.shape) for block in blocks]
        log_jacobian = 0.0
        for side in (PERSONS, ITEMS):
            log_jacobian += _flow(blocks[side], self._generators[side], amount, moved[side])
        return moved, log_jacobian

    @functools.cached_property
    def _generators(self) -> list[np.ndarray]:
        return [
            np.hstack(side) for side in zip(self.powers, self.offsets, self.slopes, strict=True)
        ]


@simd.kernel
def _flow(x: np.ndarray, generator: np.ndarray, amount: float, moved: np.ndarray) -> float:
    """Each row of `generator` is a power, an offset and then the slopes."""
    (rows, units), log_jacobian = x.shape, 0.0
    for a in range(rows):
        factor, offset = np.exp(amount * generator[a, 0]), amount * generator[a, 1]
        log_jacobian += amount * generator[a, 0] * units
        for u in range(units):
            moved[a, u] = x[a, u] * factor + offset
        for b in range(rows):
            slope = amount * generator[a, 2 + b]
            for u in range(units if slope else 0):
                moved[a, u] += slope * x[b, u]
    return log_jacobian


@dataclass(frozen=True)
class Symmetries:
    reflection: Reflection | None
    shift: Flow | None
    stretch: Flow | None


@functools.lru_cache(maxsize=8)
def find_symmetries(response: Response) -> Symmetries:
    """The reflection, shift and stretch of the persons' first parameter that items can undo."""
    trait, *others = response.side(PERSONS) + response.side(ITEMS)

    def columns(values: dict[Parameter, float]) -> list[np.ndarray]:
        blocks = [np.zeros((response.width(side), 1)) for side in (PERSONS, ITEMS)]
        for p, value in values.items():
            blocks[p.side][response.rows[p]] = value
        return blocks

    def assignments(own: float, options: Sequence[float]) -> Iterable[list[np.ndarray]]:
        for choice in itertools.product(options, repeat=len(others)):
            yield columns({trait: own} | dict(zip(others, choice, strict=True)))

    still, flat = columns({}), [np.zeros((response.width(side),) * 2) for side in (PERSONS, ITEMS)]

    def shifts() -> Iterable[Flow]:
        yield from (Flow(still, offsets, flat) for offsets in assignments(1, (0, 1, -1)))
        pairs = itertools.permutations(response.side(ITEMS), 2)
        for (intercept, slope), sign in itertools.product(pairs, (1, -1)):
            slopes = flat[ITEMS].copy()
            slopes[response.rows[intercept], response.rows[slope]] = sign
            yield Flow(still, columns({trait: 1}), [flat[PERSONS], slopes])

    def moved(flow: Flow, blocks: Blocks) -> Blocks:
        return flow(blocks, 0.3)[0]

    stretches = (Flow(powers, still, flat) for powers in assignments(1, (0, 1, -1)))
    return Symmetries(
        _first_invariant(response, map(Reflection, assignments(-1, (1, -1))), Reflection.__call__),
        _first_invariant(response, shifts(), moved),
        _first_invariant(response, stretches, moved),
    )


def _first_invariant[T](
    response: Response, candidates: Iterable[T], apply: Callable[[T, Blocks], Blocks]
) -> T | None:
    rng, probes = np.random.default_rng(0), 96
    spread = np.geomspace(0.3, 5, probes)
    blocks = [rng.normal(0, spread, (response.width(side), probes)) for side in (PERSONS, ITEMS)]
    blocks[ITEMS][:, ::2] = abs(blocks[ITEMS][:, ::2])  # some functions need positive parameters
    candidates = list(candidates)
    versions = [blocks, *(apply(candidate, blocks) for candidate in candidates)]
    persons, items = (np.hstack(side) for side in zip(*versions, strict=True))
    sizes = np.tile(rng.choice(response.sizes, probes), len(versions))
    with np.errstate(all="ignore"):
        original, *results = np.hsplit(
            np.exp(response.evaluate(persons, items, sizes)), len(versions)
        )
    for candidate, result in zip(candidates, results, strict=True):
        same = np.allclose(result, original, rtol=1e-6, atol=1e-12, equal_nan=True)
        if same and np.isfinite(original).any():
            return candidate
    return None
