"""Regressions written as in a PyMC tutorial. Each check has a false-alarm rate of 1e-5."""

import numpy as np
import pymc as pm
import pytest

import closedform
import validation

rng = np.random.default_rng(0)
x, error = rng.normal(size=(40, 2)), rng.uniform(0.3, 1.5, 40)
y = 3 + x @ [1, -2] + rng.normal(0, error)
X = np.column_stack([np.ones(40), x])


def weighted(slip):
    with pm.Model() as model:
        w = pm.Normal("w", 0, 2, shape=3)
        pm.Normal("y", X @ w, sigma=error**2 if slip else error, observed=y)
    return model, closedform.linear_regression(X, y, prior_variance=4, noise_variance=error**2)


def flat_intercept(slip):
    with pm.Model() as model:
        intercept = pm.Normal("intercept", 0, 2) if slip else pm.Flat("intercept")
        beta = pm.Normal("beta", 0, 2, shape=2)
        pm.Normal("y", intercept + x @ beta, sigma=1, observed=y)
        pm.Deterministic("w", pm.math.concatenate([intercept[None], beta]))
    return model, closedform.linear_regression(
        X, y, prior_variance=[np.inf, 4, 4], noise_variance=1
    )


@pytest.mark.parametrize("check", ["density", pytest.param("whole", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("slip", "verdict"), [(False, "pass"), (True, "fail")])
@pytest.mark.parametrize("write", [weighted, flat_intercept])
def test_the_model_passes_and_a_slip_fails(write, slip, verdict, check):
    if check == "density":
        report = validation.check_density(*write(slip))
    else:
        report = validation.check(*write(slip), false_alarm=1e-5, seed=1)
    assert report.verdict == verdict
