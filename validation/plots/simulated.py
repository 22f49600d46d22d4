"""Exact draws, which stand in where a law has no closed form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import interpolate, special, stats

from validation.targets import Target

_MOST_DRAWS = 60_000
_FEWEST_DRAWS = 2000
_MOST_NORMALS = 2**23
# Fixed, so that a plot repeats, and not a seed that the plotted draws are likely to share.
_SEED = 0x9E3779B9


def exact_draws(target: Target) -> Any:
    """As many draws of each variable as are quick to make."""
    count = min(_MOST_DRAWS, max(_MOST_NORMALS // target.dim, _FEWEST_DRAWS))
    return target.unwhiten(np.random.default_rng(_SEED).standard_normal((count, target.dim)))


class SimulatedLaw:
    """The law of an entry such as V[0, 1], from its exact mean and `size` exact draws."""

    def __init__(self, draws: NDArray[np.float64], mean: float) -> None:
        self.size = len(draws)
        self._sorted, self._mean = np.sort(draws), mean
        self._levels = (np.arange(self.size) + 0.5) / self.size

    def mean(self) -> float:
        return self._mean

    def cdf(self, x: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.asarray(x), self._sorted, self._levels)

    def quantile(self, q: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.asarray(q), self._levels, self._sorted)

    def logpdf(self, x: ArrayLike) -> NDArray[np.float64]:
        """From a smooth curve through the normal scores of a few quantiles."""
        knots = np.linspace(-3.6, 3.6, 19)
        score = interpolate.PchipInterpolator(self.quantile(special.ndtr(knots)), knots)
        inside = np.clip(x, *score.x[[0, -1]])
        with np.errstate(divide="ignore"):
            density = stats.norm.logpdf(score(inside)) + np.log(score(inside, 1).clip(0))
        return np.where(inside == x, density, -np.inf)
