"""The palette and the habits that all plots share."""

from typing import Any

from matplotlib.axes import Axes

from closedform.quoting import printable
from validation.reports.formatting import shorten

# Blue and vermilion from Okabe and Ito's palette, which colour-blind readers can tell apart.
EXACT = "#0072b2"
"""The colour of an exact answer."""
SAMPLED = "#d55e00"
"""The colour of draws."""
DATA = "#333333"
"""The colour of observations."""

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None, size: tuple[float, float] = (5.5, 3.6)) -> Axes:
    """The given axes, or new ones in a pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(name: str, width: int = 40) -> str:
    """A user's name for something, fit to stand in a plot."""
    return shorten(printable(name), width)


def finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label the axes, and put the legend above them, where it hides nothing."""
    ax.set_xlabel(xlabel, **AS_TEXT)
    ax.set_ylabel(ylabel, **AS_TEXT)
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        columnspacing=1,
        handlelength=1.4,
    )
    return ax
