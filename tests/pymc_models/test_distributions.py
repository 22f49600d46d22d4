"""The building blocks against SciPy. Statistical tests have a false-alarm rate of 1e-4 each."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

from closedform import InputError
from pymc_models import InverseWishart
from pymc_models.distributions.likelihoods import GaussianRows, LinearResponses
from pymc_models.distributions.scaled_normal import ScaledNormal
from pymc_models.transforms import StandardiseCovariance, StandardiseVariance, StandardiseVector
from tests.pymc_models.cases import correlated_rows, regression_data

SCALE = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
CHOL = np.linalg.cholesky(SCALE)


@pytest.fixture(autouse=True)
def _without_compiling():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


@pytest.mark.parametrize(("d", "df"), [(1, 0.5), (3, 2.5), (3, 6.5), (3, 7)])
def test_inverse_wishart_density(d, df):
    law = stats.invwishart(df, SCALE[:d, :d])
    values = stats.invwishart(9, np.eye(d)).rvs(5, random_state=0).reshape(5, d, d)
    ours = pm.logp(InverseWishart.dist(df, SCALE[:d, :d]), values).eval()
    np.testing.assert_allclose(ours, [law.logpdf(V) for V in values], rtol=1e-12)


def test_inverse_wishart_takes_tensors_and_batches():
    df = np.array([4.5, 8.25])
    ours = InverseWishart.dist(pt.constant(df), pt.constant(SCALE))
    expected = [stats.invwishart(n, SCALE).logpdf(np.eye(3)) for n in df]
    np.testing.assert_allclose(pm.logp(ours, np.eye(3)).eval(), expected, rtol=1e-12)
    assert pm.draw(ours, random_seed=0).shape == (2, 3, 3)


def test_inverse_wishart_gives_no_density_to_an_indefinite_matrix():
    assert pm.logp(InverseWishart.dist(4, SCALE), np.diag([1.0, -1, 1])).eval() == -np.inf


def test_inverse_wishart_draws():
    ours = pm.draw(InverseWishart.dist(4.5, SCALE, size=20_000), random_seed=0)
    theirs = stats.invwishart(4.5, SCALE).rvs(20_000, random_state=1)
    lower = np.tril_indices(3)
    assert stats.ks_2samp(ours[:, *lower], theirs[:, *lower]).pvalue.min() > 1e-4 / 6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((2, SCALE), "df must be above"),
        ((4, [[1, 2], [2, 1]]), "positive definite"),
        ((4, 1.0), "must be a matrix"),
        ((4,), "either scale or scale_chol"),
    ],
)
def test_inverse_wishart_refuses(arguments, words):
    with pytest.raises(InputError, match=words):
        InverseWishart.dist(*arguments)


def test_scaled_normal():
    loc, law = np.arange(3.0), stats.multivariate_normal(np.arange(3.0), 0.25 * SCALE)
    ours = pm.logp(ScaledNormal.dist(loc, CHOL, 0.5), [1.0, -1, 3]).eval()
    assert ours == pytest.approx(law.logpdf([1, -1, 3]), rel=1e-13)
    draws = pm.draw(ScaledNormal.dist(loc, CHOL, 0.5, size=20_000), random_seed=0)
    z = np.linalg.solve(0.5 * CHOL, (draws - loc).T)
    assert stats.kstest(z, "norm", axis=1).pvalue.min() > 1e-4 / 3


@pytest.mark.parametrize("n", [1, 2, 3, 4, 500])
def test_gaussian_likelihood_equals_that_of_the_raw_rows(n):
    X, mean = correlated_rows(n, 3), np.array([0.3, -1, 2])
    ours = pm.logp(GaussianRows.dist(mean, CHOL, n), X).eval()
    assert ours == pytest.approx(np.sum(stats.multivariate_normal(mean, SCALE).logpdf(X)), 1e-12)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 500])
def test_regression_likelihood_equals_that_of_the_raw_rows(n):
    (X, t), w = regression_data(n, 3), np.array([0.3, -1, 2])
    ours = pm.logp(LinearResponses.dist(X, w, 0.5), t).eval()
    assert ours == pytest.approx(stats.norm(X @ w, 0.5).logpdf(t).sum(), 1e-12)


@pytest.mark.parametrize(
    ("transform", "z", "free"),
    [
        (StandardiseVector(np.arange(3.0), SCALE[::-1]), np.array([0.3, -1, 2]), ...),
        (StandardiseVariance(3.0, 7), np.array(0.8), None),
        (StandardiseCovariance(CHOL, 7), np.linspace(-1, 2, 6), np.tril_indices(3)),
    ],
)
def test_transforms_invert_and_state_their_jacobian(transform, z, free):
    inputs, symbol = (pt.constant(CHOL), pt.constant(np.float64(0.7))), pt.constant(z).type()
    x = transform.backward(symbol, *inputs)
    np.testing.assert_allclose(transform.forward(x, *inputs).eval({symbol: z}), z, atol=1e-12)
    steps = 1e-6 * np.eye(z.size).reshape(-1, *z.shape)
    slopes = [(x.eval({symbol: z + h}) - x.eval({symbol: z - h}))[free] / 2e-6 for h in steps]
    stated = transform.log_jac_det(pt.constant(z), *inputs).eval()
    assert stated == pytest.approx(np.linalg.slogdet(slopes).logabsdet, abs=1e-7)
