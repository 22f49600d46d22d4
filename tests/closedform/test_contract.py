"""One contract for every distribution and every posterior.

Each statistical test has a false-alarm rate of at most 1e-7, so all of them together stay
below 1e-4.
"""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import closedform as cf
from tests.closedform.cases import LAWS, MODELS

FALSE_ALARM = 1e-7
every_law = pytest.mark.parametrize(("law", "oracle"), LAWS.values(), ids=LAWS)
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
SUBJECTS = {name: law for name, (law, _) in LAWS.items()}
SUBJECTS |= {f"posterior: {name}": model.exact for name, model in MODELS.items()}
every_subject = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)


def assert_standard_normal(z, independent=True):
    """Test up to 8 columns by the DKW inequality, with their products if independent."""
    z = z[:, np.unique(np.linspace(0, z.shape[1] - 1, 8).astype(int))]
    uniforms = [stats.norm.cdf(z)]
    if independent:
        uniforms.append(stats.norm.cdf(np.cumsum(z, 1) / np.sqrt(1 + np.arange(z.shape[1]))))
        uniforms.append(stats.chi2.cdf((z**2).sum(1, keepdims=True), z.shape[1]))
    u = np.sort(np.hstack(uniforms), axis=0)
    distance = np.abs(u - (np.arange(len(u))[:, None] + 0.5) / len(u)).max()
    assert distance < np.sqrt(np.log(2 * u.shape[1] / FALSE_ALARM) / (2 * len(u)))


def free_entries(subject, x):
    """Flatten draws to the coordinates that the density is taken over."""
    if isinstance(x, dict):
        return np.stack([x[name][..., *index] for name, index in subject.whitened_entries], -1)
    return np.stack([np.asarray(x)[..., *index] for index in subject.whitened_entries], -1)


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif type(value).__module__.startswith("closedform") and hasattr(value, "__dict__"):
        for part in vars(value).values():
            yield from arrays_in(part)


@every_subject
def test_protocol(subject):
    assert isinstance(subject, cf.Distribution) != isinstance(subject, cf.Posterior)
    assert len(set(subject.whitened_entries)) == subject.dim


@every_subject
@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
def test_whitening_round_trip(subject, batch):
    z = np.random.default_rng(0).normal(size=(*batch, subject.dim))
    x = subject.unwhiten(z)
    assert_allclose(subject.whiten(x), z, atol=1e-9, strict=True)
    assert np.shape(subject.logpdf(x)) == batch
    assert subject.whiten(subject.sample(batch, rng=0)).shape == z.shape


@every_subject
def test_whitening_jacobian_gives_the_density(subject):
    z, step = 0.7 * np.random.default_rng(1).normal(size=subject.dim), 1e-5 * np.eye(subject.dim)
    above, below = (free_entries(subject, subject.unwhiten(z + s)) for s in (step, -step))
    expected = stats.norm.logpdf(z).sum() - np.linalg.slogdet((above - below) / 2e-5)[1]
    assert_allclose(subject.logpdf(subject.unwhiten(z)), expected, atol=1e-6)


@every_subject
def test_draws_follow_the_density(subject):
    # By the test above, the density is that of standard normals pushed through `unwhiten`.
    count = 40_000 if subject.dim < 20 else 3000
    assert_standard_normal(subject.whiten(subject.sample(count, rng=2)))


@every_subject
def test_draws_depend_on_the_seed_alone(subject):
    first, again, other = (subject.whiten(subject.sample(3, rng=seed)) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).all()


@every_subject
def test_immutable_picklable_and_printable(subject):
    copy = pickle.loads(pickle.dumps(subject, protocol=4))
    x = subject.sample(2, rng=0)
    assert_allclose(copy.logpdf(x), subject.logpdf(x), rtol=1e-14)
    assert repr(copy) == repr(subject)
    assert "object at" not in repr(subject)
    for each in (subject, copy):
        assert not any(array.flags.writeable for array in arrays_in(each))
        with pytest.raises(AttributeError, match="immutable"):
            each.df = 3


@every_subject
def test_no_nearby_point_is_denser_than_the_mode(subject):
    mode = subject.mode()
    if subject is LAWS["gamma"][0]:
        assert mode == 0
        return
    steps = 1e-3 * np.vstack([np.eye(subject.dim), -np.eye(subject.dim)])
    nearby = subject.unwhiten(subject.whiten(mode) + steps)
    assert (subject.logpdf(nearby) < subject.logpdf(mode)).all()


