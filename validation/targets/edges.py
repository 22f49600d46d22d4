"""Draws that rounding, underflow or overflow has put on an edge of the support.

Such a draw stands for every value that is stored as that edge. Like a discrete value, it gets a
score at random from that range. Where the range holds next to no probability, that score is
extreme, so draws that were clipped to a bound still fail.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from closedform.batches import uniforms_from
from validation.draws import Draws, pooled
from validation.targets.rounding import grid_step, relative_precision
from validation.targets.target import Coordinate, Target

# A little above the smallest normal numbers, since a generator may scale what has underflowed.
_TINY_DOUBLE, _TINY_SINGLE = 2.0**-990, 2.0**-120
_FAR_SCORE = 8
# An infinite draw is excused only if overflow is at least this likely.
_LEAST_OVERFLOW = 1e-12


@dataclass(frozen=True)
class Edge:
    """The draws of one entry that lie on one edge.

    Attributes
    ----------
    side
        -1 for the lower edge, and 1 for the upper.
    inner
        The nearest value that is not stored as the edge.
    mass
        The exact probability between the two.
    draws
        Which of the pooled draws lie there.
    step
        The step of the decimals to which the entry was rounded: negligible if it was not.
    """

    coordinate: Coordinate
    side: int
    bound: float
    inner: float
    mass: float
    draws: NDArray[np.bool_]
    step: float


def find_edges(draws: Draws, target: Target) -> list[Edge]:
    """The edges that hold draws, among the continuous entries that have a marginal."""
    values, edges = pooled(draws), []
    for name, law in target.marginals.items():
        if target.is_discrete(name) or values[name].dtype.kind != "f":
            continue
        ends = np.stack([values[name].min(axis=0), values[name].max(axis=0)]).astype(float)
        with np.errstate(all="ignore"):
            sizes = np.abs(ends[:, law.has_marginal]).reshape(2, -1)
            is_usual = np.abs(law.marginal_whiten(ends)) < _FAR_SCORE
        is_usual &= (sizes > _TINY_SINGLE) & (sizes < 1 / _TINY_SINGLE)
        coordinates = [c for c in target.natural if c.variable == name]
        for row in np.flatnonzero(~is_usual.all(axis=0)):
            x = coordinates[row].entry_in(draws).ravel()
            edges += _edges_of(coordinates[row], x, target.marginal(coordinates[row]))
    return edges


def _edges_of(coordinate: Coordinate, x: NDArray[np.floating], law: Any) -> list[Edge]:
    if np.isnan(x).any() or not (finite := x[np.isfinite(x)]).size:
        return []
    precision, step = float(relative_precision(finite)), float(grid_step(finite.astype(float)))
    with np.errstate(over="ignore", under="ignore"):
        is_single = (finite == finite.astype(np.float32)).all()
    tiny, edges = _TINY_SINGLE if is_single else _TINY_DOUBLE, []
    for side, bound in zip((-1, 1), law.quantile([0.0, 1.0]).tolist(), strict=True):
        cell = max(step / 2, 2 * abs(bound) * precision, tiny)
        inner = bound - side * cell if np.isfinite(bound) else side / tiny
        on_edge = (side * x.astype(float) > side * inner) & (side * x.astype(float) <= side * bound)
        if on_edge.any():
            mass = float(special.ndtr(-side * law.marginal_whiten(np.array([inner]))).item())
            if np.isfinite(bound) or mass > _LEAST_OVERFLOW:
                edges.append(Edge(coordinate, side, bound, inner, mass, on_edge, step))
    return edges


def moved_inside(draws: Draws, edges: list[Edge]) -> Draws:
    """With the draws on each edge at its inner value, where every map of the target is finite."""
    values = dict(draws.values)
    for name in {edge.coordinate.variable for edge in edges}:
        values[name] = values[name].astype(float)
    moved = replace(draws, values=values)
    for edge in edges:
        edge.coordinate.entry_in(moved)[edge.draws.reshape(draws.run_shape)] = edge.inner
    return moved


def spread_scores(z: NDArray[np.floating], draws: Draws, target: Target, edges: list[Edge]) -> None:
    """Overwrite scores, shaped (coordinate, draw), with ones from the range that was stored."""
    for edge in edges:
        # Beside an edge the density can be so high that the next steps of decimals matter too.
        x, law = edge.coordinate.entry_in(draws).ravel(), target.marginal(edge.coordinate)
        low, high = law.cdf(x - edge.step / 2), law.cdf(x + edge.step / 2)
        coarse = (high - low > 1e-6) & (low > 0) & (high < 1)
        spread = special.ndtri(low + uniforms_from(x) * (high - low))
        z[target.natural.index(edge.coordinate), coarse] = spread[coarse]
    for edge in edges:
        entry = edge.coordinate.variable, edge.coordinate.index
        shares = 1 - uniforms_from(edge.draws)[edge.draws]
        for row, coordinate in target.named_coordinates:
            if (coordinate.variable, coordinate.index) == entry:
                tail = special.log_ndtr(-edge.side * z[row, edge.draws].astype(float))
                tail = tail if coordinate.conditional else np.log(max(edge.mass, 1e-300))
                z[row, edge.draws] = -edge.side * special.ndtri_exp(tail + np.log(shares))
