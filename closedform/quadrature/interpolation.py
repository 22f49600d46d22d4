"""Local polynomials through equally spaced values. A position counts steps from the first.

Unlike a spline, a local polynomial cannot carry a wild value in a far corner into the rest.
"""

import math

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy import sparse, special

from closedform.inputs import Array

_POINTS = 10
_OFFSETS = np.arange(_POINTS) - (_POINTS - 1) / 2
# Column i holds the coefficients of the Lagrange polynomial that is 1 at point i.
_BASIS = np.transpose(
    [
        polynomial.polyfromroots(others := np.delete(_OFFSETS, i)) / np.prod(_OFFSETS[i] - others)
        for i in range(_POINTS)
    ]
)
_NEXT_TERM = abs(np.prod(_OFFSETS)) / math.factorial(_POINTS)
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(6)
# Lower logs would underflow.
_FLOOR = -600.0


def stencil(positions: Array, length: int) -> tuple[NDArray[np.intp], Array]:
    """Return the points around each position, and their weights. Both are shaped (n, points)."""
    first = _first_point(positions, length)
    powers = np.vander(positions - first + _OFFSETS[0], _POINTS, increasing=True)
    return first[:, None] + np.arange(_POINTS), powers @ _BASIS


def combine(points: NDArray[np.intp], weights: Array, rows: Array) -> Array:
    """Return the weighted sums of `rows`, without the memory that picking them would take."""
    starts = np.arange(len(points) + 1) * points.shape[1]
    shape = len(points), len(rows)
    return sparse.csr_array((weights.ravel(), points.ravel(), starts), shape) @ rows


def evaluate(lines: Array, positions: Array) -> Array:
    """Interpolate each line, or one for all, at its own position."""
    points, weights = stencil(positions, lines.shape[1])
    return np.vecdot(np.take_along_axis(lines, points, axis=1), weights)


def slopes(line: Array) -> Array:
    """Return the derivative at each point."""
    first = _first_point(np.arange(len(line), dtype=float), len(line))
    near = line[first[:, None] + np.arange(_POINTS)] - line[:, None]
    series = polynomial.polyder(_BASIS @ near.T)
    return polynomial.polyval(np.arange(len(line)) - first + _OFFSETS[0], series, tensor=False)


def errors(table: Array, axis: int) -> Array:
    """Estimate the error of interpolating along an axis, at each point, by the next term."""
    terms = np.abs(np.diff(table, _POINTS, axis=axis)) * _NEXT_TERM
    return terms.take(np.arange(table.shape[axis]) - _POINTS // 2, axis=axis, mode="clip")


def invert(lines: Array, values: Array) -> Array:
    """Return where each increasing line, or one for all, takes its own value."""
    length = lines.shape[1]
    cell = (np.count_nonzero(lines <= values[:, None], axis=1) - 1).clip(0, length - 2)
    first = _first_point(cell + 0.5, length)
    series = _BASIS @ np.take_along_axis(lines, first[:, None] + np.arange(_POINTS), axis=1).T
    derivative, start = polynomial.polyder(series), cell - first + _OFFSETS[0]
    x = start + 0.5
    for _ in range(5):
        miss = polynomial.polyval(x, series, tensor=False) - values
        slope = np.maximum(polynomial.polyval(x, derivative, tensor=False), 1e-12)
        x = (x - miss / slope).clip(start, start + 1)
    return cell + x - start


def normal_scores(log_density: Array) -> Array:
    """Return the normal score of every point, with the last axis as the density's variable.

    Each tail is summed from its own end, so a tiny one keeps its relative accuracy.
    """
    length = log_density.shape[-1]
    within = stencil((np.arange(length - 1) + (1 + _GAUSS_NODES[:, None]) / 2).ravel(), length)
    parts = np.array_split(log_density.reshape(-1, length), log_density.size // 2**15 + 1)
    return np.vstack([_scores(part.T, within).T for part in parts]).reshape(log_density.shape)


def _scores(lines: Array, within: tuple[NDArray[np.intp], Array]) -> Array:
    lines = np.maximum(lines - lines.max(axis=0), _FLOOR, order="C")
    inside = combine(*within, lines).reshape(len(_GAUSS_NODES), len(lines) - 1, -1)
    # Beside a cliff the polynomial swings, and must not make up mass.
    np.minimum(inside, np.maximum(lines[1:], lines[:-1]) + 1, out=inside)
    cells = np.tensordot(_GAUSS_WEIGHTS / 2, np.exp(inside, out=inside), axes=1)
    below = np.vstack([mass_beyond(lines[0], lines[1]), cells]).cumsum(axis=0)
    above = np.vstack([mass_beyond(lines[-1], lines[-2]), cells[::-1]]).cumsum(axis=0)[::-1]
    scores = special.ndtri(np.minimum(below, above) / (below + above))
    return np.where(below < above, scores, -scores)


def mass_beyond(edge: Array, beside: Array) -> Array:
    """Return the mass past the last point, if the log density goes on falling as it does there."""
    return np.exp(edge) / np.maximum(beside - edge, 0.01)


def _first_point(positions: Array, length: int) -> NDArray[np.intp]:
    return (np.floor(positions).astype(np.intp) - _POINTS // 2 + 1).clip(0, length - _POINTS)
