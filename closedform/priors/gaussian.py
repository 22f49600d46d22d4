"""Priors on the mean m and covariance V of a Gaussian."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from closedform.frozen import Frozen
from closedform.inputs import (
    Array,
    Columns,
    InputError,
    Rows,
    as_positive,
    as_wishart_df,
    column_order,
    location_and_root,
)
from closedform.summaries.gaussian import GaussianSummary, full_rank_summary, read_data, summarise
from closedform.triangular import upper_factor

GAUSSIAN_PRIORS = ("jeffreys", "independence_jeffreys", "flat")
_OR_PROPER = ", or use a proper prior: prior=NormalInverseWishart(...)"


class ImproperGaussianPrior(NamedTuple):
    """A named prior: log p(m, V) = log_constant - (exponent / 2) log|V|, up to Minka's α."""

    name: str
    exponent: int
    log_constant: float


class NormalInverseWishart(Frozen):
    """The conjugate prior: V ~ InverseWishart(scale, df) and m | V ~ Normal(loc, V / kappa).

    Parameters
    ----------
    loc : float or array_like, shape (d,)
        The prior mean of m.
    kappa : float
        How many observations `loc` is worth.
    scale : float or array_like, shape (d,) or (d, d)
        Positive definite. A number or a vector gives a diagonal matrix.
    df : float
        Above d - 1, and not necessarily whole.

    Attributes
    ----------
    scale_cholesky : ndarray, shape (d, d)
        The lower Cholesky factor of `scale`.
    columns : tuple of str or None
        The labels of a series `loc` or a data frame `scale`. They are matched to the data's.

    Examples
    --------
    >>> NormalInverseWishart(loc=[0, 0], kappa=0.5, scale=4, df=3)
    NormalInverseWishart(loc=[0., 0.], kappa=0.5, scale=[[4., 0.], [0., 4.]], df=3.0)
    """

    loc: Array
    kappa: float
    scale_cholesky: Array
    df: float
    columns: Columns

    def __init__(self, *, loc: Any, kappa: float, scale: Any, df: float) -> None:
        centre, root, columns = location_and_root(loc, scale, ("loc", "scale"))
        factor = root if root.ndim == 2 else root * np.eye(centre.size)
        self._set(
            loc=np.atleast_1d(centre),
            kappa=as_positive(kappa, "kappa"),
            scale_cholesky=factor,
            df=as_wishart_df(df, len(factor)),
            columns=columns,
        )

    @classmethod
    def from_virtual_data(cls, X: Any) -> Self:
        """Return the prior that is worth these imagined rows (Minka's section 6).

        Parameters
        ----------
        X : array_like, DataFrame or GaussianSummary
            More rows than columns. For a fractional count n, call the class itself with
            ``kappa=n`` and ``df=n``.
        """
        data = read_data(X)
        remedy = ", or append the virtual rows to the real ones under prior='jeffreys'"
        summary = full_rank_summary(
            data, data.width + 1, "A proper prior from virtual data", remedy
        )
        count = float(summary.count)
        loc, factor, columns = summary.mean, summary.factor.T, summary.columns
        return cls._of(loc=loc, kappa=count, scale_cholesky=factor, df=count, columns=columns)

    @property
    def scale(self) -> Array:
        """The scale matrix."""
        return self.scale_cholesky @ self.scale_cholesky.T

    def _matched(self, data: Rows | GaussianSummary) -> Self:
        order = column_order(self.columns, data.columns, "The prior")
        if len(self.loc) != data.width:
            raise InputError(
                f"The prior has dimension {len(self.loc)}, but X has {data.width} columns. "
                "Give loc one entry for each column, and put observations in rows."
            )
        if order is None:
            return self
        factor = upper_factor(self.scale_cholesky.T[:, order]).T
        return self._replace(loc=self.loc[order], scale_cholesky=factor, columns=data.columns)

    def __repr__(self) -> str:
        return self._describe("loc", "kappa", "scale", "df")


def gaussian_arguments(
    X: Any, prior: str | NormalInverseWishart
) -> tuple[GaussianSummary, NormalInverseWishart | ImproperGaussianPrior]:
    """Check the arguments of `closedform.gaussian`, and that they give a proper posterior."""
    is_proper = isinstance(prior, NormalInverseWishart)
    if not is_proper and not (isinstance(prior, str) and prior in GAUSSIAN_PRIORS):
        raise InputError(
            f"prior must be one of {GAUSSIAN_PRIORS} or a NormalInverseWishart, got {prior!r}."
        )
    data = read_data(X)
    d = data.width
    if isinstance(prior, NormalInverseWishart):
        prior = prior._matched(data)
        return summarise(data)._replace(columns=data.columns or prior.columns), prior
    exponent = {"jeffreys": d + 2, "independence_jeffreys": d + 1, "flat": 0}[prior]
    # The posterior has N + exponent - d - 2 degrees of freedom, and needs more than d - 1.
    needed = max(d + 1, 2 * d + 2 - exponent)
    summary = full_rank_summary(data, needed, f"The improper prior {prior!r}", _OR_PROPER)
    # Equation 3 writes the prior of m given V as |2πV|^(-1/2).
    log_constant = -d / 2 * math.log(2 * np.pi) if prior == "jeffreys" else 0.0
    return summary, ImproperGaussianPrior(prior, exponent, log_constant)
