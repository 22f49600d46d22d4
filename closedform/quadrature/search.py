"""Finds the posterior's modes, and a box around them that holds all its mass."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from closedform.inputs import Array
from closedform.quadrature.axes import LIMIT
from closedform.quadrature.integrand import Integrand, States, Uncertified

# The box ends where the density is this many nats below its peak. A score of 6 takes up 18, and a
# relative error of 1e-7 in that tail 16 more.
DEPTH = 44.0
# By the number of axes.
_SCAN_NODES, _BOX_NODES = (0, 0, 36, 22), (0, 65, 25, 17)
_MOST_STARTS, _MOST_STEPS = 48, 100


class Peaks(NamedTuple):
    """Local maxima, highest first. `u` and `widths` are shaped (axis, peak)."""

    states: States
    u: Array
    heights: Array
    widths: Array


class Stretch(NamedTuple):
    """One axis of the box, which reaches `left` below the centre and `right` above.

    Its nodes are evenly spaced near the centre, as if it reached `inner`, and then exponentially.
    """

    centre: float
    left: float
    right: float
    inner: float

    def nodes(self, count: int) -> Array:
        s = np.linspace(-1, 1, count)
        rate = 2.5 + math.log(max(self.left, self.right) / self.inner)
        up, down = (np.expm1(side * rate * s) / math.expm1(rate) for side in (1, -1))
        curved = (self.right - self.inner) * up - (self.left - self.inner) * down
        return self.centre + (self.inner * s + curved)


def find_peaks(integrand: Integrand) -> Peaks:
    """Climb from the local maxima of a wide scan, and keep the peaks that can hold mass."""
    axes = integrand.axes
    scans = [axis.scan(_SCAN_NODES[len(axes)]) if axes[1:] else axis.line() for axis in axes]
    found = [_climb(integrand, *_starts(integrand, scans))]
    if not len(found[0].states):
        raise Uncertified("The likelihood is zero or not finite wherever the priors have mass.")
    best, steps = (x[:, found[0].heights.argmax(), None] for x in (found[0].u, found[0].widths))
    # With several axes the scan is coarse, so a fine one follows along each, through the best.
    for j, axis in enumerate(axes if axes[1:] else ()):
        states, u, widths = _starts(integrand, [*best[:j], axis.line(), *best[j + 1 :]])
        found.append(_climb(integrand, states, u, np.where(widths > 0, widths, steps)))
    peaks = Peaks(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))
    # A low peak can still hold mass if it is wide.
    masses = peaks.heights + np.log(peaks.widths).sum(axis=0)
    kept = np.flatnonzero(masses > masses.max() - DEPTH)
    kept = kept[np.argsort(-peaks.heights[kept])]
    return Peaks(peaks.states[kept], peaks.u[:, kept], peaks.heights[kept], peaks.widths[:, kept])


def _starts(integrand: Integrand, scans: list[Array]) -> tuple[States, Array, Array]:
    """The highest local maxima of a scan, and each state's best, with the scan's spacing there."""
    heights = integrand.on_grid(scans)
    is_top = np.isfinite(heights)
    for axis in range(1, heights.ndim):
        lines, marks = heights.swapaxes(0, axis), is_top.swapaxes(0, axis)
        marks[1:] &= lines[1:] > lines[:-1]
        marks[:-1] &= lines[:-1] >= lines[1:]
    tops = np.flatnonzero(is_top)
    by_state = heights.reshape(len(heights), -1)
    best_of_states = by_state.argmax(axis=1) + by_state.shape[1] * np.arange(len(heights))
    starts = np.union1d(tops[np.argsort(-heights.flat[tops])[:_MOST_STARTS]], best_of_states)
    states, *places = np.unravel_index(starts[is_top.flat[starts]], heights.shape)
    spacings = [np.gradient(scan) if len(scan) > 1 else 0 * scan for scan in scans]
    u, steps = ([x[i] for x, i in zip(xs, places, strict=True)] for xs in (scans, spacings))
    return states, np.array(u), np.array(steps)


def _climb(integrand: Integrand, states: States, u: Array, steps: Array) -> Peaks:
    """A pattern search from all starts at once. Each step settles at about one sd."""
    moves = np.transpose(list(itertools.product([0, 1, -1], repeat=len(u))))
    along = [np.flatnonzero((np.abs(moves).sum(axis=0) == 1) & (row != 0)) for row in moves]
    heights, active = np.zeros(len(states)), np.arange(len(states))
    for _ in range(_MOST_STEPS * bool(len(states))):
        points = u[:, active, None] + steps[:, active, None] * moves[:, None]
        points = points.reshape(len(u), -1).clip(-LIMIT, LIMIT)
        found = integrand.on_line(states[active].repeat(moves.shape[1]), points)
        found, points = found.reshape(len(active), -1), points.reshape(len(u), len(active), -1)
        best, rows = found.argmax(axis=1), np.arange(len(active))
        u[:, active], heights[active] = points[:, rows, best], found[rows, best]
        is_coarse = found[:, 0] - found[:, along].mean(axis=2).T > 1
        is_rising = heights[active] - found[:, 0] > 0.1
        has_moved = (moves[:, best] != 0) & is_rising
        steps[:, active] *= np.where(has_moved, 2, np.where(is_coarse, 0.25, 1))
        if not len(active := active[is_rising | is_coarse.any(axis=0)]):
            break
    return Peaks(states, u, heights, steps)


def find_box(integrand: Integrand, peaks: Peaks) -> tuple[Stretch, ...]:
    """Move each face of a coarse grid until it lies just below `DEPTH`."""
    count = _BOX_NODES[len(peaks.u)]
    hulls = np.transpose([(peaks.u - peaks.widths).min(1), (peaks.u + peaks.widths).max(1)])
    box = [
        _stretch(u[0], hull + 12 * widths[0] * np.array([-1, 1]), 12 * widths[0])
        for u, hull, widths in zip(peaks.u, hulls, peaks.widths, strict=True)
    ]
    for _ in range(40):
        require_within_limits(integrand, box)
        nodes = [stretch.nodes(count) for stretch in box]
        heights = integrand.on_grid(nodes) - peaks.heights[0]
        fitted = []
        for j, (stretch, u, hull) in enumerate(zip(box, nodes, hulls, strict=True)):
            profile = heights.swapaxes(0, j + 1).reshape(count, -1).max(axis=1)
            fitted.append(_fit_to(profile, u, stretch, hull))
        changes = np.log(
            [np.divide(new[1:3], old[1:3]) for new, old in zip(fitted, box, strict=True)]
        )
        if ((changes < 0.1) & (changes > -0.4)).all():
            return tuple(fitted)
        box = fitted
    return tuple(box)


def _fit_to(profile: Array, u: Array, stretch: Stretch, hull: Array) -> Stretch:
    """`profile` holds the greatest log density over the other axes, at each `u`."""
    centre, top = stretch.centre, max(profile.max(), 0)
    # Far out, one step of the grid stands for much more of u than it does at the centre.
    masses = profile + np.log(np.gradient(u) / np.gradient(u).min())
    inside = np.flatnonzero((masses > top - DEPTH) | (u >= hull[0]) & (u <= hull[1]))
    ends = np.r_[u[0], u, u[-1]][[inside[0], inside[-1] + 2]]
    for side, is_open in enumerate([inside[0] == 0, inside[-1] == len(u) - 1]):
        if is_open:
            wider = centre + 3 * (ends[side] - centre)
            # One try at the limit itself comes before a refusal.
            ends[side] = np.clip(wider, -LIMIT, LIMIT) if abs(ends[side]) < LIMIT else wider
    # A normal is 2 nats down at two sds, and at `DEPTH` five times as far out.
    near = np.flatnonzero((profile > top - 2) | (u == u[len(u) // 2]))
    width = u[min(near[-1] + 1, len(u) - 1)] - u[max(near[0] - 1, 0)]
    return _stretch(centre, ends, 2.5 * width)


def _stretch(centre: float, ends: Array, inner: float) -> Stretch:
    left, right = centre - ends[0], ends[1] - centre
    return Stretch(centre, left, right, min(inner, left, right))


def require_within_limits(integrand: Integrand, box: list[Stretch]) -> None:
    for axis, (centre, left, right, _) in zip(integrand.axes, box, strict=True):
        for end, bound in ((left - centre, axis.low), (centre + right, axis.high)):
            if end > 1.15 * LIMIT:
                raise Uncertified(
                    f"The posterior of {axis.name} does not fall off towards {bound:g}: it is "
                    f"improper, or nearly so. Give {axis.name} a prior with less mass there."
                )
