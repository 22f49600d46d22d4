"""Minka's results, against quadrature, SciPy and classical statistics."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import closedform as cf
from tests.closedform.cases import LOC, MODELS, NIW, SCALE, X

# The data of figures 1 to 4: N = 5, mean 0 and S = N.
FIVE = np.array([-2, -1, 0, 1, 2]) / np.sqrt(2)


def likelihood(m, v, x=FIVE):
    return np.exp(-((x - np.asarray(m)[..., None]) ** 2).sum(-1) / (2 * v)) / np.sqrt(
        2 * np.pi * v
    ) ** len(x)


def jeffreys(v):
    return (2 * np.pi) ** -0.5 * v**-1.5


def over_m(function, v, x=FIVE):
    step = 0.3 * np.sqrt(v / len(x))
    return function(x.mean() + step * np.arange(-40, 41)).sum() * step


def over_v(function):
    return integrate.quad(lambda s: function(np.exp(s)) * np.exp(s), -10, 70, limit=200)[0]


def evidence(prior, x=FIVE):
    return over_v(lambda v: prior(v) * over_m(lambda m: likelihood(m, v, x), v, x))


def test_univariate_evidence_by_quadrature():
    for name, prior in [("jeffreys", jeffreys), ("flat", lambda v: 1.0)]:
        exact = cf.gaussian(FIVE, prior=name)
        assert_allclose(exact.improper_log_evidence(), np.log(evidence(prior)), rtol=1e-9)


def test_evidence_of_two_points():
    assert_allclose(np.exp(cf.gaussian([1, 4]).improper_log_evidence()), np.sqrt(2) / (9 * np.pi))


def test_univariate_marginals_by_quadrature():
    exact, total = cf.gaussian(FIVE), evidence(jeffreys)
    of_v = jeffreys(1.3) * over_m(lambda m: likelihood(m, 1.3), 1.3) / total
    of_m = over_v(lambda v: jeffreys(v) * likelihood(0.4, v)) / total
    of_x = evidence(jeffreys, np.append(FIVE, 2.5)) / total
    ours = [exact.V.logpdf(1.3), exact.m.logpdf(0.4), exact.predictive().logpdf(2.5)]
    assert_allclose(np.exp(ours), [of_v, of_m, of_x], rtol=1e-8)


def test_the_modes_and_variances_quoted_in_the_text():
    exact = cf.gaussian(FIVE)
    assert_allclose(exact.mode()["V"], [[5 / 8]])
    assert_allclose(exact.V.mode(), [[5 / 7]])
    assert_allclose(exact.m.cov(), [[1 / 3]])
    assert_allclose(exact.predictive().cov(), [[2]])


def test_conditionals_times_marginals_give_the_joint():
    exact = MODELS["conjugate"].exact
    values = exact.sample(rng=0)
    m, V = values["m"], values["V"]
    assert_allclose(exact.m_given(V).logpdf(m) + exact.V.logpdf(V), exact.logpdf(values))
    assert_allclose(exact.V_given(m).logpdf(V) + exact.m.logpdf(m), exact.logpdf(values))


@pytest.mark.parametrize("rows", [1, 2, 6, 250])
def test_predictives_are_ratios_of_evidences(rows):
    exact = cf.gaussian(X, prior=NIW)
    new = np.random.default_rng(0).normal(size=(rows, 3))
    ratio = exact.update(new).log_evidence - exact.log_evidence
    assert_allclose(exact.joint_predictive(rows).logpdf(new), ratio, rtol=1e-12)
    chain = sum(exact.update(new[:i]).predictive().logpdf(new[i]) for i in range(rows))
    assert_allclose(chain, ratio, rtol=1e-12)


def test_new_rows_are_the_transpose_of_minkas_matrix_t():
    N, K, S = len(X), 4, np.cov(X.T) * (len(X) - 1)
    C = np.eye(K) - 1 / (N + K)
    minka = cf.MatrixT.from_minka(np.outer(X.mean(0), np.ones(K)), S, C, N + K)
    assert_allclose(cf.gaussian(X).joint_predictive(K).logpdf(X[:K]), minka.logpdf(X[:K].T))


def test_a_conjugate_prior_is_virtual_data():
    virtual, real = X[:5], X[5:]
    exact = cf.gaussian(real, prior=cf.NormalInverseWishart.from_virtual_data(virtual))
    pooled = cf.gaussian(X)
    assert_allclose(exact.table().values, pooled.table().values, rtol=1e-12)
    ratio = pooled.improper_log_evidence() - cf.gaussian(virtual).improper_log_evidence()
    assert_allclose(exact.log_evidence, ratio, rtol=1e-13)
    chained = cf.gaussian(real, prior=cf.gaussian(virtual).as_prior())
    assert_allclose(chained.log_evidence, ratio, rtol=1e-13)


def test_without_data_the_posterior_is_the_prior():
    exact = cf.gaussian(np.empty((0, 3)), prior=NIW)
    assert exact.log_evidence == 0
    assert_allclose(exact.V.scale, SCALE)
    assert_allclose(exact.m.loc, -LOC)


def test_only_the_independence_prior_gives_the_classical_interval():
    classical = stats.ttest_1samp(X[:, 0], 0).confidence_interval(0.9)
    interval = cf.gaussian(X[:, 0], prior="independence_jeffreys").m.interval(0.9)
    assert_allclose(np.ravel(interval), classical)
    assert cf.gaussian(X[:, 0]).m.interval(0.9)[1] < classical.high


@pytest.mark.parametrize(("N", "d"), [(1, 1), (1, 3), (2, 3), (3, 3)])
@mp.workdps(80)
def test_the_limit_for_few_rows_against_small_k(N, d):
    rows, k = mp.matrix(X[:N, :d]), mp.mpf(10) ** -25
    mean = mp.ones(1, N) * rows / N
    centred, gap = rows - mp.ones(N, 1) * mean, mean - mp.matrix(LOC[None, :d])
    scatter = centred.T * centred + k * mp.matrix(SCALE[:d, :d]) + N * k / (N + k) * gap.T * gap
    expected = -(N + k) / 2 * mp.log(mp.pi * mp.det(scatter) / k ** (d + 1 - N))
    ours = cf.limiting_log_evidence(X[:N, :d], loc=LOC[:d], scale=SCALE[:d, :d])
    assert_allclose(ours, float(expected), rtol=1e-12)


def test_the_limit_for_one_point_against_a_weak_proper_prior():
    k = 1e-9
    prior = cf.NormalInverseWishart(loc=0.5, kappa=k, scale=2 * k, df=k)
    weak = [cf.gaussian([x], prior=prior).log_evidence for x in (1.0, 7.0)]
    limit = [cf.limiting_log_evidence([x], loc=0.5, scale=2) for x in (1.0, 7.0)]
    assert_allclose(np.diff(limit), np.diff(weak), rtol=1e-7)
