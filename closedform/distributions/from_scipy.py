"""SciPy's distributions, in the form of ours."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from closedform.batches import uniforms_from
from closedform.distributions.vector import MultivariateNormal, MultivariateT
from closedform.distributions.wishart import InverseWishart, Wishart
from closedform.inputs import Array, InputError
from closedform.protocols import Distribution

# SciPy's two interfaces name the same functions differently.
_NEWER_NAMES = {"sf": "ccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}


def as_distribution(law: Any, name: str = "law") -> Any:
    """Return a `Distribution` as it is, or a SciPy distribution with its parameters as one.

    `name` is what to call it in a message.
    """
    if isinstance(law, Distribution):
        return law
    if hasattr(law, "xk"):  # `rv_discrete(values=...)` has no parameter left to freeze.
        law = law()
    if hasattr(law, "icdf") or (hasattr(law, "ppf") and hasattr(law, "dist")):
        median = UnivariateLaw(law).quantile(0.5)
        if not median.size or np.isnan(median).any():
            raise InputError(f"{name} has invalid parameters: its median is {median}.")
        return UnivariateLaw(law)
    match type(law).__name__:
        case "multivariate_normal_frozen":
            return MultivariateNormal(loc=law.mean, cov=law.cov)
        case "multivariate_t_frozen":
            return MultivariateT(loc=law.loc, shape=law.shape, df=law.df)
        case "invwishart_frozen":
            return InverseWishart(scale=law.scale, df=law.df)
        case "wishart_frozen":
            return Wishart(scale=law.scale, df=law.df)
    raise InputError(
        f"{name} is a {type(law).__name__}. Give a closedform distribution, or a SciPy "
        "one with its parameters, such as scipy.stats.beta(3, 9): univariate, multivariate_normal, "
        "multivariate_t, wishart or invwishart. For any other law, use validation.Whitening."
    )


@dataclass(frozen=True)
class UnivariateLaw:
    """A univariate SciPy law. Array parameters give each entry a law, but none to the whole."""

    law: Any
    entry: tuple[int, ...] | None = None
    is_entrywise = True

    def _call(self, method: str, *x: ArrayLike) -> Array:
        function = getattr(self.law, method, None) or getattr(self.law, _NEWER_NAMES[method])
        if self.entry is None:
            return np.asarray(function(*x), dtype=float)
        spread = [np.reshape(part, np.shape(part) + (1,) * len(self.entry)) for part in x]
        values: Any = np.asarray(function(*spread), dtype=float)
        return values[..., *self.entry]

    @cached_property
    def event_shape(self) -> tuple[int, ...]:
        return self.quantile(0.5).shape

    @cached_property
    def discrete(self) -> bool:
        # By name, since the newer interface hides its classes and gives every law a pmf.
        kinds = {kind.__name__ for kind in type(getattr(self.law, "dist", self.law)).__mro__}
        return bool(kinds & {"rv_discrete", "DiscreteDistribution"})

    @property
    def dim(self) -> int:
        return self.has_marginal.size

    @property
    def has_marginal(self) -> NDArray[np.bool_]:
        return np.ones(self.event_shape, dtype=bool)

    def marginal(self, index: tuple[int, ...]) -> Self:
        return replace(self, entry=tuple(index))

    def mean(self) -> Array:
        return self._call("mean")

    def var(self) -> Array:
        return self._call("var")

    def cdf(self, x: ArrayLike) -> Array:
        return self._call("cdf", x)

    def quantile(self, q: ArrayLike) -> Array:
        return self._call("ppf", q)

    def logpdf(self, x: ArrayLike) -> Array:
        return self._call("logpmf" if self.discrete else "logpdf", x)

    def unwound(self, x: Array) -> Array:
        """Angles brought to within half a turn of their centre. Other values stay as they are."""
        if getattr(getattr(self.law, "dist", None), "name", None) != "vonmises":
            return x
        # This law's CDF goes on to count whole turns.
        with np.errstate(invalid="ignore"):
            return x - 2 * np.pi * np.floor(self.cdf(x))

    def in_support(self, x: Array) -> NDArray[np.bool_]:
        low, high = self.law.support()
        inside = np.isfinite(x) & (x >= low) & (x <= high)
        if self.discrete:
            inside &= self.logpdf(np.where(inside, x, self.quantile(0.5))) > -np.inf
        return inside.all(axis=tuple(range(x.ndim - len(self.event_shape), x.ndim)))

    def whiten(self, x: Array) -> Array:
        below, above = self.cdf(x), self._call("sf", x)
        if np.isnan(below + above).any():  # Some of SciPy's formulas overflow far out in a tail.
            far = [x < self.quantile(1e-12), x > self._call("isf", 1e-12)]
            far = [side & np.isnan(below + above) for side in far]
            below, above = np.select(far, [0, 1], below), np.select(far, [1, 0], above)
        if (undefined := np.isnan(below + above) & np.isfinite(x)).any():
            raise InputError(
                f"The exact law's CDF is NaN at the draw {x[undefined][0]:g}. It must be a "
                "probability everywhere in the support."
            )
        # A value that has probability of its own is spread evenly over its step of the CDF.
        if self.discrete:
            mass = self._call("pmf", x) * uniforms_from(x)
            below, above = below - mass, above + mass
        z = special.ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5))
        z = np.where(below < above, z, -z)
        return z.reshape(*x.shape[: x.ndim - len(self.event_shape)], -1)

    marginal_whiten = whiten

    def unwhiten(self, z: Array) -> Array:
        z = z.reshape(*z.shape[:-1], *self.event_shape)
        tail = special.ndtr(-np.abs(z))
        return np.where(z < 0, self.quantile(tail), self._call("isf", tail))
