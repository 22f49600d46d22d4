"""Verdicts on real NUTS fits of the twins, 4 x 1,000 draws each.

python -m tests.benchmarks.verdict_nuts [--fits 250]
"""

import argparse

import numpy as np
import nutpie

import closedform
import pymc_models
from tests.benchmarks.verdict_false_alarms import HEADER, tally
from tests.validation.chains import correlation_matrix
from validation import compare

LEVELS = (0.01, 0.001)
FITS_A_DATA_SET = 50


def rows(rng, count, dim):
    return rng.multivariate_normal(np.zeros(dim), correlation_matrix(dim, 0.6), count)


def regression_data(rng, count, dim):
    X = rows(rng, count, dim)
    return X, X @ rng.standard_normal(dim) + rng.standard_normal(count)


NIW = closedform.NormalInverseWishart(loc=np.zeros(2), kappa=0.5, scale=np.eye(2), df=4.5)
FITS = {
    "Gaussian, Jeffreys, d = 3, N = 50": ("gaussian", lambda rng: [rows(rng, 50, 3)], {}),
    "Gaussian, conjugate, d = 2, N = 12": (
        "gaussian",
        lambda rng: [rows(rng, 12, 2)],
        {"prior": NIW},
    ),
    "Regression, p = 5, N = 30": (
        "linear_regression",
        lambda rng: regression_data(rng, 30, 5),
        {"prior_variance": 2.0, "noise_variance": 1.0},
    ),
    "Unknown noise, p = 3, N = 20": (
        "linear_regression_unknown_noise",
        lambda rng: regression_data(rng, 20, 3),
        {},
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=250, help="of each model")
    fits, rng = parser.parse_args().fits, np.random.default_rng(2027)
    print(f"| Twin | Level {HEADER}\n|---|--:|--:|--:|--:|--:|--:|")
    for name, (fit, make_data, options) in FITS.items():
        verdicts = []
        for done in range(fits):
            if done % FITS_A_DATA_SET == 0:
                data = make_data(rng)
                exact = getattr(closedform, fit)(*data, **options)
                compiled = nutpie.compile_pymc_model(getattr(pymc_models, fit)(*data, **options))
            seed = int(rng.integers(2**31))
            draws = nutpie.sample(compiled, chains=4, seed=seed, progress_bar=False)
            verdicts.append([compare(draws, exact, false_alarm=level).verdict for level in LEVELS])
        for level, column in zip(LEVELS, zip(*verdicts, strict=True), strict=True):
            print(f"| {name} | {level} {tally(column, level)}", flush=True)


if __name__ == "__main__":
    main()
