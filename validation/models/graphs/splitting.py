"""Splits a graph into the numbers that its data fix and a template for the rest."""

from collections.abc import Hashable
from copy import copy
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.traversal import toposort
from pytensor.scalar import Pow
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i

from closedform import InputError
from validation.models.graphs.interpreter import Values, disturb, interpreting, run_node
from validation.models.graphs.templates import Template

# Up to this many rows, a matrix costs less to factorise at each step than to compile in.
_SMALL_ORDER = 16


class Split:
    """One pass over a graph, which evaluates what it can and rebuilds the rest with fixed shapes.

    Parameters
    ----------
    expression
        In terms of the value variables.
    initial
        A value for each of those, in the order in which the sampler's vector joins them.

    Attributes
    ----------
    template
        The part that depends on the value variables.
    data
        The values of the template's data.
    """

    def __init__(self, expression: Variable, initial: dict[Variable, np.ndarray]) -> None:
        point = pt.tensor(shape=(sum(map(np.size, initial.values())),), dtype="float64")
        self._varying = _pieces(point, initial)
        self._known = Values()
        self._steps: list[tuple[Apply, list[Variable]]] = []
        self._inputs: dict[Variable, Variable] = {}
        # PyMC builds some subgraphs several times. Each variable stands for its first copy.
        self._first: dict[Variable, Variable] = {}
        self._seen: dict[Hashable, Any] = {}
        with interpreting():
            for node in toposort([expression]):
                self._visit(node)
        raw = self._symbol(self._original(expression))
        self.template = Template.of(raw, point, list(self._inputs.values()))
        self.data = [np.array(self._known[source], order="C") for source in self._inputs]

    def recompute(self, rng: np.random.Generator) -> list[np.ndarray]:
        """`data` with exaggerated rounding errors, in its sources and in its computation."""
        values = dict(self._known)

        def read(variable: Variable) -> Any:
            if variable.owner is None and not _is_literal(variable):
                return disturb(self._known[variable], rng)
            return values.get(variable, self._known[variable])

        with interpreting():
            for node, inputs in self._steps:
                results = run_node(node, [read(variable) for variable in inputs], rng)
                values.update(zip(node.outputs, results, strict=True))
        return [read(source) for source in self._inputs]

    def _visit(self, node: Apply) -> None:
        if any(isinstance(variable.type, RandomType) for variable in node.inputs):
            raise InputError(
                f"The model draws random numbers ({node.op}) while it computes its density or a "
                "checked variable, as with pm.Minibatch. Check a version that does not."
            )
        inputs = [self._original(variable) for variable in node.inputs]
        first = self._seen.setdefault((node.op, *inputs), node)
        self._first.update(zip(node.outputs, first.outputs, strict=True))
        if first is not node:
            return
        if not any(variable in self._varying for variable in inputs):
            results = run_node(node, [self._known[variable] for variable in inputs])
            self._known.update(zip(node.outputs, results, strict=True))
            if any(getattr(output, "dtype", "").startswith("float") for output in node.outputs):
                self._steps.append((node, inputs))
            return
        is_power = isinstance(getattr(node.op, "scalar_op", None), Pow)
        symbols = [self._symbol(x, exponent=is_power and i == 1) for i, x in enumerate(inputs)]
        if isinstance(node.op, Shape | Shape_i) and None not in symbols[0].type.shape:
            [shape] = run_node(node, [np.broadcast_to(0.0, symbols[0].type.shape)])
            self._known[node.out] = shape
            return
        for old, new in zip(node.outputs, node.op.make_node(*symbols).outputs, strict=True):
            new.tag = copy(old.tag)
            self._varying[old] = new

    def _original(self, variable: Variable) -> Variable:
        # Equal doubles stay apart, or a chance equality would make a template of its own.
        if isinstance(variable, Constant) and _is_dense(variable) and variable.dtype != "float64":
            content = (variable.type, variable.data.tobytes())
            return self._seen.setdefault(content, variable)
        return self._first.get(variable, variable)

    def _symbol(self, variable: Variable, exponent: bool = False) -> Variable:
        """What stands for a variable in the template."""
        if variable in self._varying:
            return self._varying[variable]
        value = self._known[variable]
        if not _is_dense(variable):
            return variable.type.make_constant(value)
        exact_type = variable.type.clone(shape=np.shape(value))
        is_float = variable.dtype.startswith("float")
        if not is_float or _is_literal(variable, exponent) or _is_large_diagonal(value):
            return exact_type.make_constant(value)
        return self._inputs.setdefault(variable, exact_type())


def _pieces(point: Variable, initial: dict[Variable, np.ndarray]) -> dict[Variable, Variable]:
    """Each value variable as a part of the joined vector."""
    pieces, start = {}, 0
    for variable, value in initial.items():
        piece = point[start : start + value.size] if len(initial) > 1 else point
        if piece.type.shape != value.shape:
            piece = piece.reshape(value.shape) if value.ndim else point[start]
        piece = piece.astype(variable.dtype)
        labelled = not isinstance(variable.type, pt.TensorType)
        pieces[variable] = variable.type.filter_variable(piece) if labelled else piece
        start += value.size
    return pieces


def _is_dense(variable: Variable) -> bool:
    """Is it a NumPy array? The type of a sparse matrix is a subclass."""
    return type(variable.type) is pt.TensorType


def _is_large_diagonal(value: np.ndarray) -> bool:
    """As in a covariance of s * np.eye(n), which PyTensor does not factorise if it sees it."""
    if np.ndim(value) < 2 or not _SMALL_ORDER < value.shape[-1] == value.shape[-2]:
        return False
    return np.count_nonzero(value) == np.count_nonzero(np.linalg.diagonal(value))


def _is_literal(variable: Variable, exponent: bool = False) -> bool:
    """Is it a number of the formula, and not a datum? PyTensor's rewrites must see those.

    They turn x**2 into a product, and log(1 + x) into log1p(x). A double may be either kind, so
    its value or its place decides. A datum taken for a literal only costs another compilation.
    """
    while variable.owner and variable.owner.op.view_map:
        variable = variable.owner.inputs[0]
    if not isinstance(variable, pt.TensorConstant) or variable.ndim:
        return False
    return exponent or variable.dtype != "float64" or abs(variable.data) in (0, 1, np.inf)
