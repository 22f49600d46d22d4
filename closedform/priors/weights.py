"""Priors on the weights w and the noise variance σ² of a linear regression."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from closedform.frozen import Frozen
from closedform.inputs import (
    Array,
    Columns,
    InputError,
    as_positive,
    column_order,
    location_and_root,
)
from closedform.summaries.regression import RegressionSummary
from closedform.triangular import upper_factor


class ImproperNoisePrior(NamedTuple):
    """A named prior: log p(w, σ²) = -(exponent / 2) log σ², up to a constant."""

    name: str
    exponent: int


class WeightPrior(Frozen):
    """A Gaussian prior on the weights, as the fits and their twins receive it.

    Attributes
    ----------
    loc : ndarray, shape (p,)
    root : ndarray, shape (p,) or (p, p)
        Standard deviations, or the lower Cholesky factor of the covariance. Infinite for a weight
        with a flat prior. Before the prior meets data, `loc` and `root` may each be one number.
    """

    loc: Array
    root: Array
    columns: Columns

    def __init__(self, loc: Array, root: Array, columns: Columns = None) -> None:
        self._set(loc=loc, root=root, columns=columns)

    @property
    def flat(self) -> NDArray[np.bool_]:
        """Which weights have an infinite variance."""
        return np.isinf(np.diagonal(self.root) if self.root.ndim == 2 else self.root)

    @property
    def is_flat(self) -> bool:
        """Whether every variance is infinite."""
        return bool(self.flat.all())

    @property
    def is_proper(self) -> bool:
        """Whether every variance is finite."""
        return not self.flat.any()

    @property
    def variance(self) -> Array:
        """The variances, or the covariance matrix, in the shape of `root`."""
        return self.root @ self.root.T if self.root.ndim == 2 else self.root**2

    @property
    def cholesky(self) -> Array:
        """The lower Cholesky factor of the covariance, once the prior has met data."""
        if not self.is_proper:
            raise InputError(
                "This needs the prior's covariance, but prior_variance is infinite for some "
                "weights. Give every weight a finite variance."
            )
        return self.root if self.root.ndim == 2 else np.diag(self.root)

    def _matched(self, summary: RegressionSummary) -> Self:
        width = summary.width
        order = column_order(self.columns, summary.columns, "The prior")
        if self.loc.shape not in {(), (width,)}:
            raise InputError(
                f"The prior is for {len(self.loc)} weights, but X has {width} columns. Give its "
                "mean and variance one entry for each column; no intercept is added."
            )
        loc = np.broadcast_to(self.loc, (width,))
        root = self.root if self.root.ndim else np.full(width, self.root)
        if order is not None:
            loc = loc[order]
            root = upper_factor(root.T[:, order]).T if root.ndim == 2 else root[order]
        return type(self)(loc, root, summary.columns or self.columns)

    def __repr__(self) -> str:
        return self._describe("loc", "variance")


class NormalInverseGamma(Frozen):
    """The conjugate prior: σ² ~ InverseGamma(shape, scale), w | σ² ~ Normal(loc, σ² variance).

    Parameters
    ----------
    loc : float or array_like, shape (p,), default 0
    variance : float or array_like, shape (p,) or (p, p)
        The covariance of the weights as a multiple of σ². A number or a vector is a diagonal.
    shape, scale : float
        As in ``scipy.stats.invgamma(shape, scale=scale)``.

    Attributes
    ----------
    weights : WeightPrior
        The prior of w when σ² = 1.

    Examples
    --------
    >>> NormalInverseGamma(variance=100, shape=2, scale=1)
    NormalInverseGamma(loc=0., variance=100., shape=2.0, scale=1.0)
    """

    weights: WeightPrior
    shape: float
    scale: float

    def __init__(self, *, loc: Any = 0.0, variance: Any, shape: float, scale: float) -> None:
        self._set(
            weights=WeightPrior(*location_and_root(loc, variance, ("loc", "variance"))),
            shape=as_positive(shape, "shape"),
            scale=as_positive(scale, "scale"),
        )

    @property
    def loc(self) -> Array:
        """The prior mean of the weights."""
        return self.weights.loc

    @property
    def variance(self) -> Array:
        """The prior variances or covariance of the weights, as a multiple of σ²."""
        return np.asarray(self.weights.variance)

    def _matched(self, summary: RegressionSummary) -> Self:
        return self._replace(weights=self.weights._matched(summary))

    def __repr__(self) -> str:
        return self._describe("loc", "variance", "shape", "scale")
