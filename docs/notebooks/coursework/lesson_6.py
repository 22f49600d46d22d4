"""Checks for lesson 6."""

import numpy as np

import closedform
from coursework.marking import Answer, expect, marker, pair

_rng = np.random.default_rng(6)
_X, _Y = _rng.normal(1, 2, (9, 3)), _rng.normal(3, 1, (4, 3))


def _scatter(rows: np.ndarray) -> np.ndarray:
    return len(rows) * np.cov(rows.T, bias=True)


def _predictive_covariance(answer: Answer) -> None:
    exact = closedform.gaussian(_X)
    expect(
        answer(_X.copy()),
        exact.predictive().cov(),
        "the covariance",
        "Add the posterior mean of V to the posterior covariance of m.",
        {
            "That is the mean of V. The uncertainty of m adds to it.": exact.V.mean(),
            "That is the T's shape matrix, not its covariance.": exact.predictive().shape,
        },
    )


def _remove_row(answer: Answer) -> None:
    row, rest = _X[0], _X[1:]
    gap = row - _X.mean(axis=0)
    mean, scatter = pair(answer(len(_X), _X.mean(axis=0), _scatter(_X), row.copy()))
    expect(mean, rest.mean(axis=0), "the mean", "Take the row out of the sum of the rows.")
    expect(
        scatter,
        _scatter(rest),
        "the scatter",
        "Apply the rule for merging to the remaining rows and this one.",
        {"The mean moves too, which changes the scatter.": _scatter(_X) - np.outer(gap, gap)},
    )


def _log_joint_predictive(answer: Answer) -> None:
    exact = closedform.gaussian(_X)
    expect(
        answer(_X.copy(), _Y.copy()),
        exact.joint_predictive(len(_Y)).logpdf(_Y),
        "the log density",
        "It is a ratio of two evidences. For a d by d matrix, |πS| is π to the d, times |S|.",
        {"The new rows are not independent.": exact.predictive().logpdf(_Y).sum()},
    )


mark = marker(_predictive_covariance, _remove_row, _log_joint_predictive)
