"""Checks for lesson 3."""

import numpy as np

import closedform
from coursework.marking import Answer, expect, marker, pair

_rng = np.random.default_rng(3)
_X, _T, _NEW = _rng.normal(1, 2, (5, 3)), _rng.normal(2, 3, 5), _rng.normal(1, 2, 3)
_PRIOR, _NOISE = 0.6, 2.5
_EXACT = closedform.linear_regression(_X, _T, prior_variance=_PRIOR, noise_variance=_NOISE)
_NEXT = _EXACT.predictive([_NEW])
_NO_NOISE = {"That is the variance of the line. A new target has noise too.": _NEXT.var() - _NOISE}


def _ridge_penalty(answer: Answer) -> None:
    # The posterior mean zeroes the gradient of the penalised sum of squares.
    w = _EXACT.w.mean()
    right = (_X.T @ (_T - _X @ w) / w)[0]
    expect(
        answer(_PRIOR, _NOISE),
        right,
        "the penalty",
        "Multiply the log posterior by a constant that leaves the squared errors bare.",
        {
            "Upside down: a wider prior should penalise less.": 1 / right,
            "The noise matters too: noisy data should lean on the prior more.": 1 / _PRIOR,
        },
    )


def _add_point(answer: Answer) -> None:
    old, right = _EXACT.w, _EXACT.update([_NEW], [4.0]).w
    mean, cov = pair(answer(old.mean().copy(), old.cov().copy(), _NEW.copy(), 4.0, _NOISE))
    scalar_added = np.linalg.inv(np.linalg.inv(old.cov()) + _NEW @ _NEW / _NOISE)
    expect(
        cov,
        right.cov(),
        "the covariance",
        "Precisions add, and covariances do not.",
        {"For a vector, x @ x.T is a number. You need np.outer.": scalar_added},
    )
    expect(
        mean,
        right.mean(),
        "the mean",
        "The linear term has one part from the prior and one from the point.",
        {"The prior is no longer centred on zero.": right.cov() @ _NEW * 4 / _NOISE},
    )


def _predict_from_products(answer: Answer) -> None:
    mean, variance = pair(answer(_X @ _X.T, _X @ _NEW, _NEW @ _NEW, _T.copy(), _PRIOR, _NOISE))
    hint = "Write the joint covariance of the old targets and the new one, then condition."
    expect(mean, _NEXT.mean()[0], "the mean", hint)
    expect(variance, _NEXT.var()[0], "the variance", hint, _NO_NOISE)


mark = marker(_ridge_penalty, _add_point, _predict_from_products)
