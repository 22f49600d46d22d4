"""An exact answer as labelled coordinates that are standard normal when the draws are right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from closedform import Distribution, InputError, Posterior
from closedform.quoting import entry_label
from validation.draws import AxisLabels, Draws
from validation.targets.custom import Values, Whitening
from validation.targets.scipy_laws import Marginals, from_scipy

# Far enough to fail any test, and near enough that fourth powers fit single precision.
_FARTHEST_SCORE = 1e6


@dataclass(frozen=True)
class Coordinate:
    """One standard normal, and the entry of a variable that it stands for.

    A conditional coordinate is that entry given others; the rest go through their marginals.
    """

    variable: str
    index: tuple[int, ...]
    label: str
    conditional: bool = False

    @property
    def name(self) -> str:
        return f"conditional {self.label}" if self.conditional else self.label

    def entry_in(self, draws: Draws) -> NDArray[Any]:
        """The draws of this entry, shaped (chain, draw)."""
        return draws.values[self.variable][:, :, *self.index]


@dataclass(frozen=True, eq=False)
class Target:
    """What is known exactly about the draws.

    Attributes
    ----------
    shapes
        The shape of one draw of each variable.
    marginals
        Each variable's own law. Empty for a `Whitening`.
    joint
        The law of all the variables together, where that is known.
    labels
        Names along each variable's axes.
    """

    shapes: Mapping[str, tuple[int, ...]]
    marginals: Mapping[str, Any]
    joint: Posterior | Whitening | None = None
    labels: Mapping[str, AxisLabels] = field(default_factory=dict)

    def label(self, variable: str, index: tuple[int, ...]) -> str:
        """Such as "w[height]" or "V[0, 1]"."""
        return entry_label(variable, index, self.labels.get(variable) or [None] * len(index))

    def marginal(self, coordinate: Coordinate) -> Any:
        """The scalar law of a natural coordinate: it has `logpdf`, `cdf` and `quantile`."""
        return self.marginals[coordinate.variable].marginal(coordinate.index)

    def is_discrete(self, variable: str) -> bool:
        return getattr(self.marginals.get(variable), "discrete", False)

    @property
    def all_discrete(self) -> bool:
        return all(map(self.is_discrete, self.shapes))

    @property
    def may_randomise(self) -> bool:
        """Whether equal draws can get different scores, as those of a discrete law do."""
        return not self.marginals or any(isinstance(x, Marginals) for x in self.marginals.values())

    @cached_property
    def natural(self) -> tuple[Coordinate, ...]:
        """The entries that have a closed-form marginal."""
        return tuple(
            Coordinate(name, index, self.label(name, index))
            for name, law in self.marginals.items()
            for index in map(tuple, np.argwhere(law.has_marginal).tolist())
        )

    @cached_property
    def blocks(self) -> tuple[tuple[Coordinate, ...], ...]:
        """The groups of whitened coordinates that are jointly N(0, I)."""
        if isinstance(self.joint, Whitening):
            return (tuple(Coordinate("z", (k,), f"z[{k}]") for k in range(self.joint.dim)),)
        if self.joint is not None:
            groups = [self.joint.whitened_entries] if self.joint.dim > 1 else []
        else:
            groups = [
                tuple((name, index) for index in law.whitened_entries)
                for name, law in self._multivariate.items()
            ]
        return tuple(
            tuple(Coordinate(name, index, self.label(name, index), True) for name, index in group)
            for group in groups
        )

    @cached_property
    def coordinates(self) -> tuple[Coordinate, ...]:
        """The natural coordinates, then each block's: the columns of `scores`."""
        return sum(self.blocks, self.natural)

    @property
    def block_slices(self) -> tuple[slice, ...]:
        """Where each block of two or more lies among `coordinates`."""
        edges = np.cumsum([len(self.natural), *map(len, self.blocks)]).tolist()
        return tuple(slice(start, stop) for start, stop in pairwise(edges) if stop - start > 1)

    @property
    def dim(self) -> int:
        """The number of normals that `unwhiten` takes."""
        return sum(law.dim for law in ([self.joint] if self.joint else self.marginals.values()))

    @property
    def _multivariate(self) -> dict[str, Any]:
        laws = self.marginals.items()
        return {name: law for name, law in laws if law.dim > 1 and not isinstance(law, Marginals)}

    def unwound(self, values: Values) -> Values:
        """With each angle in the turn that its exact law covers."""
        laws = self.marginals
        return {
            name: laws[name].unwound(x) if isinstance(laws.get(name), Marginals) else x
            for name, x in values.items()
        }

    def natural_scores(self, values: Values) -> NDArray[np.float64]:
        """Each natural coordinate through its marginal, shaped (..., coordinate)."""
        return _joined(self._marginal_scores(values))

    def scores(self, values: Values) -> NDArray[np.float64]:
        """All coordinates of n draws inside the support, shaped (n, coordinate)."""
        parts = self._marginal_scores(values)
        if self.joint is None:
            parts += [law.whiten(values[name]) for name, law in self._multivariate.items()]
        elif self.blocks:
            parts.append(self.joint.whiten(values))
        return _joined(parts)

    def _marginal_scores(self, values: Values) -> list[NDArray[np.float64]]:
        return [law.marginal_whiten(values[name]) for name, law in self.marginals.items()]

    def unwhiten(self, z: NDArray[np.float64]) -> Values:
        """Draws from standard normals. Variables with no joint law come out independent."""
        if self.joint is not None:
            return self.joint.unwhiten(z)
        parts = np.split(z, np.cumsum([law.dim for law in self.marginals.values()])[:-1], axis=-1)
        laws = self.marginals.items()
        return {name: law.unwhiten(part) for (name, law), part in zip(laws, parts, strict=True)}

    def in_support(self, values: Values) -> dict[str, NDArray[np.bool_]]:
        """For each variable, which of n draws the exact law can produce."""
        if isinstance(self.joint, Whitening):
            return {", ".join(self.shapes): np.isfinite(self.joint.whiten(values)).all(axis=-1)}
        return {name: law.in_support(values[name]) for name, law in self.marginals.items()}


