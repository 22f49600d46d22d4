"""Checks for lesson 1."""

import itertools

import numpy as np

import closedform
from coursework.marking import Answer, expect, marker, pair


def _households_needed(answer: Answer) -> None:
    for sd, prior, noise in [(0.05, 0.01, 0.031), (0.021, 0.3, 0.04), (0.5, 0.04, 0.6)]:
        needed = next(n for n in itertools.count() if 1 / prior + n / noise >= sd**-2)
        expect(
            answer(sd, prior, noise),
            needed,
            "the number of households",
            "Turn the target into a precision. The result is whole, and never below zero.",
            {
                "The prior supplies some of the precision.": np.ceil(noise / sd**2),
                "That is one too few: round up.": needed - 1,
            },
        )


def _informed_posterior(answer: Answer) -> None:
    r, ones = np.array([0.3, -0.8, 0.1]), np.ones(3)
    variances = {"prior_variance": 0.2, "noise_variance": 0.5}
    right = closedform.linear_regression(ones, r, prior_mean=-1.5, **variances).w
    centred = closedform.linear_regression(ones, r, **variances).w.mean()[0]
    mean, variance = pair(answer(r, -1.5, *variances.values()))
    expect(variance, right.var()[0], "the variance", "Moving the prior leaves the c² term alone.")
    expect(
        mean,
        right.mean()[0],
        "the mean",
        "Expand the prior's square, and collect every term that is linear in c.",
        {
            "That is the mean for a prior centred on zero.": centred,
            "The prior's mean needs a weight: its share of the precision.": centred - 1.5,
        },
    )


def _slope_posterior(answer: Answer) -> None:
    x, t = np.array([0.5, -1.0, 2.0, 3.0]), np.array([1.4, -0.2, 2.9, 3.1])
    noise = np.array([0.1, 0.4, 0.9, 2.5])

    def fit(targets: np.ndarray, sd: np.ndarray) -> closedform.Distribution:
        scaled = x / sd, targets / sd
        return closedform.linear_regression(*scaled, prior_variance=0.7, noise_variance=1).w

    right = fit(t - 0.6, np.sqrt(noise))
    mean, variance = pair(answer(x, t, 0.6, 0.7, noise))
    expect(
        variance,
        right.var()[0],
        "the variance",
        "What multiplies m² when you expand one household's square?",
        {"Each household has its own noise.": fit(t, np.sqrt(noise.mean())).var()[0]},
    )
    expect(
        mean,
        right.mean()[0],
        "the mean",
        "Collect the terms that are linear in m.",
        {"Take the known intercept off the targets.": fit(t, np.sqrt(noise)).mean()[0]},
    )


mark = marker(_households_needed, _informed_posterior, _slope_posterior)
