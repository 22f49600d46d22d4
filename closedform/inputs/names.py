"""Column names: reading them from data frames and matching them in later calls."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from closedform.inputs.arrays import (
    Array,
    InputError,
    as_finite,
    as_vector,
    column_labels,
    covariance_root,
    real_array,
)
from closedform.quoting import listing

type Columns = tuple[str, ...] | None


def as_names(labels: Iterable[Any], name: str) -> Columns:
    """Return distinct labels as text. The default labels 0, 1, 2, ... are not names."""
    labels = list(labels)
    if labels == list(range(len(labels))):
        return None
    names = tuple(str(label) for label in labels)
    repeated = [label for label, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{name} has more than one column named {listing(repeated)}. "
            "Give each column its own name."
        )
    return names


def row_labels(value: Any) -> Any:
    """Return the index of a data frame or series, and None for anything else."""
    return value.index if hasattr(getattr(value, "index", None), "equals") else None


def require_same_rows(index: Any, expected: Any, name: str, table: str) -> None:
    """Refuse to match rows by position when both sides label them, and differently."""
    if index is not None and expected is not None and not index.equals(expected):
        raise InputError(
            f"{name} and {table} have different indexes, so their rows may not belong together. "
            f"Pass {name}.loc[{table}.index] to match by label, or {name}.to_numpy() to match by "
            "position."
        )


def names_of(value: Any, name: str) -> Columns:
    """Return the labels of the last axis: a data frame's columns, or a series' index."""
    labels = column_labels(value) if hasattr(value, "columns") else row_labels(value)
    return None if labels is None else as_names(labels, name)


def column_order(given: Columns, expected: Columns, name: str) -> list[int] | None:
    """Return the positions that put `given` in the expected order, or None if nothing moves.

    Where either side has no names, columns are matched by position.
    """
    if given is None or expected is None or given == expected:
        return None
    position = {label: i for i, label in enumerate(given)}
    if position.keys() != set(expected):
        missing = [label for label in expected if label not in position]
        extra = sorted(position.keys() - set(expected))
        faults = [f"lacks {listing(missing)}"] * bool(missing)
        faults += [f"has {listing(extra)} in addition"] * bool(extra)
        raise InputError(
            f"{name} must have the columns {listing(expected)}, but {' and '.join(faults)}. "
            "Select or rename its columns to match."
        )
    return [position[label] for label in expected]


def require_unambiguous(given: Columns, expected: Columns, name: str) -> None:
    """Refuse to match by position when the only names are the default labels, shuffled."""
    if (given is None) == (expected is None):
        return
    labels = given or expected or ()
    default = tuple(map(str, range(len(labels))))
    if labels != default and set(labels) == set(default):
        raise InputError(
            f"{name if given else 'The fit'} has the columns {listing(labels)}, which could be "
            "names or positions. Give both tables the same named columns, or pass "
            f"{name}.to_numpy() to match by position."
        )


def reordered(value: Any, expected: Columns, name: str, *, square: bool = False) -> Any:
    """Put the last axis of a labelled value in the expected order; both axes if `square`."""
    if expected is None or (given := names_of(value, name)) is None:
        return value
    array = real_array(value, name)
    if (order := column_order(given, expected, name)) is not None:
        array = array[..., order]
    if square and array.ndim == 2:
        index = row_labels(value)
        rows = (None if index is None else as_names(index, name)) or given
        if (order := column_order(rows, expected, f"The index of {name}")) is not None:
            array = np.take(array, order, axis=0)
    return array


def describe_columns(positions: Iterable[int], columns: Columns) -> str:
    """Name some columns in a message, such as "columns 'age', 'year'"."""
    labels = [columns[i] if columns else int(i) for i in positions]
    return f"column{'s' * (len(labels) > 1)} {listing(labels)}"


def location_and_root(
    loc: Any, covariance: Any, names: tuple[str, str]
) -> tuple[Array, Array, Columns]:
    """Read a mean and a covariance, matched by name if they have labels.

    The root is as in `covariance_root`. The mean is a vector unless both are single numbers.
    """
    columns = names_of(loc, names[0]) or names_of(covariance, names[1])
    root = covariance_root(reordered(covariance, columns, names[1], square=True), names[1])
    centre = as_finite(loc, names[0])
    if root.ndim or centre.ndim:
        centre = as_vector(centre, names[0], len(root) if root.ndim else max(len(centre), 1))
    return centre, root, columns
