"""The regressions, against quadrature, SciPy, statsmodels and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from statsmodels.regression.linear_model import OLS

import closedform as cf
from tests.closedform.cases import LOC, MODELS, NIG, SCALE, WIDE, T, X
from tests.memory import peak_memory

DESIGNS = {"tall": X, "square": X[:3], "wide": X[:2], "very wide": WIDE}
every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


def simulate(N, p, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(N, p))
    return design, design @ rng.normal(size=p) + noise * rng.normal(size=N)


def test_intercept_by_quadrature():
    x = X[:, 0]
    c = cf.intercept_posterior(x, T, slope=0.7, prior_variance=2, noise_variance=3)
    grid = np.linspace(-10, 15, 2001)
    joint = stats.norm(0.7 * x + grid[:, None], 3**0.5).pdf(T).prod(1)
    joint *= stats.norm(0, 2**0.5).pdf(grid)
    assert_allclose(np.exp(c.logpdf(grid)), joint / integrate.trapezoid(joint, grid), atol=1e-12)


@every_design
def test_weights_match_ridge_and_the_evidence_matches_scipy(design):
    t = T[: len(design)]
    exact = cf.linear_regression(design, t, prior_variance=4, noise_variance=0.5)
    ridge = Ridge(0.5 / 4, fit_intercept=False).fit(design, t)
    assert_allclose(exact.w.mean(), ridge.coef_, atol=1e-12)
    precision = design.T @ design / 0.5 + np.eye(design.shape[1]) / 4
    assert_allclose(exact.w.cov() @ precision, np.eye(len(precision)), atol=1e-11)
    assert_allclose(exact.w.var(), np.diagonal(exact.w.cov()))
    marginal = stats.multivariate_normal(cov=4 * design @ design.T + 0.5 * np.eye(len(t)))
    assert_allclose(exact.log_evidence, marginal.logpdf(t), rtol=1e-12)


@every_design
@pytest.mark.parametrize("noise", [True, False])
def test_predictive_matches_a_gaussian_process(design, noise):
    t, new = T[: len(design)], np.random.default_rng(1).normal(size=(6, design.shape[1]))
    process = GaussianProcessRegressor(4 * DotProduct(1e-100), alpha=0.5, optimizer=None)
    mean, cov = process.fit(design, t).predict(new, return_cov=True)
    cov += 0.5 * noise * np.eye(6)
    exact = cf.linear_regression(design, t, prior_variance=4, noise_variance=0.5)
    law = exact.predictive(new, noise=noise)
    assert_allclose(law.mean(), mean, atol=1e-10)
    assert_allclose(law.cov(), cov, atol=1e-10)
    pointwise = stats.norm(mean, np.sqrt(np.diagonal(cov)))
    assert_allclose(law.marginal_logpdf(T[:6]), pointwise.logpdf(T[:6]), rtol=1e-9)


@pytest.mark.parametrize("name", ["correlated weights", "normal-inverse-gamma"])
@pytest.mark.parametrize("rows", [2, 300])
def test_joint_predictive_is_a_ratio_of_evidences(name, rows):
    exact, (new, t) = MODELS[name].exact, simulate(rows, 3)
    ratio = exact.update(new, t).log_evidence - exact.log_evidence
    assert_allclose(exact.predictive(new).logpdf(t), ratio, rtol=1e-12)


def test_many_function_values_have_draws_but_no_density():
    law = MODELS["Lawrence"].exact.predictive(X, noise=False)
    assert np.linalg.matrix_rank(law.sample(20, rng=0)) == 3
    with pytest.raises(cf.InputError, match="no joint density"):
        law.logpdf(T)


def test_flat_priors_give_classical_least_squares():
    classical, new = OLS(T, X).fit(), X[:4] + 1
    exact = cf.linear_regression_unknown_noise(X, T)
    assert_allclose(np.transpose(exact.w.interval()), classical.conf_int())
    for noise in (True, False):
        expected = classical.get_prediction(new).conf_int(obs=noise)
        assert_allclose(np.transpose(exact.predictive(new, noise=noise).interval()), expected)
    known = cf.linear_regression(X, T, prior_variance=np.inf, noise_variance=classical.scale)
    for law in (known.w, exact.w_given(classical.scale)):
        assert_allclose(law.mean(), classical.params)
        assert_allclose(law.cov(), classical.cov_params())
    assert cf.linear_regression_unknown_noise(X, T, prior="flat_sigma").w.df == len(X) - 3 - 1


def test_unknown_noise_evidence_is_a_multivariate_t():
    marginal = stats.multivariate_t(X @ LOC, 1.5 / 2.5 * (np.eye(len(X)) + X @ SCALE @ X.T), 5)
    exact = cf.linear_regression_unknown_noise(X, T, prior=NIG)
    assert_allclose(exact.log_evidence, marginal.logpdf(T), rtol=1e-12)


@pytest.mark.parametrize("p", [2, 300])
def test_without_data_the_posterior_is_the_prior(p):
    exact = cf.linear_regression(np.empty((0, p)), [], prior_variance=4, noise_variance=1)
    assert_allclose(exact.w.sd(), 2)
    assert_allclose(exact.log_evidence, 0, atol=1e-14)


@pytest.mark.parametrize(("N", "p"), [(20_000, 5), (5, 20_000)])
def test_no_square_matrix_of_the_larger_size_is_formed(N, p):
    design, t = simulate(N, p)

    def work():
        exact = cf.maximize_evidence(design, t)
        exact.whiten(exact.sample(rng=0))
        exact.predictive(design).logpdf(t)
        return exact.table()

    assert peak_memory(work) < 20_000**2 * 8 / 100


@pytest.mark.parametrize(("N", "p", "noise"), [(60, 4, 1.0), (40, 39, 2.0), (60, 80, 8.0)])
def test_maximised_evidence_matches_bayesian_ridge(N, p, noise):
    design, t = simulate(N, p, noise)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, max_iter=10_000, **flat).fit(design, t)
    best = cf.maximize_evidence(design, t)
    assert_allclose([best.prior_variance, best.noise_variance], [1 / peer.lambda_, 1 / peer.alpha_])
    assert_allclose(best.w.mean(), peer.coef_)


YEARS = np.arange(1896.0, 2013.0, 4)
SCATTER = np.random.default_rng(3).normal(size=len(YEARS))
HARD = {
    "raw cubic": (cf.polynomial_basis(YEARS, 3), 4 - (YEARS - 1950) ** 3 / 1e5 + SCATTER / 100),
    "two scales": (X * [1e6, 1, 1e-6], T),
    "repeated column": (X[:, [0, 1, 1]], T),
    "nearly exact": (X, X @ LOC + 1e-6 * T[::-1]),
    "no signal": (np.ones(4), np.array([1.0, -1.0, 2.0, -2.0])),
    "no noise": (np.diag([1.0, 2.0, 4.0]), np.array([0.1, 2.0, 9.0])),
}


@pytest.mark.parametrize(("design", "t"), HARD.values(), ids=HARD)
def test_no_search_finds_a_higher_evidence(design, t):
    best, summary = cf.maximize_evidence(design, t), cf.RegressionSummary(design, t)

    def loss(logs):
        prior, noise = np.exp(np.clip(logs, -60, 60))
        fit = cf.linear_regression(summary, prior_variance=prior, noise_variance=noise)
        return -fit.log_evidence

    starts = [np.log([best.prior_variance, best.noise_variance]), [-25, 0], [0, 0], [20, -5]]
    found = min(optimize.minimize(loss, start, method="Nelder-Mead").fun for start in starts)
    assert best.log_evidence > -found - 1e-8


def test_bases():
    x = X[:, 0]
    expected = np.polynomial.polynomial.polyvander((x - 1) / 2, 4)
    assert_allclose(cf.polynomial_basis(x, 4, loc=1, scale=2), expected)
    assert cf.polynomial_basis([2000], 7)[0, -1] == 2000.0**7  # Beyond any integer type.
    assert_allclose(cf.radial_basis(X, X[:4], width=2), rbf_kernel(X, X[:4], gamma=1 / 8))
