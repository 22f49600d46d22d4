import pytest
from scipy import stats

import closedform
import pymc_models
from tests.closedform.quadrature_cases import CASES, T, X, exact
from validation import assert_passed, check_density


@pytest.mark.parametrize("name", CASES)
def test_each_twin_has_the_exact_posterior_and_evidence(name):
    report = check_density(CASES[name].fit(pymc_models), exact(name))
    assert_passed(report)
    assert bool(report.rows) == exact(name).has_evidence


@pytest.mark.parametrize(
    "prior",
    [
        stats.expon(0, 2),
        stats.invgamma(3, scale=2),
        stats.lognorm(s=0.5, scale=2),
        stats.weibull_min(2, 0, 3),
        "flat",
    ],
)
def test_each_family_of_prior(prior):
    fits = (
        package.linear_regression_with_priors(X, T, prior_sd=2, noise_sd=prior)
        for package in (pymc_models, closedform)
    )
    assert_passed(check_density(*fits))


def test_a_prior_that_pymc_cannot_be_given():
    with pytest.raises(closedform.InputError, match="write the model in PyMC"):
        pymc_models.linear_regression_with_priors(X, T, prior_sd=2, noise_sd=stats.gamma(2, 1))
