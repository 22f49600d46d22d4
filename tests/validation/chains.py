"""Stationary chains with a standard normal law, shaped (chain, draw, dim)."""

import numpy as np
from scipy import signal, stats

import closedform


def autoregressive(rng, shape, rho):
    noise = rng.standard_normal(shape)
    noise[:, 1:] *= (1 - rho**2) ** 0.5
    return signal.lfilter([1], [1, -rho], noise, axis=1)


def two_time_scales(rng, shape, share, rho):
    """Independent noise, plus a slow chain that holds `share` of the variance."""
    return (1 - share) ** 0.5 * rng.standard_normal(shape) + share**0.5 * autoregressive(
        rng, shape, rho
    )


def metropolis(rng, shape, scales):
    """Random-walk Metropolis. Unequal `scales` make some directions slow."""
    chains, draws, dim = shape
    steps = rng.standard_normal((draws, chains, dim)) * scales
    thresholds = 2 * rng.exponential(size=(draws, chains))
    x, out = rng.standard_normal((chains, dim)), np.empty((draws, chains, dim))
    for t in range(draws):
        moved = np.vecdot(steps[t], 2 * x + steps[t]) < thresholds[t]
        out[t] = x = x + steps[t] * moved[:, None]
    return out.swapaxes(0, 1)


def hamiltonian(rng, shape, size=0.9, leaps=3):
    """HMC with long paths, which is antithetic in z but not in its square."""
    chains, draws, dim = shape
    x, out = rng.standard_normal((chains, dim)), np.empty((draws, chains, dim))
    for t in range(draws):
        step = size * rng.uniform(0.5, 1, (chains, 1))
        start = momentum = rng.standard_normal((chains, dim))
        end = x
        for _ in range(leaps):
            momentum = momentum - step / 2 * end
            end = end + step * momentum
            momentum = momentum - step / 2 * end
        gain = (end**2 + momentum**2 - x**2 - start**2).sum(axis=1)
        out[t] = x = np.where((gain < 2 * rng.exponential(size=chains))[:, None], end, x)
    return out.swapaxes(0, 1)


def stretch(rng, shape, walkers):
    """Goodman and Weare's ensemble. Each `walkers` chains in a row form one ensemble."""
    chains, draws, dim = shape
    half = walkers // 2
    x = rng.standard_normal((2, chains // walkers, half, dim))
    out = np.empty((draws, chains, dim))
    for t in range(draws):
        for side in (0, 1):
            size = x.shape[1:3]
            partner = np.take_along_axis(x[1 - side], rng.integers(half, size=(*size, 1)), axis=1)
            factor = (1 + rng.random(size)) ** 2 / 2
            proposal = partner + factor[..., None] * (x[side] - partner)
            gain = (proposal**2 - x[side] ** 2).sum(axis=-1) / 2 - (dim - 1) * np.log(factor)
            x[side] = np.where((gain < rng.exponential(size=size))[..., None], proposal, x[side])
        out[t] = x.swapaxes(0, 1).reshape(chains, dim)
    return out.swapaxes(0, 1)


def correlation_matrix(dim, rho=0.8):
    return rho ** np.abs(np.subtract.outer(np.arange(dim), np.arange(dim)))


def correlated_normal(dim, rho=0.8):
    """A target named x, and the factor that turns standard normals into its draws."""
    covariance = correlation_matrix(dim, rho)
    law = stats.multivariate_normal(cov=covariance)
    return {"x": law}, np.linalg.cholesky(covariance)


def regression(dim, rows=30, **variances):
    rng = np.random.default_rng(dim)
    X = rng.standard_normal((rows, dim)) @ np.linalg.cholesky(correlation_matrix(dim, 0.5)).T
    t = X @ rng.standard_normal(dim) + rng.standard_normal(rows)
    variances = {"prior_variance": 1.0, "noise_variance": 1.0} | variances
    return closedform.linear_regression(X, t, **variances)


def gaussian_rows(dim, rows):
    noise = np.random.default_rng(rows).standard_normal((rows, dim))
    return 3 + noise @ np.linalg.cholesky(correlation_matrix(dim, 0.6)).T
