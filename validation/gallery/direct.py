"""Bugs in code that draws from a known law directly. Every draw is independent."""

import numpy as np
from numpy.random import Generator
from scipy import linalg, stats

import closedform
from closedform.inputs import Array
from validation.gallery.bug import bug
from validation.gallery.fixtures import GAUSSIAN, PRECISION, REGRESSION, ROWS, Output, T, X

_RUN = (4, 1000)
_BUDGET = "4 x 1,000"
_COUNT, _DIM = ROWS.shape
_SCATTER = (_COUNT - 1) * np.cov(ROWS.T)


def _weights(factor: Array, rng: Generator) -> Output:
    return {"w": REGRESSION.w.mean() + rng.standard_normal((*_RUN, 5)) @ factor.T}, REGRESSION


@bug(_BUDGET, source="NumPy issue 15871")
def transposed_factor(broken: bool, rng: Generator) -> Output:
    """The covariance's factor is transposed, which keeps its trace and determinant."""
    factor = np.linalg.cholesky(_SCATTER)
    draws = rng.standard_normal((*_RUN, _DIM)) @ (factor if broken else factor.T)
    return {"x": draws}, {"x": stats.multivariate_normal(cov=_SCATTER)}


@bug("4 x 4,000", source="Dynamax issue 407; Stan Math issue 2963")
def inverse_of_cholesky(broken: bool, rng: Generator) -> Output:
    """The inverse of the precision's Cholesky factor is used as the covariance's factor."""
    inverse = linalg.solve_triangular(np.linalg.cholesky(PRECISION), np.eye(5), lower=True)
    noise = rng.standard_normal((4, 4000, 5))
    return {"w": REGRESSION.w.mean() + noise @ (inverse if broken else inverse.T).T}, REGRESSION


@bug(_BUDGET)
def mean_field(broken: bool, rng: Generator) -> Output:
    """Each weight is drawn alone with its conditional variance, as mean-field methods do."""
    precision = np.diag(np.diag(PRECISION)) if broken else PRECISION
    return _weights(np.linalg.cholesky(np.linalg.inv(precision)), rng)


@bug(_BUDGET, source="scikit-learn issue 31093")
def thin_svd(broken: bool, rng: Generator) -> Output:
    """With more weights than rows, a thin SVD gives the null space no variance."""
    exact = closedform.linear_regression(X[:3], T[:3], prior_variance=2.0, noise_variance=0.5)
    _, singular, directions = np.linalg.svd(X[:3], full_matrices=not broken)
    singular = np.pad(singular, (0, len(directions) - len(singular)))
    noise = rng.standard_normal((*_RUN, len(directions))) / np.sqrt(singular**2 / 0.5 + 1 / 2.0)
    return {"w": exact.w.mean() + noise @ directions}, exact


def _predictive(mixing: Array, rng: Generator) -> Output:
    shape = _SCATTER * (_COUNT + 1) / _COUNT / (_COUNT - _DIM + 1)
    normal = rng.standard_normal((*_RUN, _DIM)) @ np.linalg.cholesky(shape).T
    return {"x": ROWS.mean(axis=0) + normal / mixing}, {"x": GAUSSIAN.predictive()}


def _chi_square_over_df(rng: Generator) -> Array:
    df = _COUNT - _DIM + 1
    return rng.chisquare(df, (*_RUN, 1)) / df


@bug(_BUDGET, source="PyMC issue 4008")
def t_without_root(broken: bool, rng: Generator) -> Output:
    """A multivariate T divides by a chi-square, not by its square root."""
    return _predictive(_chi_square_over_df(rng) ** (1 if broken else 0.5), rng)


@bug(_BUDGET)
def normal_for_t(broken: bool, rng: Generator) -> Output:
    """The predictive T is replaced by the normal with the same mean and covariance."""
    matched = np.array(1 - 2 / (_COUNT - _DIM + 1))
    return _predictive(np.sqrt(matched if broken else _chi_square_over_df(rng)), rng)


@bug(_BUDGET)
def bartlett_order(broken: bool, rng: Generator) -> Output:
    """The degrees of freedom on the diagonal of a Wishart's factor run in the wrong order."""
    df = _COUNT - np.arange(_DIM)
    factor = np.tril(rng.standard_normal((*_RUN, _DIM, _DIM)), k=-1)
    diagonal = np.sqrt(rng.chisquare(df[::-1] if broken else df, (*_RUN, _DIM)))
    factor = factor + diagonal[..., None] * np.eye(_DIM)
    root = np.linalg.solve(factor, np.linalg.cholesky(_SCATTER).T)
    return {"V": root.mT @ root}, {"V": GAUSSIAN.V}


@bug(_BUDGET)
def marginals_drawn_apart(broken: bool, rng: Generator) -> Output:
    """The mean is drawn given another draw's covariance. Both marginals stay exact."""
    covariances = stats.invwishart(_COUNT, _SCATTER).rvs(_RUN, random_state=rng)
    given = rng.permutation(covariances, axis=1) if broken else covariances
    noise = np.linalg.cholesky(given / _COUNT) @ rng.standard_normal((*_RUN, _DIM, 1))
    return {"m": ROWS.mean(axis=0) + noise[..., 0], "V": covariances}, GAUSSIAN
