import numpy as np
import pytensor.tensor as pt
import pytest

import ideal_models as im
from benchmarks.samples import HyperbolicCosine
from tests.helpers import QUIET

VOTES = [[0, 1], [1, 1], [1, 0]]


def test_a_subclass_gets_everything():
    data = im.simulate(HyperbolicCosine, 150, 40, parameters={"rho": 2}, random_seed=0)
    fit = HyperbolicCosine(data).fit(anchor={data.person_info.true_theta.idxmin(): -1}, **QUIET)
    scores = fit.scores()
    assert fit.diagnose().converged
    assert scores["mean"].corr(scores.true_theta) > 0.8
    assert fit.items().rho.median() == pytest.approx(2, abs=0.3)
    assert fit.loo().elpd < fit.fit_statistics().lppd
    assert fit.score(data)["mean"].corr(scores["mean"]) > 0.999
    assert fit.information(total=True).min() > 0


def test_changing_one_prior_keeps_the_rest():
    class HeavyTailed(im.GGUM):
        default_priors = {"theta": im.Prior("StudentT", nu=4)}

    model = HeavyTailed(VOTES)
    assert model.priors == im.GGUM(VOTES).priors | HeavyTailed.default_priors
    assert im.ParallelTempering(model=model.pymc_model).blocked


def subclass(function, priors=("b",), **more):
    members = {"default_priors": dict.fromkeys(priors, im.Prior("Normal")), **more}
    return type("Mine", (im.ItemResponseModel,), members | {"log_probabilities": function})


@pytest.mark.parametrize(
    "cls, message",
    [
        (subclass(lambda self, theta, b: [0, theta - b]), r"sum to .*not 1, at theta=.*normalise"),
        (subclass(lambda self, theta, b: self.normalise([0, pt.log(b)])), "sum to nan"),
        (subclass(lambda self, theta, b, c: []), "prior of c is missing"),
        (subclass(lambda self, theta, b: [], priors="bz"), "no parameter 'z'"),
        (subclass(lambda self, ability, b: []), "takes theta"),
        (subclass(lambda self, theta, y: [], priors="y"), "Rename"),
        (subclass(lambda self, theta, b: [], dims={"b": "step"}), "'threshold'"),
        (im.ItemResponseModel, "needs a method log_probabilities"),
    ],
)
def test_mistakes_are_named_at_once(cls, message):
    with pytest.raises(ValueError, match=message):
        cls(VOTES)


def test_a_binary_model_refuses_a_rating_scale():
    with pytest.raises(im.DataError, match=r"item 1 has 3 categories.*GradedResponse"):
        im.CJR([[0, 0], [1, 1], [1, 2]])


def test_simulation_has_the_models_probabilities_and_design():
    truth = {"theta": 0.5, "slope": [1, -2], "intercept": [[0.3, -1], [1, 1]]}
    data = im.simulate(im.PartialCredit, 20_000, 2, 3, parameters=truth, random_seed=0)
    for column, weights in zip(data.codes.T, np.exp([[0, 0.8, 0.3], [0, 0, 0]]), strict=True):
        np.testing.assert_allclose(
            np.bincount(column) / 20_000, weights / weights.sum(), atol=0.015
        )

    model = im.GGUM(im.datasets.rehnquist())
    first, again = (im.simulate(model, random_seed=1) for _ in range(2))
    np.testing.assert_array_equal(first.codes, again.codes)
    np.testing.assert_array_equal(first.observed, model.responses.observed)
    assert "true_theta" not in model.responses.person_info
    with pytest.raises(im.ModelError, match=r"shape \(3,\)"):
        im.simulate(model, parameters={"alpha": [1, 2, 3]})
