"""The NumPy densities are prior times likelihood, so the exact posteriors are independent."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import closedform
from validation import compare, problems

RNG = np.random.default_rng(0)
X, T = 2 + RNG.standard_normal((12, 3)), RNG.standard_normal(12)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])
COVARIANCE = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 3]])
SHUFFLED = pd.Series([1.0, -2.0, 3.0], index=["c", "a", "b"])
LABELLED = pd.DataFrame(COVARIANCE, index=TABLE.columns, columns=TABLE.columns)

FROM_DATA = [
    problems.gaussian(X, prior="flat", name="flat"),
    problems.gaussian(X, prior="independence_jeffreys", name="independence"),
    problems.gaussian(
        TABLE,
        prior=closedform.NormalInverseWishart(loc=SHUFFLED, kappa=2, scale=COVARIANCE, df=2.5),
        name="columns in another order",
    ),
    problems.gaussian(
        X[:1],
        prior=closedform.NormalInverseWishart(loc=0, kappa=2, scale=COVARIANCE, df=6),
        name="one row",
    ),
    problems.linear_regression(X, T, prior_variance=np.inf, noise_variance=2, name="flat weights"),
    problems.linear_regression(
        TABLE, T, prior_variance=LABELLED, prior_mean=SHUFFLED, noise_variance=2, name="table"
    ),
    problems.linear_regression_unknown_noise(X, T, prior="flat_sigma", name="flat sigma"),
    problems.linear_regression_unknown_noise(
        X,
        T,
        prior=closedform.NormalInverseGamma(loc=1, variance=COVARIANCE, shape=2.5, scale=3),
        name="normal-inverse-gamma",
    ),
]
ALL = [*problems.select(), *FROM_DATA]
every_problem = pytest.mark.parametrize("problem", ALL, ids=lambda problem: problem.name)


def exact_points(problem, count):
    return problem.unconstrain(problem.exact.sample(count, rng=np.random.default_rng(1)))


def widths(problem):
    return np.subtract(*np.quantile(exact_points(problem, 200), [0.75, 0.25], axis=0))


def differences(function, x, steps):
    """Central differences, with a row for each coordinate, over the steps that floats allow."""
    above, below = x + np.diag(steps), x - np.diag(steps)
    return ((function(above) - function(below)).T / np.diagonal(above - below)).T


def free_entries(values):
    """The coordinates that the exact density refers to: a symmetric matrix's lower triangle."""
    columns = [
        value[:, *np.tril_indices(value.shape[-1])] if name == "V" else value
        for name, value in values.items()
    ]
    return np.column_stack(columns)


@every_problem
def test_density_is_the_exact_posterior_times_the_evidence(problem):
    points, steps = exact_points(problem, 6), 1e-5 * widths(problem)
    jacobians = [
        differences(lambda x: free_entries(problem.constrain(x)), x, steps) for x in points
    ]
    log_posterior = problem.exact.logpdf(problem.constrain(points))
    gaps = problem.log_density(points) - log_posterior - np.linalg.slogdet(jacobians).logabsdet
    constant = problem.exact.log_evidence if problem.exact.has_evidence else gaps[0]
    np.testing.assert_allclose(gaps, constant, rtol=0, atol=1e-5)


@every_problem
def test_gradient_matches_finite_differences(problem):
    scale = widths(problem)
    for x in problem.starts(3, np.random.default_rng(2)):
        expected = scale * differences(problem.log_density, x, 1e-5 * scale)
        found = scale * problem.gradient(x)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6 * np.abs(expected).max())


@every_problem
def test_unconstrain_inverts_constrain(problem):
    values = problem.exact.sample((2, 3), rng=np.random.default_rng(3))
    points = problem.unconstrain(values)
    assert points.shape == (2, 3, problem.dim)
    for name, value in problem.constrain(points).items():
        np.testing.assert_allclose(value, values[name], rtol=1e-9)


@every_problem
def test_a_batch_gives_what_its_points_give_after_pickling(problem):
    points = exact_points(problem, 6).reshape(2, 3, -1)
    copy = pickle.loads(pickle.dumps(problem))
    single = problem.log_density(points[1, 2].tolist())
    assert isinstance(single, float)
    assert copy.log_density(points)[1, 2] == pytest.approx(single, rel=1e-7)
    assert copy.gradient(points)[1, 2] == pytest.approx(problem.gradient(points[1, 2]), rel=1e-5)
    for name, value in problem.constrain(points[1, 2]).items():
        np.testing.assert_allclose(copy.constrain(points)[name][1, 2], value)


@every_problem
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_point_at_all_gives_a_number_or_minus_infinity(problem, data):
    extremes = st.sampled_from([-1e308, -800.0, 800.0, 1e154, np.inf, np.nan]) | st.floats()
    points = data.draw(arrays(float, (3, problem.dim), elements=extremes))
    assert (problem.log_density(points) < np.inf).all()
    assert problem.gradient(points).shape == points.shape
    assert all(len(value) == 3 for value in problem.constrain(points).values())


@every_problem
def test_starts_are_valid_but_far_from_exact_draws(problem):
    starts = problem.starts(800, np.random.default_rng(4))
    assert np.isfinite(problem.log_density(starts)).all()
    report = compare(problem.constrain(starts.reshape(4, 200, -1)), problem.exact)
    assert report.verdict == "fail"
