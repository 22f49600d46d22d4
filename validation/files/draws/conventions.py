"""What all formats of draws have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from closedform import InputError

type Choose = Callable[[Sequence[str]], list[str]]
"""Given the names in a file, says which to load. The rest cost no memory and raise no error."""

DIVERGENCE_NAMES = ("diverging", "divergent", "divergent__")
WEIGHT_NAMES = ("log_weights", "log_weight", ".log_weight")


def require_numbers(dtype: DTypeLike, name: str, path: Path) -> None:
    """Refuse text, complex numbers and Python objects, before they are loaded."""
    if np.dtype(dtype).kind not in "biuf":
        raise InputError(
            f"{path}: expected real numbers in {name!r}, but its type is {np.dtype(dtype)}. "
            "Save it as an array of floats. Pickled objects are never loaded."
        )
