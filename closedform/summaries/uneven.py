"""QR factorisation of rows whose sizes differ by many orders of magnitude."""

import numpy as np

from closedform.inputs import Array
from closedform.triangular import padded, stack, upper_factor

# Rows within this many powers of two of each other are factorised together.
_BAND = 6


def factor_by_size(rows: Array, start: Array | None = None) -> Array:
    """Return the square upper factor of [X t], keeping the digits of the light rows.

    LAPACK does not pivot on rows. So it gets rows of like size, and `stack`, which does, joins
    the results. `start` is the upper factor of earlier rows.
    """
    factor = padded(rows[:0] if start is None else start)
    sizes = np.abs(rows[:, :-1])
    units = sizes.max(axis=0, initial=np.finfo(float).tiny)
    # Measured by its columns' largest entries, a row's size does not depend on their units.
    bands = -np.frexp((sizes / units).max(axis=1))[1] // _BAND
    for band in np.unique(bands):
        factor = stack(factor, upper_factor(rows[bands == band]))
    return factor
