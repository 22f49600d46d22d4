"""A target for samplers, with its exact answer."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from closedform import InputError
from closedform.frozen import Frozen
from closedform.inputs import Array, as_count
from validation.targets import as_target


class NotApplicable(InputError):
    """The sampler needs something that the problem lacks. Its row is then not a pass."""


class Problem(Frozen):
    """A log density on an unconstrained vector, and the exact law of its variables.

    Every method takes one point or a batch: the vector is the last axis.

    Parameters
    ----------
    name
        Labels the problem in reports, and picks its random numbers in a suite.
    exact
        A posterior, a mapping from name to distribution, or a `Whitening`.
    log_density
        Of one vector, up to a constant. It includes the log Jacobian of `constrain`.
    gradient
        Of `log_density`. Without it, samplers that need one are not applicable.
    constrain
        From one vector to a mapping from name to value. By default the vector holds the
        variables of `exact`, flattened, end to end.
    unconstrain
        The inverse of `constrain`, for starting chains at exact draws. It takes a batch.
    dim
        The length of the vector. By default, the number of entries in all the variables.
    starts
        ``starts(chains, rng)`` gives points shaped (chains, dim). They must not be exact
        draws. By default each coordinate is uniform between -2 and 2.
    twin
        Takes no argument, and builds the same posterior as a PyMC model.
    description
        One line.
    vectorized
        True if `log_density`, `gradient` and `constrain` take batches themselves.

    Examples
    --------
    >>> from scipy import stats
    >>> problem = Problem(
    ...     name="gamma",
    ...     exact={"rate": stats.gamma(3)},
    ...     log_density=lambda x: 3 * x[0] - np.exp(x[0]),
    ...     constrain=lambda x: {"rate": np.exp(x[0])},
    ... )
    >>> problem.log_density(np.zeros((4, problem.dim)))
    array([-1., -1., -1., -1.])
    """

    name: str
    description: str
    exact: Any
    dim: int
    _shapes: Mapping[str, tuple[int, ...]]
    _functions: Mapping[str, Callable[..., Any] | None]
    _vectorized: bool

    def __init__(
        self,
        *,
        name: str,
        exact: Any,
        log_density: Callable[[Array], Any],
        gradient: Callable[[Array], Any] | None = None,
        constrain: Callable[[Array], Mapping[str, Any]] | None = None,
        unconstrain: Callable[[Mapping[str, Any]], Array] | None = None,
        dim: int | None = None,
        starts: Callable[[int, np.random.Generator], Array] | None = None,
        twin: Callable[[], Any] | None = None,
        description: str = "",
        vectorized: bool = False,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"A problem's name must be some text, got {name!r}.")
        functions: dict[str, Any] = {
            "log_density": log_density,
            "gradient": gradient,
            "constrain": constrain,
            "unconstrain": unconstrain,
            "starts": starts,
            "twin": twin,
        }
        for role, function in functions.items():
            if not callable(function) and (function is not None or role == "log_density"):
                raise InputError(f"{role} must be a function, got {type(function).__name__}.")
        shapes = dict(as_target(exact).shapes)
        entries = sum(map(math.prod, shapes.values()))
        dim = as_count(entries if dim is None else dim, "dim")
        if constrain is None and dim != entries:
            raise InputError(
                f"The variables of exact have {entries} entries, but dim is {dim}. "
                "Pass constrain, to say how the vector gives the variables."
            )
        self._set(name=name, description=description, exact=exact, dim=dim)
        self._set(_shapes=shapes, _functions=functions, _vectorized=vectorized)

    def log_density(self, x: ArrayLike) -> Array:
        """The log density at points shaped (..., dim)."""
        return self._evaluate("log_density", self._points(x), ())

    def gradient(self, x: ArrayLike) -> Array:
        """The gradient of the log density at points shaped (..., dim)."""
        return self._evaluate("gradient", self._points(x), (self.dim,))

    def starts(self, chains: int, rng: np.random.Generator) -> Array:
        """Starting points shaped (chains, dim). They are not draws from the posterior."""
        own = self._functions["starts"]
        shape = (as_count(chains, "chains"), self.dim)
        points = np.asarray(own(chains, rng), dtype=float) if own else rng.uniform(-2, 2, shape)
        return self._checked("starts", points, shape)

    def constrain(self, x: ArrayLike) -> dict[str, Array]:
        """The named variables at points shaped (..., dim)."""
        points = np.asarray(self._points(x))
        batch, own = points.shape[:-1], self._functions["constrain"]
        if own is None:
            ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()])
            parts = zip(self._shapes.items(), np.split(points, ends[:-1], axis=-1), strict=True)
            return {name: part.reshape(batch + shape).copy() for (name, shape), part in parts}
        if self._vectorized:
            return dict(own(points))
        rows = [own(point) for point in points.reshape(-1, self.dim)]
        if rows and not (isinstance(rows[0], Mapping) and set(self._shapes) <= set(rows[0])):
            raise InputError(
                f"constrain must return a mapping with the names {list(self._shapes)}, "
                f"got {rows[0]!r:.80}."
            )
        return {
            name: np.reshape([row[name] for row in rows], batch + shape)
            for name, shape in self._shapes.items()
        }

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Array:
        """The points at which the variables have these values: the inverse of `constrain`."""
        if self._functions["constrain"] or self._functions["unconstrain"]:
            return self._required("unconstrain")(values)
        parts = []
        for name, shape in self._shapes.items():
            value = np.asarray(values[name], dtype=float)
            parts.append(value.reshape(*value.shape[: value.ndim - len(shape)], -1))
        return np.concatenate(parts, axis=-1)

    def twin(self) -> Any:
        """Build the PyMC model. Nothing else here imports PyMC."""
        return self._required("twin")()

    def __repr__(self) -> str:
        return self._describe("name", "dim", "description")

    def _points(self, x: Any) -> Array:
        # Other array libraries' arrays pass through, so that JAX can trace the density.
        points = x if hasattr(x, "__array_namespace__") else np.asarray(x, dtype=float)
        if points.shape[-1:] != (self.dim,):
            raise InputError(
                f"The problem {self.name!r} takes points shaped (..., {self.dim}), "
                f"got {points.shape}. Put the coordinates on the last axis."
            )
        return points

    def _evaluate(self, role: str, points: Array, shape: tuple[int, ...]) -> Array:
        function, batch = self._required(role), points.shape[:-1]
        if self._vectorized or not batch:
            return self._checked(role, function(points), batch + shape)
        rows = [self._evaluate(role, point, shape) for point in points.reshape(-1, self.dim)]
        return np.reshape(rows, batch + shape)

    def _checked(self, role: str, value: Any, shape: tuple[int, ...]) -> Array:
        if not hasattr(value, "shape"):
            value = np.asarray(value)
        if value.shape != shape or value.dtype == object:
            raise InputError(
                f"{role} of the problem {self.name!r} must give numbers shaped {shape}, "
                f"got {value!r:.60} shaped {value.shape}."
            )
        return value if shape else value[()]

    def _required(self, role: str) -> Callable[..., Any]:
        function = self._functions[role]
        if function is None:
            raise NotApplicable(f"the problem {self.name!r} was made without {role}=.")
        return function
