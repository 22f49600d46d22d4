"""The Wishart and inverse Wishart distributions.

Write scale = LLᵀ and V = CCᵀ with lower triangles. Bartlett's triangle B is L⁻¹C for the Wishart
and C⁻¹L for the inverse Wishart. Its entries are independent: standard normal below the
diagonal, and roots of chi-squares on it. The density, draws and whitening all go through B.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from closedform import batches, triangular
from closedform.distributions.base import Density
from closedform.distributions.log_gamma import log_gamma_drop, log_gamma_peak, log_gamma_ratio
from closedform.distributions.scalar import Gamma, InverseGamma
from closedform.distributions.scores import gamma_to_normal, normal_to_gamma
from closedform.inputs import Array, as_wishart_df, cholesky_factor, names_of, reordered
from closedform.inputs.arrays import SYMMETRY_TOLERANCE
from closedform.protocols import Index


class _Bartlett(Density):
    scale_cholesky: Array
    df: float
    _is_symmetric = True
    _whitening_entries = 2**19
    # Turns B's normals so that each grows with its entry of V.
    _sign: int

    def __init__(self, *, scale: Any, df: float) -> None:
        columns = names_of(scale, "scale")
        factor = cholesky_factor(reordered(scale, columns, "scale", square=True), "scale")
        df = as_wishart_df(df, len(factor))
        self._set(scale_cholesky=factor, df=df, columns=columns, event_shape=factor.shape)

    @classmethod
    def from_minka(cls, C: Any, n: float) -> Self:
        """Build Minka's W(C, n) or IW(C, n), equations 72 and 76: scale C and df n."""
        return cls(scale=C, df=n)

    @abstractmethod
    def _triangle(self, C: Array) -> Array:
        """Return B from the Cholesky factor of V."""

    @abstractmethod
    def _factor(self, B: Array) -> Array:
        """Return the Cholesky factor of V from B."""

    @abstractmethod
    def _diagonal_law(self, entry: float) -> Gamma | InverseGamma:
        """Return the law of a diagonal entry of V from that of the scale."""

    @property
    def scale(self) -> Array:
        """The scale matrix."""
        return self.scale_cholesky @ self.scale_cholesky.T

    @property
    def dim(self) -> int:
        return self._size * (self._size + 1) // 2

    @property
    def whitened_entries(self) -> tuple[Index, ...]:
        return tuple((i, j) for i in range(self._size) for j in range(i + 1))

    @property
    def has_marginal(self) -> NDArray[np.bool_]:
        return np.eye(self._size, dtype=bool)

    @property
    def _size(self) -> int:
        return len(self.scale_cholesky)

    @property
    def _chi_square_dfs(self) -> Array:
        """The degrees of freedom fall along B's diagonal, and for the inverse they rise."""
        return (self.df - np.arange(self._size, dtype=np.float64))[:: self._sign]

    @property
    def _scale_diagonal(self) -> Array:
        return np.einsum("ij,ij->i", self.scale_cholesky, self.scale_cholesky)

    def _spread(self, own: float, product: float) -> Array:
        """Return sqrt(own scale_ij² + product scale_ii scale_jj) without squaring the scale."""
        sd = triangular.norms(self.scale_cholesky.T)
        unit = self.scale_cholesky / sd[:, None]
        return np.outer(sd, sd) * np.sqrt(own * (unit @ unit.T) ** 2 + product)

    def _cholesky(self, V: Array) -> Array:
        """Return C, which is all NaN for a matrix outside the support."""
        C = batches.cholesky(V)
        valid = (batches.diagonal(C) > 0).all(axis=0)
        sd = np.sqrt(batches.diagonal(V))
        for i in range(1, self._size):
            asymmetry = np.abs(V[i, :i] - V[:i, i]) / sd[:i]
            valid &= asymmetry.max(axis=0) <= SYMMETRY_TOLERANCE * sd[i]
        C[..., ~valid] = np.nan
        return C

    def _in_support(self, x: Array) -> NDArray[np.bool_]:
        return ~np.isnan(self._cholesky(x)[0, 0])

    @cached_property
    def _log_normaliser(self) -> float:
        a, d, steps = self.df / 2, self._size, np.arange(self._size) / 2
        # d log Γ(a) - log Γ_d(a), with the peak of each chi-square's density.
        surplus = log_gamma_ratio(a - steps, steps).sum() - d * (d - 1) / 4 * np.log(np.pi)
        return float(d * log_gamma_peak(a) + surplus)

    def _logpdf_of_factor(self, C: Array) -> Array:
        B = self._triangle(C)
        drop = log_gamma_drop(batches.diagonal(B) ** 2 / self.df).sum(axis=0)
        batches.diagonal(B)[:] = 0
        normals = np.einsum("ijn,ijn->n", B, B)
        log_det = 2 * np.log(batches.diagonal(C)).sum(axis=0)
        return self._log_normaliser - (self.df * drop + normals + (self._size + 1) * log_det) / 2

    def _whiten_factor(self, C: Array) -> Array:
        B = self._triangle(C)
        for i, df in enumerate(self._chi_square_dfs):
            B[i, i] = gamma_to_normal(B[i, i] ** 2 / df, df / 2)
        return self._sign * B[np.tril_indices(self._size)]

    def _unwhiten_factor(self, z: Array) -> Array:
        B = np.zeros((*self.event_shape, z.shape[-1]))
        B[np.tril_indices(self._size)] = self._sign * z
        for i, df in enumerate(self._chi_square_dfs):
            B[i, i] = np.sqrt(df * normal_to_gamma(B[i, i], df / 2))
        return self._factor(B)

    def _draw_factor(self, rng: np.random.Generator, count: int) -> Array:
        B = np.zeros((*self.event_shape, count))
        for i, df in enumerate(self._chi_square_dfs):
            rng.standard_normal(out=B[i, :i])
            B[i, i] = np.sqrt(rng.chisquare(df, count))
        return self._factor(B)

    def _logpdf(self, x: Array) -> Array:
        return self._logpdf_of_factor(self._cholesky(x))

    def _whiten(self, x: Array) -> Array:
        return self._whiten_factor(self._cholesky(x))

    def _unwhiten(self, z: Array) -> Array:
        return batches.square(self._unwhiten_factor(z))

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return batches.square(self._draw_factor(rng, count))

    def _marginal(self, index: Index) -> Gamma | InverseGamma:
        return self._diagonal_law(float(self._scale_diagonal[index[0]]))

    def _marginal_whiten(self, x: Array) -> Array:
        relative = batches.diagonal(x) / self._scale_diagonal[:, None]
        return self._diagonal_law(1.0)._whiten(relative)[0]

    def _marginal_quantile(self, z: float) -> Array:
        diagonal = self._scale_diagonal * self._diagonal_law(1.0)._marginal_quantile(z)
        return np.where(self.has_marginal, diagonal, np.nan)

    def __repr__(self) -> str:
        return self._describe("scale", "df")


