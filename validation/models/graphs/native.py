"""Hands a compiled log density to nutpie as a C function, with the data passed by address.

`nutpie.compile_pymc_model` does the same, but for one model at a time, and it also compiles the
initial point and every Deterministic, which takes longer than the log density does.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import pytensor
from numba.types import CPointer, double, int64, uint64, voidptr
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.graph import Variable

_VECTOR = CPointer(double)

# nutpie takes a positive status for a divergence. Numba cannot spread a list of arrays of mixed
# shapes over arguments, so the call is written out.
_WRAPPER = """
def log_density(dim, point, gradient, logp, addresses):
    try:
        value, slope = function(carray(point, {dim}), {data})
    except Exception:
        return 1
    logp[0] = total = value.item()
    for i in range({dim}):
        gradient[i] = slope[i]
        total += slope[i]
    return 0 if np.isfinite(total) else 1
"""


def compile_log_density(
    logp: Variable, gradient: Variable, point: Variable, data: Sequence[Variable]
) -> Any:
    """A C function that gives `logp` and its gradient."""
    function = pytensor.function(
        [point, *data], [logp, gradient], mode="NUMBA", on_unused_input="ignore"
    )
    arrays = [f"carray(addresses[{i}], {x.type.shape}, np.{x.dtype})" for i, x in enumerate(data)]
    scope: dict[str, Any] = {"function": function.vm.jit_fn, "carray": numba.carray, "np": np}
    exec(_WRAPPER.format(dim=point.type.shape[0], data=", ".join(arrays)), scope)
    signature = int64(uint64, _VECTOR, _VECTOR, _VECTOR, CPointer(voidptr))
    return numba.cfunc(signature)(scope["log_density"])


def nutpie_model(
    log_density: Any, data: Sequence[np.ndarray], dim: int, start: Callable[[int], np.ndarray]
) -> CompiledPyMCModel:
    """What `nutpie.sample` takes. Its one variable, "point", is the unconstrained vector."""
    return CompiledPyMCModel(
        compiled_logp_func=log_density,
        compiled_expand_func=_copy_point(),
        initial_point_func=start,
        user_data=np.array([array.ctypes.data for array in data], dtype=np.uintp),
        shared_data=dict(enumerate(data)),  # Keeps the arrays alive.
        shared_var_keys={},
        shape_info=(["point"], None, [(dim,)]),
        n_expanded=dim,
        dims={},
        logp_func=None,
        expand_func=None,
        _n_dim=dim,
        _shapes={"point": (dim,)},
        _coords={},
    )


@cache
def _copy_point() -> Any:
    @numba.cfunc(int64(uint64, uint64, _VECTOR, _VECTOR, voidptr))
    def copy(dim: Any, expanded: Any, point: Any, out: Any, addresses: Any) -> int:
        for i in range(dim):
            out[i] = point[i]
        return 0

    return copy
