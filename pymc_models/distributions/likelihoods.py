"""Likelihoods of all the rows at once, through sufficient statistics.

Each equals the sum of the rows' log densities, constant included. The statistics depend on the
observed data alone, so they are computed once, and a gradient costs the same at any N.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pytensor.tensor import TensorVariable

from pymc_models.distributions.algebra import LOG_2PI, as_float, half_log_det, whitener
from pymc_models.distributions.drawing import DrawnRV, standard_normal


def gaussian_log_likelihood(n: Any, centre: Any, root: Any, mean: Any, chol: Any) -> TensorVariable:
    """Of n rows with the average `centre` and the scatter root' root, under N(mean, chol chol')."""
    n, B = as_float(n), whitener(chol)
    squares = pt.square(B @ root.T).sum() + n * pt.square(B @ (mean - centre)).sum()
    return -n * chol.shape[-1] * LOG_2PI / 2 - n * half_log_det(chol) - squares / 2


def regression_log_likelihood(n: Any, root: Any, w: Any, sd: Any) -> TensorVariable:
    """Of n rows for which [X t]' [X t] = root' root, under t ~ N(X w, sd² I)."""
    n, root = as_float(n), as_float(root)
    squares = pt.square(root[:, -1] - root[:, :-1] @ w).sum()
    return -n * LOG_2PI / 2 - n * pt.log(sd) - squares / (2 * sd**2)


class GaussianRowsRV(DrawnRV):
    name = "gaussian_rows"
    extended_signature = "[rng],[size],(d),(d,d),()->[rng],(n,d)"
    core_ndims = (1, 2, 0)
    _print_name = ("GaussianRows", "\\operatorname{GaussianRows}")

    @staticmethod
    def draw(rng: Any, batch: tuple[Any, ...], *parameters: Any) -> tuple[Any, TensorVariable]:
        mean, chol, n = parameters
        rng, noise = standard_normal(rng, (*batch, n, mean.shape[-1]))
        return rng, mean[..., None, :] + noise @ chol.mT


class GaussianRows(Continuous):
    """A matrix of n independent rows from N(mean, chol chol')."""

    rv_type = GaussianRowsRV
    rv_op = GaussianRowsRV.rv_op

    @classmethod
    def dist(cls, mean: Any, chol: Any, n: int, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(mean), as_float(chol), pt.as_tensor(np.int64(n))], **kwargs)

    def logp(value: Any, mean: Any, chol: Any, n: Any) -> TensorVariable:
        d = value.shape[1]
        centre = value.mean(axis=0)
        centre += (value - centre).mean(axis=0)  # What the first pass lost to rounding.
        root = pt.linalg.qr(value - centre, mode="r")[:d]
        return gaussian_log_likelihood(value.shape[0], centre, root, mean, chol)


class LinearResponsesRV(DrawnRV):
    name = "linear_responses"
    extended_signature = "[rng],[size],(n,p),(p),()->[rng],(n)"
    core_ndims = (2, 1, 0)
    _print_name = ("LinearResponses", "\\operatorname{LinearResponses}")

    @staticmethod
    def draw(rng: Any, batch: tuple[Any, ...], *parameters: Any) -> tuple[Any, TensorVariable]:
        X, w, sd = parameters
        rng, noise = standard_normal(rng, (*batch, X.shape[-2]))
        return rng, pt.matvec(X, w) + sd[..., None] * noise


class LinearResponses(Continuous):
    """The vector N(X w, sd² I)."""

    rv_type = LinearResponsesRV
    rv_op = LinearResponsesRV.rv_op

    @classmethod
    def dist(cls, X: Any, w: Any, sd: Any, **kwargs: Any) -> TensorVariable:
        return super().dist([as_float(X), as_float(w), as_float(sd)], **kwargs)

    def logp(value: Any, X: Any, w: Any, sd: Any) -> TensorVariable:
        n, p = X.shape
        # A rotation leaves |t - X w| as it was, and at most p + 1 rows that are not zero.
        root = pt.linalg.qr(pt.concatenate([X, value[:, None]], axis=1), mode="r")[: p + 1]
        return regression_log_likelihood(n, root, w, sd)
