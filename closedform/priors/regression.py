"""Priors on the weights w and the noise variance σ² of a linear regression."""

from typing import Any, NamedTuple, Self

import numpy as np

from closedform.frozen import Frozen
from closedform.inputs import (
    Array,
    Columns,
    InputError,
    as_array,
    as_positive,
    column_order,
    location_and_root,
    names_of,
)
from closedform.summaries.regression import RegressionSummary, is_summary
from closedform.triangular import upper_factor

_NOISE_EXPONENTS = {"independence_jeffreys": 2, "flat_sigma": 1}
NOISE_PRIORS = tuple(_NOISE_EXPONENTS)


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
        Standard deviations, or the lower Cholesky factor of the covariance. All infinite for a
        flat prior. Before the prior meets data, `loc` and `root` may each be one number.
    """

    loc: Array
    root: Array
    columns: Columns

    def __init__(self, loc: Array, root: Array, columns: Columns = None) -> None:
        self._set(loc=loc, root=root, columns=columns)

    @property
    def is_flat(self) -> bool:
        """Whether the variance is infinite, which makes the prior improper."""
        return bool(np.isinf(self.root.flat[0]))

    @property
    def variance(self) -> Array:
        """The variances, or the covariance matrix, in the shape of `root`."""
        return self.root @ self.root.T if self.root.ndim == 2 else self.root**2

    @property
    def cholesky(self) -> Array:
        """The lower Cholesky factor of the covariance, once the prior has met data."""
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


def regression_summary(X: Any, t: Any) -> RegressionSummary:
    """Summarise a regression's data, unless it is a summary already."""
    return X if is_summary(X, t) else RegressionSummary(X, t)


def regression_arguments(
    X: Any, t: Any, *, prior_variance: Any, noise_variance: float, prior_mean: Any = 0.0
) -> tuple[RegressionSummary, WeightPrior, float]:
    """Check the arguments of `closedform.linear_regression`.

    Returns the summary, the prior of the weights and the noise variance.
    """
    noise_variance = as_positive(noise_variance, "noise_variance")
    infinite = np.isposinf(as_array(prior_variance, "prior_variance"))
    if infinite.ndim and infinite.any():
        raise InputError(
            "prior_variance can be infinite only as one number, for all the weights. "
            "Give a single weight a large finite variance instead."
        )
    variance = 1.0 if infinite.any() else prior_variance
    prior = WeightPrior(*location_and_root(prior_mean, variance, ("prior_mean", "prior_variance")))
    summary = regression_summary(X, t)
    if column_order(prior.columns, summary.columns, "The prior"):
        _require_labels(prior_mean, "prior_mean")
        _require_labels(variance, "prior_variance")
    if infinite.any():
        summary.require_full_rank(", or use a proper prior: a finite prior_variance")
        prior = WeightPrior(prior.loc, np.array(np.inf), prior.columns)
    prior = prior._matched(summary)
    return summary._replace(columns=prior.columns), prior, noise_variance


def _require_labels(value: Any, name: str) -> None:
    """Refuse entries that could follow either the order of X or that of the rest of the prior."""
    if names_of(value, name) is None and np.unique(value).size > 1:
        raise InputError(
            f"{name} has no labels, and the rest of the prior is labelled in another order than "
            f"the columns of X. Label {name} too, or put everything in the order of X."
        )


def unknown_noise_arguments(
    X: Any, t: Any, prior: str | NormalInverseGamma
) -> tuple[RegressionSummary, NormalInverseGamma | ImproperNoisePrior]:
    """Check the arguments of `closedform.linear_regression_unknown_noise`."""
    is_proper = isinstance(prior, NormalInverseGamma)
    if not is_proper and not (isinstance(prior, str) and prior in NOISE_PRIORS):
        raise InputError(
            f"prior must be one of {NOISE_PRIORS} or a NormalInverseGamma, got {prior!r}."
        )
    summary = regression_summary(X, t)
    if isinstance(prior, NormalInverseGamma):
        prior = prior._matched(summary)
        return summary._replace(columns=prior.weights.columns), prior
    remedy = ", or use a proper prior: prior=NormalInverseGamma(...)"
    exponent = _NOISE_EXPONENTS[prior]
    # The posterior has N - p + exponent - 2 degrees of freedom, and needs more than 0.
    needed = summary.width + 3 - exponent
    if summary.count < needed:
        raise InputError(
            f"The improper prior {prior!r} needs at least {needed} rows for p = {summary.width} "
            f"columns, got N = {summary.count}. Add data{remedy}."
        )
    summary.require_full_rank(remedy)
    if summary.fits_exactly():
        raise InputError(
            "X fits t exactly, so under an improper prior the noise variance has no posterior. "
            f"Check that t is not among the columns of X{remedy}."
        )
    return summary, ImproperNoisePrior(prior, exponent)
