"""Properties that hold for any data: equivariance, and splitting then merging."""

import functools
import itertools
import pickle

import dask
import dask.array as da
import dask.bag as db
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import closedform as cf
from tests.memory import peak_memory

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
generators = st.integers(0, 2**32).map(np.random.default_rng)
widths = st.integers(1, 5)
cut_points = st.lists(st.integers(0, 20), max_size=6)


def well_conditioned(rng, d, log_unit):
    return np.linalg.qr(rng.normal(size=(d, d)))[0] * rng.uniform(0.5, 2, d) * 10.0**log_unit


def shuffled_slices(rng, cuts):
    slices = [slice(*ends) for ends in itertools.pairwise([0, *sorted(cuts), 20])]
    return [slices[i] for i in rng.permutation(len(slices))]


@seeded
@given(generators, widths, st.integers(-30, 30), st.sampled_from(cf.priors.GAUSSIAN_PRIORS))
def test_gaussian_is_affine_equivariant(rng, d, log_unit, prior):
    X, A = rng.normal(size=(20, d)), well_conditioned(rng, d, log_unit)
    b = A @ rng.normal(size=d)
    plain, moved = cf.gaussian(X, prior=prior), cf.gaussian(X @ A.T + b, prior=prior)
    values, log_det = plain.sample(rng=rng), np.linalg.slogdet(A)[1]
    image = {"m": A @ values["m"] + b, "V": A @ values["V"] @ A.T}
    assert_allclose(moved.logpdf(image) + (d + 2) * log_det, plain.logpdf(values), atol=1e-9)
    if prior == "jeffreys":
        evidence = moved.improper_log_evidence() + len(X) * log_det
        assert_allclose(evidence, plain.improper_log_evidence(), atol=1e-9)


@seeded
@given(generators, widths, st.integers(0, 8), st.integers(-30, 30))
def test_regression_does_not_depend_on_the_basis_of_its_weights(rng, p, N, log_unit):
    X, t, mean = rng.normal(size=(N, p)), rng.normal(size=N), rng.normal(size=p)
    A = well_conditioned(rng, p, log_unit)
    plain = cf.linear_regression(X @ A, t, prior_variance=1, noise_variance=2, prior_mean=mean)
    moved = cf.linear_regression(
        X, t, prior_variance=A @ A.T, noise_variance=2, prior_mean=A @ mean
    )
    assert_allclose(moved.log_evidence, plain.log_evidence, rtol=1e-11, atol=1e-11)


@seeded
@given(generators, widths, cut_points)
def test_gaussian_summaries_merge_in_any_order(rng, d, cuts):
    X = rng.normal(3, 1, size=(20, d))
    parts = [cf.GaussianSummary(X[rows]) for rows in shuffled_slices(rng, cuts)]
    merged = functools.reduce(cf.GaussianSummary.merge, pickle.loads(pickle.dumps(parts)))
    assert merged.count == 20
    assert_allclose(merged.mean, X.mean(0), rtol=1e-14)
    assert_allclose(merged.scatter, 19 * np.cov(X.T), atol=1e-12)


@seeded
@given(generators, st.integers(1, 25), cut_points)
def test_regression_summaries_merge_in_any_order(rng, p, cuts):
    X, t, w = rng.normal(3, 1, size=(20, p)), rng.normal(size=20), rng.normal(size=p)
    parts = [cf.RegressionSummary(X[rows], t[rows]) for rows in shuffled_slices(rng, cuts)]
    merged = functools.reduce(cf.RegressionSummary.merge, pickle.loads(pickle.dumps(parts)))
    squares = np.sum((merged.target - merged.factor @ w) ** 2) + merged.residual_norm**2
    assert_allclose(squares, np.sum((t - X @ w) ** 2), rtol=1e-12)
    assert merged.factor.shape == (min(20, p), p)


def test_dask_reduces_summaries():
    table = da.random.default_rng(0).normal(5, 2, size=(40_000, 4), chunks=(3000, 4))
    blocks = db.from_delayed([dask.delayed([block]) for block in table.to_delayed().ravel()])
    summary = blocks.map(cf.GaussianSummary).fold(cf.GaussianSummary.merge)
    exact = cf.gaussian(summary.compute(scheduler="threads"))
    assert_allclose(exact.V.scale, np.cov(table.compute().T) * (len(table) - 1), rtol=1e-9)


def test_a_tall_fit_does_not_copy_its_data():
    rng = np.random.default_rng(0)
    X, t = rng.random((200_000, 20), dtype=np.float32), rng.random(200_000)
    assert peak_memory(lambda: cf.linear_regression_unknown_noise(X, t)) < X.nbytes / 4