@every_law
def test_density_matches_scipy(law, oracle):
    x = law.sample(4, rng=3)
    before = x.copy()
    assert_allclose(law.logpdf(x), [oracle.logpdf(draw) for draw in x], rtol=1e-10)
    assert_allclose(law.to_scipy().logpdf(x[0]), oracle.logpdf(x[0]), rtol=1e-10)
    assert_array_equal(x, before)


@every_law
def test_scipys_draws_fit_the_joint_and_the_marginals(law, oracle):
    x = oracle.rvs(size=4000, random_state=4)
    assert law.in_support(x).all()
    assert_standard_normal(law.whiten(x))
    assert_standard_normal(law.marginal_whiten(x), independent=False)


@every_law
def test_marginals_agree_with_scipy(law, oracle):
    x = law.sample(5, rng=5)
    scores, (lower, upper) = law.marginal_whiten(x), law.interval(0.9)
    assert scores.shape == (5, law.has_marginal.sum())
    assert np.isnan(np.asarray(lower)[~law.has_marginal]).all()
    for k, index in enumerate(map(tuple, np.argwhere(law.has_marginal)[:6])):
        marginal, values = law.marginal(index), x[:, *index]
        reference = marginal.to_scipy()
        assert_allclose(marginal.cdf(values), reference.cdf(values), rtol=1e-11)
        assert_allclose(stats.norm.cdf(scores[:, k]), reference.cdf(values), rtol=1e-11)
        assert_allclose(marginal.quantile([1e-6, 0.3]), reference.ppf([1e-6, 0.3]), rtol=1e-9)
        assert_allclose([lower[index], upper[index]], reference.interval(0.9), rtol=1e-9)
        ours = np.array([law.mean()[index], law.var()[index]])
        theirs = np.array(reference.stats())
        assert_array_equal(np.isfinite(ours), np.isfinite(theirs))
        assert_allclose(ours[np.isfinite(ours)], theirs[np.isfinite(ours)], rtol=1e-11)


@every_law
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_draw_is_outside_the_support_and_spoils_no_other(law, oracle, bad):
    for index in [(0,) * len(law.event_shape), (0, -1)[: len(law.event_shape)]]:
        x = law.sample(3, rng=6)
        x[1, *index] = bad
        assert_array_equal(law.in_support(x), [True, False, True])
        assert_array_equal(law.logpdf(x) == -np.inf, [False, True, False])
        assert_array_equal(np.isfinite(law.whiten(x)).all(-1), [True, False, True])


@every_model
def test_bayes_identity(model):
    exact = model.exact
    evidence = exact.log_evidence if exact.has_evidence else exact.improper_log_evidence()
    for seed in range(3):
        values = exact.sample(rng=seed)
        assert_allclose(model.log_joint(**values) - exact.logpdf(values), evidence, rtol=1e-11)


@every_model
def test_only_a_proper_prior_has_an_evidence(model):
    exact = model.exact
    with pytest.raises(cf.InputError, match="log_evidence"):
        exact.improper_log_evidence() if exact.has_evidence else exact.log_evidence


@every_model
def test_joint_draws_have_the_stated_marginals(model):
    exact = model.exact
    draws = exact.sample(20_000 if exact.dim < 20 else 3000, rng=7)
    scores = [law.marginal_whiten(draws[name]) for name, law in exact.marginals.items()]
    assert_standard_normal(np.hstack(scores), independent=False)


@every_model
def test_updating_equals_one_fit(model):
    whole = model.exact
    first = len(model.data[0]) * 2 // 3
    exact = model.fit(*(part[:first] for part in model.data))
    for i in reversed(range(first, len(model.data[0]))):
        exact = model.update(exact, *(part[i] for part in model.data))
    draws = whole.sample(3, rng=8)
    assert type(exact) is type(whole)
    assert_allclose(exact.logpdf(draws), whole.logpdf(draws), rtol=1e-11)
    assert_allclose(exact.table().values, whole.table().values, rtol=1e-9)
    assert not whole.has_evidence or exact.log_evidence == pytest.approx(whole.log_evidence, 1e-12)
