"""The exact answers against the fastest or best-known way to get each of them otherwise."""

import numpy as np
from conjugate.distributions import NormalInverseGamma
from conjugate.models import linear_regression as conjugate_regression
from scipy import linalg, stats
from sklearn.linear_model import BayesianRidge

import closedform
from tests.benchmarks.timing import is_quick, race, ratio_table
from tests.memory import peak_memory


def regression_data(rows, columns, rng):
    X = rng.standard_normal((rows, columns))
    return X, X @ rng.standard_normal(columns) + 0.5 * rng.standard_normal(rows)


def fit(X, t):
    exact = closedform.linear_regression(X, t, prior_variance=1.0, noise_variance=0.25)
    return exact.w.mean(), exact.log_evidence


def normal_equations(X, t):
    factor = linalg.cho_factor(X.T @ X / 0.25 + np.eye(X.shape[1]))
    return linalg.cho_solve(factor, X.T @ t / 0.25)


def evidence_race(X, t):
    return race(
        "Maximising the evidence, N = {:,}, p = {:,}".format(*X.shape),
        lambda: closedform.maximize_evidence(X, t),
        "BayesianRidge",
        lambda: BayesianRidge(fit_intercept=False).fit(X, t),
        repeats=3,
    )


def tall_regression(X, t):
    yield race(
        "Regression, N = {:,}, p = {}".format(*X.shape),
        lambda: fit(X, t),
        "XᵀX and Cholesky (the limit)",
        lambda: normal_equations(X, t),
    )
    yield evidence_race(X, t)


def square_regression(X, t):
    size = "N = {:,}, p = {:,}".format(*X.shape)
    zeros, identity = np.zeros(X.shape[1]), np.eye(X.shape[1])
    ours = closedform.NormalInverseGamma(loc=zeros, variance=1.0, shape=2, scale=2)
    theirs = NormalInverseGamma(mu=zeros, delta_inverse=identity, alpha=2, beta=2)
    yield race(
        f"Regression with unknown noise, {size}",
        lambda: closedform.linear_regression_unknown_noise(X, t, prior=ours).w.mean(),
        "conjugate-models",
        lambda: conjugate_regression(X=X, y=t, prior=theirs),
    )
    yield race(
        f"Evidence, {size}",
        lambda: fit(X, t),
        "SciPy's multivariate_normal",
        lambda: stats.multivariate_normal(cov=X @ X.T + 0.25 * np.eye(len(X))).logpdf(t),
        repeats=3,
    )


def inverse_wishart(d, count, rng):
    ours = closedform.InverseWishart(scale=np.eye(d) + 0.3, df=d + 4)
    theirs = ours.to_scipy()
    V = ours.sample(count, rng=rng)
    size = f"{count:,} matrices, d = {d}"
    yield race(
        f"Inverse Wishart log density, {size}",
        lambda: ours.logpdf(V),
        "SciPy",
        lambda: theirs.logpdf(np.moveaxis(V, 0, -1)),
    )
    yield race(
        f"Inverse Wishart draws, {size}",
        lambda: ours.sample(count, rng=rng),
        "SciPy",
        lambda: theirs.rvs(count, random_state=rng),
    )


def t_density(d, count, rng):
    ours = closedform.MultivariateT(loc=np.ones(d), shape=np.eye(d) + 0.3, df=5)
    theirs, x = ours.to_scipy(), ours.sample(count, rng=rng)
    work = f"T log density, {count:,} points, d = {d}"
    return race(work, lambda: ours.logpdf(x), "SciPy", lambda: theirs.logpdf(x))


def gaussian_fit(X):
    work = "Gaussian fit, N = {:,}, d = {}".format(*X.shape)
    return race(work, lambda: closedform.gaussian(X), "np.cov", lambda: np.cov(X.T))


def main():
    quick = is_quick(__doc__)
    shrink, rng = (20 if quick else 1), np.random.default_rng(0)
    many, matrices = 1_000_000 // shrink, 20_000 // shrink
    X, t = regression_data(many, 50, rng)
    memory = peak_memory(lambda: fit(X, t)) / X.nbytes
    ratios = [
        *tall_regression(X, t),
        *square_regression(*regression_data(2000 // shrink, 1000 // shrink, rng)),
        evidence_race(*regression_data(200 // shrink, 5000 // shrink, rng)),
        *inverse_wishart(3, matrices, rng),
        *inverse_wishart(10, matrices, rng),
        t_density(3, many, rng),
        t_density(10, many, rng),
        gaussian_fit(rng.standard_normal((many, 20))),
    ]
    print(ratio_table(ratios))
    print(f"\nExtra memory of the first regression: {memory:.2%} of X.")


if __name__ == "__main__":
    main()
