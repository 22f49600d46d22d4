"""What every distribution and every posterior offers."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from closedform.inputs import Array, Columns

type Index = tuple[int, ...]
type Size = int | tuple[int, ...]


@runtime_checkable
class Distribution(Protocol):
    """The law of one array. Batch axes lead, and `event_shape` comes last.

    A moment that does not exist is inf if it diverges and nan if it is undefined.
    """

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one draw."""

    @property
    def dim(self) -> int:
        """The number of standard normals that one draw maps to."""

    @property
    def whitened_entries(self) -> tuple[Index, ...]:
        """For each standard normal, the entry that it belongs to."""

    @property
    def has_marginal(self) -> NDArray[np.bool_]:
        """Which entries have a marginal law in closed form."""

    def mean(self) -> Array:
        """Return the mean."""

    def var(self) -> Array:
        """Return the variance of each entry."""

    def mode(self) -> Array:
        """Return the point of highest density."""

    def logpdf(self, x: Any) -> Array:
        """Return the log density, which is -inf outside the support."""

    def sample(self, size: Size = (), *, rng: Any = None) -> Array:
        """Return independent draws."""

    def whiten(self, x: Any) -> Array:
        """Map draws to independent standard normals, shaped (..., dim)."""

    def unwhiten(self, z: Any) -> Array:
        """Invert `whiten`."""

    def in_support(self, x: Any) -> NDArray[np.bool_]:
        """Say which draws are possible."""

    def marginal(self, index: Any) -> "Distribution":
        """Return the law of one entry."""

    def marginal_whiten(self, x: Any) -> Array:
        """Map each entry that has a marginal, on its own, to a standard normal."""


@runtime_checkable
class Posterior(Protocol):
    """The joint law of named variables. Values are mappings from name to array."""

    @property
    def marginals(self) -> Mapping[str, Distribution]:
        """The marginal law of each variable."""

    @property
    def dim(self) -> int:
        """The number of standard normals that one draw maps to."""

    @property
    def whitened_entries(self) -> tuple[tuple[str, Index], ...]:
        """For each standard normal, the variable and entry that it belongs to."""

    @property
    def columns(self) -> Columns:
        """The labels of every axis of every variable, if the data had any."""

    @property
    def has_evidence(self) -> bool:
        """Whether the prior is proper, so that `log_evidence` is defined."""

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood."""

    def mean(self) -> Mapping[str, Array]:
        """Return the mean of each variable."""

    def var(self) -> Mapping[str, Array]:
        """Return the variance of each entry of each variable."""

    def mode(self) -> Mapping[str, Array]:
        """Return the joint mode."""

    def logpdf(self, values: Mapping[str, Any]) -> Array:
        """Return the joint log density, which is -inf outside the support."""

    def sample(self, size: Size = (), *, rng: Any = None) -> Mapping[str, Array]:
        """Return independent joint draws."""

    def whiten(self, values: Mapping[str, Any]) -> Array:
        """Map joint draws to independent standard normals, shaped (..., dim)."""

    def unwhiten(self, z: Any) -> Mapping[str, Array]:
        """Invert `whiten`."""
