"""Basis functions, which turn inputs into the design matrix of a linear regression."""

from typing import Any

import numpy as np

from closedform.inputs import Array, InputError, as_count, as_number, as_positive, read_rows


def polynomial_basis(x: Any, degree: int, *, loc: float = 0.0, scale: float = 1.0) -> Array:
    """Return the powers 0 to `degree` of ``(x - loc) / scale``, one in each column.

    Parameters
    ----------
    x : array_like, shape (N,)
    degree : int
    loc, scale : float, optional
        Use the same values for new inputs. They change what a prior on the weights means.

    Examples
    --------
    >>> polynomial_basis([1990, 2020], 2, loc=2000, scale=10)
    array([[ 1., -1.,  1.],
           [ 1.,  2.,  4.]])
    """
    values = read_rows(x, "x").finite().astype(float)
    if values.shape[1] != 1:
        raise InputError(f"x must be a vector, got shape {values.shape}. Pass one column.")
    powers = np.arange(as_count(degree, "degree", minimum=0) + 1)
    scaled = (values - as_number(loc, "loc")) / as_positive(scale, "scale")
    # NumPy is many times slower to raise a negative number to a power.
    basis = np.abs(scaled) ** powers
    basis[:, 1::2] *= np.sign(scaled)
    return basis


def radial_basis(x: Any, centers: Any, *, width: float) -> Array:
    """Return the bump ``exp(-|x - center|² / (2 width²))`` of each center, one in each column.

    Parameters
    ----------
    x : array_like or DataFrame, shape (N,) or (N, d)
    centers : array_like or DataFrame, shape (p,) or (p, d)
    width : float
        The standard deviation of each bump.

    Examples
    --------
    >>> radial_basis([0, 1], [0, 1, 2], width=1).round(3)
    array([[1.   , 0.607, 0.135],
           [0.607, 1.   , 0.607]])
    """
    sites = read_rows(centers, "centers")
    rows = read_rows(x, "x", width=sites.width, columns=sites.columns)
    width = as_positive(width, "width")
    squared = np.zeros((rows.count, sites.count))
    for coordinate, site in zip(rows.finite().T, sites.finite().T, strict=True):
        squared += (np.subtract.outer(coordinate.astype(float), site.astype(float)) / width) ** 2
    return np.exp(-squared / 2)
