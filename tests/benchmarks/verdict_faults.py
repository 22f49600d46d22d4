"""Subtle faults for the power study. The tests were tuned on DEVELOPMENT alone.

Each fault is (exact, k, draws): `draws` turns k correlated-in-time standard normals into draws.
"""

import numpy as np
from scipy import special, stats

import closedform
from tests.validation.chains import correlated_normal, correlation_matrix, gaussian_rows, regression


def on_normal(dim, rho, change, extra=0):
    """`change(z, factor)` gives the draws of a correlated normal, from dim + extra normals."""
    exact, factor = correlated_normal(dim, rho)
    return exact, dim + extra, lambda z: {"x": change(z, factor)}


def shifted(dim, rho, shift):
    return on_normal(dim, rho, lambda z, factor: z @ factor.T + shift)


def scaled(dim, rho, ratio):
    return on_normal(dim, rho, lambda z, factor: z @ factor.T * ratio)


def recorrelated(dim, rho, matrix):
    return on_normal(dim, rho, lambda z, _: z @ np.linalg.cholesky(matrix).T)


def bent(dim, rho, bend, extra=0):
    return on_normal(dim, rho, lambda z, factor: bend(z) @ factor.T, extra)


def other_posterior(exact, sampled):
    return exact, sampled.dim, sampled.unwhiten


def one(dim, index, value, rest):
    return np.where(np.arange(dim) == index, value, rest)


def with_entry(matrix, value):
    matrix[0, 1] = matrix[1, 0] = value
    return matrix


def skewed(z, amount):
    return (z + amount * (z**2 - 1)) / np.sqrt(1 + 2 * amount**2)


def shared_scale(z, df):
    """A multivariate T with the normal's covariance."""
    return z[..., :-1] * np.sqrt((df - 2) / special.chdtri(df, special.ndtr(z[..., -1:])))


def truncated(z, kept):
    squares = (z**2).sum(axis=-1, keepdims=True)
    dim = z.shape[-1]
    return z * np.sqrt(special.chdtri(dim, 1 - kept * special.chdtr(dim, squares)) / squares)


def curved(z, amount):
    out = z.copy()
    out[..., 1] = (z[..., 1] + amount * (z[..., 0] ** 2 - 1)) / np.sqrt(1 + 2 * amount**2)
    return out


def development():
    alternating = (-1.0) ** np.arange(20)
    return {
        "one mean off by 0.1 sd": shifted(5, 0.8, one(5, 2, 0.1, 0)),
        "all means off by 0.1 sd": shifted(5, 0.8, 0.1),
        "all sds 5% high": scaled(5, 0.8, 1.05),
        "one sd 10% high": scaled(5, 0.8, one(5, 2, 1.1, 1)),
        "one correlation 0.78 for 0.80": recorrelated(
            5, 0.8, with_entry(correlation_matrix(5), 0.78)
        ),
        "heavier tails": bent(5, 0.8, lambda z: shared_scale(z, 10), extra=1),
        "skew": bent(5, 0.8, lambda z: skewed(z, 0.03)),
        "one sd 10% low, uncorrelated": scaled(5, 0.0, one(5, 2, 0.9, 1)),
        "20 means off by 0.04 sd, uncorrelated": shifted(20, 0.0, 0.04 * alternating),
        "one skewed coordinate of 6": bent(6, 0.3, lambda z: skewed(z, one(6, 3, -0.04, 0))),
        "a bend between two of 5": bent(5, 0.3, lambda z: curved(z, -0.1)),
        "the outer 2% of 2 is lost": bent(2, 0.3, lambda z: truncated(z, 0.98)),
        "T with 30 degrees of freedom": bent(2, 0.3, lambda z: shared_scale(z, 30), extra=1),
        "a single mean off by 0.1 sd": shifted(1, 0.0, 0.1),
    }


def held_out():
    rows = gaussian_rows(3, 30)
    few = closedform.gaussian(gaussian_rows(2, 20))
    sigma = np.log1p(1 / 20) ** 0.5
    shrunk = 0.9 * correlation_matrix(10, 0.5) + 0.1 * np.eye(10)

    def apart(z):
        return {"m": few.m.unwhiten(z[..., :2]), "V": few.V.unwhiten(z[..., 2:])}

    def contaminated(z):
        return z[..., :-1] * np.where(z[..., -1:] > special.ndtri(0.98), 2, 1)

    return {
        "one mean of 10 off by 0.15 sd": shifted(10, 0.5, one(10, 7, 0.15, 0)),
        "10 means off by 0.05 sd, signs mixed": shifted(
            10, 0.5, 0.05 * np.sign(np.cos(2 * np.arange(10)))
        ),
        "regression: prior variance 25% low": other_posterior(
            regression(8), regression(8, prior_variance=0.75)
        ),
        "regression: noise variance 8% low": other_posterior(
            regression(6), regression(6, noise_variance=0.92)
        ),
        "one sd of 3 is 8% low": scaled(3, 0.5, one(3, 0, 0.92, 1)),
        "all correlations 10% weak": recorrelated(10, 0.5, shrunk),
        "one correlation 0.42 for 0.50": recorrelated(
            3, 0.5, with_entry(correlation_matrix(3, 0.5), 0.42)
        ),
        "T with 20 degrees of freedom for a normal": bent(3, 0.5, lambda z: shared_scale(z, 20), 1),
        "the outer 1% is never reached": bent(3, 0.5, lambda z: truncated(z, 0.99)),
        "one coordinate of 4 has skewness 0.3": bent(
            4, 0.5, lambda z: skewed(z, one(4, 0, 0.05, 0))
        ),
        "2% of draws are twice as wide": bent(4, 0.5, contaminated, extra=1),
        "a slightly curved ridge": bent(3, 0.5, lambda z: curved(z, 0.07)),
        "Gaussian: the other Jeffreys prior, N = 30": other_posterior(
            closedform.gaussian(rows), closedform.gaussian(rows, prior="independence_jeffreys")
        ),
        "Gaussian: m independent of V, N = 20": (few, 5, apart),
        "log-normal for a gamma of shape 20": (
            {"x": stats.gamma(20)},
            1,
            lambda z: {"x": 20 * np.exp(sigma * z[..., 0] - sigma**2 / 2)},
        ),
        "Beta(30, 92) for Beta(30, 90)": (
            {"x": stats.beta(30, 90)},
            1,
            lambda z: {"x": special.betaincinv(30, 92, special.ndtr(z[..., 0]))},
        ),
    }
