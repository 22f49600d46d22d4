"""Evaluates PyTensor graphs with NumPy, so with no wait for a compiler.

It can also disturb every intermediate result by a few units in the last place. How far the
outputs then move measures their rounding error (stochastic arithmetic).
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any
from weakref import WeakSet

import numpy as np
import pytensor
from pytensor.compile import SharedVariable
from pytensor.conditional.op import IfElse
from pytensor.graph import Apply, Variable
from pytensor.graph.traversal import graph_inputs, toposort
from pytensor.scalar import Add, Mul
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.random.type import RandomType

from validation.models.locking import one_thread_at_a_time

# About twenty times the typical error of one rounding.
_DISTURBANCE_IN_EPS = 4
_VARIADIC = {Add: np.add, Mul: np.multiply}
_prepared: WeakSet[Apply] = WeakSet()


class Values(dict[Variable, Any]):
    """The values of variables. Constants and shared variables supply their own."""

    def __missing__(self, root: Variable) -> Any:
        return root.get_value(borrow=True) if isinstance(root, SharedVariable) else root.data


@contextmanager
def interpreting() -> Iterator[None]:
    """Let overflow give inf or NaN in silence, and keep inner graphs from being compiled."""
    with (
        one_thread_at_a_time(),
        pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def evaluate(
    outputs: Sequence[Variable],
    given: Mapping[Variable, Any],
    rng: np.random.Generator | None = None,
) -> list[Any]:
    """The values of `outputs`. With an `rng`, each result on the way is disturbed."""
    values = Values(given)
    with interpreting():
        for node in toposort(outputs, blockers=given):
            results = run_node(node, [values[variable] for variable in node.inputs], rng)
            values.update(zip(node.outputs, results, strict=True))
    return [values[variable] for variable in outputs]


def seeded(outputs: Sequence[Variable], rng: np.random.Generator) -> dict[Variable, Any]:
    """A stream of its own for each random generator that `outputs` draw from."""
    generators = [root for root in graph_inputs(outputs) if isinstance(root.type, RandomType)]
    return dict(zip(generators, rng.spawn(len(generators)), strict=True))


def run_node(node: Apply, inputs: list[Any], rng: np.random.Generator | None = None) -> list[Any]:
    """The values of one node's outputs, disturbed if there is an `rng`."""
    results = _perform(node, inputs)
    if rng is None or node.op.view_map:
        return results
    largest = max(map(np.size, inputs), default=1)
    return [disturb(x, rng, terms=largest / max(np.size(x), 1)) for x in results]


def _perform(node: Apply, inputs: list[Any]) -> list[Any]:
    op = node.op
    if isinstance(op, Blockwise) and isinstance(op.core_op, SolveTriangular):
        return [_substitute(op.core_op, *inputs)]
    if isinstance(op, Elemwise) and len(inputs) > 2 and type(op.scalar_op) in _VARIADIC:
        # PyTensor refuses more than 31 terms.
        terms = [np.asarray(x, node.out.dtype) for x in inputs]
        return [np.asarray(reduce(_VARIADIC[type(op.scalar_op)], terms))]
    if isinstance(op, IfElse):  # It has no `perform`, being lazy.
        return inputs[1 : 1 + op.n_outs] if inputs[0] else inputs[1 + op.n_outs :]
    if node not in _prepared:  # Without this, NumPy would take 1 / 2 in whole numbers.
        op.prepare_node(node, None, None, "py")
        _prepared.add(node)
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    op.perform(node, inputs, storage)
    return [cell[0] for cell in storage]


def disturb(x: Any, rng: np.random.Generator, terms: float = 1) -> Any:
    """`x` with more than the error of a computation that sums so many terms for each entry."""
    if not isinstance(x, np.ndarray | np.generic) or x.dtype.kind != "f":
        return x
    x = np.asarray(x)
    size = np.finfo(x.dtype).eps * max(_DISTURBANCE_IN_EPS, np.sqrt(terms) / 4)
    # Small whole numbers are exact, and may be counts or exponents.
    inexact = (x != np.rint(x)) | (np.abs(x) > 2**24)
    error = rng.random(x.shape, dtype=np.float32) - np.float32(0.5)
    error *= np.float32(np.sqrt(12) * size) * inexact  # The standard deviation is now `size`.
    return np.asarray(x * np.add(1, error, dtype=x.dtype))


def _substitute(op: SolveTriangular, A: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A batch of triangular solves, a row at a time. PyTensor would loop over the batch."""
    if op.b_ndim == 1:
        b = b[..., None]
    d = A.shape[-1]
    x = np.empty(np.broadcast_shapes(A.shape[:-2], b.shape[:-2]) + b.shape[-2:])
    for i in range(d) if op.lower else reversed(range(d)):
        solved = slice(i) if op.lower else slice(i + 1, d)
        rest = b[..., i, :] - (A[..., i : i + 1, solved] @ x[..., solved, :])[..., 0, :]
        x[..., i, :] = rest if op.unit_diagonal else rest / A[..., i, i, None]
    return x[..., 0] if op.b_ndim == 1 else x
