"""Regressions with priors on their scales, as the fits and their twins receive them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from closedform.inputs import (
    Array,
    Columns,
    InputError,
    Rows,
    as_array,
    as_vector,
    column_order,
    read_rows,
    read_target,
    reordered,
    require_same_rows,
    row_labels,
)
from closedform.inputs.names import as_names
from closedform.priors.scales import Scale, as_scale, is_prior, one_of
from closedform.quoting import listing
from closedform.summaries import RegressionSummary


class Weights(NamedTuple):
    """Independent priors: N(mean, sd²), flat where sd is inf, and N(mean, τ²) where it is nan."""

    means: Array
    sds: Array
    shrinkage: Scale | None

    @property
    def is_shrunk(self) -> NDArray[np.bool_]:
        return np.isnan(self.sds)


class RegressionModel(NamedTuple):
    """t = X w + noise. If `row_sds` is given, the noise is known and differs between rows."""

    X: Rows
    t: Array
    weights: Weights
    noise: Scale
    row_sds: Array | None
    # About the sd of t.
    typical: float

    @property
    def columns(self) -> Columns:
        return self.X.columns

    @property
    def row_count(self) -> int:
        return len(self.t)

    def scaled_rows(self) -> tuple[Array, Array]:
        """Return X and t in units of each row's own noise."""
        sds = np.ones(self.row_count) if self.row_sds is None else self.row_sds
        return self.X.finite() / sds[:, None], self.t / sds

    def summary(self) -> RegressionSummary:
        if self.row_sds is None:
            return RegressionSummary._of()._fill(self.X, Rows(self.t[:, None], None, "t"))
        return RegressionSummary(*self.scaled_rows())._replace(columns=self.columns)


class HierarchicalModel(NamedTuple):
    """A regression in which some columns have a weight for each group.

    Attributes
    ----------
    group
        For each row, the position of its group among `levels`.
    varying, scales, effect_names
        For each such column: its position, the sd between groups, and the name of its weights.
    """

    regression: RegressionModel
    group: NDArray[np.intp]
    levels: tuple[Any, ...]
    varying: list[int]
    scales: tuple[Scale, ...]
    effect_names: tuple[str, ...]

    @property
    def group_count(self) -> int:
        return len(self.levels)

    @property
    def group_labels(self) -> Columns:
        return as_names(self.levels, "groups")


