"""A noise variance for each row, and a prior that is flat in some weights."""

import mpmath as mp
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import Ridge

import closedform as cf
from tests.closedform.cases import NOISE, SPREAD, WIDE, T, X

FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
LEVELS = pd.Categorical([1, 2, 5, 1, 2, 5, 1] * 2)


def fit(X=X, t=T, **changes):
    return cf.linear_regression(X, t, **{"prior_variance": 2, "noise_variance": NOISE} | changes)


def test_the_evidence_is_that_of_the_untransformed_targets():
    marginal = stats.multivariate_normal(cov=2 * X @ X.T + np.diag(NOISE))
    assert_allclose(fit().log_evidence, marginal.logpdf(T), rtol=1e-12)


def test_a_flat_intercept_is_ridge_regression():
    exact = fit(np.column_stack([np.ones(14), X]), prior_variance=[np.inf, 4, 4, 4])
    peer = Ridge(alpha=1 / 4).fit(X, T, sample_weight=1 / NOISE)
    assert_allclose(exact.w.mean(), [peer.intercept_, *peer.coef_], rtol=1e-11)
    assert not exact.has_evidence


@pytest.mark.parametrize(("new", "noise"), [(X[:5] + 1, NOISE[:5]), (WIDE[:3].T, SPREAD)])
def test_the_predictive_adds_each_new_rows_variance(new, noise):
    exact, t = fit(), new.sum(axis=1)
    peer = stats.multivariate_normal(
        new @ exact.w.mean(), new @ exact.w.cov() @ new.T + np.diag(noise)
    )
    assert_allclose(exact.predictive(new, noise_variance=noise).logpdf(t), peer.logpdf(t))
    assert_allclose(exact.predictive(new, noise=False).var() + noise, np.diag(peer.cov))


@pytest.mark.parametrize("split", [0, 2, 3, 9, 14])
def test_shared_and_own_variances_mix_in_a_stream(split):
    noise = np.where(np.arange(14) < split, 0.6, NOISE)
    shared, own = (FRAME[:split], T[:split]), (FRAME[split:][["c", "a", "b"]], T[split:])
    whole = fit(FRAME, noise_variance=noise)
    first = fit(*own, noise_variance=noise[split:])
    for exact in (
        fit(*shared, noise_variance=0.6).update(*own, noise_variance=noise[split:]),
        first.update(*shared, noise_variance=0.6),
        first.update(cf.RegressionSummary(*shared), noise_variance=0.6),
    ):
        assert_allclose(exact.to_frame().sort_index(), whole.to_frame(), rtol=1e-11)
        assert_allclose(exact.log_evidence, whole.log_evidence, rtol=1e-12)


@pytest.mark.parametrize("rows", [2, 14])
@pytest.mark.parametrize("tiny", [1e-12, 1e-24, 1e-40])
def test_a_very_precise_row_leaves_the_others_their_digits(tiny, rows):
    design, t, noise = X[:rows].copy(), T[:rows], NOISE[:rows].copy()
    noise[rows // 2] = tiny
    design[rows // 2, 0] *= rows == 2  # With a zero here, sorting the rows is not enough.
    with mp.workdps(100):
        A, y = mp.matrix(design.tolist()), mp.matrix(t.tolist())
        K = 2 * A * A.T + mp.diag(noise.tolist())
        dual = mp.lu_solve(K, y)
        mean = [float(value) for value in 2 * A.T * dual]
        evidence = float(-(mp.log(mp.det(2 * mp.pi * K)) + (y.T * dual)[0]) / 2)
    exact = fit(design, t, noise_variance=noise)
    assert_allclose(exact.w.mean(), mean, rtol=1e-11)
    assert_allclose(exact.log_evidence, evidence, rtol=1e-11)


@pytest.mark.parametrize("mean", [0.0, pd.Series({"b": 0.0, "c": 0.0, "a": 0.0})])
def test_a_labelled_flat_weight_is_matched_by_name(mean):
    variance = pd.Series({"c": 3, "a": np.inf, "b": 0.1})
    labelled = fit(FRAME, prior_variance=variance, prior_mean=mean)
    assert_allclose(labelled.w.mean(), fit(prior_variance=[np.inf, 0.1, 3]).w.mean())
    assert_array_equal(fit(prior_variance=[np.inf] * 3).w.mean(), fit(prior_variance=np.inf).w.loc)


def test_only_the_flat_columns_need_full_rank():
    assert np.isfinite(fit(X[:, [0, 0, 1]], prior_variance=[np.inf, 1, 1]).w.sd()).all()


ERRORS = {
    "noise_variance must hold one value for each of the 14": lambda: fit(noise_variance=[1.0]),
    "positive, got 0 at position 3": lambda: fit(noise_variance=NOISE * (np.arange(14) != 3)),
    "noise_variance must be finite": lambda: fit(noise_variance=NOISE * np.inf),
    "noise_variance and X have different": lambda: fit(
        FRAME, noise_variance=pd.Series(NOISE)[::-1]
    ),
    "noise_variance and t have different": lambda: fit(
        X, pd.Series(T), noise_variance=pd.Series(NOISE)[::-1]
    ),
    "X must be finite": lambda: fit(X * np.nan),
    "overflow": lambda: fit(X * 1e200, noise_variance=NOISE * 1e-250),
    "one number beside a RegressionSummary": lambda: fit(cf.RegressionSummary(X, T), None),
    "new rows need theirs": lambda: fit().update(X, T),
    "one for each new row": lambda: fit().predictive(X),
    "each of the 2 rows": lambda: fit().predictive(X[:2], noise_variance=NOISE),
    "Leave noise_variance out": lambda: fit().predictive(X, noise=False, noise_variance=1),
    "serves only the fit": lambda: cf.linear_regression_unknown_noise(fit().summary),
    "with their own noise variances": lambda: fit(noise_variance=1).update(fit().summary),
    "merges with another": lambda: cf.RegressionSummary(X, T).merge(fit().summary),
    "New rows need their noise": lambda: fit().summary.update(X, T),
    "collinear in columns 'a', 'c'": lambda: fit(
        FRAME.assign(c=FRAME.a), prior_variance=[np.inf, 1, np.inf]
    ),
    "zero in column 'b'": lambda: fit(FRAME.assign(b=0), prior_variance=[1, np.inf, 1]),
    "1 weight needs at least 1 row": lambda: fit(
        X[:0], T[:0], prior_variance=[np.inf, 1, 1], noise_variance=1
    ),
    "prior_variance must be finite": lambda: fit(prior_variance=[np.inf, -np.inf, 1]),
    "prior is for 2 weights": lambda: fit(prior_variance=[np.inf, 1]),
    "needs the prior's covariance": lambda: fit(prior_variance=[np.inf, 1, 1]).prior.cholesky,
    "categorical in 'b'.*get_dummies": lambda: fit(FRAME.assign(b=LEVELS)),
    "X is categorical, ": lambda: fit(LEVELS),
    "X is categorical, and": lambda: fit(pd.Series(LEVELS)),
    "categorical in 'c'": lambda: fit(pa.table(FRAME.assign(c=LEVELS))),
    "X_new is categorical": lambda: fit(FRAME).predictive(FRAME.assign(b=LEVELS), noise=False),
    "t has 3 columns, but the model has one target": lambda: fit(X, FRAME),
}


@pytest.mark.parametrize("message", ERRORS)
def test_bad_input_is_named(message):
    with pytest.raises(cf.InputError, match=message):
        ERRORS[message]()
