"""A sampler's output, with what the checks must know about how it was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from closedform import InputError

type Kind = Literal["chains", "independent", "ensemble", "particles"]
type AxisLabels = tuple[tuple[str, ...] | None, ...]
type Arrays = dict[str, NDArray[Any]]

# Where two hold the same name, the last counts.
_GROUPS_OF_DRAWS = ("posterior_predictive", "predictions", "posterior")


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Draws, and how they depend on each other.

    A plain mapping or an ArviZ DataTree is enough for MCMC chains. Use this for anything else.

    Parameters
    ----------
    values
        Maps each variable's name to an array shaped (chain, draw, ...).
    kind
        "chains": independent Markov chains. Also right for independent or resampled draws.
        "independent": every draw is independent, so no autocorrelation is estimated.
        "ensemble": the chains are walkers that interact, as in emcee.
        "particles": each chain is one SMC run. Its particles share ancestors in ways that the
        output does not show, so errors are judged by the spread between runs alone.
    log_weights
        Importance weights shaped (chain, draw), up to a constant (for particles, one per run).
    divergences
        How many transitions diverged, for the report. A flag for each is added up.
    labels
        For a variable, the names along each of its axes, or None for an axis without. They are
        matched by name to the exact posterior's columns.

    Examples
    --------
    >>> Draws({"x": np.zeros((32, 500))}, kind="ensemble")
    Draws(x: (32, 500), kind='ensemble')
    """

    values: Mapping[str, Any]
    kind: Kind = "chains"
    log_weights: ArrayLike | None = None
    divergences: int | None = None
    labels: Mapping[str, AxisLabels] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kinds = get_args(Kind.__value__)
        if self.kind not in kinds:
            raise InputError(f"kind must be one of {', '.join(kinds)}; got {self.kind!r}.")
        if not isinstance(self.values, Mapping):
            raise InputError(
                "values must map each variable's name to an array shaped (chain, draw, ...); "
                f"got a {type(self.values).__name__}."
            )
        if self.divergences is not None:
            object.__setattr__(self, "divergences", int(np.asarray(self.divergences).sum()))

    @property
    def run_shape(self) -> tuple[int, ...]:
        """The number of chains, and of draws in each."""
        return np.shape(next(iter(self.values.values())))[:2]

    def __repr__(self) -> str:
        shapes = "".join(f"{name}: {np.shape(value)}, " for name, value in self.values.items())
        return f"Draws({shapes}kind={self.kind!r})"


def pooled(draws: Draws) -> Arrays:
    """Each variable with its chain and draw axes joined."""
    return {name: array.reshape(-1, *array.shape[2:]) for name, array in draws.values.items()}


def select(values: Arrays, which: slice | NDArray[Any]) -> Arrays:
    """Some of the draws, in double precision."""
    return {name: np.asarray(array[which], dtype=float) for name, array in values.items()}


def pieces(values: Arrays) -> list[slice]:
    """Runs of draws small enough that whitening them takes little memory."""
    size = len(next(iter(values.values())))
    step = max(2048, 2**18 * size // sum(array.size for array in values.values()))
    return [slice(start, start + step) for start in range(0, size, step)]


def normalised_weights(draws: Draws) -> NDArray[np.float32] | None:
    """Importance weights with mean 1, shaped (chain, draw)."""
    if draws.log_weights is None:
        return None
    # Each particle run has a normalising constant of its own.
    axis = 1 if draws.kind == "particles" else None
    log_weights = np.asarray(draws.log_weights)
    weights = np.exp(log_weights - log_weights.max(axis=axis, keepdims=True))
    return (weights / weights.mean(axis=axis, keepdims=True)).astype(np.float32)


def moves(values: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    """Which of n draws differ from the one before. The first does."""
    changes = [(x[1:] != x[:-1]).reshape(-1, x[0].size) for x in values.values()]
    moved = np.logical_or.reduce([change[:, 0] for change in changes])
    # A chain that moves changes its first entry as a rule, which spares a slow look at each draw.
    if any(change[~moved].any() for change in changes):
        moved = np.logical_or.reduce([change.any(axis=1) for change in changes])
    return np.append(True, moved)


def look_swapped(chains: int, draws: int) -> bool:
    """Whether an array of that shape is more likely to be (draw, chain) than (chain, draw)."""
    return chains > max(draws, 50)


def as_draws(draws: Any) -> Draws:
    """Take `Draws`, an ArviZ DataTree, an xarray Dataset, or a mapping from name to array."""
    if hasattr(draws, "data_vars"):
        return _from_xarray(draws)
    if isinstance(draws, Draws | Mapping):
        return _by_axis_names(draws if isinstance(draws, Draws) else Draws(draws))
    raise InputError(
        "draws must be an ArviZ DataTree or a mapping from name to an array shaped "
        f"(chain, draw, ...), such as {{'w': array}}; got a {type(draws).__name__}."
    )


def _from_xarray(tree: Any) -> Draws:
    groups = getattr(tree, "children", {})
    if not groups:
        return _by_axis_names(Draws(tree.data_vars))
    if "posterior" not in groups:
        raise InputError(
            f"The DataTree has no posterior group, only {', '.join(groups)}. "
            "Pass the group that holds the draws."
        )
    named = [groups[name] for name in _GROUPS_OF_DRAWS if name in groups]
    stats = groups["sample_stats"].variables if "sample_stats" in groups else {}
    kind: Kind = "chains"
    if "log_marginal_likelihood" in stats:
        kind = "particles"
    elif "emcee" in (node.attrs.get("inference_library") for node in (tree, groups["posterior"])):
        kind = "ensemble"
    divergences = stats.get("diverging")
    arrays = {name: group[name] for group in named for name in group.data_vars}
    return _by_axis_names(Draws(arrays, kind=kind, divergences=divergences))


def _by_axis_names(draws: Draws) -> Draws:
    """Turn xarray's arrays into NumPy's, with chain and draw first, and keep their labels."""
    values, labels = {}, {}
    for name, array in draws.values.items():
        if hasattr(array, "dims"):
            if "sample" in array.dims and "draw" not in array.dims:
                raise InputError(
                    f"The chains of {name} are stacked along 'sample', which loses their order. "
                    "Pass the whole trace, or use az.extract(..., combined=False)."
                )
            leading = [dim for dim in ("chain", "draw") if dim in array.dims]
            axes = [dim for dim in array.dims if dim not in leading]
            # By position, since a matrix may use one dimension for both of its axes.
            order = [array.dims.index(dim) for dim in leading]
            if len(leading) == 2:
                labels[name] = tuple(_text_labels(array, dim) for dim in axes)
            array = np.moveaxis(array.values, order, range(len(order)))
        values[name] = array
    return replace(draws, values=values, labels={**labels, **draws.labels})


def _text_labels(array: Any, dim: str) -> tuple[str, ...] | None:
    coordinate = array.coords.variables.get(dim)
    if coordinate is None:
        return None
    labels = coordinate.values.tolist()
    return tuple(labels) if all(isinstance(label, str) for label in labels) else None
