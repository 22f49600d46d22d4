"""Linear regression with a known noise variance (Lawrence's slides)."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from closedform.distributions import MultivariateNormal, Normal
from closedform.inputs import Array, InputError, as_number, read_rows, read_target
from closedform.posteriors.weights import Regression, fit_weights, log_likelihood_constant
from closedform.priors import WeightPrior, regression_arguments
from closedform.protocols import Size
from closedform.summaries import RegressionSummary


def linear_regression(
    X: Any, t: Any = None, *, prior_variance: Any, noise_variance: float, prior_mean: Any = 0.0
) -> "RegressionPosterior":
    """Infer the weights w of t = Xw + noise, under a Gaussian prior.

    Parameters
    ----------
    X : array_like, DataFrame or RegressionSummary, shape (N, p) or (N,)
        The design matrix. No intercept is added, and p may exceed N.
    t : array_like, shape (N,)
        Left out if `X` is a summary.
    prior_variance : float or array_like, shape (p,) or (p, p)
        Lawrence's α, one variance for each weight, or a covariance matrix. ``inf`` is the flat
        prior, whose posterior mean is the maximum-likelihood solution.
    noise_variance : float
        Lawrence's σ².
    prior_mean : float or array_like, shape (p,), default 0

    Returns
    -------
    RegressionPosterior

    Examples
    --------
    >>> X, t = [[1, 0], [1, 1], [1, 2]], [0.9, 3.1, 5.0]
    >>> linear_regression(X, t, prior_variance=float("inf"), noise_variance=0.01).w.mean()
    array([0.95, 2.05])
    """
    return RegressionPosterior(
        *regression_arguments(
            X,
            t,
            prior_variance=prior_variance,
            noise_variance=noise_variance,
            prior_mean=prior_mean,
        )
    )


class RegressionPosterior(Regression[MultivariateNormal]):
    """The Gaussian posterior of the weights. Made by `linear_regression`.

    Attributes
    ----------
    w : MultivariateNormal
        Its mean is Lawrence's μ_w and its covariance C_w.
    noise_variance : float
    summary : RegressionSummary
    prior : WeightPrior
    """

    w: MultivariateNormal
    noise_variance: float
    summary: RegressionSummary
    prior: WeightPrior
    _names = ("w",)

    def __init__(
        self, summary: RegressionSummary, prior: WeightPrior, noise_variance: float
    ) -> None:
        fit = fit_weights(summary, None if prior.is_flat else prior, math.sqrt(noise_variance))
        constant = log_likelihood_constant(summary.count, noise_variance)
        self._set(
            summary=summary,
            prior=prior,
            noise_variance=noise_variance,
            w=MultivariateNormal._from_root(fit.loc, fit.root, math.inf, summary.columns),
            _noise_scale=math.sqrt(noise_variance),
            has_evidence=not prior.is_flat,
            _log_normaliser=constant + fit.log_volume - fit.misfit * fit.misfit / 2,
        )

    @property
    def prior_variance(self) -> float | Array:
        """One number if all weights share it, and otherwise their variances or covariance."""
        variance = self.prior.variance
        is_shared = variance.ndim == 1 and (variance == variance[0]).all()
        return float(variance[0]) if is_shared else variance

    def update(self, X: Any, t: Any = None) -> Self:
        """Return the posterior after more data, or after a `RegressionSummary` of it."""
        return type(self)(self.summary.update(X, t), self.prior, self.noise_variance)

    def mode(self) -> dict[str, Array]:
        return {"w": self.w.mode()}

    def logpdf(self, values: Mapping[str, Any]) -> Array:
        return self.w.logpdf(self._read(values)[0][0])

    def whiten(self, values: Mapping[str, Any]) -> Array:
        return self.w.whiten(self._read(values)[0][0])

    def unwhiten(self, z: Any) -> dict[str, Array]:
        return {"w": self.w.unwhiten(z)}

    def sample(self, size: Size = (), *, rng: Any = None) -> dict[str, Array]:
        return {"w": self.w.sample(size, rng=rng)}

    def _title(self) -> str:
        return (
            f"Regression posterior: N = {self.summary.count}, p = {self.dim}, "
            f"noise variance {self.noise_variance:.4g}"
        )


def intercept_posterior(
    x: Any, t: Any, *, slope: float, prior_variance: float, noise_variance: float
) -> Normal:
    """Infer the intercept c of t = slope * x + c + noise, when the slope is known.

    Parameters
    ----------
    x, t : array_like, shape (N,)
    slope : float
    prior_variance : float
        Lawrence's α₁, the variance of a prior centred on zero.
    noise_variance : float

    Returns
    -------
    Normal
        Lawrence's N(μ, τ²).

    Examples
    --------
    >>> c = intercept_posterior([1, 2, 3], [3, 5, 7], slope=2, prior_variance=1, noise_variance=1)
    >>> round(c.loc, 12), round(c.variance, 12)
    (0.75, 0.25)
    """
    inputs = read_rows(x, "x").finite()
    if inputs.shape[1] != 1:
        raise InputError(f"x must be a vector, got shape {inputs.shape}. Use linear_regression.")
    rise = as_number(slope, "slope") * inputs.astype(float)
    remainder = read_target(t, x, len(inputs)).values - rise
    fit = linear_regression(
        np.ones(len(inputs)),
        remainder,
        prior_variance=prior_variance,
        noise_variance=noise_variance,
    )
    return fit.w.marginal(0)
