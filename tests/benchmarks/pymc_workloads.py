"""The scripts that `end_to_end` times, each in a process of its own.

Imports are inside the functions because they are part of what is timed.
"""

import sys

import numpy as np

PRIOR_VARIANCE, NOISE_VARIANCE = 2.0, 0.25
VARIANCES = {"prior_variance": PRIOR_VARIANCE, "noise_variance": NOISE_VARIANCE}


def rows(n):
    cov = 0.7 ** np.abs(np.subtract.outer(range(3), range(3)))
    return np.random.default_rng(0).multivariate_normal(np.zeros(3), cov, n)


def regression_data(n, seed=0):
    X, rng = rows(n), np.random.default_rng([1, seed])
    w = rng.normal(0, PRIOR_VARIANCE**0.5, 3)
    return X, rng.normal(X @ w, NOISE_VARIANCE**0.5)


def obvious_gaussian(n):
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.distributions.transforms import CholeskyCovTransform

    with pm.Model() as model:
        V = pm.Flat("V", shape=(3, 3), default_transform=CholeskyCovTransform(3), initval=np.eye(3))
        m = pm.Flat("m", shape=3)
        pm.Potential("prior", -5 * pt.log(pt.diag(pt.linalg.cholesky(V))).sum())
        pm.MvNormal("x", m, cov=V, observed=rows(n))
    return model


def obvious_regression(n):
    import pymc as pm

    X, t = regression_data(n)
    with pm.Model() as model:
        w = pm.Normal("w", 0, PRIOR_VARIANCE**0.5, shape=3)
        pm.Normal("t", X @ w, NOISE_VARIANCE**0.5, observed=t)
    return model


def twin_gaussian(n):
    import pymc_models

    return pymc_models.gaussian(rows(n))


def twin_regression(n):
    import pymc_models

    return pymc_models.linear_regression(*regression_data(n), **VARIANCES)


def plain(name, n):
    import arviz
    import pymc as pm

    trace = pm.sample(model=globals()[name](n), chains=4, quiet=True)
    arviz.summary(trace)


def checked(name, n):
    import closedform
    import validation

    if name.endswith("gaussian"):
        exact = closedform.gaussian(rows(n))
    else:
        exact = closedform.linear_regression(*regression_data(n), **VARIANCES)
    report = validation.check(globals()[name](n), exact, false_alarm=1e-6)
    if report.verdict == "fail" or not report.parts[0]:
        raise AssertionError(report)


def bare_density(name, n):
    model = globals()[name](n)
    logp, rng = model.compile_logp(mode="FAST_COMPILE"), np.random.default_rng(0)
    for _ in range(20):
        logp({"V_cholesky-cov__": rng.standard_normal(6), "m": rng.standard_normal(3)})


def our_density(name, n):
    import closedform
    import validation

    validation.assert_passed(
        validation.check_density(globals()[name](n), closedform.gaussian(rows(n)))
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
