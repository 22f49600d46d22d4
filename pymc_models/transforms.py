"""Maps from the sampler's coordinates, all of about unit size, to a model's variables.

A transform changes how well a model samples, never its posterior: PyMC adds the log Jacobian
that each one states. So a rough centre and size are all that they need.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable

from pymc_models.distributions.algebra import half_log_det, whitener


class StandardiseVector(Transform):
    """x = centre + scale chol basis z, for a `ScaledNormal` or a `ScaledFlat`.

    `scale` and `chol` are the prior's own parameters. Where they are random, this is the
    non-centred form, which has no funnel.
    """

    name = "standardised"
    ndim_supp = 1

    def __init__(self, centre: np.ndarray, basis: np.ndarray) -> None:
        self.centre, self.basis = centre, basis

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        return self.centre + scale * (value @ self.basis.T @ chol.T)

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        return (value - self.centre) / scale @ whitener(chol).T @ np.linalg.inv(self.basis).T

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        log_det_basis = np.linalg.slogdet(self.basis).logabsdet
        return len(self.centre) * pt.log(scale) + half_log_det(chol) + log_det_basis


class StandardiseVariance(Transform):
    """v = typical exp(z sqrt(2 / rows)), for a variance that rests on about `rows` rows."""

    name = "standardised"
    ndim_supp = 0

    def __init__(self, typical: float, rows: float) -> None:
        self.log_typical, self.step = np.log(typical), np.sqrt(2 / rows)

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return pt.exp(self.log_typical + self.step * value)

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return (pt.log(value) - self.log_typical) / self.step

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return self.log_typical + self.step * value + np.log(self.step)


class StandardiseCovariance(Transform):
    """V = C C' with C = typical T⁻¹, for a covariance that rests on about `rows` rows.

    `typical` is the Cholesky factor of a rough guess at V. T is lower triangular, and is filled
    row by row from z / sqrt(rows), with the diagonal exponentiated. A Gaussian likelihood is
    quadratic in T, so these coordinates stay easy even when there are few rows.
    """

    name = "standardised"
    ndim_supp = 1

    def __init__(self, typical: np.ndarray, rows: float) -> None:
        self.typical, self.step = typical, 1 / np.sqrt(rows)
        d = len(typical)
        self.lower = np.tril_indices(d)
        self.on_diagonal = np.equal(*self.lower)
        self.position = np.zeros((d, d), dtype=int)
        self.position[self.lower] = np.arange(d * (d + 1) // 2)

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        d = len(self.typical)
        spread = self.step * value[..., self.position]
        T = np.tri(d, k=-1) * spread + np.eye(d) * pt.exp(np.eye(d) * spread)
        C = self.typical @ whitener(T)
        C.tag.lower_triangular = True  # PyTensor then rewrites cholesky(C C') as C.
        return C @ C.mT

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        T = whitener(pt.linalg.cholesky(value)) @ self.typical
        entries = T[..., *self.lower]
        return pt.switch(self.on_diagonal, pt.log(pt.abs(entries)), entries) / self.step

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        # With i from 1: T -> T⁻¹ gives T_ii^-(d+1), the product with `typical` gives
        # typical_ii^i, C -> C C' gives 2^d C_ii^(d+1-i), and the exponential gives T_ii.
        d = len(self.typical)
        powers = np.where(self.on_diagonal, self.lower[0] - 2 * d, 0)
        constant = d * np.log(2) + (d + 1) * np.log(np.diag(self.typical)).sum()
        constant += len(powers) * np.log(self.step)
        return constant + (self.step * powers * value).sum(axis=-1)
