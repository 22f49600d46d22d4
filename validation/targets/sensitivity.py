"""How much of an error in a variable's own units reaches its score.

The map to normals pulls heavy tails in, and stretches a spike out. A discrete value's score is
partly random. Each can make a fault look smaller than it is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from validation.draws import Draws
from validation.statistics.scores import Scores
from validation.targets.target import Target

_PROBE_DRAWS = 2048
_KNOTS = special.ndtr(np.linspace(-2.75, 2.75, 23))
_LEAST = 0.01


class Sensitivity(NamedTuple):
    """Each is at most 1, the value for a normal. The last axis is the coordinate.

    Attributes
    ----------
    shift
        The change in the score's mean, for a shift of one sd.
    stretch_to_mean, stretch_to_spread
        The change in the score's mean and in the log of its sd, for a change of 1 in the log of
        the scale. The rows are for a stretch about the median, zero, and the two extremes.
    """

    shift: NDArray[np.float64]
    stretch_to_mean: NDArray[np.float64]
    stretch_to_spread: NDArray[np.float64]

    @property
    def spread(self) -> NDArray[np.float64]:
        """For a stretch about the median, which is what a finding means by spread."""
        return self.stretch_to_spread[0]


def measure_sensitivity(draws: Draws, target: Target, scores: Scores) -> Sensitivity:
    """From the draws and their scores, which trace the map between the two."""
    count = len(scores.z)
    result = Sensitivity(np.ones(count), np.zeros((4, count)), np.ones((4, count)))
    if not target.natural:
        return result
    places = (np.arange(min(_PROBE_DRAWS, scores.size)) + 0.5) / min(_PROBE_DRAWS, scores.size)
    totals = np.arange(1, scores.size + 1) if scores.weights is None else scores.weights.cumsum()
    probe = np.divmod(np.searchsorted(totals, places * totals[-1]), scores.z.shape[2])
    x = np.hstack(
        [
            draws.values[n][probe][:, law.has_marginal].reshape(len(places), -1)
            for n, law in target.marginals.items()
        ]
    )
    # The map is increasing, so the two can be sorted apart.
    x, z = np.sort(x.astype(float), axis=0), np.sort(scores.z[: scores.natural, *probe].T, axis=0)
    knots, natural = (_KNOTS * len(places)).astype(int), slice(scores.natural)
    centres = np.stack([x[len(x) // 2], np.zeros(x.shape[1]), x[0], x[-1]])
    weights, middles = np.diff(_KNOTS), (z[knots][1:] + z[knots][:-1]) / 2
    middles = middles - weights @ middles
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(x[knots] - centres[:, None]))
        slopes = np.nan_to_num(
            np.diff(z[knots], axis=0) / np.diff(logs, axis=1), posinf=0, neginf=0
        )
        # Where the centre lies between two knots, the stretch hardly moves the draws.
        slopes *= np.diff(x[knots] > centres[:, None], axis=1) == 0
        spread = weights @ (middles * slopes) / (weights @ middles**2)
    result.stretch_to_mean[:, natural] = np.abs(weights @ slopes)
    result.stretch_to_spread[:, natural] = np.nan_to_num(np.abs(spread), nan=1)
    for row, coordinate in enumerate(target.natural):
        if target.is_discrete(coordinate.variable):
            correlation = 1.0
            if coordinate not in target.nearly_certain and x[0, row] < x[-1, row]:
                correlation = np.corrcoef(x[:, row], special.ndtri(places))[0, 1]
            result.shift[row], result.stretch_to_mean[:, row] = correlation, 0
            result.stretch_to_spread[:, row] = correlation**2
    return result._replace(stretch_to_spread=result.stretch_to_spread.clip(_LEAST, 1))
