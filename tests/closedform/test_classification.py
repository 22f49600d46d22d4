"""Minka's four classifiers, and his experiment."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_iris

import closedform as cf

IRIS = load_iris(as_frame=True)
# Classes of 50, 50 and 12 rows.
FRAME, LABELS = IRIS.data[:112], IRIS.target_names[IRIS.target[:112]]
X = FRAME.to_numpy()


def scipy_law(rows, method):
    (N, d), mean, unbiased = rows.shape, rows.mean(0), np.cov(rows.T)
    predictive = stats.multivariate_t(mean, unbiased * (N * N - 1) / (N * (N - d + 1)), N - d + 1)
    if method == "exact_bayes":
        return predictive
    covariances = {
        "maximum_likelihood": np.cov(rows.T, bias=True),
        "unbiased": unbiased,
        "approximate_bayes": predictive.shape * stats.t(predictive.df).var(),
    }
    return stats.multivariate_normal(mean, covariances[method])


@pytest.mark.parametrize("method", cf.classification.METHODS)
@pytest.mark.parametrize("shares", [None, {"virginica": 6, "setosa": 1, "versicolor": 3}])
def test_classifiers_match_bayes_rule_in_scipy(method, shares):
    model = cf.gaussian_classifier(FRAME, LABELS, method=method, class_probabilities=shares)
    joint = np.transpose(
        [
            scipy_law(X[label == LABELS], method).pdf(IRIS.data) * (shares[label] if shares else 1)
            for label in IRIS.target_names
        ]
    )
    reversed_columns = IRIS.data.iloc[:, ::-1]
    expected = joint / joint.sum(1, keepdims=True)
    assert_allclose(model.predict_proba(reversed_columns), expected, rtol=1e-9, atol=1e-200)
    assert_array_equal(model.predict(reversed_columns), IRIS.target_names[joint.argmax(1)])


@pytest.mark.parametrize(
    ("rows", "labels", "options", "message"),
    [
        (X[:104], LABELS[:104], {}, "class 'virginica'.* at least 5 rows"),
        (X[:105], LABELS[:105], {"method": "approximate_bayes"}, "at least 6 rows"),
        (X, LABELS, {"method": "ML"}, "method must be one of"),
        (X, LABELS[1:], {}, "each of the 112 rows"),
        (X[:50], LABELS[:50], {}, "at least two classes"),
        (X, [*LABELS[1:], None], {}, "none missing"),
        (X, [*LABELS[6:].tolist(), *[1] * 6], {}, "all numbers or all text"),
        (X, [*LABELS[1:], np.nan], {}, "none missing"),
        (X, np.append(IRIS.target[:111], np.nan), {}, "none missing"),
        (X, LABELS, {"class_probabilities": {"setosa": 1}}, "each of the classes"),
    ],
)
def test_bad_input_is_named(rows, labels, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.gaussian_classifier(rows, labels, **options)


def test_the_experiment_matches_a_simulation_in_scipy():
    rng, pairs, points = np.random.default_rng(0), 250, 100
    reference = {"maximum_likelihood": [], "exact_bayes": [], "optimal": []}
    for _ in range(pairs):
        covariances = stats.wishart(2, np.eye(2)).rvs(2, random_state=rng)
        if np.linalg.cond(covariances).max() > 1e7:
            continue  # SciPy would call it singular. That is under one pair in a hundred.
        truths = [stats.multivariate_normal([i, i], covariances[i]) for i in (0, 1)]
        training = [truths[0].rvs(4, rng), truths[1].rvs(8, rng)]
        test = np.vstack([truth.rvs(points // 2, rng) for truth in truths])
        for name, rates in reference.items():
            a, b = truths if name == "optimal" else [scipy_law(rows, name) for rows in training]
            is_wrong = (a.logpdf(test) < b.logpdf(test)) != (np.arange(points) >= points // 2)
            rates.append(is_wrong.mean())
    ours = cf.advantage_experiment(2, (4, 8), pairs=pairs, test_points=points, rng=1).error_rates
    for name, rates in reference.items():
        assert stats.ttest_ind(ours[name], rates, equal_var=False).pvalue > 1e-5  # False alarms.


def test_bayes_has_the_advantage_on_small_uneven_classes():
    calls = []
    result = cf.advantage_experiment(
        10, (12, 24), pairs=80, test_points=1000, rng=0, progress=lambda *a: calls.append(a[1:])
    )
    exact, unbiased = result.advantage("exact_bayes"), result.advantage("unbiased")
    # The advantages are near 0.59 and 0.03, with standard errors near 0.02 and 0.003. Each bound
    # is more than six standard errors away.
    assert 0 < unbiased.estimate < 0.1 < 0.4 < exact.lower < exact.estimate < exact.upper < 0.8
    assert result.advantage("maximum_likelihood") == (0, 0, 0)
    assert calls == [(done, 80) for done in range(1, 81)]
    assert f"{exact.estimate:.3f} ({exact.lower:.3f} to {exact.upper:.3f})" in repr(result)
