"""Triangular square roots. The package works on these and never on a matrix's square."""

from functools import lru_cache

import numpy as np
from scipy.linalg import blas, lapack

from closedform.inputs import Array

# What a factorisation may lose of a column's length.
FACTOR_NOISE = 1e-13
_PANEL = 16
_PIVOT_GROWTH = 1000


def norms(matrix: Array) -> Array:
    """Return the length of each column, even where its square would overflow or underflow."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    extreme = ~((lengths > 1e-140) & (lengths < 1e140))
    if extreme.any():
        lengths[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
    return lengths


def log_det(triangle: Array) -> float:
    """Return the log determinant of a triangle with a positive diagonal."""
    return float(np.log(np.diagonal(triangle)).sum())


def solve(
    triangle: Array,
    right: Array,
    *,
    lower: bool = False,
    overwrite: bool = False,
    right_is_lower: bool = False,
) -> Array:
    """Solve ``triangle @ x = right`` for a vector or for the columns of a matrix.

    Many systems can be stacked along further axes: shapes (d, d, ...) and (d, k, ...). There,
    `right_is_lower` skips the zeros of a right side that is lower triangular too.
    """
    if triangle.ndim > 2:
        order = slice(None, None, 1 if lower else -1)
        return _substitute(triangle[order, order], right[order], right_is_lower)[order]
    if right.size == 0:
        return np.zeros(right.shape)
    flipped = not triangle.flags.f_contiguous
    stored, lower = (triangle.T, not lower) if flipped else (triangle, lower)
    if right.ndim == 1:
        return blas.dtrsv(stored, right, lower=lower, trans=flipped)
    # Solved as xᵀ triangleᵀ = rightᵀ, so that BLAS runs along the many columns without a copy.
    rows = right.reshape(len(right), -1).T
    solved = blas.dtrsm(
        1.0, stored, rows, side=1, lower=lower, trans_a=not flipped, overwrite_b=overwrite
    )
    return solved.T.reshape(right.shape)


def _substitute(lower: Array, right: Array, right_is_lower: bool) -> Array:
    """Forward substitution, a row of every system at a time. LAPACK would loop over systems."""
    x = np.zeros(right.shape[:2] + np.broadcast_shapes(lower.shape[2:], right.shape[2:]))
    for i in range(len(lower)):
        columns = slice(i + 1 if right_is_lower else None)
        known = np.einsum("k...,kj...->j...", lower[i, :i], x[:i, columns])
        np.divide(right[i, columns] - known, lower[i, i], out=x[i, columns])
    return x


def upper_factor(rows: Array) -> Array:
    """Return R of the QR factorisation: upper triangular, with RᵀR = rowsᵀ rows."""
    size = min(rows.shape)
    if size == 0:
        return np.zeros((0, rows.shape[1]))
    packed, _, _ = lapack.dgeqrt(min(size, 2 * _PANEL), rows)
    return _with_positive_diagonal(np.triu(packed[:size]))


def padded(factor: Array) -> Array:
    """Complete a factor that has fewer rows than columns with rows of zeros."""
    square = np.zeros((factor.shape[1],) * 2, order="F")
    square[: len(factor)] = factor
    return square


def stack(first: Array, second: Array) -> Array:
    """Return the square R with RᵀR = firstᵀ first + secondᵀ second, for two upper factors."""
    top, bottom = padded(first), np.array(second, order="F")
    count, size = bottom.shape
    if count == 0:
        return top
    # A reflection keeps the digits of the lighter rows only if the heaviest is its pivot.
    heavy = np.flatnonzero(np.abs(np.diagonal(bottom)) > np.abs(np.diagonal(top)[:count]))
    top[heavy], bottom[heavy] = bottom[heavy], top[heavy]
    pivots = np.abs(np.diagonal(top))
    upper, *_ = lapack.dtpqrt(count, min(size, _PANEL), top, bottom, overwrite_a=1, overwrite_b=1)
    # LAPACK cannot pivot. A pivot that has grown this much met a heavier row on the way.
    if (np.abs(np.diagonal(upper)) > _PIVOT_GROWTH * pivots)[:-1].any():
        upper = _stack_with_pivoting(padded(first), np.array(second))
    return _with_positive_diagonal(upper)


def _stack_with_pivoting(top: Array, bottom: Array) -> Array:
    for j in range(len(top)):
        pivot, rows = top[j, j:], bottom[: j + 1, j:]
        heaviest = np.argmax(np.abs(rows[:, 0]))
        if abs(rows[heaviest, 0]) > abs(pivot[0]):
            pivot[:], rows[heaviest] = rows[heaviest], pivot.copy()
        pivot[0], reflector, weight = lapack.dlarfg(len(rows) + 1, pivot[0], rows[:, 0].copy())
        change = weight * (pivot[1:] + reflector @ rows[:, 1:])
        pivot[1:] -= change
        rows[:, 1:] -= np.outer(reflector, change)
    return top


def smallest_singular_value(upper: Array, units: Array | float = 1.0) -> float:
    """Estimate the smallest singular value of ``upper / units`` from above."""
    vector = _generic_vector(len(upper))
    with np.errstate(all="ignore"):
        for _ in range(3):
            vector = solve(upper.T, vector / blas.dnrm2(vector) * units, lower=True)
            vector = solve(upper, vector / blas.dnrm2(vector)) * units
    growth = blas.dnrm2(vector)
    return 1 / growth if growth > 0 else 0.0


@lru_cache(maxsize=16)
def _generic_vector(size: int) -> Array:
    return np.random.default_rng(0).standard_normal(size)


def dependent_columns(upper: Array, noise: Array) -> list[int]:
    """Return columns of which a combination is lost in `noise`, the rounding of each column."""
    if not noise.all():
        return [int(np.argmin(noise))]
    scaled = upper / noise
    if smallest_singular_value(scaled) > 1:
        return []
    combination = np.abs(np.linalg.svd(scaled)[2][-1])
    return np.flatnonzero(combination > 1e-6 * combination.max()).tolist()


def _with_positive_diagonal(upper: Array) -> Array:
    upper *= np.copysign(1.0, np.diagonal(upper))[:, None]
    upper += 0.0  # Turns -0.0 into 0.0.
    return upper
