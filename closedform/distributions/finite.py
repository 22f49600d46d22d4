"""A distribution on finitely many numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from closedform.batches import uniforms_from
from closedform.distributions.scalar import Scalar
from closedform.inputs import Array, as_array


class Finite(Scalar):
    """The marginal of a discrete variable. `whiten` spreads each value over its step of the CDF.

    Attributes
    ----------
    values, probabilities : ndarray
        The values are in increasing order.
    """

    discrete = True
    values: Array
    probabilities: Array

    def __init__(self, values: Array, probabilities: Array) -> None:
        self._set(values=values, probabilities=probabilities)

    def mean(self) -> Array:
        return self.values @ self.probabilities

    def sd(self) -> Array:
        return np.sqrt((self.values - self.mean()) ** 2 @ self.probabilities)

    def cdf(self, x: Any) -> Array:
        below = np.r_[0, self.probabilities.cumsum()]
        return below[np.searchsorted(self.values, as_array(x, "x"), side="right")]

    def place_of(self, x: Array) -> NDArray[np.intp]:
        """Return the position of each `x` among the values, or -1."""
        places = np.searchsorted(self.values, x).clip(max=len(self.values) - 1)
        return np.where(self.values[places] == x, places, -1)

    def _in_support(self, x: Array) -> NDArray[np.bool_]:
        return self._logpdf(x) > -np.inf

    def _logpdf(self, x: Array) -> Array:
        return np.log(np.r_[self.probabilities, 0][self.place_of(x)])

    def _whiten(self, x: Array) -> Array:
        z = spread_over_step(self.probabilities[None], self.place_of(x), uniforms_from(x))
        return np.where(self._in_support(x), z, np.nan)[None]

    def _unwhiten(self, z: Array) -> Array:
        return self.values[step_of(self.probabilities[None], z[0])]

    def _draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.choice(self.values, count, p=self.probabilities)

    def __repr__(self) -> str:
        return self._describe("values", "probabilities")


def spread_over_step(masses: Array, places: NDArray[np.intp], uniforms: Array) -> Array:
    """Return normal scores. `masses` has one unnormalised row for each place, or one for all."""
    lower, upper = masses.cumsum(axis=1), masses[:, ::-1].cumsum(axis=1)[:, ::-1]
    own, below, above = (
        np.take_along_axis(x, places[:, None], axis=1)[:, 0] for x in (masses, lower, upper)
    )
    below, above = below - own * uniforms, above - own * (1 - uniforms)
    return np.copysign(special.ndtri(np.minimum(below, above) / (below + above)), below - above)


def step_of(masses: Array, z: Array) -> NDArray[np.intp]:
    """Invert `spread_over_step`."""
    tails = np.maximum(special.ndtr(-np.abs(z)) * masses.sum(axis=1), 1e-320)[:, None]
    from_below, from_above = ((x.cumsum(axis=1) < tails).sum(1) for x in (masses, masses[:, ::-1]))
    return np.where(z <= 0, from_below, masses.shape[1] - 1 - from_above)
