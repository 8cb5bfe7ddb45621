import numpy as np
import pymc as pm
import pytest

import ideal_models as im
from benchmarks.plain import ggum_probabilities
from tests.helpers import small_ggum


def test_named_dims_and_observed_cells():
    graph = im.GGUM([[0, 1, np.nan], [2, 0, 1]]).pymc_model
    assert isinstance(graph, pm.Model)
    dims = {name: graph.named_vars_to_dims[name] for name in ("theta", "delta", "tau", "y")}
    assert dims == {
        "theta": ("person",),
        "delta": ("item",),
        "tau": ("item", "threshold"),
        "y": ("cell",),
    }
    assert graph.rvs_to_values[graph["y"]].data.tolist() == [0, 1, 2, 0, 1]


def test_log_likelihood_and_posterior_predictions_follow_equation_2(survey_fit, survey):
    idata, graph = survey_fit.idata.isel(chain=[0], draw=slice(400)), survey_fit.model.pymc_model
    draws = [idata.posterior[name].values[0] for name in ("theta", "alpha", "delta", "tau")]
    expected = np.array([ggum_probabilities(*d).reshape(-1, 3) for d in zip(*draws, strict=True)])

    pm.compute_log_likelihood(idata, model=graph, progressbar=False)
    own = expected[:, np.arange(survey.codes.size), survey.codes.ravel()]
    np.testing.assert_allclose(idata.log_likelihood.y[0], np.log(own), atol=1e-10)

    predicted = pm.sample_posterior_predictive(idata, graph, random_seed=0, progressbar=False)
    shares = (predicted.posterior_predictive.y.values[0, ..., None] == range(3)).mean(axis=0)
    assert abs(shares - expected.mean(axis=0)).max() < 5.5 * 0.5 / np.sqrt(400)
    np.testing.assert_allclose(shares.mean(axis=0), expected.mean(axis=(0, 1)), atol=0.003)


def test_prior_predictions_stay_within_each_items_categories():
    graph = im.GGUM([[0, 0], [1, 1], [1, 2], [0, 3]]).pymc_model
    answers = pm.sample_prior_predictive(300, graph, random_seed=0).prior_predictive.y.values
    assert answers.reshape(-1, 2).max(axis=0).tolist() == [1, 3]


def test_density_and_gradient_stay_finite_in_the_far_tails():
    graph = small_ggum(categories=4, alpha=im.Prior("HalfNormal")).pymc_model
    point = graph.initial_point() | {
        "theta": np.linspace(-40, 40, 12),
        "alpha_log__": np.full(5, 4.0),
    }
    assert np.isfinite(graph.compile_logp()(point))
    assert np.isfinite(graph.compile_dlogp()(point)).all()


def test_mistaken_priors_are_named():
    with pytest.raises(im.PriorError, match=r"no parameter 'beta'.*theta, alpha, delta, tau"):
        small_ggum(beta=im.Prior("Normal"))
    with pytest.raises(im.PriorError, match="prior of alpha is 3"):
        small_ggum(alpha=3)
    with pytest.raises(im.PriorError, match=r"mu has shape \(2,\)"):
        small_ggum(theta=im.Prior("Normal", mu=[0, 1])).fit()
