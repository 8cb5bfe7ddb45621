"""What tempering needs to know about a posterior, whichever way it is explored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

type Point = dict[str, np.ndarray]

_NEGLIGIBLE = 12.0  # a gap in log mass, with room for the error of its estimate


@dataclass
class Replica:
    """A position, in its target's own form, and the part of its log density that is tempered."""

    position: Any
    log_likelihood: float
    hyper: Any = None  # what only the prior depends on, if the target keeps that apart


@dataclass(frozen=True)
class Mode:
    """Where a run stayed: the log of the mass there, and moments that tell it from others."""

    log_mass: float
    mean: np.ndarray
    variance: np.ndarray

    def differs_from(self, other: "Mode") -> bool:
        """Whether the means disagree by more than noise, reflection or a detail explains."""
        gap = min(np.mean((self.mean - sign * other.mean) ** 2) for sign in (1, -1))
        return gap > max(0.1, float(np.mean(self.variance + other.variance)))


def compare_modes(modes: Sequence[Mode]) -> tuple[int, list[int], list[int]]:
    """The heaviest mode, those that differ from it and rival it, and those that are negligible."""
    best = int(np.argmax([mode.log_mass for mode in modes]))
    others = [k for k, mode in enumerate(modes) if mode.differs_from(modes[best])]
    rivals = [k for k in others if modes[k].log_mass > modes[best].log_mass - _NEGLIGIBLE]
    return best, rivals, [k for k in others if k not in rivals]


class Explorer(ABC):
    """Local moves for one temperature. While `adapting`, they tune themselves and keep notes."""

    adapting = True

    @abstractmethod
    def sweep(self, replica: Replica, beta: float, rng: Generator) -> None:
        """Move `replica`, leaving ``prior * likelihood ** beta`` invariant once adapted."""

    @abstractmethod
    def learn(self, replica: Replica, beta: float) -> None:
        """Fit the moves to the sweeps since the last call, for use at `beta`."""

    @abstractmethod
    def mode(self, rng: Generator) -> Mode:
        """Describe the sweeps since the last call of `learn`."""

    @abstractmethod
    def copy(self) -> "Explorer":
        """An explorer that starts from the same tuning."""


class Target(ABC):
    """A posterior, as a prior times a likelihood."""

    searches: int  # how many replicas each chain compares in warm-up
    hottest: float  # an inverse temperature at which the likelihood barely matters
    affordable_barrier: float  # up to here, a ladder to the prior is worth having in any case

    def seed(self, rng: Generator) -> None:  # noqa: B027
        """Prepare for a new chain."""

    def resume(self, posterior: xr.Dataset) -> list[Mode]:
        """Learn moves from earlier draws, and describe each chain, where the target can."""
        return []

    @abstractmethod
    def replica(self, point: Point) -> Replica:
        """The replica at one of PyMC's points; with -inf likelihood if that is impossible."""

    @abstractmethod
    def point(self, replica: Replica) -> Point:
        """The inverse of `replica`."""

    @abstractmethod
    def scatter(self, replica: Replica, rng: Generator) -> None:
        """Move `replica` to a random place from which to search."""

    @abstractmethod
    def explorer(self, replica: Replica) -> Explorer:
        """New moves, fit to start from `replica`."""
