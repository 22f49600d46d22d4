"""Turns a graph into a Numba function, from as few separately compiled kernels as possible."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np
import pytensor
from pytensor.graph import Apply, FunctionGraph
from pytensor.link.numba.dispatch import basic
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key, numba_njit
from pytensor.scalar import ScalarType
from pytensor.tensor import TensorType
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot

from validation.models.locking import one_thread_at_a_time

type Keyed = tuple[Callable[..., Any], str | None]
"""A function, and a key that identifies what it computes, if there is one."""

# Up to this many entries, plain loops run as fast as a call to BLAS, which is slow to compile.
_SMALL = 64

_SOURCE = inspect.getsource(sys.modules[__name__])
_shared: dict[tuple[Any, ...], Callable[..., Any]] = {}


def numba_function(graph: FunctionGraph) -> Keyed:
    """PyTensor's translation of the graph, with `_kernel` choosing each operation's function."""
    # PyTensor has no option for this that reaches inner graphs, where most operations are.
    with one_thread_at_a_time():
        original, basic.numba_funcify_ensure_cache = basic.numba_funcify_ensure_cache, _kernel
        try:
            return numba_funcify_and_cache_key(graph)
        finally:
            basic.numba_funcify_ensure_cache = original


def _kernel(op: Any, node: Apply | None = None, **options: Any) -> Keyed:
    """Loops for the algebra of small matrices, and PyTensor's own function for all else."""
    if isinstance(op, Dot) and _has_small_matrices(node):
        return _product, f"{op} {_SOURCE}"
    if isinstance(op, SolveTriangular) and _has_small_matrices(node) and not op.unit_diagonal:
        return _substitution(op.lower), f"{op} {op.lower} {_SOURCE}"
    function, key = numba_funcify_and_cache_key(op, node=node, **options)
    if not (key and node and all(isinstance(x.type, TensorType | ScalarType) for x in node.inputs)):
        return function, key
    # PyTensor makes a new function for each node, and Numba would compile every one. Its own
    # cache takes two to be the same if their keys and their arguments' types are.
    types = tuple((type(x.type), x.dtype, x.ndim) for x in node.inputs)
    return _shared.setdefault((key, op, types, pytensor.config.numba__fastmath), function), key


def _has_small_matrices(node: Any) -> bool:
    return all(
        x.dtype == "float64" and x.ndim == 2 and all(x.type.shape) and prod(x.type.shape) <= _SMALL
        for x in node.inputs
    )


@numba_njit
def _product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    C = np.empty((A.shape[0], B.shape[1]))
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            total = 0.0
            for k in range(A.shape[1]):
                total += A[i, k] * B[k, j]
            C[i, j] = total
    return C


@cache
def _substitution(lower: bool) -> Callable[..., Any]:
    @numba_njit(error_model="numpy")
    def solve(A: np.ndarray, B: np.ndarray) -> np.ndarray:
        X, d = np.empty(B.shape), len(A)
        for j in range(B.shape[1]):
            for step in range(d):
                i = step if lower else d - 1 - step
                rest = B[i, j]
                for k in range(0 if lower else i + 1, i if lower else d):
                    rest -= A[i, k] * X[k, j]
                X[i, j] = rest / A[i, i]
        return X

    return solve
