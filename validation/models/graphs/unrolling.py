"""Writes a small graph out as straight-line arithmetic on single numbers, in LLVM's language.

Numba takes seconds over the array code of even a 3 x 3 model. With the shapes known, running
the graph on NumPy arrays of `Register` objects records the same sums, which LLVM compiles in
milliseconds.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, Op, Variable
from pytensor.graph.traversal import toposort
from pytensor.tensor import basic, elemwise, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from validation.models.graphs.interpreter import Values, interpreting, run_node, substitute

# Past this, loops and BLAS run faster than the unrolled code, and repay Numba's time.
_MOST_INSTRUCTIONS = 50_000
_INTRINSICS = {"exp": 1, "log": 1, "sqrt": 1, "fabs": 1, "pow": 2}
DECLARATIONS = "\n".join(
    f"declare double @llvm.{name}.f64({', '.join(['double'] * arity)})"
    for name, arity in _INTRINSICS.items()
)

# These only move or add entries, so their own `perform` works on any objects.
_REARRANGING = (
    basic.Alloc,
    basic.ExtractDiag,
    basic.Split,
    elemwise.DimShuffle,
    Reshape,
    Shape,
    Shape_i,
    SpecifyShape,
    subtensor.AdvancedIncSubtensor,
    subtensor.AdvancedSubtensor,
    subtensor.IncSubtensor,
    subtensor.Subtensor,
)


class CannotUnroll(Exception):
    """The graph is too large, or has an operation that is left to Numba."""


class Listing(list[str]):
    """The instructions so far. Every value is a double, with 0 and 1 for false and true."""

    def emit(self, instruction: str, *operands: Any) -> "Register":
        if len(self) > _MOST_INSTRUCTIONS:
            raise CannotUnroll
        self.append(f"%r{len(self)} = {instruction.format(*map(spelled, operands))}")
        return Register(self, f"%r{len(self) - 1}")

    def call(self, name: str, *operands: Any) -> "Register":
        arguments = ", ".join(["double {}"] * len(operands))
        return self.emit(f"call double @llvm.{name}.f64({arguments})", *operands)

    def select(self, predicate: str, a: Any, b: Any, yes: Any = 1, no: Any = 0) -> "Register":
        holds = self.emit(f"fcmp {predicate} double {{}}, {{}}", a, b)
        return self.emit("select i1 {}, double {}, double {}", holds, yes, no)


def _arithmetic(instruction: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    template = f"{instruction} double {{}}, {{}}"
    return (
        lambda self, other: self.listing.emit(template, self, other),
        lambda self, other: self.listing.emit(template, other, self),
    )


class Register:
    """A number that is not known until the compiled function runs."""

    def __init__(self, listing: Listing, name: str) -> None:
        self.listing, self.name = listing, name

    __add__, __radd__ = _arithmetic("fadd")
    __sub__, __rsub__ = _arithmetic("fsub")
    __mul__, __rmul__ = _arithmetic("fmul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv")


def spelled(x: Any) -> str:
    """A register's name, or a constant's bits."""
    return x.name if isinstance(x, Register) else f"0x{np.float64(x).view(np.uint64):016X}"


def unroll(listing: Listing, outputs: Sequence[Variable], given: dict) -> list[np.ndarray]:
    """Append the computation of `outputs` to `listing`. `given` holds arrays of registers."""
    values, operations = Values(given), _scalar_operations(listing)
    with interpreting():
        for node in toposort(outputs):
            inputs = [values[variable] for variable in node.inputs]
            if not any(map(_is_symbolic, inputs)):
                results = run_node(node, inputs)
            elif isinstance(op := _unbatched(node), OpFromGraph):
                inner = dict(zip(op.inner_inputs, inputs, strict=True))
                results = unroll(listing, op.inner_outputs, inner)
            else:
                results = _unroll_node(node, inputs, operations)
            for variable, result in zip(node.outputs, results, strict=True):
                values[variable] = np.asarray(result) if _is_symbolic(result) else result
    return [np.asarray(values[variable]) for variable in outputs]


def _unbatched(node: Apply) -> Op:
    """The operation, out of a Blockwise that has no batch to loop over."""
    op = node.op
    return op.core_op if isinstance(op, Blockwise) and not op.batch_ndim(node) else op


def _is_symbolic(x: Any) -> bool:
    return isinstance(x, Register) or getattr(x, "dtype", None) == np.dtype(object)


def _unroll_node(node: Apply, inputs: list[Any], operations: dict) -> list[Any]:
    op = _unbatched(node)
    if isinstance(op, _REARRANGING):
        n_values = 1 + isinstance(op, subtensor.IncSubtensor | subtensor.AdvancedIncSubtensor)
        if any(map(_is_symbolic, inputs[n_values:])):  # An index or a size that varies.
            raise CannotUnroll
        core = node if op is node.op else op.make_node(*node.inputs)
        return run_node(core, [*map(_objects, inputs[:n_values]), *inputs[n_values:]])
    inputs = [_objects(x) for x in inputs]
    if isinstance(op, Blockwise) and isinstance(op.core_op, Dot | SolveTriangular):
        op = op.core_op  # Both take a batch as it is.
    match op:
        case elemwise.Elemwise():
            function = np.frompyfunc(_lookup(node, operations), len(inputs), 1)
            return [_objects(function(*inputs))]
        case elemwise.CAReduce():
            function = np.frompyfunc(_lookup(node, operations), 2, 1)
            x = inputs[0]
            if not x.size:
                raise CannotUnroll
            for axis in sorted(range(x.ndim) if op.axis is None else op.axis, reverse=True):
                x = _objects(function.reduce(x, axis))
            return [x]
        case Dot():
            return [inputs[0] @ inputs[1]]
        case SolveTriangular():
            return [substitute(op, *inputs)]
        case basic.Join():
            return [np.concatenate(inputs, op.axis)]
        case basic.MakeVector():
            return [np.stack(inputs)]
        case basic.ScalarFromTensor() | basic.TensorFromScalar():
            return inputs
    raise CannotUnroll(op)


def _objects(x: Any) -> np.ndarray:
    """Constants become NumPy doubles, which divide by zero as the compiled code does."""
    if _is_symbolic(x):
        return np.asarray(x)
    x = np.asarray(x, dtype=float)
    return np.fromiter(x.flat, dtype=object, count=x.size).reshape(x.shape)


def _lookup(node: Apply, operations: dict) -> Callable[..., Any]:
    name = type(node.op.scalar_op).__name__
    # Whole numbers round, wrap and combine bit by bit, unlike the doubles that stand for them.
    numbers = node.outputs[0].dtype.startswith("float")
    truths = all(variable.dtype == "bool" for variable in node.inputs)
    exact = (
        numbers
        or name in {*_COMPARISONS, "IsNan"}
        or (truths and name in {"AND", "OR", "Invert", "Cast"})
    )
    if name not in operations or not exact:
        raise CannotUnroll(node.op)
    return operations[name]


_COMPARISONS = {"LT": "olt", "LE": "ole", "GT": "ogt", "GE": "oge", "EQ": "oeq", "NEQ": "une"}


def _scalar_operations(listing: Listing) -> dict[str, Callable[..., Any]]:
    """By the names of PyTensor's scalar operations."""
    return {name: partial(listing.select, test) for name, test in _COMPARISONS.items()} | {
        "IsNan": lambda x: listing.select("uno", x, x),
        "Switch": lambda test, yes, no: listing.select("une", test, 0, yes, no),
        "AND": operator.mul,
        "OR": lambda a, b: listing.select("une", a + b, 0),
        "Invert": lambda x: 1 - x,
        "Cast": lambda x: x,
        "Identity": lambda x: x,
        "Second": lambda _, x: x,
        "Add": lambda *terms: reduce(operator.add, terms),
        "Mul": lambda *factors: reduce(operator.mul, factors),
        "Sub": operator.sub,
        "TrueDiv": operator.truediv,
        "Neg": lambda x: -1 * x,
        "Reciprocal": lambda x: 1 / x,
        "Sqr": lambda x: x * x,
        "Sqrt": partial(listing.call, "sqrt"),
        "Abs": partial(listing.call, "fabs"),
        "Exp": partial(listing.call, "exp"),
        "Log": partial(listing.call, "log"),
        "Pow": partial(listing.call, "pow"),
    }
