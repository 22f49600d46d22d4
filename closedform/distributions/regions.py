"""Credible regions of a vector."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from closedform.batches import squared_length
from closedform.frozen import Frozen
from closedform.inputs import Array, InputError, as_count, as_probability

if TYPE_CHECKING:
    from closedform.distributions.vector import Elliptical


class Ellipsoid(Frozen):
    """The smallest region that holds a given probability of a normal or a T. See `region`.

    Attributes
    ----------
    center : ndarray
    probability : float
    radius : float
        The Mahalanobis distance of the boundary, under the covariance or the T's shape.
    """

    center: Array
    probability: float
    radius: float
    _law: "Elliptical"

    def __init__(self, law: "Elliptical", probability: float) -> None:
        probability = as_probability(probability, "probability")
        if law.df == np.inf:
            squared = 2 * special.gammaincinv(law.dim / 2, probability)
        else:
            squared = law.dim * special.fdtri(law.dim, law.df, probability)
        self._set(center=law.loc, probability=probability, radius=float(np.sqrt(squared)), _law=law)

    def contains(self, x: Any) -> NDArray[np.bool_]:
        """Say which points lie in the region."""
        law = self._law
        return law._map(lambda block: squared_length(law._standardise(block)) <= self.radius**2, x)

    def boundary(self, points: int = 200) -> Array:
        """Return the closed outline of a two-dimensional region, shaped (points, 2)."""
        if self._law.dim != 2:
            raise InputError(
                f"An outline needs 2 dimensions, got {self._law.dim}. "
                "Pick two entries first, as in select([0, 1]).region()."
            )
        angles = np.linspace(0, 2 * np.pi, as_count(points, "points", minimum=3))
        circle = self.radius * np.array([np.cos(angles), np.sin(angles)])
        return self.center + self._law._root.apply(circle).T

    def __repr__(self) -> str:
        return self._describe("center", "probability", "radius")
