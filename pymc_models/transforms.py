"""Maps from the sampler's coordinates, all of about unit size, to a model's variables.

A transform changes how well a model samples, never its posterior: PyMC adds the log Jacobian
that each one states. So a rough centre and size are all that they need. `start` is the
value at which the sampler's coordinates are zero.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable

from pymc_models.distributions.algebra import as_float, half_log_det, whitener


class StandardiseVector(Transform):
    """x = centre + scale chol basis z, for one `ScaledNormal` or `ScaledFlat` vector.

    `scale` and `chol` are the prior's own parameters. Where they are random, this is the
    non-centred form, which has no funnel.
    """

    name = "standardised"
    ndim_supp = 1

    def __init__(self, centre: np.ndarray, basis: np.ndarray) -> None:
        self.dim, self.log_det_basis = len(centre), np.linalg.slogdet(basis).logabsdet
        self.centre, self.basis = as_float(centre), as_float(basis)
        self.start = centre

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        return self.centre + scale * chol.dot(self.basis.dot(value))

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        white = whitener(chol).dot((value - self.centre) / scale)
        return pt.dot(np.linalg.inv(self.basis.data), white)

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        *_, chol, scale = inputs
        return self.dim * pt.log(scale) + half_log_det(chol) + self.log_det_basis


class StandardiseVariance(Transform):
    """v = typical exp(z sqrt(2 / rows)), for a variance that rests on about `rows` rows."""

    name = "standardised"
    ndim_supp = 0

    def __init__(self, typical: float, rows: float) -> None:
        self.log_typical, self.step = as_float(np.log(typical)), as_float(np.sqrt(2 / rows))
        self.start = typical

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return pt.exp(self.log_typical + self.step * value)

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return (pt.log(value) - self.log_typical) / self.step

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return self.log_typical + self.step * value + pt.log(self.step)


class StandardiseCovariance(Transform):
    """V = C C' with C = typical T⁻¹, for a covariance that rests on about `rows` rows.

    `typical` is the Cholesky factor of a rough guess at V. T is lower triangular, and is filled
    row by row from z / sqrt(rows), with the diagonal exponentiated. A Gaussian likelihood is
    quadratic in T, so these coordinates stay easy even when there are few rows.
    """

    name = "standardised"
    ndim_supp = 1

    def __init__(self, typical: np.ndarray, rows: float) -> None:
        self.typical, self.step = as_float(typical), as_float(rows**-0.5)
        self.start = typical @ typical.T
        d = self.d = len(typical)
        self.lower = np.tril_indices(d)
        self.on_diagonal = np.equal(*self.lower)
        self.position = np.zeros((d, d), dtype=int)
        self.position[self.lower] = np.arange(d * (d + 1) // 2)

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        spread = self.step * value[..., self.position]
        below, diagonal = np.tri(self.d, k=-1, dtype=bool), np.eye(self.d, dtype=bool)
        T = below * spread + diagonal * pt.exp(diagonal * spread)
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
        d = self.d
        powers = np.where(self.on_diagonal, self.lower[0] - 2 * d, 0)
        constant = d * np.log(2) + (d + 1) * half_log_det(self.typical)
        constant += len(powers) * pt.log(self.step)
        return constant + (self.step * powers * value).sum(axis=-1)
