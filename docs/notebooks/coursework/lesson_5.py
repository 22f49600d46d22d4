"""Checks for lesson 5."""

import numpy as np
from scipy import stats

import closedform
import validation
from coursework.marking import FALSE_ALARM, Answer, expect, expect_pass, marker, numbers, pair

_X = np.array([12.1, 15.3, 9.8, 11.0, 17.4, 13.2])


def _interval(prior: str, x: np.ndarray = _X) -> np.ndarray:
    return np.ravel(closedform.gaussian(x, prior=prior).m.interval(0.95))


def _next_interval(answer: Answer) -> None:
    classical = closedform.gaussian(_X, prior="independence_jeffreys").predictive()
    expect(
        answer(_X.copy()),
        np.ravel(closedform.gaussian(_X).predictive().interval(0.95)),
        "the interval",
        "Find the predictive's degrees of freedom and squared scale. SciPy takes the scale.",
        {
            "That is for the mean. A new point varies more.": _interval("jeffreys"),
            "That is the classical interval. Minka's prior has one more degree of freedom.": (
                np.ravel(classical.interval(0.95))
            ),
        },
    )


def _coverage(answer: Answer) -> None:
    for prior, a, N in [("jeffreys", 3, 6), ("flat", 0, 5), ("independence_jeffreys", 2, 4)]:
        x = _X[:N]
        reach = (_interval(prior, x)[1] - x.mean()) / stats.sem(x)
        expect(
            answer(N, a),
            1 - 2 * stats.t.sf(reach, N - 1),
            "the coverage",
            "Write the interval's half-width as a multiple of the usual standard error.",
            {"The prior changes the interval, but not how the data vary.": 0.95},
        )


def _draw_posterior(answer: Answer) -> None:
    count = 20_000
    m, v = pair(answer(_X.copy(), count, np.random.default_rng(5)))
    draws = {
        "m": numbers(m, "the draws of m", (count,)).reshape(4, -1, 1),
        "V": numbers(v, "the draws of v", (count,)).reshape(4, -1, 1, 1),
    }
    expect_pass(
        validation.compare(draws, closedform.gaussian(_X), false_alarm=FALSE_ALARM),
        "Draw v first, and then each m given its own v.",
    )


mark = marker(_next_interval, _draw_posterior, _coverage)
