"""Models as a tutorial writes them, with and without a slip. Each false-alarm rate is 1e-5."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import closedform as cf
import pymc_models
import validation

HITS, SIZES, YEARS = [12, 20], [100, 110], np.array([1.5, 0.4, 2.0])


def vector(slip):
    p = pm.Beta("p", 2, 5, shape=2)
    pm.Binomial("y", n=SIZES[::-1] if slip else SIZES, p=p, observed=HITS)
    return cf.beta_binomial(HITS, SIZES, prior_successes=2, prior_failures=5)


def scalars(slip):
    p_A, p_B = pm.Uniform("p_A", 0, 1), pm.Uniform("p_B", 0, 1)
    pm.Binomial("A", n=100, p=p_A, observed=12)
    pm.Binomial("B", n=110, p=p_A if slip else p_B, observed=20)
    return cf.independent({"p_A": cf.beta_binomial(12, 100), "p_B": cf.beta_binomial(20, 110)})


def poisson(slip):
    rate = pm.Gamma("rate", 2, 1 / 4 if slip else 4)
    pm.Poisson("y", rate * YEARS, observed=[3, 0, 7])
    return cf.gamma_poisson([3, 0, 7], YEARS, prior_shape=2, prior_rate=4, pooled=True)


def multinomial(slip):
    p = pm.Dirichlet("p", np.ones(4) / (4 if slip else 1))
    pm.Multinomial("y", n=20, p=p, observed=[5, 12, 0, 3])
    return cf.dirichlet_multinomial([5, 12, 0, 3])


def zero_sum(slip):
    pm.ZeroSumNormal("x", sigma=4 if slip else 2, shape=4)
    return {"x": stats.multivariate_normal(cov=4 * (np.eye(4) - 1 / 4), allow_singular=True)}


every_tutorial = pytest.mark.parametrize("build", [vector, scalars, poisson, multinomial, zero_sum])


@every_tutorial
@pytest.mark.parametrize("slip", [False, True])
def test_density(build, slip):
    with pm.Model() as model:
        exact = build(slip)
    report = validation.check_density(model, exact, normalized=True)
    assert report.verdict == ("fail" if slip else "pass")
    assert slip or build is zero_sum or "The constant is the exact" in report.summary


@pytest.mark.slow
@every_tutorial
def test_density_and_draws(build):
    with pm.Model() as model:
        exact = build(False)
    report = validation.check(model, exact, false_alarm=1e-5, max_draws=8000, seed=0)
    assert report.verdict == "pass"


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("beta_binomial", (3, 10), {}),
        ("beta_binomial", (pd.Series({"B": 0, "A": 9}), pd.Series({"A": 9, "B": 4})), {}),
        ("beta_binomial", ([1, 0, 1], 1), {"pooled": True, "prior_failures": 0.5}),
        ("beta_binomial", ([10**7, 3], 10**8), {}),
        (
            "gamma_poisson",
            ([[3, 0], [1, 4]], [[1, 0], [2, 3]]),
            {"prior_shape": 2, "prior_rate": 3},
        ),
        ("dirichlet_multinomial", ([[5, 12, 0], [1, 1, 2]],), {}),
        ("dirichlet_multinomial", ([0, 30, 2, 0],), {"prior_concentration": 0.1}),
    ],
)
def test_twins(name, data, options):
    model, exact = (getattr(package, name)(*data, **options) for package in (pymc_models, cf))
    report = validation.check_density(model, exact)
    assert report.verdict == "pass", report
    assert "The constant is the exact" in report.summary
