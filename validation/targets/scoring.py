"""Map aligned draws to scores, and measure how faithfully the scores reflect them."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from validation.draws import Arrays, Draws, moves, normalised_weights, pieces, pooled, select
from validation.statistics.repeats import Repeats, find_repeats
from validation.statistics.scores import Scores
from validation.targets.rounding import blurred, relative_precision
from validation.targets.target import Target

_PROBE_DRAWS = 128
_SHRINK = 0.01
_LEVELS = (np.arange(2000) + 0.5) / 2000


def to_scores(draws: Draws, target: Target) -> tuple[Scores, Repeats]:
    values = pooled(draws)
    z = np.empty((len(target.coordinates), math.prod(draws.run_shape)), np.float32)
    for piece in pieces(values):
        z[:, piece] = _score_piece(select(values, piece), target)
    rounding = _rounding_errors(draws, target)
    scores = Scores(
        z=z.reshape(-1, *draws.run_shape),
        natural=len(target.natural),
        blocks=target.block_slices,
        kind=draws.kind,
        weights=normalised_weights(draws),
        rounding=float(rounding.max()),
    )
    repeats = _repeats(draws, target, scores)
    # Rounding alone makes draws equal about this often, and such ties carry no dependence.
    by_chance = scores.size * np.prod(np.minimum(0.6 * rounding[scores.unrelated], 1))
    copies = 0 if repeats.copies is None else repeats.copies.mean()
    resampled = copies > 2 * by_chance + 0.01 / len(scores.z)
    return replace(scores, copies=repeats.copies if resampled else None), repeats


def _score_piece(values: Arrays, target: Target) -> NDArray[np.floating]:
    """Scores shaped (coordinate, draw). A draw that repeats the one before is not scored again."""
    if target.may_randomise or (moved := moves(values)).all():
        return target.scores(values).T
    z = target.scores(select(values, moved)).astype(np.float32)
    return z.T.take(moved.cumsum() - 1, axis=1)


def _repeats(draws: Draws, target: Target, scores: Scores) -> Repeats:
    arrays = list(draws.values.values())
    if target.all_discrete:
        return Repeats()  # discrete draws repeat by chance
    if not target.is_discrete(target.coordinates[0].variable):
        # Draws that were rounded onto the edge of the support are told apart by their scores.
        arrays.append(scores.z[0])
    if scores.weights is not None:
        places = np.arange(1, scores.size + 1).reshape(scores.weights.shape)
        arrays.append(np.where(scores.weights == 0, places, 0))
    return find_repeats(arrays, adjacent=scores.kind == "independent")


def _probe(draws: Draws) -> slice:
    return slice(None, None, max(1, math.prod(draws.run_shape) // _PROBE_DRAWS))


def _rounding_errors(draws: Draws, target: Target) -> NDArray[np.float64]:
    """For each coordinate, how far the rounding of the stored draws typically moves its score."""
    probe = _probe(draws)
    values = {name: array[probe] for name, array in pooled(draws).items()}
    moved = {
        name: blurred(array, 0 if target.is_discrete(name) else relative_precision(array))
        for name, array in values.items()
    }
    inside = np.logical_and.reduce(list(target.in_support(moved).values()))
    if not inside.any():
        return np.zeros(len(target.coordinates))
    before = target.scores(select(values, inside))
    change = np.abs(target.scores(select(moved, inside)) - before)
    # A diverged draw is coarsely stored too, but rounding did not put it where it is.
    return np.quantile(np.where(np.abs(before) < 10 + 1000 * change, change, 0), 0.75, axis=0)


def sensitivities(draws: Draws, target: Target, scores: Scores) -> NDArray[np.float64]:
    """How much of an error of location (row 0) or scale (row 1) reaches each coordinate's score.

    Heavy tails are pulled in by the map to normals, and a discrete value's score is partly
    random. Either makes a fault look smaller than it is.
    """
    result = np.ones((2, len(scores.z)))
    if not target.natural:
        return result
    sample = select(pooled(draws), _probe(draws))
    shrunk = {
        name: x if target.is_discrete(name) else x - _SHRINK * (x - np.median(x, axis=0))
        for name, x in sample.items()
    }
    before, after = (target.natural_scores(x).std(axis=0) + 1e-30 for x in (sample, shrunk))
    result[1, : scores.natural] = np.log(after / before) / np.log1p(-_SHRINK)
    for row, coordinate in enumerate(target.natural):
        if target.is_discrete(coordinate.variable):
            x = target.marginal(coordinate).quantile(_LEVELS)
            correlation = np.corrcoef(x, special.ndtri(_LEVELS))[0, 1] if x.std() else 0.0
            result[:, row] = correlation, correlation**2
    return result.clip(0.05, 1)
