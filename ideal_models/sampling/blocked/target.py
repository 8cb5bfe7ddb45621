"""A person-by-item posterior, and the sweep that explores it."""

import copy
import dataclasses

import numpy as np
import pymc as pm
import xarray as xr
from numpy.random import Generator

from ideal_models.sampling.blocked import learning
from ideal_models.sampling.blocked.gauge import Gauge
from ideal_models.sampling.blocked.mixture import Mixture
from ideal_models.sampling.blocked.moves import (
    Conditional,
    Move,
    Proposals,
    jump,
    leap,
    mirror,
    vault,
    walk,
)
from ideal_models.sampling.blocked.structure import Structure
from ideal_models.sampling.ladder import SamplerError
from ideal_models.sampling.response import ITEMS, PERSONS
from ideal_models.sampling.symmetry import Blocks, find_symmetries
from ideal_models.sampling.target import Explorer, Mode, Point, Replica, Target

SIDES = (PERSONS, ITEMS)
_ENOUGH_HISTORY = 60  # sweeps; with fewer, curvature is the better guide
_MOST_HISTORY = 2000


class BlockedTarget(Target):
    """A replica's position is the persons' block and the items' block."""

    affordable_barrier = 2.0

    def __init__(self, model: pm.Model) -> None:
        self.structure = Structure(model)
        self.gauge = Gauge(self.structure)
        cells = self.structure.likelihood.cells
        self.hottest = 0.5 / max(min(cells.shape), 2)
        self.searches = int(np.clip(250_000 / (cells.answer.size + 20_000), 2, 10))
        self._learnt: list[tuple[Mixture, Mixture]] | None = None
        self._compile(model.initial_point(0))

    def _compile(self, point: Point) -> None:
        """Run every kernel once, so that worker processes inherit them compiled."""
        rng, blocks = np.random.default_rng(0), self.structure.to_blocks(point)
        replica = Replica(blocks, 0.0)
        explorer = self.explorer(replica)
        for _ in range(2):
            explorer.sweep(replica, 1.0, rng)
        learning.fit_mixture(rng.normal(size=(8, 1, 1)), 2)
        self.point(replica)

    def resume(self, posterior: xr.Dataset) -> list[Mode]:
        every = -(-posterior.sizes["chain"] * posterior.sizes["draw"] // _MOST_HISTORY)
        thinned = posterior.isel(draw=slice(None, None, every))
        histories = [self.structure.response.pack(thinned, side) for side in SIDES]
        pooled = map(np.concatenate, histories)
        self._learnt = [(learning.from_history(h), learning.from_population(h)) for h in pooled]
        rng = np.random.default_rng(0)
        chains = zip(*histories, strict=True)
        return [learning.describe_mode(self.structure, chain, rng) for chain in chains]

    def replica(self, point: Point) -> Replica:
        persons, items = blocks = self.structure.to_blocks(point)
        log_likelihood = self.structure.likelihood.by_unit(ITEMS, blocks).sum()
        priors = self.structure.priors[PERSONS](persons), self.structure.priors[ITEMS](items)
        if not np.isfinite(log_likelihood + sum(map(np.sum, priors))):
            raise SamplerError(
                "The model's density is zero at the starting point. "
                "Find the cause with model.debug(), or pass initvals."
            )
        return Replica(blocks, log_likelihood)

    def point(self, replica: Replica) -> Point:
        return self.structure.to_point(replica.position)

    def scatter(self, replica: Replica, rng: Generator) -> None:
        persons, items = replica.position
        moved = persons + rng.standard_normal(persons.shape)
        allowed = np.isfinite(self.structure.priors[PERSONS](moved))
        replica.position = [np.where(allowed, moved, persons), items]

    def explorer(self, replica: Replica) -> "Sweeper":
        return Sweeper(self, replica.position, self._learnt)


class Sweeper(Explorer):
    """Moves all persons, then all items, then the scale."""

    def __init__(
        self, target: BlockedTarget, blocks: Blocks, learnt: list[tuple[Mixture, Mixture]] | None
    ) -> None:
        self._structure, self._gauge = target.structure, target.gauge
        reflection = find_symmetries(self._structure.response).reflection
        self.proposals = []
        for side, block in zip(SIDES, blocks, strict=True):
            fitted, broad = learnt[side] if learnt else [learning.from_population(block[None])] * 2
            signs = reflection and reflection.signs[side]
            self.proposals.append(Proposals(fitted, broad, _standard_step(block), signs))
        self._gauge_steps = [0.05] * len(self._gauge.flows)
        self._fitted = learnt is not None
        self._jump_rates = [0.5, 0.5]
        self._history: list[Blocks] = []
        self._sweeps = 0

    def sweep(self, replica: Replica, beta: float, rng: Generator) -> None:
        self._sweeps += 1
        blocks, rate = replica.position, 0.0
        if self.adapting:
            rate = 1 / (4 + len(self._history)) ** 0.6
        for side, proposals in zip(SIDES, self.proposals, strict=True):
            conditional = Conditional(self._structure, side, blocks[1 - side], float(beta))
            if self.adapting and self._fitted and proposals.scouted is None:
                proposals.scouted = learning.from_scouting(conditional, proposals, blocks[side], rng)
            units = conditional.evaluate(blocks[side])
            for move in self._moves(side, len(units.x)):
                accepted = conditional.update(units, move, proposals, rng)
                if rate and move is walk:
                    proposals.adapt_step(accepted, rate)
                elif rate and move is jump:
                    share = np.count_nonzero(accepted) / accepted.size
                    self._jump_rates[side] += rate / 2 * (share - self._jump_rates[side])
        replica.log_likelihood = float(units.likelihood.sum())
        replica.position = self._gauge.update(blocks, self._gauge_steps, 1, rate, rng)
        if self.adapting:
            self._history.append([block.copy() for block in replica.position])

    def _moves(self, side: int, rows: int) -> list[Move]:
        """Jumps do most of the work once fitted. The others reach what the fit has not seen."""
        if not self._fitted:
            return [walk] * min(rows, 3) + [(leap, mirror)[self._sweeps % 2]]
        jumps = max(round(0.9 / max(self._jump_rates[side], 0.22)), 1)
        return [jump] * jumps + [(vault, walk, vault, mirror, vault, walk)[self._sweeps % 6]]

    def learn(self, replica: Replica, beta: float) -> None:
        histories = self._histories() or [block[None] for block in replica.position]
        self._history, self._fitted = [], len(histories[PERSONS]) >= _ENOUGH_HISTORY
        for side, proposals, history in zip(SIDES, self.proposals, histories, strict=True):
            proposals.broad = learning.from_population(history)
            if self._fitted:
                proposals.fitted = learning.from_history(history)
            else:
                proposals.fitted = learning.from_curvature(
                    self._structure, side, replica.position, beta
                )
                proposals.step = _standard_step(history[0])

    def mode(self, rng: Generator) -> Mode:
        return learning.describe_mode(self._structure, self._histories(), rng)

    def _histories(self) -> list[np.ndarray]:
        return [np.array(side) for side in zip(*self._history, strict=True)]

    def copy(self) -> "Sweeper":
        twin = copy.copy(self)
        twin.proposals = [dataclasses.replace(p, step=p.step.copy()) for p in self.proposals]
        twin._gauge_steps, twin._jump_rates = self._gauge_steps[:], self._jump_rates[:]
        twin._history = []
        return twin


def _standard_step(block: np.ndarray) -> np.ndarray:
    return np.full(block.shape[1], 2.2 / np.sqrt(len(block)))
