"""How finely draws were stored. Single precision or six printed digits can blur a posterior."""

import numpy as np
from numpy.typing import NDArray

_SAMPLE = 256


def relative_precision(x: NDArray[np.floating]) -> float:
    """The largest relative error that storing `x` can have made, judged by its digits."""
    sample = x.ravel()[:: max(1, x.size // _SAMPLE)].astype(float)
    sample = np.unique(np.abs(sample[(np.abs(sample) > 1e-30) & (np.abs(sample) < 1e30)]))
    # A few round values are a stuck chain's starting points, not a sign of rounding.
    if len(sample) > 16:
        mantissas = sample / 10 ** np.floor(np.log10(sample))
        for digits in range(2, 8):
            if np.allclose(mantissas, mantissas.round(digits - 1), rtol=0, atol=1e-13):
                return float(0.5 * 10.0 ** (1 - digits) / mantissas.min())
    if x.dtype.kind == "f" and x.dtype.itemsize < 8:
        return float(np.finfo(x.dtype).eps) / 2
    single = len(sample) > 0 and np.array_equal(sample, sample.astype(np.float32))
    return 2.0**-24 if single else 2.0**-53


def blurred(x: NDArray[np.floating], precision: float, pattern: int = 1) -> NDArray[np.float64]:
    """`x` with errors as large as rounding's. Equal entries stay equal, which keeps symmetry."""
    x = x.astype(float)
    return x * (1 + precision * np.sin(pattern * 1e9 * np.frexp(x)[0]))
