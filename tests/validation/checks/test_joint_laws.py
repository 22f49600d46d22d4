"""Draws against independent parts and constrained laws. Each false-alarm rate is 1e-5."""

import numpy as np
import pytest
from scipy import stats

import closedform as cf
import validation
from validation.cli.expressions import distribution

RUN = (4, 1000)
STORAGE = {
    "double": lambda x: x,
    "single": lambda x: x.astype(np.float32),
    "six digits": np.vectorize(lambda x: float(f"{x:.6g}")),
    "six decimals": lambda x: x.round(6),
}
every_storage = pytest.mark.parametrize("store", STORAGE.values(), ids=STORAGE)


def compare(draws, exact):
    return validation.compare(draws, exact, false_alarm=1e-5)


@pytest.mark.parametrize("law", [stats.beta(4, 16), stats.poisson(3), stats.bernoulli(0.3)])
def test_identical_columns_fail(law):
    a, b = law.rvs((2, *RUN), random_state=0)
    exact = cf.independent({"a": law, "b": law})
    assert compare({"a": a, "b": b}, exact).verdict == "pass"
    assert compare({"a": a, "b": a}, exact).verdict == "fail"
    exact = cf.independent({"x": law.dist(*([x, x] for x in law.args))})
    assert compare({"x": np.stack([a, b], -1)}, exact).verdict == "pass"
    assert compare({"x": np.stack([a, a], -1)}, exact).verdict == "fail"


@every_storage
@pytest.mark.parametrize(
    "law",
    [
        stats.dirichlet([3, 5, 2, 9]),
        stats.multivariate_normal(cov=4 * (np.eye(5) - 0.2), allow_singular=True),
        stats.multinomial(12, [0.2, 0.5, 0.3]),
        stats.matrix_normal(np.ones((2, 3)), [[2, 1], [1, 2]], np.eye(3) + 1),
    ],
)
def test_stored_draws_pass_and_shuffled_entries_fail(law, store):
    x = law.rvs(4000, random_state=1)
    x = store(x.reshape(RUN + x.shape[1:]))
    assert compare({"x": x}, {"x": law}).verdict == "pass"
    x[:, :, 0] = x[:, ::-1, 0]
    assert compare({"x": x}, {"x": law}).verdict == "fail"


@every_storage
@pytest.mark.parametrize("a", [[0.1] * 3, [0.05] * 4, [0.01] * 4, [0.01, 0.02, 30, 0.05]])
def test_tiny_concentrations_raise_no_false_alarm(a, store):
    x = store(cf.Dirichlet(concentration=a).sample(RUN, rng=2))
    report = compare({"p": x}, {"p": stats.dirichlet(a)})
    assert report.verdict != "fail"
    untested = any("Dependence was not tested" in note for note in report.notes)
    assert untested or (x == 0).sum(axis=(0, 1)).max() <= 1
    assert not untested or x.min() < 1e-36
    assert compare({"p": x}, {"p": stats.dirichlet(np.multiply(a, 2))}).verdict == "fail"


@every_storage
def test_independent_entries_on_a_bound_raise_no_false_alarm(store):
    law = stats.beta([0.1, 20], [0.1, 0.1])
    x = store(law.rvs((*RUN, 2), random_state=3))
    assert compare({"p": x}, cf.independent({"p": law})).verdict != "fail"


@every_storage
def test_listed_values(store):
    law = stats.rv_discrete(values=([0.1, 1 / 3, 2.5], [0.2, 0.5, 0.3]))
    x = store(np.random.default_rng(4).choice(law.xk, RUN, p=law.pk))
    assert compare({"k": x}, cf.independent({"k": law})).verdict == "pass"
    assert compare({"k": x + 0.01}, {"k": law}).verdict == "fail"


def test_a_map_of_ones_own_can_be_a_part():
    own = validation.Whitening(
        lambda draws: draws["v"] / 3,
        {"v": ()},
        lambda z: {"v": 3 * z[:, 0]},
        logpdf=lambda draws: stats.norm(0, 3).logpdf(draws["v"]),
    )
    exact = cf.independent({"u": own, "k": stats.poisson(3), "n": stats.Normal()})
    assert compare(exact.sample(RUN, rng=5), exact).verdict == "pass"
    assert repr(exact) == "Joint law of 'u', 'k', 'n'"


def test_the_command_line_reads_the_new_laws():
    assert cf.as_distribution(distribution("dirichlet([1, 2, 3])")).dim == 2
    assert cf.as_distribution(distribution("multinomial(4, [0.5, 0.5])")).discrete
    assert cf.as_distribution(distribution("matrix_normal([[0, 1], [2, 3]])")).dim == 4
    law = distribution("multivariate_normal([0, 0], [[1, -1], [-1, 1]], allow_singular=1)")
    assert cf.as_distribution(law).dim == 1
