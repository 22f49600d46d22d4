"""Checks for lesson 9."""

import numpy as np
from scipy import stats

import validation
from coursework.marking import FALSE_ALARM, Answer, expect, expect_pass, marker, numbers


def _log_hastings(answer: Answer) -> None:
    for old, new, size in [(2.0, 3.5, 0.4), (0.3, 0.1, 1.5)]:
        back, forth = stats.lognorm.logpdf([old, new], size, scale=[new, old])
        expect(
            answer(old, new, size),
            back - forth,
            "the correction",
            "Write down the log-normal density of each move.",
            {
                "The move is symmetric in log v, but not in v.": 0,
                "The forward and reverse moves are swapped.": forth - back,
            },
        )


def _poisson_model(answer: Answer) -> None:
    counts, u = np.array([3, 0, 2, 5, 1]), np.linspace(-1, 2, 7)
    rate = np.exp(u)
    in_rate = stats.gamma.logpdf(rate, 2.5, scale=1 / 1.5)
    in_rate += stats.poisson.logpmf(counts[:, None], rate).sum(axis=0)
    given = [numbers(answer(point, counts.copy(), 2.5, 1.5), "the log density", ()) for point in u]
    expect(
        np.diff(given),
        np.diff(in_rate + u),
        "the log density",
        "Add the log prior, the log likelihood and the log Jacobian. Constants do not matter.",
        {"That is the density of the rate. The Jacobian is missing.": np.diff(in_rate)},
    )


def _hmc_step(answer: Answer) -> None:
    problem = validation.problems.get("correlated")
    # Long enough that a wrong acceptance rule shows, and short enough for leapfrog to be stable.
    size = 1.3 * np.sqrt(np.linalg.eigvalsh(problem.exact.w.cov())[0])

    def step(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return numbers(answer(problem, x, size, 3, rng), "the new states", x.shape)

    expect_pass(
        validation.check_kernel(step, problem, vectorized=True, false_alarm=FALSE_ALARM, seed=9),
        "Check the half steps, and that the acceptance rule uses the whole energy.",
    )


mark = marker(_log_hastings, _poisson_model, _hmc_step)
