"""Digits kept on hard data, against NIST's certified values and against mpmath."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import closedform as cf
from closedform.summaries import reduction
from tests.closedform import nist
from tests.closedform.cases import LOC, SCALE, WIDE, T, X


@pytest.fixture(autouse=True)
def _eighty_digits():
    with mp.workdps(80):
        yield


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


def exact_regression(design, t, prior_variance, noise_variance):
    """Return the weights' means and standard deviations, and the log evidence."""
    A, y = mp.matrix(design), mp.matrix(t)
    precision = A.T * A / noise_variance + mp.eye(A.cols) / prior_variance
    cov, pull = mp.inverse(precision), A.T * y / noise_variance
    misfit = (y.T * y)[0] / noise_variance - (pull.T * cov * pull)[0]
    log_det = mp.log(mp.det(precision * prior_variance))
    evidence = -(len(t) * mp.log(2 * mp.pi * noise_variance) + log_det + misfit) / 2
    return floats(cov * pull)[:, 0], np.sqrt(np.diagonal(floats(cov))), float(evidence)


def exact_scatter(rows):
    A = mp.matrix(rows)
    centred = A - mp.ones(A.rows, 1) * (mp.ones(1, A.rows) * A / A.rows)
    return centred.T * centred


def assert_regression_digits(design, t, prior_variance, noise_variance, digits):
    mean, sd, evidence = exact_regression(design, t, prior_variance, noise_variance)
    variances = {"prior_variance": prior_variance, "noise_variance": noise_variance}
    half = len(t) // 2
    whole = cf.linear_regression(design, t, **variances)
    merged = cf.linear_regression(design[half:], t[half:], **variances).update(
        design[:half], t[:half]
    )
    for exact in (whole, merged):
        assert nist.digits(exact.w.mean(), mean) > digits
        assert nist.digits(exact.w.sd(), sd) > digits
        assert nist.digits(exact.log_evidence, evidence) > digits


@pytest.mark.parametrize("name", nist.REGRESSIONS)
def test_nist_regressions(name):
    design, t, certified, _ = nist.regression(name)
    ours = cf.linear_regression(design, t, prior_variance=np.inf, noise_variance=1).w.mean()
    # Rounding the data to doubles moves the solution. On Filip, QR's error happens to undo some
    # of that, and nothing can be asked to beat the exact solution of the data as stored.
    stored = exact_regression(design, t, mp.mpf(10) ** 70, 1)[0]
    peers = min(nist.digits(nist.householder(design, t), certified), nist.digits(stored, certified))
    assert nist.digits(ours, certified) > peers - 0.5


@pytest.mark.parametrize("name", sorted(set(nist.REGRESSIONS) - {"Wampler1", "Wampler2"}))
def test_nist_standard_errors(name):
    design, t, _, errors = nist.regression(name)
    w = cf.linear_regression_unknown_noise(design, t).w
    assert nist.digits(np.sqrt(np.diagonal(w.shape)), errors) > (7 if name == "Filip" else 12)


@pytest.mark.parametrize("name", nist.UNIVARIATE)
def test_nist_means_and_standard_deviations(name):
    x, mean, sd = nist.univariate(name)
    summary = cf.gaussian(x).summary
    assert nist.digits(summary.mean, mean) >= nist.digits(x.mean(), mean) - 0.1
    ours = np.sqrt(summary.scatter / (len(x) - 1))
    assert nist.digits(ours, sd) >= nist.digits(x.std(ddof=1), sd) - 0.1


@pytest.mark.parametrize("prior_variance", [1.0, 1e4, 1e12])
def test_a_cubic_in_raw_calendar_years(prior_variance):
    years = np.arange(1896.0, 2013.0, 4)
    pace = 5 - (years - 1896) / 60 + np.random.default_rng(0).normal(0, 0.2, len(years))
    assert_regression_digits(cf.polynomial_basis(years, 3), pace, prior_variance, 0.04, digits=9)


@pytest.mark.parametrize("prior_variance", [1e-30, 1e-8, 1e30])
@pytest.mark.parametrize("rows", [2, 14])
def test_very_strong_and_very_weak_priors(prior_variance, rows):
    assert_regression_digits(X[:rows], T[:rows], prior_variance, 0.5, digits=12)


def test_columns_in_wildly_different_units():
    assert_regression_digits(X * [1e-9, 1e9, 1], T, 1.0, 0.5, digits=12)


@pytest.mark.parametrize("first", [0.0, 1e-12])
def test_a_weak_prior_survives_a_heavy_row_that_starts_light(first):
    design = np.array([[first, 3e5, -7e5, 1.1e5]])
    w = cf.linear_regression(design, [1.0], prior_variance=1e19, noise_variance=1).w
    sd = exact_regression(design, [1.0], 1e19, 1.0)[1]
    assert_allclose(w.sd()[1:], sd[1:], rtol=1e-12)
    # Storing the factor rounds its first row, which holds first * X / R₀₀ beside R₀₀ = 1e19^-0.5.
    # That adds this much to the first variance, unless the BLAS kernel happens to cancel it.
    stored = (np.finfo(float).eps * first * np.linalg.norm(design) * 1e19) ** 2
    assert_allclose(w.sd()[0], sd[0], rtol=1e-12 + stored)


def test_regression_far_from_the_origin():
    design = np.column_stack([np.ones(len(X)), 1e6 + 1e-3 * X[:, :2]])
    assert_regression_digits(design, 1e6 + 1e-3 * T, 1e30, 1e-6, digits=12)


