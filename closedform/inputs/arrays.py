"""Numbers, vectors and covariance matrices."""

import reprlib
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

# Wide enough for a matrix that was computed in single precision.
SYMMETRY_TOLERANCE = 1e-5


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


def locate(index: Sequence[int], columns: Sequence[str] | None = None) -> str:
    """Put the position of an entry into words, to follow its value in a message."""
    match [int(i) for i in index]:
        case []:
            return ""
        case [row]:
            return f" at position {row} (counting from 0)"
        case [row, column]:
            label = repr(columns[column]) if columns else column
            return f" in row {row} (counting from 0), column {label}"
        case position:
            return f" at position {tuple(position)}"


def real_array(value: Any, name: str) -> NDArray[Any]:
    """Return real numbers as an array of their own type, without a copy where possible."""
    if not _has_mixed_columns(value):
        return _real_entries(value, name)
    labels = column_labels(value)
    table = np.empty((len(value), len(labels)), order="F")
    for j, label in enumerate(labels):
        table[:, j] = _real_entries(value[label], f"Column {label!r} of {name}")
    return table


def column_labels(value: Any) -> Any:
    """Return the labels of a data frame's columns, and None for anything else."""
    if not hasattr(value, "columns"):
        return None
    # The `columns` of an Arrow table are the data themselves.
    return value.column_names if hasattr(type(value), "column_names") else value.columns


def _has_mixed_columns(value: Any) -> bool:
    """Say whether this is a data frame to convert one column at a time.

    Converted whole, its dates could silently become numbers, and its numbers Python objects.
    """
    labels = column_labels(value)
    if labels is None or len(set(labels)) < len(labels):
        return False
    types = set(getattr(value, "dtypes", [None]))
    return not all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in types)


def _real_entries(value: Any, name: str) -> NDArray[Any]:
    if np.ma.isMaskedArray(value) and np.ma.is_masked(value):
        raise InputError(
            f"{name} has masked entries, whose hidden values would be used. "
            "Drop those rows or fill them in."
        )
    if hasattr(value, "toarray"):
        raise InputError(f"{name} must be dense, got a sparse matrix. Pass {name}.toarray().")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} must be rectangular: give every row the same length.") from error
    except TypeError as error:
        raise InputError(f"{name} must be an array, got {type(value).__name__}: {error}") from error
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "mM":
        raise InputError(f"{name} holds dates or durations. Convert them to numbers, such as days.")
    entries = np.asarray(value, dtype=object)
    real = (Real, Decimal, np.bool_)
    if not all(issubclass(kind, real) for kind in set(map(type, entries.flat))):
        index, entry = next(
            item for item in np.ndenumerate(entries) if not isinstance(item[1], real)
        )
        raise InputError(
            f"{name} must hold real numbers, got {reprlib.repr(entry)}{locate(index)}. "
            "Convert such values to numbers, or leave them out."
        )
    return entries.astype(float)


def require_finite(array: NDArray[Any], name: str, columns: Sequence[str] | None = None) -> None:
    """Refuse NaN and infinity, saying where the first one is."""
    finite = np.isfinite(array)
    if not finite.all():
        index = tuple(np.argwhere(~finite)[0])
        count = finite.size - np.count_nonzero(finite)
        others = f", and {count - 1} more" if count > 1 else ""
        value = "NaN" if np.isnan(array[index]) else "an infinite value"
        raise InputError(
            f"{name} must be finite, got {value}{locate(index, columns)}{others}. "
            "Remove or replace missing and infinite values."
        )


def as_array(value: Any, name: str) -> Array:
    """Return real numbers in double precision. NaN and infinity are let through."""
    return real_array(value, name).astype(float, copy=False)


def as_finite(value: Any, name: str) -> Array:
    """Return finite real numbers in double precision."""
    array = as_array(value, name)
    require_finite(array, name)
    return array


def as_number(value: Any, name: str) -> float:
    """Return one finite number."""
    array = as_finite(value, name)
    if array.ndim:
        raise InputError(f"{name} must be one number, got an array of shape {array.shape}.")
    return float(array)


def as_positive(value: Any, name: str) -> float:
    """Return one finite number above zero."""
    number = as_number(value, name)
    if number <= 0:
        raise InputError(f"{name} must be positive, got {number:g}.")
    return number


def as_probability(value: Any, name: str) -> float:
    """Return one number strictly between 0 and 1."""
    number = as_number(value, name)
    if not 0 < number < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.95, got {number:g}.")
    return number


def as_count(value: Any, name: str, minimum: int = 1) -> int:
    """Return one whole number of at least `minimum`."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    return int(value)


def as_wishart_df(df: Any, size: int) -> float:
    """Return the degrees of freedom of a Wishart or inverse Wishart of a given size."""
    df = as_positive(df, "df")
    if df <= size - 1:
        raise InputError(
            f"df must be above d - 1 = {size - 1} for a proper distribution, got {df:g}."
        )
    return df


def as_vector(value: Any, name: str, length: int) -> Array:
    """Return a finite vector of the given length. One number stands for every entry."""
    array = as_finite(value, name)
    if array.shape not in {(), (length,)}:
        raise InputError(
            f"{name} must be one number or a vector of length {length}, got shape {array.shape}."
        )
    return np.broadcast_to(array, (length,))


def covariance_root(value: Any, name: str) -> Array:
    """Return the square root of a covariance given as a number, a diagonal or a matrix.

    A number or a diagonal gives standard deviations of the same shape. A matrix gives its lower
    Cholesky factor.
    """
    array = as_finite(value, name)
    if array.size == 0 or array.shape not in {(), array.shape[:1], array.shape[:1] * 2}:
        raise InputError(
            f"{name} must be a number, a vector of diagonal entries or a square matrix, "
            f"got shape {array.shape}."
        )
    diagonal = np.diagonal(array) if array.ndim == 2 else array
    if (diagonal <= 0).any():
        demand = "positive definite, so positive on its diagonal" if array.ndim else "positive"
        raise InputError(
            f"{name} must be {demand}, got {diagonal.min():g}. Give every variance a value above 0."
        )
    sd = np.asarray(np.sqrt(diagonal))
    if array.ndim < 2:
        return sd
    correlation = array / sd / sd[:, None]
    if np.abs(correlation - correlation.T).max() > SYMMETRY_TOLERANCE:
        raise InputError(
            f"{name} must be symmetric and positive definite, but differs from its transpose. "
            "If it is a Cholesky factor L, pass L @ L.T."
        )
    try:
        factor = np.linalg.cholesky(array / 2 + array.T / 2).astype(float, copy=False)
        # Rounding lets a singular matrix through with a pivot that is pure noise.
        if (np.diagonal(factor) / sd).min() ** 2 > 4 * len(sd) * np.finfo(float).eps:
            return factor
    except np.linalg.LinAlgError:
        pass
    raise InputError(
        f"{name} must be positive definite, but scaled to a unit diagonal its smallest eigenvalue "
        f"is {np.linalg.eigvalsh(correlation)[0]:.3g}. Weaken the correlations or enlarge the "
        "diagonal."
    )


def cholesky_factor(value: Any, name: str, size: int | None = None) -> Array:
    """Return the lower Cholesky factor of a number times I, a diagonal or a matrix."""
    root = covariance_root(value, name)
    if root.ndim == 0:
        return root * np.eye(size or 1)
    if size is not None and len(root) != size:
        raise InputError(f"{name} must be {size} by {size}, got shape {root.shape}.")
    return root if root.ndim == 2 else np.diag(root)
