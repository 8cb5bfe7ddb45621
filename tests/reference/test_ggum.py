"""Default fits at full size, against published and independent results."""

import numpy as np
import pytest

import ideal_models as im
from benchmarks import samples
from tests.reference.checks import (
    QUIET,
    SQUAD,
    assert_converged,
    assert_matches,
    house_fit,
    reference,
)

pytestmark = pytest.mark.reference


def test_house_with_the_papers_priors():
    fit = house_fit()
    assert fit.model.responses.shape == (438, 846)
    assert fit.model.responses.observed.sum() == 351_099
    assert_converged(fit)
    assert fit.fit_statistics().lppd == pytest.approx(-34_594.6, abs=15)
    scores = fit.scores()
    assert set(scores.nsmallest(4, "mean").index) == SQUAD
    assert 135 <= fit.items().nonmonotonic.sum() <= 150
    assert fit.items().p_nonmonotonic[[86, 366]].min() > 0.99
    expected = reference("house116_ggum_theta.csv").loc[scores.icpsr]
    assert_matches(fit.idata.posterior.theta, expected["mean"], expected.sd)


def test_house_with_default_priors():
    fit = im.GGUM(samples.house()).fit(**QUIET)
    assert_converged(fit)
    assert fit.diagnose().ok
    assert fit.fit_statistics().lppd > -34_700


def test_court():
    model = im.GGUM(samples.court())
    fit = model.fit(anchor={"RBGinsburg": -1}, **QUIET)
    assert (model.responses.shape, model.responses.observed.sum()) == ((9, 203), 1803)
    assert fit.priors == model.priors
    assert_converged(fit)
    expected = reference("court1704_ggum_theta.csv").loc[model.responses.persons]
    assert_matches(fit.idata.posterior.theta, expected["mean"], expected.sd)
    assert fit.fit_statistics().lppd == pytest.approx(-540, abs=3)
    assert fit.items().nonmonotonic["2014-021"]  # Wynne


def test_immigration():
    model = im.GGUM(samples.immigration())
    fit = model.fit(anchor={"IMM_1": 1}, **QUIET)
    assert fit.priors == model.priors
    assert_converged(fit)
    expected, posterior = reference("immigration_ggum_items.csv"), fit.idata.posterior
    draws = {"alpha": posterior.alpha, "delta": posterior.delta}
    draws |= {f"tau{k}": posterior.tau.sel(threshold=k) for k in range(1, 5)}
    for name, values in draws.items():
        assert_matches(values, expected[name], expected[f"{name}_sd"])


def test_92nd_senate():
    assert_converged(im.GGUM(samples.senate(92)).fit(**QUIET))


@pytest.mark.parametrize("term", [2, 3])
def test_ife_finds_its_two_dissenters_at_opposite_ends(term):
    """In term 3, annealing alone puts them on one side, in a mode with far less mass."""
    fit = im.GGUM(samples.ife(term)).fit(anchor={"cardenas": -1}, **QUIET)
    assert_converged(fit)
    means = fit.scores()["mean"]
    assert (means.idxmin(), means.idxmax()) == ("cardenas", "barragan")


@pytest.mark.parametrize("seed", range(20))
def test_recovery_design(seed):
    fit = im.GGUM(samples.recovery(seed)).fit(**QUIET)
    assert_converged(fit)
    scores = fit.scores()
    truth = scores.truth * np.sign(scores["mean"].corr(scores.truth))
    assert truth.between(scores.lower, scores.upper).mean() > 0.92
