"""Calls that `closedform` and `pymc_models` both take, as functions of the module."""

import numpy as np

import closedform
from validation import datasets


def correlated_rows(n, d, seed=0):
    cov = 0.7 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    return np.random.default_rng(seed).multivariate_normal(np.arange(d), cov, n)


def regression_data(n, p, seed=0):
    X = correlated_rows(n, p, seed)
    rng = np.random.default_rng(seed + 1)
    return X, X @ rng.standard_normal(p) + 0.5 * rng.standard_normal(n)


def call(name, *data, **options):
    return lambda module: getattr(module, name)(*data, **options)


def conjugate(d, **changes):
    parameters = {"loc": np.linspace(-1, 1, d), "kappa": 0.7, "scale": np.eye(d) + 0.4}
    return closedform.NormalInverseWishart(**parameters | {"df": d + 1.5} | changes)


def noise_prior(p, **changes):
    parameters = {"loc": np.linspace(-1, 1, p), "variance": 2 * np.eye(p) + 0.6, "shape": 2.5}
    return closedform.NormalInverseGamma(**parameters | {"scale": 0.7} | changes)


def every_prior(d):
    """On data of unit scale."""
    X, data = correlated_rows(50, d), regression_data(50, d)
    known = {
        "isotropic": {"prior_variance": 2},
        "diagonal": {"prior_variance": np.linspace(0.3, 3, d), "prior_mean": 0.5},
        "general": {"prior_variance": np.eye(d) + 0.6, "prior_mean": np.linspace(-1, 1, d)},
        "flat": {"prior_variance": np.inf},
        "flat-first": {"prior_variance": [np.inf] + [0.4] * (d - 1), "prior_mean": 0.5},
    }
    gaussian = {name: name for name in closedform.priors.GAUSSIAN_PRIORS}
    gaussian["conjugate"] = conjugate(d)
    gaussian["virtual"] = closedform.NormalInverseWishart.from_virtual_data(
        correlated_rows(d + 2, d, seed=1)
    )
    unknown = {name: name for name in closedform.priors.NOISE_PRIORS}
    unknown["conjugate"] = noise_prior(d)
    cases = {f"gaussian-{k}": call("gaussian", X, prior=v) for k, v in gaussian.items()}
    for name, options in known.items():
        cases[f"known-{name}"] = call("linear_regression", *data, noise_variance=0.3, **options)
    for name in ("general", "flat-first"):
        options = known[name] | {"noise_variance": np.geomspace(0.05, 5, 50)}
        cases[f"weighted-{name}"] = call("linear_regression", *data, **options)
    for name, prior in unknown.items():
        cases[f"unknown-{name}"] = call("linear_regression_unknown_noise", *data, prior=prior)
    return {f"{name}-{d}": case for name, case in cases.items()}


def awkward():
    """Data and priors on which the obvious model samples badly or loses its digits."""
    X, (design, t) = correlated_rows(50, 3), regression_data(50, 3)
    line = np.column_stack([np.ones(50), design[:, :2]])
    far = line, 1e6 + 1e-3 * t
    table = datasets.longley()
    longley = table.drop(columns="employed").assign(intercept=1.0), table.employed
    years = np.vander(np.arange(1971.0, 2021), 4), t
    wide = regression_data(5, 12)
    known, unknown = "linear_regression", "linear_regression_unknown_noise"
    far_rows = {d: 1e6 + 1e-3 * correlated_rows(50, d) for d in (1, 3, 10)}
    return {f"gaussian-far-{d}": call("gaussian", rows) for d, rows in far_rows.items()} | {
        "gaussian-far-conjugate": call(
            "gaussian", far_rows[3], prior=conjugate(3, loc=1e6, scale=1e-6 * np.eye(3))
        ),
        "gaussian-units": call("gaussian", X * [1e-8, 1, 1e8]),
        "gaussian-few-rows": call("gaussian", X[:4]),
        "gaussian-one-row": call("gaussian", X[:1], prior=conjugate(3)),
        "gaussian-no-rows": call("gaussian", X[:0], prior=conjugate(3)),
        "gaussian-many-rows": call("gaussian", correlated_rows(100_000, 3), prior=conjugate(3)),
        "gaussian-strong-prior": call(
            "gaussian", X + 1000, prior=conjugate(3, kappa=1e4, df=1e4, scale=1e2 * np.eye(3))
        ),
        "gaussian-conflict": call("gaussian", X + 1000, prior=conjugate(3, kappa=50, df=50)),
        "known-far": call(known, *far, prior_variance=1e14, noise_variance=1e-6),
        "known-strong-prior": call(
            known, design, t, prior_variance=1e-6, prior_mean=30, noise_variance=0.3
        ),
        "known-conflict": call(
            known, design, t, prior_variance=0.005, prior_mean=300, noise_variance=0.3
        ),
        "known-longley": call(known, *longley, prior_variance=1e12, noise_variance=9e4),
        "known-longley-tight": call(known, *longley, prior_variance=1, noise_variance=9e4),
        "known-years": call(known, *years, prior_variance=1e20, noise_variance=4),
        "known-wide": call(known, *wide, prior_variance=2, noise_variance=1e-3),
        "known-far-flat-intercept": call(
            known, *far, prior_variance=[np.inf, 1, 1], noise_variance=np.geomspace(1e-7, 1e-5, 50)
        ),
        "known-wide-flat-first": call(
            known, *wide, prior_variance=[np.inf] + [2] * 11, noise_variance=1e-3
        ),
        "unknown-far": call(unknown, *far),
        "unknown-longley": call(unknown, *longley),
        "unknown-years": call(unknown, *years),
        "unknown-longley-conjugate": call(unknown, *longley, prior=noise_prior(7, variance=1e8)),
        "unknown-strong-prior": call(
            unknown, design, t, prior=noise_prior(3, loc=30, variance=1e-4, shape=1e4, scale=10)
        ),
        "unknown-wide": call(unknown, *wide, prior=noise_prior(12)),
        "unknown-no-rows": call(unknown, design[:0], t[:0], prior=noise_prior(3)),
    }
