"""Small models, and comparisons that allow for Monte Carlo error."""

import arviz as az
import numpy as np
import pymc as pm

import ideal_models as im
from benchmarks import samples

QUIET = {"random_seed": 0, "progressbar": False}


def small_ggum(persons=12, items=5, categories=2, seed=0, **priors):
    data = samples.recovery(seed, persons, items, categories)
    return im.GGUM(data, samples.paper_priors() | priors)


def sample(model, draws=1000, **options):
    defaults = {"chains": 2, "cores": 1, "random_seed": 0, "compute_convergence_checks": False}
    return pm.sample(draws, model=model, quiet=True, **(defaults | options))


def temper(model, draws=1000, ladder="auto", **options):
    return sample(model, draws, step=im.ParallelTempering(model=model, ladder=ladder), **options)


def mean_and_error(draws):
    """Of each element of a chains x draws x ... array."""
    draws = np.asarray(draws, float)
    return draws.mean(axis=(0, 1)), az.mcse(draws, chain_axis=0, draw_axis=1)


def assert_mean(draws, expected, error=0.0):
    """Within 4.5 standard errors, which a correct sampler fails once in 150,000 comparisons."""
    mean, own_error = mean_and_error(draws)
    np.testing.assert_array_less(abs(mean - expected), 4.5 * np.hypot(own_error, error))


def assert_same_posterior(ours, theirs, names):
    for name in names:
        for power in (1, 2):
            assert_mean(
                ours.posterior[name] ** power, *mean_and_error(theirs.posterior[name] ** power)
            )
