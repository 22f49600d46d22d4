"""Compiles the C functions that nutpie calls, with Numba, and keeps them in PyTensor's cache."""

from functools import cache, lru_cache
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pytensor
from numba.core.types import CPointer, double, int64, uint64, voidptr
from pytensor.link.numba.cache import compile_numba_function_src

from validation.models.graphs.templates import Template
from validation.models.native.kernels import numba_function

_VECTOR = CPointer(double)

# nutpie takes a positive status for a divergence. Numba cannot spread a list of arrays of mixed
# shapes over arguments, so they are written out, and outside the try, where it allows only 30.
_LOG_DENSITY = """
def function(dim, point, gradient, logp, addresses):
    arguments = (carray(point, {dim}), {data})
    try:
        value, slope = graph(*arguments)
    except Exception:
        return 1
    logp[0] = total = value.item()
    for i in range({dim}):
        gradient[i] = slope[i]
        total += slope[i]
    return 0 if np.isfinite(total) else 1
"""

_COPY_POINT = """
def function(dim, recorded, point, record, addresses):
    for i in range(dim):
        record[i] = point[i]
    return 0
"""


@lru_cache(maxsize=64)
def compile_log_density(logp: Template) -> Any:
    """A C function of (dim, point, gradient, logp, addresses of the data) that returns a status."""
    inputs, outputs = [logp.point, *logp.data], [logp.expression, logp.gradient]
    # These steps only prepare: Numba compiles nothing unless the cache lacks the C function.
    graph = pytensor.function(inputs, outputs, mode="NUMBA", on_unused_input="ignore").maker.fgraph
    function, key = numba_function(graph)
    arrays = [
        f"carray(addresses[{i}], {x.type.shape}, np.{x.dtype})" for i, x in enumerate(logp.data)
    ]
    source = _LOG_DENSITY.format(dim=logp.point.type.shape[0], data=", ".join(arrays))
    signature = int64(uint64, _VECTOR, _VECTOR, _VECTOR, CPointer(voidptr))
    return _c_function(source, signature, key, graph=function, carray=numba.carray, np=np)


@cache
def compile_copy_point() -> Any:
    """The C function with which nutpie turns a point into the values to record."""
    return _c_function(_COPY_POINT, int64(uint64, uint64, _VECTOR, _VECTOR, voidptr), "copy")


def _c_function(source: str, signature: Any, key: str | None, **scope: Any) -> Any:
    """`key` identifies what `scope` computes. Without one, nothing is cached."""
    if key is not None and pytensor.config.numba__cache:
        # Numba imports this module by name when it loads the entry.
        parts = (source, key, __name__, pytensor.__version__, pytensor.config.numba__fastmath)
        key = sha256(repr(parts).encode()).hexdigest()
    else:
        key = None
    function = compile_numba_function_src(source, "function", globals() | scope, cache_key=key)
    return numba.cfunc(signature, cache=key is not None)(function)
