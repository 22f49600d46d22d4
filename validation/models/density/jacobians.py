"""Determinants and inverses of a batch of Jacobians, whatever the units of their rows."""

import numpy as np


def signed_log_determinants(jacobians: np.ndarray) -> np.ndarray:
    """Two rows: the signs, and the logs of the sizes."""
    balanced, sizes = _balanced(jacobians)
    sign, log_size = np.linalg.slogdet(balanced)
    return np.stack(np.broadcast_arrays(sign, log_size + np.log(sizes).sum(axis=(1, 2))))


def inverses(jacobians: np.ndarray) -> np.ndarray:
    """NaN where a matrix is singular."""
    balanced, sizes = _balanced(jacobians)
    regular = np.isfinite(np.linalg.slogdet(balanced).logabsdet)
    inverse = np.full_like(balanced, np.nan)
    inverse[regular] = np.linalg.inv(balanced[regular])
    return inverse / sizes.mT


def _balanced(jacobians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row over its size, or units would mislead the choice of pivots; and those sizes."""
    sizes = np.abs(jacobians).max(axis=-1, keepdims=True)
    balanced = jacobians / sizes
    # Under elementwise transforms they are now all alike, and one factorisation serves.
    return balanced[:1] if (balanced == balanced[:1]).all() else balanced, sizes
