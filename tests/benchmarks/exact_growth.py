"""Time and peak memory of every public function at a small, a usual and ten times that size.

Each row grows one size. Its last columns give the growth from usual to large beside what the job
itself needs: 10x for linear work, 100x for quadratic and 1000x for cubic.
"""

from functools import partial

import numpy as np

import closedform as cf
from tests.benchmarks.timing import best_times, is_quick, markdown_table, seconds
from tests.memory import peak_memory

rng = np.random.default_rng(0)
KNOWN = {"prior_variance": 1.0, "noise_variance": 1.0}
NOISE_PRIOR = cf.NormalInverseGamma(variance=1, shape=2, scale=2)


def table(rows, columns):
    return rng.normal(3, 1, size=(rows, columns))


def design(rows, columns):
    X = table(rows, columns)
    return X, X @ rng.normal(size=columns) + rng.normal(size=rows)


def covariance(d):
    return np.eye(d) + 0.3


def gaussian(d):
    return cf.gaussian(table(2 * d + 10, d))


def known_noise(p, rows=None):
    return cf.linear_regression(*design(rows or 2 * p + 10, p), **KNOWN)


def unknown_noise(p):
    return cf.linear_regression_unknown_noise(*design(2 * p + 10, p))


def fits():
    """Yield (work, the size that grows, its usual value, power of the need, maker of a call)."""
    yield "gaussian, d = 7", "N", 100_000, 1, lambda n: partial(cf.gaussian, table(n, 7))
    yield "gaussian, N = 3000", "d", 70, 2, lambda n: partial(cf.gaussian, table(3000, n))
    correlated = np.ones((7, 7)) + 1e-3 * np.eye(7)
    yield (
        "gaussian, nearly collinear",
        "N",
        100_000,
        1,
        lambda n: partial(cf.gaussian, table(n, 7) @ correlated),
    )
    regressions = {
        "linear_regression": partial(cf.linear_regression, **KNOWN),
        "linear_regression_unknown_noise": partial(
            cf.linear_regression_unknown_noise, prior=NOISE_PRIOR
        ),
        "maximize_evidence": cf.maximize_evidence,
    }
    for name, fit in regressions.items():
        yield f"{name}, p = 13", "N", 100_000, 1, lambda n, f=fit: partial(f, *design(n, 13))
        yield f"{name}, N = 3000", "p", 70, 2, lambda n, f=fit: partial(f, *design(3000, n))
        yield f"{name}, N = 60", "p", 3000, 1, lambda n, f=fit: partial(f, *design(60, n))
    yield (
        "intercept_posterior",
        "N",
        100_000,
        1,
        lambda n: partial(cf.intercept_posterior, *table(2, n), slope=1, **KNOWN),
    )
    yield (
        "limiting_log_evidence, N = 3",
        "d",
        40,
        3,
        lambda n: partial(cf.limiting_log_evidence, table(3, n), loc=0, scale=1),
    )
    yield (
        "from_virtual_data, d = 7",
        "N",
        1000,
        1,
        lambda n: partial(cf.NormalInverseWishart.from_virtual_data, table(n, 7)),
    )
    yield (
        "gaussian: update by one row",
        "d",
        40,
        2,
        lambda n: partial(gaussian(n).update, table(1, n)),
    )
    yield (
        "regression: update by one row",
        "p",
        40,
        3,
        lambda n: partial(known_noise(n).update, *design(1, n)),
    )
    yield (
        "GaussianSummary.merge",
        "d",
        40,
        3,
        lambda n: partial(gaussian(n).summary.merge, gaussian(n).summary),
    )
    yield (
        "RegressionSummary.merge",
        "p",
        40,
        3,
        lambda n: partial(known_noise(n).summary.merge, known_noise(n).summary),
    )
    yield "gaussian: print", "d", 30, 2, lambda n: partial(repr, gaussian(n))
    yield "gaussian: m_given, V_given", "d", 40, 3, lambda n: partial(conditionals, gaussian(n))


def conditionals(exact):
    return exact.m_given(exact.V.mode()), exact.V_given(exact.m.mode())


