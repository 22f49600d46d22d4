"""Pieces that the Gaussian log densities share.

They all reach a covariance through `whitener`, so PyTensor merges their factorisations into one.
"""

from numbers import Real

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

LOG_2PI = np.log(2 * np.pi)


def whitener(chol: TensorVariable) -> TensorVariable:
    """The triangular B with B V B' = I, where V = chol chol'."""
    return pt.linalg.solve_triangular(chol, pt.eye(chol.shape[-1]), lower=True, b_ndim=2)


def half_log_det(chol: TensorVariable) -> TensorVariable:
    """Half of log |V|, where V = chol chol'."""
    return pt.log(pt.diagonal(chol, axis1=-2, axis2=-1)).sum(axis=-1)


def as_float(value: object) -> TensorVariable:
    """A double-precision tensor. Left alone, PyTensor takes the log of 0.5 in single precision."""
    if isinstance(value, Real):
        value = np.float64(value)
    return pt.as_tensor_variable(value).astype("float64")


def if_definite(logp: TensorVariable) -> TensorVariable:
    """Minus infinity in place of the NaN that the factor of an indefinite matrix leaves."""
    return pt.switch(pt.isnan(logp), -np.inf, logp)