@pytest.mark.parametrize("prior_variance", [1e-20, 1.0, 1e16])
def test_wide_regression_with_one_heavy_column(prior_variance):
    design, t = WIDE.copy(), T[:4]
    design[:, 100] *= 1e8
    A = mp.matrix(design)
    gain = A.T * mp.inverse(A * A.T + mp.eye(4) / prior_variance)
    sd = [mp.sqrt(prior_variance * (1 - (gain[i, :] * A[:, i])[0])) for i in range(A.cols)]
    w = cf.linear_regression(design, t, prior_variance=prior_variance, noise_variance=1).w
    assert nist.digits(w.mean(), floats(gain * mp.matrix(t))[:, 0]) > 11
    assert nist.digits(w.sd(), np.array(sd, dtype=float)) > 12


def test_gaussian_far_from_the_origin_one_row_at_a_time():
    rows = 1e6 + 1e-3 * X
    streamed = cf.GaussianSummary(rows[:1])
    for row in rows[1:]:
        streamed = streamed.update(row)
    for summary in (cf.GaussianSummary(rows), streamed):
        assert_allclose(cf.gaussian(summary).V.scale, floats(exact_scatter(rows)), rtol=1e-13)


@pytest.mark.parametrize(
    ("strength", "loc"),
    [(1e12, LOC), (1e-12, LOC), (1.0, LOC * 1e8), (1.0, X.mean(0) + LOC * [0, 1e12, 1e12])],
)
def test_gaussian_evidence_under_extreme_priors(strength, loc):
    N, kappa, df, scale = len(X), mp.mpf(strength), 3 + strength, strength * SCALE
    prior = cf.NormalInverseWishart(loc=loc, kappa=strength, scale=scale, df=df)
    gap, df = mp.ones(1, N) * mp.matrix(X) / N - mp.matrix(loc[None]), mp.mpf(df)
    after = mp.matrix(scale) + exact_scatter(X) + kappa * N / (kappa + N) * gap.T * gap
    expected = sum(mp.loggamma((df + N - i) / 2) - mp.loggamma((df - i) / 2) for i in range(3))
    expected += df / 2 * mp.log(mp.det(mp.matrix(scale))) - (df + N) / 2 * mp.log(mp.det(after))
    expected += 3 / 2 * (mp.log(kappa / (kappa + N)) - N * mp.log(mp.pi))
    assert_allclose(cf.gaussian(X, prior=prior).log_evidence, float(expected), rtol=1e-13)


def test_a_very_strong_noise_prior_gives_the_known_noise_fit():
    prior = cf.NormalInverseGamma(variance=8, shape=1e15, scale=0.5e15)
    unknown = cf.linear_regression_unknown_noise(X, T, prior=prior)
    known = cf.linear_regression(X, T, prior_variance=4, noise_variance=0.5)
    assert_allclose(unknown.log_evidence, known.log_evidence, rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
@pytest.mark.parametrize("copies", [1, 2000])
def test_tiny_and_huge_units(unit, copies):
    rows, t = np.tile(X, (copies, 1)), np.tile(T, copies)
    assert_allclose(cf.gaussian(rows * unit).m.sd(), cf.gaussian(rows).m.sd() * unit, rtol=1e-12)
    plain, scaled = (cf.linear_regression_unknown_noise(rows * c, t).w for c in (1, unit))
    assert_allclose(np.multiply(scaled.interval(), unit), plain.interval(), rtol=1e-12)


def tall_problem(kind, N=30_000):
    """Return data whose least-squares answer is exactly known, all in whole numbers."""
    rng = np.random.default_rng(0)
    half = rng.integers(-1000, 1000, size=(N // 2, 4)).astype(float)
    noise = rng.integers(-1000, 1000, size=N // 2).astype(float)
    w = np.array([3.0, -2.0, 5.0, 1.0]) * (1e5 if kind == "close fit" else 1)
    if kind == "intercept, far away":
        half += 1e9
        half[:, 0], w[0] = 1, 7e9
    if kind == "nearly collinear":
        half[:, 1] += 300 * half[:, 0]
    if kind == "sorted":
        half = half[np.argsort(half[:, 0])]
    # Each row comes twice, with opposite noise, so the residual is orthogonal to X.
    design, residual = np.vstack([half, half]), np.concatenate([noise, -noise])
    return design, design @ w + residual, w, np.linalg.norm(residual)


@pytest.mark.parametrize("N", [12_000, 70_000])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "kind", ["plain", "sorted", "close fit", "intercept, far away", "nearly collinear"]
)
def test_tall_data_take_the_fast_route_only_where_it_keeps_the_digits(kind, order, N, monkeypatch):
    design, t, w, residual_norm = tall_problem(kind, N)
    slow, by_qr = [], reduction._by_qr
    monkeypatch.setattr(reduction, "_by_qr", lambda *args: slow.append(1) or by_qr(*args))
    summary = cf.RegressionSummary(np.asarray(design, order=order), t)
    assert bool(slow) == (kind == "nearly collinear")
    assert_allclose(summary.solution, w, rtol=1e-11 if slow else 1e-13)
    # A close fit is known only as well as the rounding of its large targets allows.
    assert_allclose(
        summary.residual_norm, residual_norm, rtol=1e-11 if kind == "close fit" else 1e-13
    )
