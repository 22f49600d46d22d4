"""Distributions of one number."""

import math
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from closedform.distributions import standard
from closedform.distributions.base import Density
from closedform.distributions.log_gamma import log_gamma_drop, log_gamma_peak
from closedform.distributions.scores import gamma_to_normal, normal_to_gamma
from closedform.inputs import Array, InputError, as_finite, as_number, as_positive
from closedform.protocols import Index


class Scalar(Density):
    """A distribution on the line, which also has a distribution function."""

    event_shape = ()

    def cdf(self, x: Any) -> Array:
        """Return the probability of a value of at most `x`."""
        return special.ndtr(self.whiten(x)[..., 0])

    def quantile(self, probability: Any) -> Array:
        """Invert `cdf`."""
        levels = as_finite(probability, "probability")
        if ((levels < 0) | (levels > 1)).any():
            raise InputError(f"probability must lie between 0 and 1, got {probability}.")
        return self.unwhiten(special.ndtri(levels)[..., None])

    def _marginal(self, index: Index) -> Self:
        return self

    def _marginal_whiten(self, x: Array) -> Array:
        return self._whiten(x)

    def _marginal_quantile(self, z: float) -> Array:
        return self.unwhiten([z])


class _Symmetric(Scalar):
    loc: float
    scale: float
    df: float

    def mean(self) -> Array:
        return standard.mean(self.loc, self.df)

    def sd(self) -> Array:
        return np.multiply(self.scale, standard.sd(self.df))

    def mode(self) -> Array:
        return np.add(self.loc, 0.0)

    def _logpdf(self, x: Array) -> Array:
        constant = standard.log_normaliser(self.df, 1) - np.log(self.scale)
        return constant + standard.log_kernel((x[None] - self.loc) / self.scale, self.df)

    def _whiten(self, x: Array) -> Array:
        return standard.whiten((x[None] - self.loc) / self.scale, self.df)

    def _unwhiten(self, z: Array) -> Array:
        return self.loc + self.scale * standard.unwhiten(z[0], self.df)

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        y = rng.standard_normal(count) * standard.mixing(rng, count, self.df)
        return self.loc + self.scale * y


class Normal(_Symmetric):
    """The normal distribution.

    Parameters
    ----------
    loc : float
    variance : float
        The variance, as in both papers. The attribute `scale` is its square root.

    Examples
    --------
    >>> float(Normal(loc=75, variance=36).sd())
    6.0
    """

    df = math.inf

    def __init__(self, *, loc: float, variance: float) -> None:
        self._set(loc=as_number(loc, "loc"), scale=math.sqrt(as_positive(variance, "variance")))

    @property
    def variance(self) -> float:
        """The square of `scale`."""
        return self.scale * self.scale

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.norm``."""
        return scipy.stats.norm(self.loc, self.scale)

    def __repr__(self) -> str:
        return self._describe("loc", "variance")


class StudentT(_Symmetric):
    """Student's t distribution, in SciPy's parameters.

    Parameters
    ----------
    loc, scale, df : float

    Examples
    --------
    >>> StudentT.from_minka(m=0, v=4, n=5)
    StudentT(loc=0.0, scale=1.0, df=4.0)
    """

    def __init__(self, *, loc: float, scale: float, df: float) -> None:
        self._set(
            loc=as_number(loc, "loc"), scale=as_positive(scale, "scale"), df=as_positive(df, "df")
        )

    @classmethod
    def from_minka(cls, m: float, v: float, n: float) -> Self:
        """Build Minka's T(m, v, n), equation 68. It has n - 1 degrees of freedom."""
        df = standard.df_from_minka(n, 1, "d")
        return cls(loc=m, scale=math.sqrt(as_positive(v, "v") / df), df=df)

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.t``."""
        return scipy.stats.t(self.df, self.loc, self.scale)

    def __repr__(self) -> str:
        return self._describe("loc", "scale", "df")


def normal_or_t(loc: float, scale: float, df: float) -> Normal | StudentT:
    """Return the marginal of one entry of a normal (df = inf) or a t."""
    family = Normal if df == math.inf else StudentT
    return family._of(loc=float(loc), scale=float(scale), df=df)


class _Positive(Scalar):
    """The law of scale * g ** power, for g ~ Gamma(shape) and a power of 1 or -1."""

    shape: float
    scale: float
    _power: int

    def __init__(self, *, shape: float, scale: float) -> None:
        self._set(shape=as_positive(shape, "shape"), scale=as_positive(scale, "scale"))

    def _ratio(self, x: Array) -> Array:
        """Return g / shape."""
        x = np.maximum(x, 0.0) + 0.0
        return (x / self.scale if self._power > 0 else self.scale / x) / self.shape

    def _value(self, g: Array) -> Array:
        return self.scale * g if self._power > 0 else self.scale / g

    def _in_support(self, x: Array) -> NDArray[np.bool_]:
        return (x > 0) & (x < np.inf)

    def _logpdf(self, x: Array) -> Array:
        return log_gamma_peak(self.shape) - self.shape * log_gamma_drop(self._ratio(x)) - np.log(x)

    def _whiten(self, x: Array) -> Array:
        return self._power * gamma_to_normal(self._ratio(x[None]), self.shape)

    def _unwhiten(self, z: Array) -> Array:
        return self._value(self.shape * normal_to_gamma(self._power * z[0], self.shape))

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return self._value(rng.standard_gamma(self.shape, count))

    def __repr__(self) -> str:
        return self._describe("shape", "scale")


class Gamma(_Positive):
    """The gamma distribution, as in ``scipy.stats.gamma(shape, scale=scale)``.

    Parameters
    ----------
    shape, scale : float

    Examples
    --------
    >>> Gamma.from_minka(c=1, n=6)  # The chi-square with 6 degrees of freedom.
    Gamma(shape=3.0, scale=2.0)
    """

    _power = 1

    @classmethod
    def from_minka(cls, c: float, n: float) -> Self:
        """Build Minka's χ²(c, n), equation 74."""
        return cls(shape=as_positive(n, "n") / 2, scale=2 * as_positive(c, "c"))

    def mean(self) -> Array:
        return np.multiply(self.scale, self.shape)

    def sd(self) -> Array:
        return self.scale * np.sqrt(self.shape)

    def mode(self) -> Array:
        return np.multiply(self.scale, max(self.shape - 1, 0.0))

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.gamma``."""
        return scipy.stats.gamma(self.shape, scale=self.scale)


class InverseGamma(_Positive):
    """The inverse gamma distribution, as in ``scipy.stats.invgamma(shape, scale=scale)``.

    Parameters
    ----------
    shape, scale : float

    Examples
    --------
    >>> float(InverseGamma.from_minka(c=5, n=2).mean())
    inf
    """

    _power = -1

    @classmethod
    def from_minka(cls, c: float, n: float) -> Self:
        """Build Minka's χ⁻²(c, n), equation 78."""
        return cls(shape=as_positive(n, "n") / 2, scale=as_positive(c, "c") / 2)

    def mean(self) -> Array:
        return np.multiply(self.scale, 1 / (self.shape - 1) if self.shape > 1 else np.inf)

    def sd(self) -> Array:
        if self.shape > 2:
            return self.mean() / np.sqrt(self.shape - 2)
        return np.multiply(self.scale, np.inf if self.shape > 1 else np.nan)

    def mode(self) -> Array:
        return np.divide(self.scale, self.shape + 1)

    def to_scipy(self) -> Any:
        """Return the same law as a frozen ``scipy.stats.invgamma``."""
        return scipy.stats.invgamma(self.shape, scale=self.scale)
