"""The scripts that `end_to_end` times, each in a process of its own.

Imports are inside the functions because they are part of what is timed. A script may return
figures, which are printed as JSON.
"""

import json
import sys
import time

import numpy as np

PRIOR_VARIANCE, NOISE_VARIANCE = 2.0, 0.25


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


def plain(model):
    import arviz
    import pymc as pm

    trace = pm.sample(model=model, nuts_sampler="nutpie", chains=4, cores=1, quiet=True)
    ess = arviz.summary(trace)["ess_bulk"].min()
    return {"ess": float(ess), "sampling": trace["posterior"].attrs["sampling_time"]}


def checked(fit):
    import closedform
    import pymc_models
    import validation

    report = validation.check(fit(pymc_models), fit(closedform), false_alarm=1e-6)
    if report.verdict == "fail" or not report.parts[0]:
        raise AssertionError(report)
    return report


def plain_gaussian(n):
    return plain(obvious_gaussian(n))


def plain_regression(n):
    return plain(obvious_regression(n))


def our_gaussian(n):
    X = rows(n)
    checked(lambda module: module.gaussian(X))


def our_gaussian_with_ess(n):
    X = rows(n)
    report = checked(lambda module: module.gaussian(X))

    import arviz

    # The same measure as on the plain side, and not the report's own.
    values = report.draws.values.values()
    ess = min(arviz.ess(value).min() for value in values)
    return {"ess": float(ess), "sampling": report.parts[1].seconds}


def our_regression(n, seed=0):
    data = regression_data(n, seed)
    variances = {"prior_variance": PRIOR_VARIANCE, "noise_variance": NOISE_VARIANCE}
    checked(lambda module: module.linear_regression(*data, **variances))


def our_refits(count):
    for seed in range(count):
        our_regression(50, seed)


def simuk_refits(count):
    """Each refit's time after the first, which also fills the compile cache."""
    import simuk

    options = {"chains": 4, "cores": 1, "draws": 1000, "progressbar": False}
    calibration = simuk.SBC(obvious_regression(50), num_simulations=1, sample_kwargs=options)
    calibration.run_simulations()
    calibration = simuk.SBC(obvious_regression(50), num_simulations=count, sample_kwargs=options)
    began = time.perf_counter()
    calibration.run_simulations()
    seconds = time.perf_counter() - began
    # simuk swallows errors, so a quick run may be an empty one.
    assert calibration.simulations["prior_sbc"]["w"].size == 3 * count
    return {"each": seconds / count}


def bare_density(n):
    model = obvious_gaussian(n)
    logp, rng = model.compile_logp(mode="FAST_COMPILE"), np.random.default_rng(0)
    for _ in range(20):
        logp({"V_cholesky-cov__": rng.standard_normal(6), "m": rng.standard_normal(3)})


def our_density(n):
    import closedform
    import validation

    validation.assert_passed(
        validation.check_density(obvious_gaussian(n), closedform.gaussian(rows(n)))
    )


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](int(sys.argv[2])) or {}))
