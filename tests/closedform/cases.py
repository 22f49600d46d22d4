"""The distributions and posteriors that the contract runs on, each beside an oracle."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

import closedform as cf

rng = np.random.default_rng(1)
LOC = np.array([1.0, -2.0, 0.5])
SCALE = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
PAIR = np.array([[1.5, -0.4], [-0.4, 0.7]])
MATRIX = rng.normal(size=(3, 2))
X = rng.normal(size=(14, 3)) @ SCALE + LOC
T = X @ [0.5, -1.0, 2.0] + rng.normal(size=14)
WIDE = rng.normal(size=(4, 210))
NOISE = np.geomspace(0.05, 9, 14)[np.arange(14) * 5 % 14]
NIW = cf.NormalInverseWishart(loc=-LOC, kappa=0.3, scale=SCALE, df=3.5)
NIG = cf.NormalInverseGamma(loc=LOC, variance=SCALE, shape=2.5, scale=1.5)


def t_law(loc, V, n):
    return stats.multivariate_t(loc, V / (n - len(V)), n - len(V))


LAWS = {
    "normal": (cf.Normal(loc=2, variance=9), stats.norm(2, 3)),
    "t": (cf.StudentT(loc=-1, scale=2, df=9.5), stats.t(9.5, -1, 2)),
    "t, Minka": (cf.StudentT.from_minka(1, 5, 2.5), stats.t(1.5, 1, np.sqrt(5 / 1.5))),
    "gamma": (cf.Gamma(shape=0.7, scale=3), stats.gamma(0.7, scale=3)),
    "chi-square": (cf.Gamma.from_minka(1.7, 9), stats.chi2(9, scale=1.7)),
    "inverse gamma": (cf.InverseGamma(shape=0.8, scale=3), stats.invgamma(0.8, scale=3)),
    "inverse chi-square": (cf.InverseGamma.from_minka(1.7, 25), stats.invgamma(12.5, scale=0.85)),
    "multivariate normal": (
        cf.MultivariateNormal(loc=LOC, cov=SCALE),
        stats.multivariate_normal(LOC, SCALE),
    ),
    "multivariate T": (
        cf.MultivariateT(loc=LOC, shape=SCALE, df=1.5),
        stats.multivariate_t(LOC, SCALE, 1.5),
    ),
    "multivariate T, Minka": (cf.MultivariateT.from_minka(LOC, SCALE, 12), t_law(LOC, SCALE, 12)),
    "Wishart": (cf.Wishart.from_minka(SCALE, 6.5), stats.wishart(6.5, SCALE)),
    "inverse Wishart": (cf.InverseWishart.from_minka(SCALE, 16.5), stats.invwishart(16.5, SCALE)),
    "heavy inverse Wishart": (cf.InverseWishart(scale=PAIR, df=2.4), stats.invwishart(2.4, PAIR)),
    "matrix T": (
        cf.MatrixT(loc=MATRIX, row_spread=SCALE, col_spread=PAIR, df=9.5),
        stats.matrix_t(MATRIX, SCALE, PAIR, 9.5),
    ),
    "matrix T, Minka": (
        cf.MatrixT.from_minka(MATRIX.T, PAIR, SCALE, 6.5),
        stats.matrix_t(MATRIX.T, PAIR, np.linalg.inv(SCALE), 2.5),
    ),
}


class Model(NamedTuple):
    """A fit, its data, and log(prior times likelihood) written with SciPy alone."""

    fit: Callable
    data: tuple
    log_joint: Callable
    update: Callable = lambda exact, *data: exact.update(*data)

    @property
    def exact(self):
        return self.fit(*self.data)


def gaussian_model(prior, log_prior, rows=X):
    def log_joint(m, V):
        return log_prior(m, V) + stats.multivariate_normal(m, V).logpdf(rows).sum()

    return Model(lambda X: cf.gaussian(X, prior=prior), (rows,), log_joint)


def power_of_det(V, power):
    return power * np.linalg.slogdet(V)[1]


def jeffreys(m, V):
    return power_of_det(2 * np.pi * V, -0.5) + power_of_det(V, -(len(V) + 1) / 2)


def normal_inverse_wishart(m, V):
    given = stats.multivariate_normal(-LOC, V / 0.3).logpdf(m)
    return given + stats.invwishart(3.5, SCALE).logpdf(V)


def known_noise_model(rows, variance, log_prior, mean=0.0):
    t = T[: len(rows)]

    def fit(X, t):
        return cf.linear_regression(
            X, t, prior_variance=variance, noise_variance=0.6, prior_mean=mean
        )

    def log_joint(w):
        return log_prior(w).sum() + stats.norm(rows @ w, np.sqrt(0.6)).logpdf(t).sum()

    return Model(fit, (rows, t), log_joint)


def weighted_model(rows, variance, log_prior, mean=0.0):
    t, noise = T[: len(rows)], NOISE[: len(rows)]

    def fit(X, t, noise):
        return cf.linear_regression(
            X, t, prior_variance=variance, noise_variance=noise, prior_mean=mean
        )

    def log_joint(w):
        return log_prior(w).sum() + stats.norm(rows @ w, np.sqrt(noise)).logpdf(t).sum()

    def update(exact, X, t, noise):
        return exact.update(X, t, noise_variance=noise)

    return Model(fit, (rows, t, noise), log_joint, update)


def flat_first(w):
    return stats.norm(0.3, 2).logpdf(w[1:])


def unknown_noise_model(prior, log_prior, rows=X):
    t = T[: len(rows)]

    def log_joint(w, sigma2):
        return log_prior(w, sigma2) + stats.norm(rows @ w, np.sqrt(sigma2)).logpdf(t).sum()

    return Model(
        lambda X, t: cf.linear_regression_unknown_noise(X, t, prior=prior), (rows, t), log_joint
    )


def normal_inverse_gamma(loc, variance):
    return lambda w, sigma2: (
        stats.multivariate_normal(loc, sigma2 * variance).logpdf(w)
        + stats.invgamma(2.5, scale=1.5).logpdf(sigma2)
    )


SPREAD = np.linspace(0.5, 3, 210)
BANDED = 0.6 ** np.abs(np.subtract.outer(np.arange(210), np.arange(210)))
correlated = stats.multivariate_normal(LOC, SCALE).logpdf

MODELS = {
    "Jeffreys": gaussian_model("jeffreys", jeffreys),
    "Jeffreys, d = 1": gaussian_model("jeffreys", jeffreys, X[:, :1]),
    "independence": gaussian_model("independence_jeffreys", lambda m, V: power_of_det(V, -2)),
    "flat": gaussian_model("flat", lambda m, V: 0.0),
    "conjugate": gaussian_model(NIW, normal_inverse_wishart),
    "conjugate, N < d": gaussian_model(NIW, normal_inverse_wishart, X[:2]),
    "Lawrence": known_noise_model(X, 4.0, stats.norm(0, 2).logpdf),
    "flat weights": known_noise_model(X, np.inf, np.zeros_like),
    "correlated weights": known_noise_model(X, SCALE, correlated, LOC),
    "p > N": known_noise_model(X[:2], SCALE, correlated, LOC),
    "p >> N": known_noise_model(WIDE, SPREAD**2, stats.norm(0.1, SPREAD).logpdf, 0.1),
    "p >> N, correlated": known_noise_model(
        WIDE, BANDED, stats.multivariate_normal(cov=BANDED).logpdf
    ),
    "flat intercept": known_noise_model(X, [np.inf, 4, 4], flat_first, 0.3),
    "flat intercept, p > N": known_noise_model(X[:2], [np.inf, 4, 4], flat_first, 0.3),
    "flat intercept, p >> N": known_noise_model(WIDE, [np.inf] + [4] * 209, flat_first, 0.3),
    "weighted": weighted_model(X, SCALE, correlated, LOC),
    "weighted, flat": weighted_model(X, np.inf, np.zeros_like),
    "weighted, flat intercept": weighted_model(X, [np.inf, 4, 4], flat_first, 0.3),
    "weighted, p >> N": weighted_model(WIDE, SPREAD**2, stats.norm(0.1, SPREAD).logpdf, 0.1),
    "1 / sigma2": unknown_noise_model("independence_jeffreys", lambda w, v: -np.log(v)),
    "flat in sigma": unknown_noise_model("flat_sigma", lambda w, v: -np.log(v) / 2),
    "normal-inverse-gamma": unknown_noise_model(NIG, normal_inverse_gamma(LOC, SCALE)),
    "normal-inverse-gamma, p >> N": unknown_noise_model(
        cf.NormalInverseGamma(variance=2, shape=2.5, scale=1.5),
        normal_inverse_gamma(np.zeros(210), 2 * np.eye(210)),
        WIDE,
    ),
}

# What the fits return is built from factors, by other routes than the constructors above.
DERIVED = {
    "m": MODELS["conjugate"].exact.m,
    "V": MODELS["Jeffreys"].exact.V,
    "one new row": MODELS["Jeffreys"].exact.predictive(),
    "four new rows": MODELS["Jeffreys"].exact.joint_predictive(4),
    "w, T": MODELS["1 / sigma2"].exact.w,
    "w, p >> N": MODELS["p >> N"].exact.w,
    "w, p >> N, correlated": MODELS["p >> N, correlated"].exact.w,
    "two of w": MODELS["normal-inverse-gamma, p >> N"].exact.w.select([7, 2]),
    "new targets": MODELS["1 / sigma2"].exact.predictive(X[:5] + 1),
    "many new targets": MODELS["Lawrence"].exact.predictive(WIDE[:3].T),
    "weighted new targets": MODELS["weighted"].exact.predictive(X[:5], noise_variance=NOISE[:5]),
    "many weighted new targets": MODELS["weighted"].exact.predictive(
        WIDE[:3].T, noise_variance=SPREAD
    ),
    "function values": MODELS["Lawrence"].exact.predictive(X[:2], noise=False),
}
LAWS |= {name: (law, law.to_scipy()) for name, law in DERIVED.items()}
