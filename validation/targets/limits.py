"""The largest runs that are compared."""

from closedform import InputError
from validation.targets.target import Target

MAX_DIMENSIONS = 5_000
MAX_VALUES = 500_000_000


def require_comparable_size(target: Target, size: int) -> None:
    """Refuse a run of `size` draws that is too large to compare."""
    dim = target.dim
    if dim > MAX_DIMENSIONS or dim * size > MAX_VALUES:
        raise InputError(
            f"{size:,} draws of {dim:,} dimensions are past the limits of {MAX_DIMENSIONS:,} "
            f"dimensions and {MAX_VALUES:,} values. Thin the draws, or pass var_names=."
        )