def regression_model(
    X: Any, t: Any, prior_mean: Any, priors: Mapping[str, Any], noises: Mapping[str, Any]
) -> RegressionModel:
    """Check the arguments of `closedform.linear_regression_with_priors`."""
    rows = read_rows(X)
    targets = read_target(t, X, rows.count).values[:, 0].astype(float, copy=False)
    if not rows.count:
        raise InputError("X must have at least one row, got none.")
    typical = float(targets[:: rows.count // 1000 + 1].std())
    value, argument = one_of(**noises)
    row_sds = None
    if not is_prior(value) and np.ndim(value):
        require_same_rows(row_labels(value), row_labels(X), argument, "X")
        row_sds, value = _sds(as_vector(value, argument, rows.count), argument), 1.0
    weights = _weights(*one_of(**priors), prior_mean, rows, typical)
    return RegressionModel(
        rows, targets, weights, as_scale(value, argument, "sigma", typical), row_sds, typical
    )


def _weights(value: Any, argument: str, mean: Any, rows: Rows, typical: float) -> Weights:
    means = as_vector(reordered(mean, rows.columns, "prior_mean"), "prior_mean", rows.width)
    if hasattr(value, "keys"):
        given = dict(value)
        names = rows.columns or tuple(map(str, range(rows.width)))
        order = column_order(tuple(map(str, given)), names, argument) or range(rows.width)
        entries = [list(given.values())[i] for i in order]
    else:
        entries = [value] * rows.width if is_prior(value) or not np.iterable(value) else list(value)
    if len(entries) != rows.width:
        raise InputError(
            f"{argument} must have one entry for each of the {rows.width} columns of X, got "
            f"{len(entries)}. No intercept is added."
        )
    laws = {id(entry): entry for entry in entries if is_prior(entry) or hasattr(entry, "owner")}
    if len(laws) > 1:
        raise InputError(
            f"{argument} holds {len(laws)} distributions, but the weights can share only one "
            "unknown scale. Make it once, and pass that same object for each column."
        )
    shrinkage = next((as_scale(law, argument, "tau", typical) for law in laws.values()), None)
    is_shrunk = np.array([id(entry) in laws for entry in entries])
    numbers = as_array([1 if id(entry) in laws else entry for entry in entries], argument)
    if numbers.ndim != 1:
        raise InputError(f"{argument} must hold one number for each column, got a matrix.")
    return Weights(means, np.where(is_shrunk, np.nan, _sds(numbers, argument)), shrinkage)


def _sds(numbers: Array, argument: str) -> Array:
    if not (numbers > 0).all():
        raise InputError(f"{argument} must be positive, got {numbers[~(numbers > 0)][0]:g}.")
    return np.sqrt(numbers) if argument.endswith("variance") else numbers


def hierarchical_model(
    regression: RegressionModel, X: Any, groups: Any, group_sd: Any
) -> HierarchicalModel:
    """Check the further arguments of `closedform.hierarchical_regression`."""
    if regression.weights.shrinkage:
        raise InputError("prior_sd must hold numbers here. Put priors on group_sd and noise_sd.")
    require_same_rows(row_labels(groups), row_labels(X), "groups", "X")
    categories = getattr(getattr(groups, "dtype", None), "categories", None)
    labels = read_groups(groups, regression.row_count)
    levels = tuple(sorted(set(labels)) if categories is None else categories.tolist())
    if categories is None and all(isinstance(x, int) and 0 <= x < 2 * len(labels) for x in levels):
        # Codes index a model's vector, in which an unused one still has its place.
        levels = tuple(range(min(levels) > 0, max(levels) + 1)) if min(levels) < 2 else levels
    group = places_among(labels, levels)

    if not isinstance(group_sd, Mapping):
        values = regression.X.finite()
        ones = np.flatnonzero((values == 1).all(axis=0))
        if len(ones) != 1:
            raise InputError(
                f"X must have one column of ones for the intercept to vary by group, got "
                f"{len(ones)}. Add it, or name the columns that vary: group_sd={{column: prior}}."
            )
        group_sd = {int(ones[0]): group_sd}
    varying = [_position(column, regression) for column in group_sd]
    if not varying or len(set(varying)) < len(varying):
        raise InputError(
            f"group_sd must name one or more columns, each once; got {list(group_sd)}."
        )
    columns = regression.columns or range(regression.X.width)
    suffixes = [f"_{columns[j]}" * (len(varying) > 1) for j in varying]
    scales = tuple(
        as_scale(value, "group_sd", f"tau{suffix}", _typical_effect(regression, j))
        for value, suffix, j in zip(group_sd.values(), suffixes, varying, strict=True)
    )
    names = tuple(f"theta{suffix}" for suffix in suffixes)
    return HierarchicalModel(regression, group, levels, varying, scales, names)


def read_groups(groups: Any, count: int) -> list[Any]:
    """Return one label for each row: all text, or all numbers."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape != (count,):
        raise InputError(
            f"groups must hold one label for each of the {count} rows, got shape {labels.shape}."
        )
    values = [x.item() if isinstance(x, np.generic) else x for x in labels]
    kinds = {type(x) for x in values}
    if kinds != {str} and not (kinds <= {int, float, bool} and np.isfinite(values).all()):
        raise InputError("groups must be all numbers or all text, with none missing.")
    return values


def places_among(labels: Sequence[Any], levels: Sequence[Any]) -> NDArray[np.intp]:
    """Return the position of each label."""
    places = {level: i for i, level in enumerate(levels)}
    if unknown := set(labels) - places.keys():
        raise InputError(
            f"The fit has no group {listing(sorted(unknown))}. To predict for a group without "
            "data, fit with a pandas.Categorical that has it among its categories."
        )
    return np.array([places[label] for label in labels])


def _position(column: Any, regression: RegressionModel) -> int:
    names = regression.columns or ()
    if isinstance(column, str) and column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < regression.X.width:
        return int(column)
    known = listing(names or range(regression.X.width))
    raise InputError(f"group_sd names the column {column!r}, but X has {known}.")


def _typical_effect(regression: RegressionModel, column: int) -> float:
    size = np.sqrt(np.mean(regression.X.finite()[:, column] ** 2.0))
    return float(regression.t.std() / size) if size else 0.0
