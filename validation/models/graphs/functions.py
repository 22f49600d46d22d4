"""A model's log density and variables as functions of one unconstrained vector."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.utils import ParameterValueError
from pytensor.graph import Variable, clone_replace, rewrite_graph
from pytensor.graph.traversal import ancestors

from closedform import InputError
from validation.models.graphs.interpreter import evaluate, seeded
from validation.models.graphs.splitting import Split
from validation.models.graphs.templates import shared_template


@contextmanager
def _blaming_the_model() -> Iterator[None]:
    """PyMC lets many a faulty model be built, and PyTensor then raises any kind of error."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"The model cannot be evaluated ({type(error).__name__}: {reason}). Check that the "
            "observed data have the shape of their distribution, that indices count from 0, and "
            "that model.point_logps() works."
        ) from error


class UnconstrainedModel:
    """A PyMC model as its sampler sees it, with the data that it holds now.

    Attributes
    ----------
    start
        The model's initial point: all value variables, flattened and joined.
    """

    @_blaming_the_model()
    def __init__(self, model: pm.Model) -> None:
        if not isinstance(model, pm.Model):
            raise InputError(
                f"Expected a pm.Model, but got {type(model).__name__}. "
                "To check draws that you already have, use validation.compare."
            )
        if not model.free_RVs:
            raise InputError("The model has no free variable, so it has no posterior to check.")
        self.model = model
        self.initial = dict(zip(model.value_vars, _initial_values(model), strict=True))
        self.start = np.concatenate([np.ravel(x) for x in self.initial.values()]).astype(float)
        self.start[~np.isfinite(self.start)] = 0
        self._functions: dict[str, Function] = {}

    @cached_property
    def logp(self) -> "Function":
        """The log density, Jacobians of the transforms included."""
        with _blaming_the_model():
            logp = Function(self.model.logp(), self.initial)
            # An index that is out of bounds must show before rewrites or compiled code meet it.
            given = dict(zip(logp.template.data, logp.data, strict=True))
            with suppress(np.linalg.LinAlgError, ParameterValueError):
                evaluate([logp.template.raw], given | {logp.template.point: self.start})
        return logp

    @property
    def has_gradient(self) -> bool:
        """Whether NUTS can sample it."""
        return not self.model.discrete_value_vars and self.logp.template.gradient is not None

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The free variables and the Deterministics, by name."""
        return {v.name: v for v in self.model.free_RVs + self.model.deterministics}

    def variable(self, name: str) -> Variable:
        """In `pm.Model("line")`, "w" stands for "line::w"."""
        for candidate in (name, self.model.name_for(name)):
            if candidate in self.variables:
                return self.variables[candidate]
        raise InputError(
            f"The model has no free variable or Deterministic named {name!r}; it has "
            f"{list(self.variables)}. Rename its variables, or add a pm.Deterministic."
        )

    @property
    def observed_size(self) -> int:
        """How many numbers the observed variables hold."""
        data = [_lowered(self.model.rvs_to_values[rv]) for rv in self.model.observed_RVs]
        return sum(map(np.size, evaluate(data, {})))

    @_blaming_the_model()
    def function_of(self, name: str) -> "Function":
        """The value of one variable."""
        if name not in self._functions:
            [expression] = self.model.replace_rvs_by_values([self.variable(name)])
            self._functions[name] = Function(expression, self.initial)
        return self._functions[name]

    def labels_of(self, name: str) -> list[tuple[Any, ...] | None]:
        """The coordinates along each axis of a variable; empty if it has no dims."""
        dims = self.model.named_vars_to_dims.get(self.variable(name).name, ())
        return [self.model.coords.get(dim) for dim in dims]


class Function:
    """An expression in a model's value variables, as a function of their joined vector.

    Whatever depends on the data alone is computed here, once. The rest is a `Template`.
    """

    def __init__(self, expression: Variable, initial: dict[Variable, np.ndarray]) -> None:
        split = Split(_lowered(expression), initial)
        self.template, self.data = shared_template(split.template), split.data
        self._recompute = split.recompute

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of the value at one point."""
        return self(np.zeros((1, *self.template.point.type.shape))).shape[1:]

    @_blaming_the_model()
    def __call__(self, points: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """The value at each point. With an `rng`, rounding errors are exaggerated throughout."""
        return self.template.value(points, self._disturbed_data(rng), rng)

    def jacobian(self, points: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Likewise the derivatives, shaped (point, coordinate, ...)."""
        return self.template.jacobian(points, self._disturbed_data(rng), rng)

    def _disturbed_data(self, rng: np.random.Generator | None) -> list[np.ndarray]:
        return self.data if rng is None else self._recompute(rng)


def _lowered(expression: Variable) -> Variable:
    """With plain tensors in place of the labelled ones of `pymc.dims`."""
    if not any(hasattr(variable.type, "dims") for variable in ancestors([expression])):
        return expression
    tensor = pt.as_tensor(expression, allow_xtensor_conversion=True)
    return rewrite_graph(clone_replace(tensor), include=("lower_xtensor",))


def _initial_values(model: pm.Model) -> list[np.ndarray]:
    expressions = make_initial_point_expression(
        free_rvs=model.free_RVs,
        rvs_to_transforms=model.rvs_to_transforms,
        initval_strategies=model.rvs_to_initial_values,
        return_transformed=True,
    )
    expressions = [_lowered(expression) for expression in expressions]
    # An initial value may be a draw from the prior; it must not change from call to call.
    generators = seeded(expressions, np.random.default_rng(0))
    return [np.asarray(value) for value in evaluate(expressions, generators)]
