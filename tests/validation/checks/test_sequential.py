"""A correct sampler fails each check here at most 1e-6 of the time."""

import numpy as np
import pytest
from scipy import stats

from closedform import InputError
from tests.validation import chains
from validation import check_sequential
from validation.checks.sequential import streak_rule

EXACT = {"x": stats.norm()}


def run(shifts=(0,), rho=0.0, **options):
    """The report, and every run. `shifts` gives each run's error; the last goes on."""
    runs = []

    def rerun(draws, rng):
        shift = shifts[min(len(runs), len(shifts) - 1)]
        runs.append(chains.autoregressive(rng, (4, draws), rho) + shift)
        return {"x": runs[-1]}

    return check_sequential(rerun, EXACT, seed=8, **options), runs


def test_a_clear_pass_takes_one_run():
    report, runs = run()
    assert (report.verdict, report.false_alarm, len(runs)) == ("pass", 1e-6, 1)


def test_a_slow_chain_gets_more_draws():
    report, runs = run(rho=0.97)
    assert report.verdict == "pass"
    assert runs[-1].size > 400 * 65


def test_a_fail_must_repeat_on_fresh_runs():
    report, runs = run(shifts=[0.3])
    assert (report.verdict, [x.shape[1] for x in runs]) == ("fail", [1000, 2000, 4000])
    assert not np.isin(runs[0], runs[1]).any()


def test_a_fail_that_could_be_chance_is_forgiven():
    def rerun(draws, rng):
        x = rng.standard_normal((4, draws))
        # The first run's mean is 4.7 standard errors out, by construction.
        return {"x": x - x.mean() + (draws == 1000) * 4.7 / x.size**0.5}

    report = check_sequential(rerun, EXACT, seed=8)
    assert report.verdict == "pass"
    assert "1,000 (fail)" in report.notes[-1]


@pytest.mark.parametrize("shifts", [[0.5, 0], [0.5, 0.5, 0]])
def test_a_fault_that_comes_and_goes_earns_no_pass(shifts):
    report, _ = run(shifts=shifts)
    assert (report.verdict, report.resolution) == ("inconclusive", None)
    assert "mean of x" in report.summary


@pytest.mark.parametrize("fault", [np.nan, 30.0])
def test_a_certain_fault_gets_no_second_chance(fault):
    report, runs = run(shifts=[np.where(np.arange(1000) == 500, fault, 0), 0])
    assert (report.verdict, len(runs)) == ("fail", 1)


def test_the_budget_holds():
    report, runs = run(rho=0.9999, max_draws=3000)
    assert (report.verdict, runs[-1].shape[1]) == ("inconclusive", 3000)


def test_a_chain_that_gains_nothing_is_not_told_to_draw_more():
    def rerun(draws, rng):
        return {"x": chains.autoregressive(rng, (4, draws), 1 - 2 / draws)}

    report = check_sequential(rerun, EXACT, seed=8)
    assert (report.verdict, report.draws_needed) == ("inconclusive", None)
    assert "check_kernel" in report.likely_cause


def test_a_finer_resolution_finds_a_smaller_error():
    assert run(shifts=[0.04], resolution=0.03)[0].verdict == "fail"
    report, _ = run(resolution=0.03)
    assert report.verdict == "pass"
    assert report.resolution.shift <= 0.03


@pytest.mark.parametrize("false_alarm", [0.2, 1e-2, 1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("openings", [1, 7, 20])
def test_the_streak_rule_against_the_exact_chance_of_a_streak(false_alarm, openings):
    needed, level = streak_rule(false_alarm, openings)
    # The worst case: no run ever passes, and each fails with the full chance.
    by_streak = np.eye(needed + 1)[0]
    for _ in range(openings + needed - 1):
        going = by_streak[:-1]
        by_streak = (
            np.r_[going.sum() * (1 - level), going * level] + by_streak[-1] * np.eye(needed + 1)[-1]
        )
    assert by_streak[-1] <= false_alarm * (1 + 1e-9)
    assert 0.001 * (1 - 1e-9) <= level <= 0.01


def test_bad_options():
    with pytest.raises(InputError, match="max_draws"):
        run(max_draws=10)
    with pytest.raises(InputError, match="resolution"):
        run(resolution=0.01, tolerance=0.05)