def _joined(scores: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    joined = np.concatenate(scores, axis=-1)
    # This also replaces the NaN of a draw so far out that its arithmetic overflowed.
    return np.fmin(joined, _FARTHEST_SCORE, out=joined).clip(min=-_FARTHEST_SCORE, out=joined)


def as_target(exact: Any, var_names: str | Iterable[str] | None = None) -> Target:
    """Take a posterior, a mapping from name to distribution, or a `Whitening`."""
    target = _whole_target(exact)
    if var_names is None:
        return target
    names = [var_names] if isinstance(var_names, str) else list(var_names)
    if not names or set(names) - set(target.shapes):
        raise InputError(f"var_names must be among {list(target.shapes)}; got {names}.")
    if set(names) == set(target.shapes):
        return target
    if not target.marginals:
        raise InputError("A Whitening needs all of its variables; leave var_names out.")
    return replace(
        target,
        shapes={name: target.shapes[name] for name in names},
        marginals={name: target.marginals[name] for name in names},
        joint=None,
    )


def _whole_target(exact: Any) -> Target:
    if isinstance(exact, Target):
        return exact
    if isinstance(exact, Whitening):
        return Target({name: tuple(shape) for name, shape in exact.shapes.items()}, {}, exact)
    if isinstance(exact, Mapping) and exact:
        laws = {
            name: law if isinstance(law, Distribution) else from_scipy(name, law)
            for name, law in exact.items()
        }
        return Target({name: law.event_shape for name, law in laws.items()}, laws)
    if isinstance(exact, Posterior):
        shapes = {name: law.event_shape for name, law in exact.marginals.items()}
        labels = {name: (exact.columns,) * len(shape) for name, shape in shapes.items()}
        return Target(shapes, exact.marginals, exact, labels)
    hint = " Pass its .exact." * hasattr(exact, "exact")
    raise InputError(
        "exact must be a closedform posterior, a validation.Whitening, or a mapping from name to "
        f"distribution such as {{'theta': scipy.stats.beta(3, 9)}}; got {type(exact).__name__}."
        + hint
    )
