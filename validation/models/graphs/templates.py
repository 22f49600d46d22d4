"""A graph with its data taken out, so that models that differ only in data share all the work."""

import pickle
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import prod
from typing import Self

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError, pushforward
from pytensor.graph import Constant, Variable, clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.traversal import toposort

from validation.models.graphs.interpreter import evaluate

# How many numbers one intermediate result of a batch may hold.
_BATCH_ENTRIES = 2**21


@dataclass(frozen=True)
class Template:
    """An expression in the sampler's vector `point` and in `data`. Equal keys mean equal graphs."""

    key: Hashable
    point: Variable = field(compare=False)
    data: list[Variable] = field(compare=False)
    raw: Variable = field(compare=False)

    @classmethod
    def of(cls, raw: Variable, point: Variable, data: list[Variable]) -> Self:
        """Keyed by all that determines the function from the point and the data to `raw`."""
        position = {variable: i for i, variable in enumerate([point, *data])}
        steps: list[Hashable] = [variable.type for variable in position]

        def refer(variable: Variable) -> Hashable:
            if not isinstance(variable, Constant):
                return position[variable]
            value = variable.data
            is_array = isinstance(value, np.ndarray | np.generic)
            return variable.type, value.tobytes() if is_array else pickle.dumps(value)

        for node in toposort([raw]):
            steps.append((node.op, *map(refer, node.inputs)))
            for variable in node.outputs:
                position[variable] = len(position)
        return cls((*steps, refer(raw)), point, data, raw)

    def fixing(self, values: dict[Variable, np.ndarray]) -> Self:
        """With constants in place of some of the data."""
        constants = {x: x.type.make_constant(value) for x, value in values.items()}
        rest = [x for x in self.data if x not in values]
        return self.of(clone_replace(self.raw, constants), self.point, rest)

    @cached_property
    def expression(self) -> Variable:
        """After the rewrites that PyMC applies before it differentiates."""
        rewrites = ("canonicalize", "stabilize", "local_check_parameter_to_ninf_switch")
        return rewrite_graph(clone_replace(self.raw), include=rewrites)

    @cached_property
    def value(self) -> "Batched":
        return Batched(self, self.expression)

    @cached_property
    def jacobian(self) -> "Batched":
        """Transposed: a row for each coordinate of `point`."""
        direction = self.point.type()
        change = pushforward(self.expression, self.point, direction, disconnected_outputs="ignore")
        directions = pt.constant(np.eye(self.point.type.shape[0]))
        return Batched(self, _tidy(vectorize_graph(change, {direction: directions})))

    @cached_property
    def gradient(self) -> Variable | None:
        """None if some operation has no derivative, as a black-box likelihood has none."""
        try:
            return pt.grad(self.expression, self.point, disconnected_inputs="ignore")
        except (NotImplementedError, NullTypeGradError):
            return None


@lru_cache(maxsize=64)
def shared_template(template: Template) -> Template:
    """The first template seen with this key, which holds whatever has been built for it."""
    return template


class Batched:
    """An expression of a template, evaluated at many points at once."""

    def __init__(self, template: Template, single: Variable) -> None:
        self._template, self._single = template, single
        self._points = pt.tensor(shape=(None, *template.point.type.shape), dtype="float64")
        varying = {template.point}
        for node in toposort([single]):
            if not varying.isdisjoint(node.inputs):
                varying.update(node.outputs)
        self.is_constant = single not in varying
        shapes = [getattr(variable.type, "shape", ()) for variable in varying | {single}]
        largest = max(prod(length or 1 for length in shape) for shape in shapes)
        self._batch = max(1, _BATCH_ENTRIES // largest)

    def __call__(
        self, points: np.ndarray, data: list[np.ndarray], rng: np.random.Generator | None = None
    ) -> np.ndarray:
        given = dict(zip(self._template.data, data, strict=True))
        batches = np.split(points, range(self._batch, len(points), self._batch))
        return np.concatenate([self._at(batch, given, rng) for batch in batches])

    @cached_property
    def _many(self) -> Variable:
        return _tidy(vectorize_graph(self._single, {self._template.point: self._points}))

    def _at(self, points: np.ndarray, given: dict, rng: np.random.Generator | None) -> np.ndarray:
        try:
            [values] = evaluate([self._many], given | {self._points: points}, rng)
        except Exception:
            # LAPACK refuses a whole batch for one singular matrix, and PyTensor cannot vectorise
            # sparse or lazy operations. An error of the model's own comes again at one point.
            rows = [self._at_one(point, given, rng) for point in points]
            return np.stack(np.broadcast_arrays(*rows, np.empty(self._shape))[:-1])
        return np.broadcast_to(values, (len(points), *values.shape[values.ndim - self._ndim :]))

    def _at_one(
        self, point: np.ndarray, given: dict, rng: np.random.Generator | None
    ) -> np.ndarray:
        try:
            return evaluate([self._single], given | {self._template.point: point}, rng)[0]
        except np.linalg.LinAlgError:
            return np.array(np.nan)

    @property
    def _ndim(self) -> int:
        return self._single.type.ndim

    @property
    def _shape(self) -> list[int]:
        return [length or 1 for length in self._single.type.shape]


def _tidy(vectorised: Variable) -> Variable:
    """Replace the loops that vectorising leaves by array operations, where PyTensor knows how."""
    return rewrite_graph(clone_replace(vectorised), include=("canonicalize", "stabilize"))
