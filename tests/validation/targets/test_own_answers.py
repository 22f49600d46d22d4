"""Exact answers from outside the package. A right run fails each test at most 1e-4 of the time."""

import pickle

import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy import integrate, interpolate, special, stats

import validation
from closedform import InputError
from validation import Whitening, check, check_density, compare, plots

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


class EightSchools:
    """log tau by quadrature, then mu given tau, then theta given both. Rubin's (1981) data."""

    def __init__(self):
        self.shapes = {"tau": (), "mu": (), "theta": (8,)}
        self.whitened_entries = ["tau", "mu", "theta"]
        grid = np.linspace(-25, 9, 40_001)
        mass = integrate.cumulative_simpson(
            np.exp(self.log_tau(np.exp(grid)) + grid), x=grid, initial=0
        )
        self.log_evidence, z = np.log(mass[-1]), special.ndtri(mass / mass[-1])
        kept = np.abs(z) < 6
        self.score = interpolate.PchipInterpolator(grid[kept], z[kept])
        self.quantile = interpolate.PchipInterpolator(z[kept], grid[kept])

    def mu(self, tau):
        weights = 1 / (ERRORS**2 + tau[:, None] ** 2)
        precision = weights.sum(axis=1) + 1 / 25
        return stats.norm(weights @ EFFECTS / precision, precision**-0.5)

    def theta(self, tau, mu):
        share = tau[:, None] ** 2 / (ERRORS**2 + tau[:, None] ** 2)
        return stats.norm(mu[:, None] + share * (EFFECTS - mu[:, None]), ERRORS * share**0.5)

    def log_tau(self, tau):
        at_zero = stats.norm.logpdf(EFFECTS, 0, np.hypot(ERRORS, tau[:, None])).sum(axis=1)
        return (
            stats.halfcauchy(0, 5).logpdf(tau)
            + at_zero
            + stats.norm(0, 5).logpdf(0)
            - self.mu(tau).logpdf(0)
        )

    def whiten(self, x):
        mu, theta = self.mu(x["tau"]), self.theta(x["tau"], x["mu"])
        rest = [(x["mu"] - mu.mean()) / mu.std(), (x["theta"] - theta.mean()) / theta.std()]
        return np.column_stack([self.score(np.log(x["tau"])), *rest])

    def unwhiten(self, z):
        tau = np.exp(self.quantile(z[:, 0]))
        mu = self.mu(tau).ppf(special.ndtr(z[:, 1]))
        return {"tau": tau, "mu": mu, "theta": self.theta(tau, mu).ppf(special.ndtr(z[:, 2:]))}

    def logpdf(self, x):
        given = self.mu(x["tau"]).logpdf(x["mu"]) + self.theta(x["tau"], x["mu"]).logpdf(
            x["theta"]
        ).sum(axis=1)
        return self.log_tau(x["tau"]) - self.log_evidence + given


EXACT = EightSchools()


def schools(tau_scale=5.0):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", tau_scale)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return model


def draws(exact=EXACT, tau_spread=1.0):
    z = np.random.default_rng(1).standard_normal((4000, 10)) * np.r_[tau_spread, np.ones(9)]
    return {name: x.reshape(4, 1000, *x.shape[1:]) for name, x in exact.unwhiten(z).items()}


@pytest.mark.slow
def test_eight_schools_passes_under_nuts():
    def sampler(**options):
        return pm.sample(**options, target_accept=0.95, quiet=True)

    report = check(schools(), EXACT, sampler=sampler, false_alarm=1e-4, seed=1)
    validation.assert_passed(report)
    assert "exact log marginal likelihood" in report.parts[0].summary


def test_findings_name_the_variable():
    assert check_density(schools(), EXACT).verdict == "pass"
    assert check_density(schools(tau_scale=4.0), EXACT).findings[0].subject == "tau"
    report = compare(draws(tau_spread=0.8), EXACT)
    assert report.findings[0].subject == "tau"
    assert plots.density(report, ax=Figure().add_subplot()).get_xlabel() == "conditional tau"


def test_a_whitening_is_the_same_interface():
    bare = Whitening(EXACT.whiten, EXACT.shapes)
    assert compare(draws(tau_spread=0.8), bare).findings[0].subject == "z[0]"
    assert "no density" in check_density(schools(), bare).summary
    full = Whitening(EXACT.whiten, EXACT.shapes, EXACT.unwhiten, logpdf=EXACT.logpdf)
    assert check_density(schools(), full).verdict == "pass"
    assert compare(draws(), pickle.loads(pickle.dumps(full)), false_alarm=1e-4).verdict == "pass"


def test_marginals_and_labels_are_used_where_they_are_given():
    def whiten(x):
        return np.column_stack([x["v"] / 2, x["x"].reshape(-1, 6) * np.exp(-x["v"][:, None] / 2)])

    rng, rows, columns = np.random.default_rng(2), ("a", "b"), ("p", "q", "r")
    exact = Whitening(
        whiten,
        {"v": (), "x": (2, 3)},
        whitened_entries=["v", "x"],
        marginals={"v": stats.norm(0, 2)},
        labels={"x": (rows, columns)},
    )
    v = rng.normal(0, 2, (4, 1000))
    x = rng.standard_normal((4, 1000, 2, 3)) * np.exp(v / 2)[..., None, None]
    x[..., 0, 2] *= 1.3
    flipped = validation.Draws({"v": v, "x": x[..., ::-1]}, labels={"x": (rows, columns[::-1])})
    report = compare(flipped, exact)
    assert report.findings[0].subject == "x[a, r]"
    assert (report.rows[0].exact_sd, report.rows[1].exact_sd) == (2, None)
    assert compare(flipped, exact, var_names="v", false_alarm=1e-4).verdict == "pass"


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ({"whitened_entries": ["sigma"]}, "must name variables"),
        ({"whitened_entries": [("theta", (8,))]}, "must name variables"),
        ({"whitened_entries": ["tau", "tau"]}, "at most once"),
        ({"whitened_entries": ["tau"], "dim": 10}, "names 1 normals"),
        ({"marginals": {"sigma": stats.norm()}}, "marginals must be"),
        ({"marginals": {"theta": stats.norm()}}, "but its marginal"),
        ({"discrete": "tau"}, "discrete must be"),
    ],
)
def test_a_member_that_does_not_fit_is_refused(member, words):
    with pytest.raises(InputError, match=words):
        compare(draws(), Whitening(EXACT.whiten, EXACT.shapes, **member))


def test_every_check_takes_a_problem():
    problem = validation.problems.get("correlated")
    run = problem.exact.sample((4, 1000), rng=3)
    estimates = np.random.default_rng(3).normal(problem.exact.log_evidence, 0.01, 20)
    assert compare(run, problem, false_alarm=1e-5)
    assert check_density(problem.twin(), problem)
    assert check(problem.twin(), problem, sampler=lambda **_: run, false_alarm=1e-5)
    assert validation.check_sequential(lambda *_: run, problem)
    assert validation.check_evidence(estimates, problem, false_alarm=1e-5)
    assert plots.density(run, problem, ax=Figure().add_subplot()).get_xlabel() == "w[0]"


@pytest.mark.parametrize("make", [int, np.int64, np.random.SeedSequence, np.random.default_rng])
def test_the_suite_takes_any_seed_and_states_one_that_repeats_it(make):
    def run(seed):
        return validation.run_suite("hmc", "one-dimensional", draws=60, time_limit=None, seed=seed)

    first = run(make(5))
    stated = int(first.notes[0].split()[-1].rstrip("."))
    assert first.parts[0].rows == run(make(5)).parts[0].rows == run(stated).parts[0].rows