class Wishart(_Bartlett):
    """The Wishart distribution, in the parameters of both Minka and SciPy.

    Parameters
    ----------
    scale : float or array_like, shape (d,) or (d, d)
        Positive definite. A vector gives a diagonal matrix.
    df : float
        Above d - 1, and not necessarily whole.

    Examples
    --------
    >>> Wishart(scale=[1, 4], df=2.5).mean()
    array([[ 2.5,  0. ],
           [ 0. , 10. ]])
    """

    _sign = 1

    def mean(self) -> Array:
        return self.df * self.scale

    def sd(self) -> Array:
        return self._spread(self.df, self.df)

    def mode(self) -> Array:
        """Return the point of highest density, or nan if df < d + 1 and there is none."""
        excess = self.df - self._size - 1
        return self.scale * (excess if excess >= 0 else np.nan)

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.wishart``."""
        return scipy.stats.wishart(self.df, self.scale)

    def _triangle(self, C: Array) -> Array:
        columns = C.reshape(self._size, -1)
        return triangular.solve(self.scale_cholesky, columns, lower=True).reshape(C.shape)

    def _factor(self, B: Array) -> Array:
        return np.tensordot(self.scale_cholesky, B, axes=1)

    def _diagonal_law(self, entry: float) -> Gamma:
        return Gamma.from_minka(entry, self.df)


class InverseWishart(_Bartlett):
    """The inverse Wishart distribution, in the parameters of both Minka and SciPy.

    Parameters
    ----------
    scale : float or array_like, shape (d,) or (d, d)
        Positive definite. A vector gives a diagonal matrix.
    df : float
        Above d - 1, and not necessarily whole. The mean needs df > d + 1, and the variances
        df > d + 3.

    Examples
    --------
    >>> InverseWishart(scale=[1, 4], df=3).mean()
    array([[inf, nan],
           [nan, inf]])
    """

    _sign = -1

    def mean(self) -> Array:
        excess = self.df - self._size - 1
        return self.scale / excess if excess > 0 else np.where(self.has_marginal, np.inf, np.nan)

    def sd(self) -> Array:
        excess = self.df - self._size - 1
        if excess <= 2:
            return np.full(self.event_shape, np.inf if excess > 0 else np.nan)
        return self._spread(excess + 2, excess) / (excess * np.sqrt((excess + 1) * (excess - 2)))

    def mode(self) -> Array:
        return self.scale / (self.df + self._size + 1)

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.invwishart``."""
        return scipy.stats.invwishart(self.df, self.scale)

    def _triangle(self, C: Array) -> Array:
        return batches.left_divide(C, self.scale_cholesky)

    def _factor(self, B: Array) -> Array:
        return batches.right_divide(self.scale_cholesky, B)

    def _diagonal_law(self, entry: float) -> InverseGamma:
        return InverseGamma.from_minka(entry, self.df - self._size + 1)
