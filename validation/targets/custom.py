"""A user's own exact answer, given as a map to standard normals."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from closedform import InputError

type Values = Mapping[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Whitening:
    """An exact answer for any target that you can map to independent standard normals.

    Parameters
    ----------
    function
        Takes a mapping from name to an array shaped (n, ...) and returns an array shaped
        (n, k) that is N(0, I) when the draws are right. It returns NaN outside the support.
    shapes
        The shape of one draw of each variable.
    inverse
        Maps (n, k) normals back to the variables. Only the kernel check needs it.
    dim
        The number of normals, k. By default, the number of entries in all the variables.

    Examples
    --------
    Neal's funnel: v is N(0, 9), and x given v is N(0, exp(v)).

    >>> def funnel(draws):
    ...     return np.column_stack([draws["v"] / 3, draws["x"] * np.exp(-draws["v"] / 2)])
    >>> exact = Whitening(funnel, shapes={"v": (), "x": ()})
    >>> exact.whiten({"v": np.array([0.0]), "x": np.array([2.0])})
    array([[0., 2.]])
    """

    function: Callable[[Values], ArrayLike]
    shapes: Mapping[str, tuple[int, ...]]
    inverse: Callable[[NDArray[np.float64]], Values] | None = None
    dim: int = 0

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"function must come first; got a {type(self.function).__name__}.")
        shapes = self.shapes.values() if isinstance(self.shapes, Mapping) else []
        if not shapes or not all(isinstance(shape, tuple | list) for shape in shapes):
            raise InputError(
                "shapes must map each variable's name to a tuple, such as {'v': (), 'x': (3,)}; "
                f"got {self.shapes!r:.80}."
            )
        object.__setattr__(self, "dim", self.dim or sum(map(math.prod, shapes)))

    def whiten(self, values: Values) -> NDArray[np.float64]:
        count = len(next(iter(values.values())))
        with np.errstate(all="ignore"):
            z = np.asarray(self.function(values), dtype=float)
        if z.shape[:1] != (count,) or z.size != count * self.dim:
            raise InputError(
                f"The whitening function must return an array shaped ({count}, {self.dim}) for "
                f"{count} draws; it returned {z.shape}. Put the draws on the first axis, and pass "
                "dim= if there are fewer normals than entries."
            )
        return z.reshape(count, -1)

    def unwhiten(self, z: NDArray[np.float64]) -> Values:
        if self.inverse is None:
            raise InputError("Exact draws need the inverse map: pass Whitening(..., inverse=).")
        return self.inverse(z)
