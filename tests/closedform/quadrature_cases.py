"""Models that are Gaussian given a few scales, each with its joint density written out in SciPy."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import stats

import closedform as cf

_rng = np.random.default_rng(3)
X = np.column_stack([np.ones(24), _rng.normal(size=24), _rng.integers(2, size=24)])
GROUPS = np.r_[0, 1, 1, _rng.integers(2, 6, size=21)]
T = X @ [1, 2, -1] + _rng.normal(size=6)[GROUPS] + 0.5 * _rng.normal(size=24)
WIDE = _rng.normal(size=(5, 8))
ROW_SDS = _rng.uniform(0.5, 2, size=24)
SCHOOLS = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]])

HALF_NORMAL, HALF_CAUCHY = stats.halfnorm(scale=2), stats.halfcauchy(scale=5)
GAMMA, UNIFORM = stats.gamma(4, scale=0.3), stats.uniform(0, 3)


class Case(NamedTuple):
    """`fit(package)` calls closedform or pymc_models."""

    fit: Callable
    log_joint: Callable


def normal(x, mean, sd):
    return stats.norm.logpdf(x, mean, sd).sum()


def _process_log_joint(lengthscale, sigma):
    r = 3**0.5 * np.abs(X[:, 1:2] - X[:, 1]) / lengthscale
    covariance = 4 * (1 + r) * np.exp(-r) + (sigma**2 + 0.01) * np.eye(24)
    likelihood = stats.multivariate_normal(np.ones(24), covariance).logpdf(T)
    return GAMMA.logpdf(lengthscale) + HALF_NORMAL.logpdf(sigma) + likelihood


def _selection(slope, shift):
    design = X * [1, 1, slope]
    return cf.linear_regression(design, T, prior_mean=shift, prior_variance=1, noise_variance=2)


CASES = {
    "half-normal noise": Case(
        lambda p: p.linear_regression_with_priors(
            X, T, prior_sd=[5, 1, 2], prior_mean=[1, 0, 0], noise_sd=HALF_NORMAL
        ),
        lambda sigma, w: (
            HALF_NORMAL.logpdf(sigma) + normal(w, [1, 0, 0], [5, 1, 2]) + normal(T, X @ w, sigma)
        ),
    ),
    "flat intercept, shrunk slopes": Case(
        lambda p: p.linear_regression_with_priors(
            X, T, prior_sd=[np.inf, GAMMA, GAMMA], noise_sd=UNIFORM
        ),
        lambda tau, sigma, w: (
            GAMMA.logpdf(tau)
            + UNIFORM.logpdf(sigma)
            + normal(w[1:], 0, tau)
            + normal(T, X @ w, sigma)
        ),
    ),
    "more weights than rows": Case(
        lambda p: p.linear_regression_with_priors(
            WIDE, T[:5], prior_variance=GAMMA, noise_variance=ROW_SDS[:5] ** 2
        ),
        lambda tau2, w: (
            GAMMA.logpdf(tau2) + normal(w, 0, tau2**0.5) + normal(T[:5], WIDE @ w, ROW_SDS[:5])
        ),
    ),
    "eight schools": Case(
        lambda p: p.hierarchical_regression(
            np.ones(8), SCHOOLS[0], range(8), group_sd=HALF_CAUCHY, prior_sd=5, noise_sd=SCHOOLS[1]
        ),
        lambda tau, w, theta: (
            HALF_CAUCHY.logpdf(tau)
            + normal(w, 0, 5)
            + normal(theta, w, tau)
            + normal(SCHOOLS[0], theta, SCHOOLS[1])
        ),
    ),
    "varying intercepts and slopes": Case(
        lambda p: p.hierarchical_regression(
            X,
            T,
            GROUPS,
            group_sd={2: 0.7, 0: HALF_NORMAL},
            prior_sd=3,
            prior_mean=1,
            noise_sd=GAMMA,
        ),
        lambda tau_0, sigma, w, theta_2, theta_0: (
            HALF_NORMAL.logpdf(tau_0)
            + GAMMA.logpdf(sigma)
            + normal(w, 1, 3)
            + normal(theta_0, w[0], tau_0)
            + normal(theta_2, w[2], 0.7)
            + normal(T, theta_0[GROUPS] + w[1] * X[:, 1] + theta_2[GROUPS] * X[:, 2], sigma)
        ),
    ),
    "Gaussian process": Case(
        lambda p: p.gaussian_process(
            X[:, 1],
            T,
            lengthscale=GAMMA,
            amplitude=2,
            noise_sd=HALF_NORMAL,
            kernel="matern32",
            mean=1,
            jitter=0.01,
        ),
        _process_log_joint,
    ),
}
SELECTION = Case(
    lambda p: p.conditionally_gaussian(
        _selection, {"shift": stats.t(3), "slope": stats.bernoulli(0.3)}
    ),
    lambda slope, shift, w: (
        stats.bernoulli.logpmf(slope, 0.3)
        + stats.t.logpdf(shift, 3)
        + normal(w, shift, 1)
        + normal(T, X * [1, 1, slope] @ w, 2**0.5)
    ),
)
ALL = CASES | {"variable selection": SELECTION}


@cache
def exact(name):
    return ALL[name].fit(cf)
