"""Exact beside sampled moments, in the user's units."""

import math

import numpy as np

from validation.diagnosis.analysis import Analysis
from validation.draws import pieces
from validation.reports.record import Row


def comparison_rows(analysis: Analysis) -> tuple[Row, ...]:
    target, rhat = analysis.target, analysis.mixing.rhat
    position = {(c.variable, c.index): row for row, c in enumerate(target.natural)}
    rows = []
    for name, shape in target.shapes.items():
        law = target.marginals.get(name)
        unknown = np.full(shape, np.nan)
        means, variances = (unknown, unknown) if law is None else (law.mean(), law.var())
        figures = [means, np.sqrt(variances), *_sampled_moments(analysis, name)]
        table = np.stack([np.reshape(figure, shape) for figure in figures], axis=-1)
        for index in np.ndindex(shape):
            row = position.get((name, index))
            if law is not None and row is None and len(index) == 2 and index[0] < index[1]:
                continue  # the upper half of a symmetric matrix
            exact_mean, exact_sd, mean, sd = (
                value if math.isfinite(value) else None for value in table[index].tolist()
            )
            rows.append(
                Row(
                    name=target.label(name, index),
                    exact_mean=exact_mean,
                    sampled_mean=mean,
                    exact_sd=exact_sd,
                    sampled_sd=sd,
                    ess=None if row is None else float(analysis.ess[row]),
                    rhat=None if row is None or rhat is None else float(rhat[row]),
                )
            )
    return tuple(rows)


def _sampled_moments(analysis: Analysis, name: str) -> tuple[np.ndarray, np.ndarray]:
    size, weights = analysis.scores.size, analysis.scores.weights
    x = analysis.draws.values[name].reshape(size, -1)
    shares = np.ones(size) if weights is None else weights.ravel().astype(float)
    shares /= shares.sum()
    # About a draw, so that a far-off origin costs no digits.
    origin = x[shares.argmax()].astype(float)
    parts = pieces({name: x})
    with np.errstate(over="ignore", invalid="ignore"):
        mean = origin + sum(shares[part] @ (x[part] - origin) for part in parts)
        return mean, np.sqrt(sum(shares[part] @ (x[part] - mean) ** 2 for part in parts))
