"""Where to look for the mass of a hyperparameter whose prior is hidden in a graph."""

from collections.abc import Callable, Sequence

import numpy as np
from pytensor.graph import Variable
from pytensor.graph.traversal import graph_inputs

from closedform.quadrature.axes import Axis
from closedform.quadrature.integrand import Hyperparameters
from validation.models.solving.density import Hyperparameter

_MOST_HINTS = 100
_LADDER = 10.0 ** np.arange(-30, 30, 0.5)


def constants_in(graphs: Sequence[Variable]) -> np.ndarray:
    """A narrow mode of a prior or a likelihood tends to lie at one of its numbers."""
    found = [np.zeros(1)]
    for root in graph_inputs(graphs):
        if isinstance(data := getattr(root, "data", None), np.ndarray) and data.dtype.kind in "iuf":
            values = np.unique(data.ravel()[:: data.size // 1000 + 1])
            found.append(values[:: len(values) // _MOST_HINTS + 1])
    numbers = np.unique(np.concatenate(found))
    numbers = np.union1d(numbers, -numbers)
    return numbers[np.isfinite(numbers)]


def axis_for(
    hyper: Hyperparameter,
    log_density: Callable[[Hyperparameters], np.ndarray],
    start: Hyperparameters,
    hints: np.ndarray,
) -> Axis:
    """An unbounded one takes its centre and units from a scan, with the rest at `start`."""
    low, high = (float(end[hyper.entry]) for end in (hyper.unknown.low, hyper.unknown.high))
    origin = float(start[hyper.name][0])
    if np.isfinite([low, high]).any():
        with np.errstate(over="ignore"):
            return Axis(
                hyper.name, None, low, high, origin, hints=(*hints, *np.exp(hints[abs(hints) < 50]))
            )

    def along(x: np.ndarray) -> np.ndarray:
        h = {name: np.repeat(value, len(x)) for name, value in start.items()} | {hyper.name: x}
        with np.errstate(all="ignore"):
            return np.nan_to_num(log_density(h), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

    steps = np.r_[-_LADDER, 0, _LADDER]
    centre = origin + steps[along(origin + steps).argmax()]
    heights = along(centre + steps)
    width = 10 * np.abs(steps[heights >= heights[len(_LADDER)] - 2]).max(initial=_LADDER[0])
    if width > _LADDER[-1]:  # It is flat here, which says nothing of its units.
        centre, width = origin, 1.0
    return Axis(hyper.name, None, low, high, centre, centre, float(width), tuple(hints))
