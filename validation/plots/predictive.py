"""What a regression predicts along one input."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from closedform import InputError
from validation.plots.style import DATA, EXACT, SAMPLED, axes, caption, finish


def predictive_band(
    x: ArrayLike,
    predictive: Any,
    *,
    draws: ArrayLike | None = None,
    data: tuple[ArrayLike, ArrayLike] | None = None,
    probability: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The exact predictive median and pointwise band, with the sampled ones over them.

    Parameters
    ----------
    x
        Where each prediction stands on the horizontal axis, shaped (point,).
    predictive
        The law of those predictions, from ``exact.predictive(X_new)``.
    draws
        Predictive draws shaped (..., point).
    data
        Observed inputs and targets. The names of pandas series label the axes.
    probability
        The mass that the band holds at each point.
    ax
        Where to draw. The default is a new figure.
    """
    grid = np.asarray(x, dtype=float)
    shapes = {"x": grid.shape, "predictive": getattr(predictive, "event_shape", None)}
    if draws is not None:
        shapes["the last axis of draws"] = np.shape(draws)[-1:]
    if grid.ndim != 1 or len(set(shapes.values())) > 1:
        raise InputError(
            f"Expected one value of x for each prediction, but the shapes are {shapes}. "
            "Pass x as a vector, and exact.predictive(X_new) for the same points."
        )
    if data is not None and (len(data) != 2 or np.size(data[0]) != np.size(data[1])):
        raise InputError("Expected data=(inputs, targets), with one target for each input.")
    order = np.argsort(grid)
    low, high = np.asarray(predictive.interval(probability))[:, order]
    median = predictive.mode()[order]  # The law is symmetric.

    ax = axes(ax)
    label = f"exact, {100 * probability:g}% band"
    ax.fill_between(grid[order], low, high, color=EXACT, alpha=0.18, linewidth=0, label=label)
    ax.plot(grid[order], median, color=EXACT, linewidth=2)
    if draws is not None:
        levels = [(1 - probability) / 2, 0.5, (1 + probability) / 2]
        sampled = np.quantile(np.reshape(draws, (-1, len(grid))), levels, axis=0)[:, order]
        lines = ax.plot(grid[order], sampled.T, color=SAMPLED, linewidth=2, dashes=(2, 2))
        lines[0].set_label("sampled")
    inputs, targets = (x, None) if data is None else data
    if targets is not None:
        ax.plot(inputs, targets, "o", color=DATA, markersize=3, label="data")
    return finish(ax, _name(inputs, "input"), _name(targets, "target"))


def _name(series: object, default: str) -> str:
    return caption(getattr(series, "name", None) or default)