def predictions():
    def band(exact, X):
        return exact.predictive(X).interval()

    def joint(exact, X, t):
        return exact.predictive(X).logpdf(t)

    def new_rows(exact, X):
        return exact.joint_predictive(len(X)).logpdf(X)

    def labelled(n):
        return table(n, 7), np.arange(n) % 3

    yield (
        "predictive band, p = 13",
        "rows",
        10_000,
        1,
        lambda n: partial(band, unknown_noise(13), table(n, 13)),
    )
    yield (
        "joint predictive density, p = 13",
        "rows",
        10_000,
        1,
        lambda n: partial(joint, known_noise(13), *design(n, 13)),
    )
    yield (
        "joint_predictive density, d = 7",
        "rows",
        10_000,
        1,
        lambda n: partial(new_rows, gaussian(7), table(n, 7)),
    )
    yield (
        "region: contains, d = 7",
        "rows",
        100_000,
        1,
        lambda n: partial(gaussian(7).predictive().region().contains, table(n, 7)),
    )
    yield (
        "polynomial_basis, degree 7",
        "N",
        10_000,
        1,
        lambda n: partial(cf.polynomial_basis, table(n, 1), 7),
    )
    yield (
        "radial_basis, 30 centers",
        "N",
        10_000,
        1,
        lambda n: partial(cf.radial_basis, table(n, 2), table(30, 2), width=1),
    )
    yield (
        "gaussian_classifier, d = 7",
        "N",
        30_000,
        1,
        lambda n: partial(cf.gaussian_classifier, *labelled(n)),
    )
    yield (
        "classifier: predict_proba",
        "rows",
        30_000,
        1,
        lambda n: partial(cf.gaussian_classifier(*labelled(90)).predict_proba, table(n, 7)),
    )
    yield (
        "advantage_experiment, d = 5",
        "test points",
        5000,
        1,
        lambda n: partial(cf.advantage_experiment, 5, (8, 16), test_points=n, rng=0),
    )


def on_draws(law, method, count):
    if method == "sample":
        return partial(law.sample, count, rng=0)
    draws = law.sample(count, rng=0)
    return partial(getattr(law, method), law.whiten(draws) if method == "unwhiten" else draws)


def laws():
    # Each family by its size, with a usual size and the power of the work for one draw.
    families = {
        "Normal": (lambda d: cf.Normal(loc=0, variance=1), None, 0),
        "StudentT": (lambda d: cf.StudentT(loc=0, scale=1, df=4.5), None, 0),
        "Gamma": (lambda d: cf.Gamma(shape=4.5, scale=1), None, 0),
        "InverseGamma": (lambda d: cf.InverseGamma(shape=4.5, scale=1), None, 0),
        "MultivariateNormal": (lambda d: cf.MultivariateNormal(loc=0, cov=covariance(d)), 40, 2),
        "MultivariateT": (lambda d: cf.MultivariateT(loc=0, shape=covariance(d), df=4.5), 40, 2),
        "Wishart": (lambda d: cf.Wishart(scale=covariance(d), df=d + 4), 7, 3),
        "InverseWishart": (lambda d: cf.InverseWishart(scale=covariance(d), df=d + 4), 7, 3),
        "MatrixT of 3 columns": (lambda d: gaussian(3).joint_predictive(d), 30, 1),
        "MatrixT of 3 rows": (lambda d: gaussian(d).joint_predictive(3), 7, 2),
        "Gaussian posterior": (gaussian, 7, 3),
        "regression posterior, N = 20": (lambda p: known_noise(p, rows=20), 300, 1),
        "unknown-noise posterior": (unknown_noise, 40, 2),
    }
    for name, (make, usual, power) in families.items():
        for method in ("logpdf", "sample", "whiten", "unwhiten", "marginal_whiten"):
            if hasattr(make(2), method):
                yield (
                    f"{name}: {method}, size 5",
                    "draws",
                    20_000,
                    1,
                    lambda n, f=make, m=method: on_draws(f(5), m, n),
                )
                if usual:
                    yield (
                        f"{name}: {method}, 500 draws",
                        "size",
                        usual,
                        power,
                        lambda n, f=make, m=method: on_draws(f(n), m, 500),
                    )


def main():
    quick = is_quick(__doc__)
    rows = []
    for work, grown, usual, power, make in [*fits(), *predictions(), *laws()]:
        small = 3 if usual < 1000 else 30
        sizes = [small, small, 2 * small] if quick else [small, usual, 10 * usual]
        calls = [make(size) for size in sizes]
        times = best_times(*calls, repeats=1 if quick else 3)
        memory = [peak_memory(call) for call in calls[1:]]
        rows.append(
            [
                work,
                f"{grown} = " + " / ".join(f"{size:,}" for size in sizes),
                *map(seconds, times),
                f"{memory[1] / 1e6:.3g} MB",
                f"{times[2] / times[1]:.0f}x",
                f"{memory[1] / memory[0]:.0f}x",
                f"{10**power}x",
            ]
        )
    headings = ["Work", "Sizes", "Small", "Usual", "Large", "Peak memory, large"]
    print(markdown_table([*headings, "Time grows", "Memory grows", "Work needed grows"], rows))


if __name__ == "__main__":
    main()
