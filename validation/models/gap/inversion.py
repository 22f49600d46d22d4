"""Finds the sampler's coordinates of given values of the named variables, by Newton's method."""

import numpy as np

from validation.models.gap.chart import Chart

_CONVERGED = 1e-9
_SHORTEST_DAMPED_STEP = 1e-6


def invert(
    chart: Chart, targets: np.ndarray, starts: np.ndarray, iterations: int = 200
) -> np.ndarray:
    """The points that came nearest to each row of `targets`. The caller judges how near."""
    starts = np.broadcast_to(starts, targets.shape)
    return np.concatenate(
        [
            _newton(chart, targets[rows], starts[rows].copy(), iterations)
            for rows in chart.batches(len(targets))
        ]
    )


def _newton(chart: Chart, targets: np.ndarray, points: np.ndarray, iterations: int) -> np.ndarray:
    active = np.arange(len(points))
    for _ in range(iterations):
        if not active.size:
            break
        points[active], unfinished = _damped_step(chart, targets[active], points[active])
        active = active[unfinished]
    return points


def _damped_step(
    chart: Chart, targets: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shorten each step until it shrinks the next one, a test that no choice of units affects."""
    inverse = _inverse(chart.jacobian(points))

    def correction(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        return np.matvec(inverse[rows], targets[rows] - chart.coordinates(chart.values(at)))

    rows = np.arange(len(points))
    step = correction(rows, points)
    length = np.abs(step).max(axis=1)
    unfinished = np.zeros(len(points), dtype=bool)
    rows, damping = rows[np.isfinite(length)], 1.0
    while rows.size:
        trial = points[rows] + damping * step[rows]
        remaining = np.abs(correction(rows, trial)).max(axis=1)
        better = remaining <= (1 - damping / 4) * length[rows]
        points[rows[better]] = trial[better]
        unfinished[rows[better]] = remaining[better] > _CONVERGED
        damping /= 4
        rows = rows[~better & (damping * length[rows] > _SHORTEST_DAMPED_STEP)]
    return points, unfinished


def _inverse(jacobians: np.ndarray) -> np.ndarray:
    """NaN where a matrix is singular."""
    sizes = np.abs(jacobians).max(axis=-1, keepdims=True)
    balanced = jacobians / sizes
    regular = np.isfinite(np.linalg.slogdet(balanced).logabsdet)
    inverse = np.full_like(balanced, np.nan)
    inverse[regular] = np.linalg.inv(balanced[regular])
    return inverse / sizes.mT
