"""Finds the modes of the hyperparameters' posterior: scans give starts, and climbs end at peaks."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from closedform.inputs import Array
from closedform.quadrature.axes import LIMIT, Axis
from closedform.quadrature.integrand import Integrand, States, Uncertified

# Mass is sought down to this many nats below the peak. A score of 6 takes up 18, and a relative
# error of 1e-7 in that tail 16 more.
DEPTH = 44.0
# By the number of axes.
_SCAN_NODES, _HINT_NODES = (0, 0, 36, 22), (0, 0, 40, 14)
# A scan can step past a peak, so on a line every maximum this near the best is climbed from.
_NEAR, _FEWEST_STARTS, _MOST_STARTS, _MOST_STEPS = 150.0, 24, 600, 100
# A line with this many such maxima may be periodic, and is scanned more finely until none is new.
_RUGGED, _HIGH, _MOST_LINE_NODES = 6, 20.0, 300_000

type Starts = tuple[States, Array, Array]


class Peaks(NamedTuple):
    """Local maxima, highest first. `u` and `widths` are shaped (axis, peak)."""

    states: States
    u: Array
    heights: Array
    widths: Array


def find_peaks(integrand: Integrand) -> Peaks:
    """Return the peaks that can hold mass."""
    axes = integrand.axes
    if len(axes) == 1:
        return _with_mass(_climb(integrand, *_along(integrand, 0, np.zeros((1, 1)))))
    scans = [[axis.scan(_SCAN_NODES[len(axes)]) for axis in axes]]
    if all(axis.hints for axis in axes):
        scans.append([_spread(axis.hinted(), _HINT_NODES[len(axes)]) for axis in axes])
    peaks = _with_mass(*(_climb(integrand, *_starts(integrand, scan)) for scan in scans))
    # Those scans are coarse. Fine ones follow through the best peak, until that stays the best.
    for _ in range(4):
        best, height = peaks.u[:, :1], peaks.heights[0]
        found = [_along(integrand, j, best) for j in range(len(axes))]
        found = [(s, u, np.where(steps > 0, steps, peaks.widths[:, :1])) for s, u, steps in found]
        starts = zip(*found, *_mirror_images(axes, peaks), strict=True)
        peaks = _with_mass(peaks, _climb(integrand, *(np.concatenate(x, -1) for x in starts)))
        if peaks.heights[0] < height + 1:
            break
    return peaks


def _with_mass(*found: Peaks) -> Peaks:
    peaks = Peaks(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))
    if not np.isfinite(peaks.heights).any():
        raise Uncertified("The likelihood is zero or not finite wherever the priors have mass.")
    # A low peak can still hold mass if it is wide.
    masses = peaks.heights + np.log(peaks.widths).sum(axis=0)
    kept = np.flatnonzero(masses > masses.max() - DEPTH)
    kept = kept[np.argsort(-peaks.heights[kept])]
    return Peaks(peaks.states[kept], peaks.u[:, kept], peaks.heights[kept], peaks.widths[:, kept])


def _spread(values: Array, count: int) -> Array:
    chosen = values[np.linspace(0, len(values) - 1, count).astype(int)] if len(values) else []
    return np.union1d(chosen, [0.0, 1.0])


def _mirror_images(axes: tuple[Axis, ...], peaks: Peaks) -> Iterator[Starts]:
    """The highest peaks with labels swapped and signs flipped, for models with such symmetry."""
    if not all(axis.hints for axis in axes):
        return
    states, steps = peaks.states[:3], peaks.widths[:, :3]
    x = np.array([axis.from_line(u[:3]) for axis, u in zip(axes, peaks.u, strict=True)])
    for order in itertools.permutations(range(len(axes))):
        for flips in itertools.product([False, True], repeat=len(axes)):
            with np.errstate(all="ignore"):
                u = np.array(
                    [
                        axis.to_line(axis.reflected(row) if flip else row)
                        for axis, row, flip in zip(axes, x[list(order)], flips, strict=True)
                    ]
                )
            is_inside = np.isfinite(u).all(axis=0)
            yield states[is_inside], u[:, is_inside], steps[:, is_inside]


def _along(integrand: Integrand, j: int, point: Array) -> Starts:
    """Scan one axis finely, with the others at `point`."""
    line, before = integrand.axes[j].line(), 0
    for rounds in itertools.count():
        scans = [*point[:j], line, *point[j + 1 :]]
        heights = integrand.on_grid(scans)
        profile = heights.reshape(len(heights), -1).max(axis=0)
        is_near = profile > profile.max() - _NEAR
        count = _count_maxima(np.maximum(profile, profile.max() - _NEAR))
        if count < max(_RUGGED, 1.02 * before + 1):
            return _starts(integrand, scans, heights)
        if rounds and _count_maxima(np.maximum(profile, profile.max() - _HIGH)) < _RUGGED:
            # It is rough only far down, as rounding makes it.
            return _starts(
                integrand, scans, np.where(heights > heights.max() - _HIGH, heights, -np.inf)
            )
        cells = np.flatnonzero(is_near[1:] | is_near[:-1])
        inner = line[cells] + np.outer([0.2, 0.45, 0.7], np.diff(line)[cells])
        line, before = np.union1d(line, inner), count
        if len(line) * len(heights) > min(_MOST_LINE_NODES, integrand.most_nodes):
            break
    raise Uncertified(f"{integrand.axes[j].name} has too many modes to find them all.")


def _count_maxima(profile: Array) -> int:
    """Those that stand a nat above their surroundings, which rounding does not."""
    if (count := int(np.count_nonzero(_is_top(profile[None])))) < _RUGGED:
        return count
    from scipy import signal  # It is slow to import, and seldom needed.

    return len(signal.find_peaks(profile, prominence=1)[0])


def _is_top(heights: Array) -> NDArray[np.bool_]:
    is_top = np.isfinite(heights)
    for axis in range(1, heights.ndim):
        lines, marks = heights.swapaxes(0, axis), is_top.swapaxes(0, axis)
        marks[1:] &= lines[1:] > lines[:-1]
        marks[:-1] &= lines[:-1] >= lines[1:]
    return is_top


def _starts(integrand: Integrand, scans: list[Array], heights: Array | None = None) -> Starts:
    """The highest local maxima of a scan, and each state's best, with the scan's spacing there."""
    most = 2 * _FEWEST_STARTS if heights is None else _MOST_STARTS
    heights = integrand.on_grid(scans) if heights is None else heights
    tops = np.flatnonzero(is_top := _is_top(heights))
    tops = tops[np.argsort(-heights.flat[tops])]
    near = np.count_nonzero(heights.flat[tops] > heights.max() - _NEAR)
    by_state = heights.reshape(len(heights), -1)
    best_of_states = by_state.argmax(axis=1) + by_state.shape[1] * np.arange(len(heights))
    starts = np.union1d(tops[: np.clip(near, _FEWEST_STARTS, most)], best_of_states)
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
        found = np.maximum(found, -1e300)
        is_coarse = found[:, 0] - found[:, along].mean(axis=2).T > 1
        is_rising = found[rows, best] - found[:, 0] > 0.1
        has_moved = (moves[:, best] != 0) & is_rising
        steps[:, active] *= np.where(has_moved, 2, np.where(is_coarse, 0.25, 1))
        if not len(active := active[is_rising | is_coarse.any(axis=0)]):
            break
    return Peaks(states, u, heights, steps)
