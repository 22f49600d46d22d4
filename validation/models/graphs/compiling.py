"""Compiles the C functions that nutpie calls, with Numba, and keeps them in PyTensor's cache."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pytensor
from numba.core.types import CPointer, double, int64, uint64, voidptr
from pytensor.graph import Variable
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_funcify_ensure_cache

_VECTOR = CPointer(double)

# nutpie takes a positive status for a divergence. Numba cannot spread a list of arrays of mixed
# shapes over arguments, so the call is written out.
_LOG_DENSITY = """
def function(dim, point, gradient, logp, addresses):
    try:
        value, slope = graph(carray(point, {dim}), {data})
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


def compile_log_density(
    logp: Variable, gradient: Variable, point: Variable, data: Sequence[Variable]
) -> Any:
    """A C function of (dim, point, gradient, logp, addresses of the data) that returns a status."""
    # This only rewrites the graph: Numba compiles nothing until it is asked to.
    graph = pytensor.function(
        [point, *data], [logp, gradient], mode="NUMBA", on_unused_input="ignore"
    ).maker.fgraph
    _, key = numba_funcify_ensure_cache(graph)
    # Only the whole is cached: a cached wrapper for each operation adds a fifth to the wait.
    with pytensor.config.change_flags(numba__cache=False):
        function, _ = numba_funcify_ensure_cache(graph)
    arrays = [f"carray(addresses[{i}], {x.type.shape}, np.{x.dtype})" for i, x in enumerate(data)]
    source = _LOG_DENSITY.format(dim=point.type.shape[0], data=", ".join(arrays))
    signature = int64(uint64, _VECTOR, _VECTOR, _VECTOR, CPointer(voidptr))
    return _c_function(source, signature, key, graph=function, carray=numba.carray, np=np)


@cache
def compile_copy_point() -> Any:
    """The C function with which nutpie turns a point into the values to record."""
    return _c_function(_COPY_POINT, int64(uint64, uint64, _VECTOR, _VECTOR, voidptr), "copy")


def _c_function(source: str, signature: Any, key: str | None, **scope: Any) -> Any:
    """`key` identifies what `scope` computes. Without one, nothing is cached."""
    if key is not None and pytensor.config.numba__cache:
        parts = (source, key, pytensor.__version__, pytensor.config.numba__fastmath)
        key = sha256(repr(parts).encode()).hexdigest()
    else:
        key = None
    function = compile_numba_function_src(source, "function", globals() | scope, cache_key=key)
    return numba.cfunc(signature, cache=key is not None)(function)
