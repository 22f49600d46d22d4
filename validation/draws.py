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
        matched by name to the exact posterior's columns. Entries named "" take the columns that
        are left, in order.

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
    """Take `Draws`, an ArviZ DataTree or any part of one, or a mapping from name to array."""
    if hasattr(draws, "data_vars"):
        return _from_xarray(draws)
    if isinstance(draws, Draws | Mapping):
        return _by_axis_names(draws if isinstance(draws, Draws) else Draws(draws))
    # az.extract returns a lone variable as a DataArray.
    if hasattr(draws, "dims") and isinstance(getattr(draws, "name", None), str):
        return _by_axis_names(Draws({draws.name: draws}))
    raise InputError(
        "draws must be an ArviZ DataTree or a mapping from name to an array shaped "
        f"(chain, draw, ...), such as {{'w': array}}; got a {type(draws).__name__}."
    )


def text_labels(array: Any, dim: str) -> tuple[str, ...] | None:
    """A DataArray's coordinate along `dim`, if it is text."""
    coordinate = array.coords.variables.get(dim)
    if coordinate is None:
        return None
    # netCDF's arrays of characters come back as bytes.
    labels = [
        label.decode(errors="replace") if isinstance(label, bytes) else label
        for label in coordinate.values.tolist()
    ]
    return tuple(labels) if all(isinstance(label, str) for label in labels) else None


def _from_xarray(node: Any) -> Draws:
    tree, named = node, [node]
    if groups := getattr(node, "children", {}):
        if "posterior" not in groups:
            raise InputError(
                f"The DataTree has no posterior group, only {', '.join(groups)}. "
                "Pass the group that holds the draws."
            )
        named = [groups[name] for name in _GROUPS_OF_DRAWS if name in groups]
    elif hasattr(node, "children") and node.parent is not None and node.name in _GROUPS_OF_DRAWS:
        # A group that is still part of its tree can reach the sampler's records.
        tree, groups = node.parent, node.parent.children
    stats = groups["sample_stats"].variables if "sample_stats" in groups else {}
    kind: Kind = "chains"
    if "log_marginal_likelihood" in stats:
        kind = "particles"
    elif any(
        part.attrs.get("inference_library") == "emcee"
        for part in (tree, groups.get("posterior", node))
    ):
        kind = "ensemble"
    arrays = {name: group[name] for group in named for name in group.data_vars}
    return _by_axis_names(Draws(arrays, kind=kind, divergences=stats.get("diverging")))


def _by_axis_names(draws: Draws) -> Draws:
    """Turn xarray's arrays into NumPy's, with chain and draw first, and keep their labels."""
    values, labels = dict(draws.values), {}
    for name, array in draws.values.items():
        if not hasattr(array, "dims"):
            continue
        # Axes are moved by position, since a matrix may use one dimension for both of its own.
        if "draw" in array.dims:
            leading = [dim for dim in ("chain", "draw") if dim in array.dims]
            order = [array.dims.index(dim) for dim in leading]
            moved = np.moveaxis(array.values, order, range(len(order)))
            values[name] = moved if "chain" in leading else moved[None]
        elif "sample" in array.dims:
            leading = ["sample"]
            moved = np.moveaxis(array.values, array.dims.index("sample"), 0)
            values[name] = moved[_unstacking(name, array)]
        else:
            values[name] = array.transpose("chain", ...) if "chain" in array.dims else array
            continue
        labels[name] = tuple(text_labels(array, dim) for dim in array.dims if dim not in leading)
    return replace(draws, values=values, labels={**labels, **draws.labels})


def _unstacking(name: str, array: Any) -> NDArray[np.intp]:
    """The position along `sample` of each (chain, draw)."""
    coordinates = [array.coords.variables.get(dim) for dim in ("chain", "draw")]
    if any(coordinate is None or coordinate.dims != ("sample",) for coordinate in coordinates):
        raise InputError(
            f"The chains of {name} are stacked along 'sample' with no chain and draw coordinates, "
            "which loses their order. Pass the whole trace, or use az.extract(..., combined=False)."
        )
    (chains, chain), (steps, step) = (np.unique(c.values, return_inverse=True) for c in coordinates)
    places = chain * len(steps) + step
    is_grid = len(np.unique(places)) == len(places) == len(chains) * len(steps)
    # Any subset of a single chain fills a grid. A random one is shuffled, and has uneven gaps.
    is_shuffled = len(chains) == 1 and (np.diff(step) < 0).any()
    if not is_grid or (is_shuffled and np.diff(steps, 2).any()):
        raise InputError(
            f"The draws of {name} along 'sample' are a random or partial subset of the run, so the "
            "order of its chains is lost. Pass the whole trace, or use az.extract without "
            "num_samples."
        )
    return np.argsort(places).reshape(len(chains), len(steps))
