"""Reduce a tall table, a block of rows at a time, to its mean and the factor of its scatter.

Both routes factorise [1, X - origin, t - origin] for an origin near the mean. The first row of
that triangle takes up what is left of the mean, and the rest is the factor of the scatter.
Forming the Gram matrix is several times faster than QR but squares the condition number, so
its result is kept only when the condition number turns out small.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from closedform.inputs import Array, InputError, Rows
from closedform.triangular import padded, smallest_singular_value, solve, stack, upper_factor

_BLOCK_ENTRIES = 2**16
_FOLD = 64
_SAMPLE_ROWS = 1000
_FEW_ROWS = 100
# BLAS reaches its full speed on a Gram matrix with this many rows at a time.
_GRAM_ROWS = 256
# Below this many entries QR takes about a millisecond, and there is nothing to gain.
_GRAM_ENTRIES = 50_000
# With unit columns, the Gram matrix loses a factor 1 / value² of precision: at most 400.
_SMALLEST_SINGULAR_VALUE = 0.05


class Reduction(NamedTuple):
    """The mean, as the unrounded sum origin + offset, and the upper factor of the scatter."""

    origin: Array
    offset: Array
    factor: Array


def reduce_rows(X: Rows, t: Rows | None = None) -> Reduction:
    """Summarise the columns of X, followed by that of t if there is one."""
    parts = [X.values] if t is None else [X.values, t.values]
    count, width = X.count, sum(part.shape[1] for part in parts)
    if count == 0:
        return Reduction(np.zeros(width), np.zeros(width), np.zeros((width, width)))
    with np.errstate(all="ignore"):
        # A wide table's sample is too short to fit a slope to, and a few rows place the origin.
        step = max(1, count // (_SAMPLE_ROWS if 4 * width < _SAMPLE_ROWS else _FEW_ROWS))
        sample = np.hstack([part[::step] for part in parts], dtype=float)
        # Measured from a row, so that the origin of a constant column is exactly that constant.
        origin = sample[0] + (sample - sample[0]).mean(axis=0)
        worth_trying = count * width >= _GRAM_ENTRIES and count > width
        result = (worth_trying and _by_gram(parts, origin, sample)) or _by_qr(parts, origin)
    # A NaN or infinity spreads to the result, which saves a pass over the data to look for one.
    if not all(np.isfinite(part).all() for part in result):
        X.finite()
        raise InputError(f"Sums over {X.name} overflow double precision. Use larger units.")
    return result


def _blocks(values: Array, origin: Array, fewest_rows: int) -> Iterator[tuple[slice, Array]]:
    """Yield the rows minus the origin, in blocks that stay in the processor's cache."""
    count, width = values.shape
    size = _FOLD * math.ceil(max(_BLOCK_ENTRIES // width, fewest_rows) / _FOLD)
    buffer = np.empty_like(values[:size], dtype=float)
    # NumPy is slow to broadcast a short row, so rows that lie end to end are taken many at once.
    folded = np.tile(origin, _FOLD) if count >= size else origin
    for start in range(0, count, size):
        rows = values[start : start + size]
        block = buffer[: len(rows)]
        if len(rows) == size and rows.flags.c_contiguous:
            np.subtract(rows.reshape(-1, len(folded)), folded, out=block.reshape(-1, len(folded)))
        else:
            np.subtract(rows, origin, out=block)
        yield slice(start, start + size), block


def _by_qr(parts: list[Array], origin: Array) -> Reduction:
    count, width = parts[0].shape
    sums = np.zeros(len(origin))
    factor = None
    # Stacking two triangles costs as much as factorising about `width` rows.
    for rows, block in _blocks(parts[0], origin[:width], 8 * width):
        table = np.ones((len(block), 1 + len(origin)), order="F")
        table[:, 1 : 1 + width] = block
        for target in parts[1:]:
            table[:, -1:] = target[rows] - origin[width:]
        sums += table[:, 1:].sum(axis=0)
        factor = upper_factor(table) if factor is None else stack(factor, upper_factor(table))
    assert factor is not None
    return Reduction(origin, sums / count, padded(factor[1:, 1:]))


def _by_gram(parts: list[Array], origin: Array, sample: Array) -> Reduction | None:
    """Return None if the Gram matrix has lost digits that QR would keep."""
    X, *targets = parts
    count, width = X.shape
    # The residual sum of squares of a good fit would cancel. So the sums are taken over the
    # residuals of a rough fit, which is added back to the factor afterwards.
    slope = np.zeros(width)
    if targets and len(sample) > 4 * width and count > 20 * len(sample):
        slope = _rough_slope(sample - origin)
    gram = np.zeros((width + 1, width + 1), order="F")
    sums = _accumulate(parts, origin, slope, gram)
    constant = np.flatnonzero(np.diagonal(gram) == 0)
    upper = _safe_cholesky(gram, origin[:width])
    if upper is None:
        return None
    factor = np.zeros((len(origin),) * 2, order="F")
    factor[:width, :width] = upper[1:, 1:]
    factor[constant - 1, constant - 1] = 0.0
    offset = sums[0, 1:-1] / count
    if not targets:
        return Reduction(origin, offset, factor)
    for is_last in (False, True):
        explained, total = solve(upper.T, sums[1, :-1], lower=True), sums[1, -1]
        residual = total - explained @ explained
        if residual > total / 10 and 1e-200 < total < 1e200:
            factor[:width, -1] = explained[1:] + factor[:width, :width] @ slope
            factor[-1, -1] = np.sqrt(residual)
            return Reduction(origin, np.append(offset, sums[1, 0] / count + offset @ slope), factor)
        if not is_last:
            slope = slope + solve(upper, explained)[1:]
            sums = _accumulate(parts, origin, slope)
    return None


def _accumulate(
    parts: list[Array], origin: Array, slope: Array, gram: Array | None = None
) -> Array:
    """Return [1, r]ᵀ [1, X, r] for the residuals r. Fill `gram`, if given, with [1, X]ᵀ [1, X].

    Only the upper triangle of `gram` is complete.
    """
    X, *targets = parts
    count, width = X.shape
    sums = np.zeros((2, width + 2))
    square = np.zeros((width, width), order="F")
    ones = np.ones(0)
    for rows, block in _blocks(X, origin[:width], _FOLD if gram is None else _GRAM_ROWS):
        if len(ones) != len(block):
            ones = np.ones(len(block))
        if gram is not None:
            by_rows = block.flags.c_contiguous
            stored = block.T if by_rows else block
            square = blas.dsyrk(1.0, stored, 1.0, square, trans=not by_rows, overwrite_c=True)
            sums[0, 1:-1] += ones @ block
        for target in targets:
            residual = target[rows, 0] - origin[width:] - block @ slope
            sums[1, 0] += residual @ ones
            sums[1, 1:-1] += residual @ block
            sums[1, -1] += residual @ residual
    if gram is not None:
        gram[0, 0], gram[1:, 1:] = count, square
        gram[0, 1:] = gram[1:, 0] = sums[0, 1:-1]
    return sums


def _rough_slope(centred: Array) -> Array:
    """Fit the last column to the others. Any answer is valid; a good one saves a pass."""
    scale = np.abs(centred[:, :-1]).max(axis=0)
    scale[scale == 0] = np.inf
    X = centred[:, :-1] / scale
    _, slope, failed = lapack.dposv(X.T @ X + np.diag(np.isinf(scale)), X.T @ centred[:, -1])
    return np.zeros(len(scale)) if failed else slope / scale


def _safe_cholesky(gram: Array, origin: Array) -> Array | None:
    """Factorise a well-conditioned Gram matrix in place. A constant column gets a pivot of 1."""
    squares = np.diagonal(gram).copy()
    # Away from zero, a difference cannot be so small that its square underflows.
    constant = 1 + np.flatnonzero((squares[1:] == 0) & (np.abs(origin) > 1e-100))
    squares[constant] = 1.0
    if not ((squares > 1e-200) & (squares < 1e200)).all():
        return None
    gram[constant, constant] = 1.0
    upper, failed = lapack.dpotrf(gram, overwrite_a=True)
    if failed or smallest_singular_value(upper, np.sqrt(squares)) < _SMALLEST_SINGULAR_VALUE:
        return None
    return upper
