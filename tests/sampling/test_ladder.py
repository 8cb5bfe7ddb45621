"""A normal prior and likelihood, for which every rung can be drawn exactly."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import beta as beta_function

from ideal_models.sampling.ladder import Barrier, Ladder
from ideal_models.sampling.target import Replica

SIZE, PRECISION = 20, 30.0
# The barrier of this path in closed form (Syed et al. 2022).
BARRIER = 2 ** (1 - SIZE) / beta_function(SIZE / 2, SIZE / 2) * np.log(1 + PRECISION)


class Exact:
    def sweep(self, replica, beta, rng):
        replica.position = rng.normal(size=SIZE) / np.sqrt(1 + beta * PRECISION)
        replica.log_likelihood = -PRECISION / 2 * replica.position @ replica.position


def ladder_at(betas):
    return Ladder(betas, [Replica(None, 0.0) for _ in betas], [Exact() for _ in betas])


def test_a_swap_leaves_both_rungs_invariant():
    rng, ladder, ends = np.random.default_rng(0), ladder_at([1.0, 0.6]), []
    for _ in range(5000):
        for replica, beta in zip(ladder.replicas, ladder.betas, strict=True):
            Exact().sweep(replica, beta, rng)
        ladder.swap(0, rng)
        ends.append([-2 / PRECISION * replica.log_likelihood for replica in ladder.replicas])
    assert 0.2 < ladder.swap_rates[0] < 0.8
    for squares in (np.array(ends) * (1 + ladder.betas * PRECISION)).T:
        assert stats.kstest(squares, stats.chi2(SIZE).cdf).pvalue > 1e-4


def test_barrier_spacing_and_round_trips_match_theory():
    betas = np.r_[np.geomspace(1, 1e-3, 14), 0]
    barrier = Barrier.from_annealing(betas, -PRECISION / 2 * SIZE / (1 + betas * PRECISION))
    assert barrier.total == pytest.approx(BARRIER, rel=0.05)

    rng, ladder, scans = np.random.default_rng(0), ladder_at(barrier.rungs(14)), 20_000
    for _ in range(scans):
        ladder.scan(rng)
    rejection = 1 - ladder.swap_rates
    assert (ladder.betas[0], ladder.betas[-1]) == (1, 0)
    assert np.ptp(rejection) < 0.1
    assert barrier.refined(ladder.betas, rejection).total == pytest.approx(BARRIER, rel=0.05)
    # Theory assumes fresh draws before every swap, and hot rungs get them before every other.
    best = scans / (2 + 2 * (rejection / (1 - rejection)).sum())
    assert 0.7 * best < ladder.round_trips < 1.3 * best


def test_a_short_ladder_stays_where_swaps_succeed():
    betas = np.r_[np.geomspace(1, 1e-3, 14), 0]
    rungs = Barrier(betas, np.linspace(0, 100, 15)).rungs(6)
    assert 0.7 < rungs[-1] < rungs[1] < 1
