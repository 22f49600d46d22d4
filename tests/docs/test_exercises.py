"""Every check accepts its solution, and answers a plausible slip with a hint that fits it."""

import ast

import pytest

from tests.docs.lessons import EXERCISES, each_lesson, exercises

pytestmark = [pytest.mark.docs, pytest.mark.usefixtures("coursework")]
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=str)

# The exercise, a piece of its solution, what a student might write instead, and part of the hint.
SLIPS = [
    ("1.1", " - 1 / prior_variance", "", "prior supplies"),
    ("1.1", "np.ceil", "np.floor", "round up"),
    ("1.1", "max(0, ", "max(-99, ", "never below zero"),
    ("1.2", " + prior_mean / prior_variance)", ") + prior_mean", "needs a weight"),
    ("1.2", " + prior_mean / prior_variance", "", "centred on zero"),
    ("1.3", "(t - intercept)", "t", "intercept off"),
    ("1.3", "x**2 / noise_variances", "x**2 / noise_variances.mean()", "its own noise"),
    ("2.1", "a @ C @ a", "a**2 @ np.diag(C)", "only for independent"),
    ("2.2", "@ R / np.sqrt(variances)", "/ np.sqrt(np.diag(C))", "still correlated"),
    ("2.2", "@ R /", "@ R.T /", "points are rows"),
    ("2.2", "(rows - mean)", "rows", "Subtract the mean"),
    ("2.3", "np.linalg.inv(P[:k, :k])", "C[:k, :k]", "marginal covariance"),
    ("2.3", "mean[:k] - cov", "mean[:k] + cov", "wrong way"),
    ("3.1", "noise_variance / prior_variance", "prior_variance / noise_variance", "Upside down"),
    ("3.1", "noise_variance / prior_variance", "1 / prior_variance", "noise matters"),
    ("3.2", "np.outer(x, x)", "x @ x.T", "np.outer"),
    ("3.2", "precision @ mu + ", "", "no longer centred"),
    ("3.3", "k_new + noise_variance", "k_new", "has noise too"),
    ("4.1", " - log_evidences.max()", "", "0 / 0"),
    ("4.1", "np.exp(log_evidences - log_evidences.max())", "log_evidences", "not their log"),
    ("4.2", "X[:i], t[:i]", "X[: i + 1], t[: i + 1]", "rows before it"),
    ("4.3", "p * np.log(prior_variance) + ", "", "prior's normalising constant"),
    ("4.3", "+ np.linalg.slogdet", "- np.linalg.slogdet", "sign of log|C|"),
    ("5.1", "(N + 1) * S", "S", "for the mean"),
    ("5.1", "np.sqrt((N + 1) * S) / N", "(N + 1) * S / N**2", "SciPy takes the scale"),
    ("5.2", "np.sqrt(v / N)", "np.sqrt(rng.permutation(v) / N)", "its own v"),
    ("5.2", "chisquare(N,", "chisquare(N - 1,", "verdict is fail"),
    ("5.3", " * np.sqrt((N - 1) / df)", "", "multiple of the usual standard error"),
    ("6.1", "(1 + 1 / N) * ", "", "uncertainty of m"),
    ("6.1", "N - d - 1", "N - d + 1", "shape matrix"),
    (
        "6.2",
        "(N - 1) / N * np.outer(row - rest, row - rest)",
        "np.outer(row - xbar, row - xbar)",
        "mean moves too",
    ),
    (
        "6.3",
        "log_evidence(np.vstack([X, Y])) - log_evidence(X)",
        "sum(log_evidence(np.vstack([X, y])) - log_evidence(X) for y in Y)",
        "not independent",
    ),
    ("7.1", " + np.log(shares)", "", "not equal"),
    ("7.1", "axis=1", "axis=0", "Each row should sum"),
    ("7.2", "np.delete(X, i, axis=0)", "X", "has seen it"),
    ("7.3", "N - d + 1", "N - len(columns) + 1", "degrees of freedom unchanged"),
    ("8.1", "1 / np.sqrt(np.diag(np.linalg.inv(C)))", "np.sqrt(np.diag(C))", "exact marginal"),
    ("8.2", "-1.5 *", "0 *", "differentiate"),
    ("8.2", "-1.5 *", "1.5 *", "differentiate"),
    ("8.3", 'az.ess(feature, method="mean")', "z.size", "correlation 0.9"),
    ("8.3", "az.ess(feature,", "az.ess(z,", "autocorrelation of the squares"),
    ("8.3", "z**2 - 1", "np.sqrt(2) * z", "Test the squares"),
    ("9.1", "np.log(new / old)", "0.0", "not in v"),
    ("9.1", "new / old", "old / new", "swapped"),
    ("9.2", "(a + counts.sum())", "(a - 1 + counts.sum())", "Jacobian is missing"),
    ("9.3", " + np.sum(r**2, axis=1) / 2", "", "whole energy"),
    ("9.3", "start - energy(y, r)", "energy(y, r) - start", "acceptance rule"),
    ("9.3", "y, x)", "x, x)", "verdict is"),
]


@each_lesson
def test_a_lesson_has_all_three_grades(lesson):
    assert {exercise.grade for exercise in exercises(lesson)} == {"easy", "medium", "hard"}


@each_exercise
def test_an_unanswered_exercise_says_so(exercise):
    assert repr(exercise.mark()) == f"Exercise {exercise.number}: not answered yet."


@each_exercise
def test_the_solution_is_accepted(exercise):
    # The two checks that test draws have a false-alarm rate of 1e-6 each.
    assert repr(exercise.mark(exercise.solution)) == f"Exercise {exercise.number}: correct."


@each_exercise
@pytest.mark.parametrize("value", ["None", "'an answer'", "np.ones((2, 1, 7))"])
def test_an_answer_of_the_wrong_kind_gets_a_hint(exercise, value):
    name = ast.parse(exercise.solution).body[0].name
    mark = exercise.mark(f"def {name}(*arguments): return {value}")
    assert mark.outcome == "not right yet"
    assert "eturn" in mark.hint or "Expected" in mark.hint


@pytest.mark.parametrize(("name", "right", "wrong", "hint"), SLIPS)
def test_a_slip_is_rejected_with_its_hint(name, right, wrong, hint):
    (exercise,) = (exercise for exercise in EXERCISES if str(exercise) == name)
    assert exercise.solution.count(right) == 1
    mark = exercise.mark(exercise.solution.replace(right, wrong))
    assert mark.outcome == "not right yet"
    assert hint in mark.hint


def test_every_exercise_has_a_slip():
    assert {slip[0] for slip in SLIPS} == set(map(str, EXERCISES))
