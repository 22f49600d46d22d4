"""How finely draws were stored. Single precision or six printed digits can blur a posterior."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_SAMPLE = 128
# So few round values are a stuck chain's starting points, not a sign of rounding.
_FEW_VALUES = 16
_MOST_PRINTED_DIGITS = 9


def relative_precision(x: NDArray[np.floating]) -> NDArray[np.float64]:
    """For each entry of n draws, the largest relative error of storage, judged by the digits."""
    sample = np.abs(x[:: max(1, len(x) // _SAMPLE)].astype(float))
    sample = np.where((sample > 1e-30) & (sample < 1e30), sample, 1.0)
    if x.dtype.kind == "f" and x.dtype.itemsize < 8:
        precision = np.full(x.shape[1:], float(np.finfo(x.dtype).eps) / 2)
    else:
        precision = np.where((sample == sample.astype(np.float32)).all(axis=0), 2.0**-24, 2.0**-53)
    printed = (sample[1:] != sample[:-1]).sum(axis=0) > _FEW_VALUES
    mantissas = sample / 10 ** np.floor(np.log10(sample))
    for digits in range(_MOST_PRINTED_DIGITS, 0, -1):
        printed &= (np.abs(mantissas - mantissas.round(digits - 1)) < 1e-13).all(axis=0)
        if not printed.any():
            break
        precision = np.where(printed, 0.5 * 10.0 ** (1 - digits) / mantissas.min(axis=0), precision)
    return precision


def grid_step(x: NDArray[np.floating]) -> NDArray[np.float64]:
    """For each entry of n draws, the step of their decimals: negligible if unrounded."""
    gaps = np.diff(np.sort(x, axis=0), axis=0)
    step = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    return np.where((gaps > 0).sum(axis=0) > _FEW_VALUES, step, 0.0)


def blurred(x: NDArray[np.floating], precision: ArrayLike, pattern: int = 1) -> NDArray[np.float64]:
    """`x` with errors as large as rounding's. Equal entries stay equal, which keeps symmetry."""
    x = x.astype(float)
    return x * (1 + np.sin(pattern * 1e9 * np.frexp(x)[0]) * precision)
