"""The data and priors of the count models, matched by label."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from closedform.inputs.arrays import Array, InputError, as_finite, locate
from closedform.inputs.names import (
    Columns,
    names_of,
    reordered,
    require_same_rows,
    require_unambiguous,
    row_labels,
)


def _require(valid: NDArray[np.bool_], array: Array, demand: str) -> None:
    if not valid.all():
        index = tuple(np.argwhere(~valid)[0])
        raise InputError(f"{demand}, got {array[index]:.15g}{locate(index)}.")


def as_counts(value: Any, name: str) -> Array:
    """Return whole numbers of at least zero."""
    array = as_finite(value, name)
    whole = (array >= 0) & (array == np.floor(array))
    _require(whole, array, f"{name} must hold whole numbers of at least 0")
    return array


def as_positives(value: Any, name: str) -> Array:
    """Return finite numbers above zero."""
    array = as_finite(value, name)
    _require(array > 0, array, f"{name} must be positive")
    return array


class Arms(NamedTuple):
    """The shape of a count model's parameter, () or (k,), and the labels of its entries."""

    shape: tuple[int, ...]
    columns: Columns = None

    @classmethod
    def of(cls, counts: Any, name: str, pooled: bool = False) -> "Arms":
        """One arm for each entry of a vector or column of a table, or one in all if `pooled`."""
        shape = as_finite(counts, name).shape
        if pooled or not shape:
            return cls(())
        if not shape[-1]:
            raise InputError(f"{name} is empty. Give a count, if only 0, for each entry.")
        return cls(shape[-1:], names_of(counts, name))

    def _matched(self, value: Any, name: str) -> Array:
        if self.shape and (hasattr(value, "columns") or row_labels(value) is not None):
            require_unambiguous(names_of(value, name), self.columns, name)
        return as_finite(reordered(value, self.columns, name), name)

    def each(self, value: Any, name: str) -> Array:
        """Read one number for each arm, or one for them all."""
        return _spread(self._matched(value, name), self.shape, name)

    def prior(self, value: Any, name: str) -> Array:
        """Read a prior's positive parameter."""
        return as_positives(self.each(value, name), name)

    def counts(self, value: Any, name: str) -> Array:
        """Read one count for each arm, or rows of them."""
        array = as_counts(self._matched(value, name), name)
        if self.shape not in (array.shape, array.shape[1:]):
            wanted = "one number or a vector"
            if self.shape:
                wanted = f"a vector of length {self.shape[0]}, or a table with such rows"
            raise InputError(f"{name} must be {wanted}, got shape {array.shape}.")
        return array

    def total(self, array: Array) -> Array:
        """Sum over the rows, if there are any."""
        return array.reshape(-1, *self.shape).sum(axis=0)

    def binomial(self, successes: Any, trials: Any) -> tuple[Array, Array]:
        """Read successes and trials, in one shape."""
        hits, sizes = self._paired(successes, trials, "successes", "trials")
        _require(hits <= as_counts(sizes, "trials"), hits, "successes must not exceed trials")
        return hits, sizes

    def poisson(self, counts: Any, exposure: Any) -> tuple[Array, Array]:
        """Read counts and exposures, in one shape."""
        events, sizes = self._paired(counts, exposure, "counts", "exposure")
        _require(sizes >= 0, sizes, "exposure must be at least 0")
        _require((sizes > 0) | (events == 0), events, "counts must be 0 where exposure is 0")
        return events, sizes

    def _paired(self, counts: Any, sizes: Any, name: str, other: str) -> tuple[Array, Array]:
        array, beside = self.counts(counts, name), self._matched(sizes, other)
        if array.ndim == beside.ndim > len(self.shape):
            require_same_rows(row_labels(sizes), row_labels(counts), other, name)
        if beside.shape == self.shape:
            return array, np.broadcast_to(beside, array.shape)
        return array, _spread(beside, array.shape, other)


def categories_of(counts: Any) -> Arms:
    """Return the categories of multinomial counts."""
    arms = Arms.of(counts, "counts")
    if arms.shape < (2,):
        raise InputError("counts must hold one count for each of two or more categories.")
    return arms


def _spread(array: Array, shape: tuple[int, ...], name: str) -> Array:
    if array.shape not in {(), shape}:
        alternative = f" or have shape {shape}" if shape else ""
        raise InputError(f"{name} must be one number{alternative}, got shape {array.shape}.")
    return np.broadcast_to(array, shape)
