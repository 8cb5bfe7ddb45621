import functools

import arviz as az
import numpy as np
import pandas as pd

import ideal_models as im
from benchmarks import samples

QUIET = {"random_seed": 2027, "progressbar": False}
SQUAD = {"OCASIO-CORTEZ", "OMAR", "PRESSLEY", "TLAIB"}


@functools.cache
def house_fit():
    return im.GGUM(samples.house(), samples.paper_priors(8)).fit(anchor={"JAYAPAL": -1}, **QUIET)


def reference(name):
    return pd.read_csv(samples.path(f"reference/{name}"), index_col=0)


def assert_converged(fit):
    table = fit.diagnose().convergence
    assert table.max_rhat["theta"] <= 1.01
    assert table.max_rhat.max() <= 1.02
    assert table.min_ess.min() >= 400


def assert_matches(draws, mean, sd):
    """Within 4.5 standard errors, taking the reference to be as precise as we are."""
    for method, ours, theirs in (("mean", np.mean, mean), ("sd", np.std, sd)):
        error = az.mcse(draws.values, method=method, chain_axis=0, draw_axis=1)
        gap = abs(ours(draws.values, axis=(0, 1)) - theirs.values)
        np.testing.assert_array_less(gap, 4.5 * np.sqrt(2) * error + 0.0005)
