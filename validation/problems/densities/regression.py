"""The regressions' log densities, as prior times likelihood.

Nothing here sees a posterior formula. Constants are kept, so with a proper prior each density
integrates to the evidence.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from closedform import RegressionSummary, triangular
from closedform.inputs import Array
from closedform.priors import WeightPrior
from validation.problems.densities.guards import quiet, zero_where_undefined


@dataclass(frozen=True, eq=False)
class WeightFactor:
    """The density of `count` standard normals whose sum of squares is ||A w - b||².

    `log_jacobian` takes it from the standard normals to the quantities that they scale.
    """

    A: Array
    b: Array
    count: int
    log_jacobian: float

    @classmethod
    def likelihood(cls, data: RegressionSummary, variance: float) -> Self:
        """N(t | X w, variance I). A rotation leaves at most p + 1 of the N residuals."""
        sd = math.sqrt(variance)
        A = np.vstack([data.factor, np.zeros(data.width)]) / sd
        b = np.append(data.target, data.residual_norm) / sd
        return cls(A, b, data.count, -data.count * math.log(sd))

    @classmethod
    def prior(cls, weights: WeightPrior) -> Self:
        """N(w | loc, L L'), so that A is the inverse of L."""
        L = weights.cholesky
        A = triangular.solve(L, np.eye(len(L)), lower=True)
        return cls(A, A @ weights.loc, len(L), -float(np.log(L.diagonal()).sum()))

    @classmethod
    def flat(cls, p: int) -> Self:
        """The improper prior 1."""
        return cls(np.zeros((0, p)), np.zeros(0), 0, 0.0)

    def residuals(self, w: Array) -> Array:
        return w @ self.A.T - self.b

    def squares(self, w: Array) -> Array:
        return (self.residuals(w) ** 2).sum(axis=-1)

    @property
    def log_constant(self) -> float:
        return self.log_jacobian - 0.5 * self.count * math.log(math.tau)


@dataclass(frozen=True, eq=False)
class KnownNoise:
    """The vector is w itself."""

    prior: WeightFactor
    likelihood: WeightFactor

    @property
    def dim(self) -> int:
        return self.likelihood.A.shape[1]

    @zero_where_undefined
    def log_density(self, w: Array) -> Array:
        log_prior = self.prior.log_constant - 0.5 * self.prior.squares(w)
        log_likelihood = self.likelihood.log_constant - 0.5 * self.likelihood.squares(w)
        return log_prior + log_likelihood

    @quiet
    def gradient(self, w: Array) -> Array:
        prior, likelihood = self.prior, self.likelihood
        return -(prior.residuals(w) @ prior.A + likelihood.residuals(w) @ likelihood.A)

    def constrain(self, w: Array) -> dict[str, Array]:
        return {"w": np.array(w)}

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Array:
        return np.array(values["w"], dtype=float)


@dataclass(frozen=True, eq=False)
class UnknownNoise:
    """The vector is w, then log σ². Both factors have their variances multiplied by σ².

    The prior of σ² is exp(`log_constant`) (σ²)^-(`shape` + 1) exp(-`scale` / σ²).
    """

    prior: WeightFactor
    likelihood: WeightFactor
    shape: float
    scale: float
    log_constant: float

    @property
    def dim(self) -> int:
        return self.likelihood.A.shape[1] + 1

    @zero_where_undefined
    def log_density(self, x: Array) -> Array:
        w, log_variance = x[..., :-1], x[..., -1]
        precision = x.__array_namespace__().exp(-log_variance)
        total = self.log_constant - (self.shape + 1) * log_variance - self.scale * precision
        for factor in (self.prior, self.likelihood):
            exponent = factor.count * log_variance + factor.squares(w) * precision
            total = total + factor.log_constant - 0.5 * exponent
        log_jacobian = log_variance
        return total + log_jacobian

    @quiet
    def gradient(self, x: Array) -> Array:
        w, precision = x[..., :-1], np.exp(-x[..., -1:])
        by_w = np.zeros(w.shape)
        by_log_variance = self.scale * precision - self.shape
        for factor in (self.prior, self.likelihood):
            residuals = factor.residuals(w)
            squares = (residuals**2).sum(axis=-1, keepdims=True)
            by_w -= precision * (residuals @ factor.A)
            by_log_variance += 0.5 * (squares * precision - factor.count)
        return np.concatenate([by_w, by_log_variance], axis=-1)

    @quiet
    def constrain(self, x: Array) -> dict[str, Array]:
        return {"w": np.array(x[..., :-1]), "sigma2": np.exp(x[..., -1])}

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Array:
        return np.concatenate([values["w"], np.log(values["sigma2"])[..., None]], axis=-1)
