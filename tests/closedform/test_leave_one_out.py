"""Leave-one-out densities against refits, mpmath and ArviZ."""

import arviz as az
import mpmath as mp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import closedform as cf
from tests.closedform.cases import MODELS, NIG, NOISE, T, X

REGRESSIONS = {name: model for name, model in MODELS.items() if "w" in model.exact.shapes}
unknown = cf.linear_regression_unknown_noise


def known(X=X, t=T, **changes):
    return cf.linear_regression(X, t, **{"prior_variance": 2, "noise_variance": 0.6} | changes)


@pytest.mark.parametrize("model", REGRESSIONS.values(), ids=REGRESSIONS)
def test_each_density_is_that_of_a_refit(model):
    design, t, *noise = model.data
    expected = []
    for i in range(len(t)):
        refit = model.fit(*(np.delete(part, i, axis=0) for part in model.data))
        options = {"noise_variance": noise[0][i]} if noise else {}
        expected.append(refit.predictive(design[[i]], **options).logpdf(t[[i]]))
    assert_allclose(model.exact.loo_logpdf(design, t), expected, rtol=1e-10)


def log_integral(design, t, precision, noise):
    """The log evidence in mpmath, less constants that cancel. No `noise` is the prior 1/σ²."""
    A, y = mp.matrix(design.tolist()), mp.matrix(t.tolist())
    W = mp.eye(len(t)) if noise is None else mp.diag([1 / mp.mpf(v) for v in noise])
    P, pull = A.T * W * A + mp.diag(precision), A.T * W * y
    squares = (y.T * W * y - pull.T * mp.lu_solve(P, pull))[0]
    volume = (mp.fsum(mp.log(W[i, i] / (2 * mp.pi)) for i in range(len(t))) - mp.log(mp.det(P))) / 2
    if noise is not None:
        return volume - squares / 2
    shape = mp.mpf(len(t) - A.cols) / 2
    return volume + mp.loggamma(shape) - shape * mp.log(squares / 2)


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("oddity", ["far row", "lone column", "outlier", "precise row"])
@pytest.mark.parametrize("precision", [None, [0, 0, 0], [0, 0.25, 0.25], [2**-60] * 3])
def test_digits_survive_high_leverage_and_outliers(precision, oddity, size):
    design, t, noise = X.copy(), T.copy(), NOISE.copy()
    if oddity == "far row":
        design[5, 1] *= size
    elif oddity == "lone column":
        design[np.arange(14) != 5, 2] /= size
    elif oddity == "outlier":
        t[5] *= size
    else:
        noise[5] /= size**2
    if precision is None:
        exact, precision, noise = unknown(design, t), [0, 0, 0], None
    else:
        variance = [1 / value if value else np.inf for value in precision]
        exact = known(design, t, prior_variance=variance, noise_variance=noise)
    with mp.workdps(80):
        whole, expected = log_integral(design, t, precision, noise), []
        for others in ~np.eye(14, dtype=bool):
            rest = None if noise is None else noise[others]
            expected.append(float(whole - log_integral(design[others], t[others], precision, rest)))
    assert_allclose(exact.loo_logpdf(design, t), expected, rtol=1e-10)


@pytest.mark.parametrize("is_known", [True, False])
def test_arviz_estimates_the_same_densities(is_known):
    """Each of 60 estimates is within 6 standard errors: a false-alarm rate near 1e-7."""
    rng = np.random.default_rng(0)
    design, noise = np.column_stack([np.ones(60), rng.uniform(-1, 1, 60)]), rng.uniform(0.5, 1, 60)
    t = design @ [1, 2] + rng.normal(0, np.sqrt(noise))
    exact = known(design, t, noise_variance=noise) if is_known else unknown(design, t)
    tree = exact.to_datatree(5000, rng=rng)
    draws = tree["posterior"]
    variance = noise if is_known else draws["sigma2"].values[..., None]
    pointwise = stats.norm(draws["w"].values @ design.T, np.sqrt(variance)).logpdf(t)
    tree["log_likelihood"] = xr.Dataset({"t": (("chain", "draw", "row"), pointwise)})
    ratios = np.exp(-pointwise).reshape(-1, 60)
    error = ratios.std(axis=0) / ratios.mean(axis=0) / np.sqrt(len(ratios))
    difference = az.loo(tree, pointwise=True).elpd_i.values - exact.loo_logpdf(design, t)
    assert (np.abs(difference) < 6 * error).all()


def test_a_streamed_fit_takes_its_rows_in_any_order_and_its_columns_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    exact = known(frame[:5], T[:5]).update(frame[5:], T[5:])
    found = exact.loo_logpdf(frame[["c", "a", "b"]][::-1], T[::-1])
    assert_allclose(found[::-1], known().loo_logpdf(X, T))


def test_one_row_has_its_evidence_and_no_rows_have_nothing():
    for fit in (known, lambda X, t: unknown(X, t, prior=NIG)):
        assert_allclose(fit(X[:1], T[:1]).loo_logpdf(X[:1], T[:1]), fit(X[:1], T[:1]).log_evidence)
        assert fit(X[:0], T[:0]).loo_logpdf(X[:0], T[:0]).shape == (0,)


LONE = np.column_stack([np.ones(14), np.arange(14) != 4, X[:, 0]])
BUMP = X @ [1, 2, 3] + (np.arange(14) == 6)
ERRORS = {
    "all 14 rows of the fit": lambda: known().loo_logpdf(X[:5], T[:5]),
    "not the data of this fit": lambda: known().loo_logpdf(X, T[::-1]),
    "are not the data": lambda: unknown(X, T).loo_logpdf(X[:, ::-1], T),
    "in the same order": lambda: known(noise_variance=NOISE).loo_logpdf(X[::-1], T[::-1]),
    "not their summary": lambda: known().loo_logpdf(known().summary, None),
    "Without row 4": lambda: unknown(LONE, T).loo_logpdf(LONE, T),
    "row 4 .* flat prior": lambda: known(LONE, prior_variance=[np.inf, np.inf, 1]).loo_logpdf(
        LONE, T
    ),
    "3 rows give no posterior": lambda: unknown(X[:4], T[:4]).loo_logpdf(X[:4], T[:4]),
    "Without row 6 .* exactly": lambda: unknown(X, BUMP).loo_logpdf(X, BUMP),
}


@pytest.mark.parametrize("message", ERRORS)
def test_bad_input_is_named(message):
    with pytest.raises(cf.InputError, match=message):
        ERRORS[message]()
