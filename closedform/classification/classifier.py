"""Classifiers that model each class as a Gaussian with its own mean and covariance."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from closedform.distributions import MultivariateNormal
from closedform.distributions.roots import CovarianceRoot
from closedform.distributions.vector import Elliptical
from closedform.frozen import Frozen
from closedform.inputs import Array, InputError, Rows, as_positive, read_labels, read_rows
from closedform.posteriors import gaussian
from closedform.summaries.gaussian import GaussianSummary, full_rank_summary

METHODS = ("maximum_likelihood", "unbiased", "approximate_bayes", "exact_bayes")


def gaussian_classifier(
    X: Any,
    labels: Any,
    *,
    method: str = "exact_bayes",
    class_probabilities: Mapping[Any, float] | None = None,
) -> "GaussianClassifier":
    """Fit one density to the rows of each class.

    Parameters
    ----------
    X : array_like or DataFrame, shape (N, d) or (N,)
    labels : array_like, shape (N,)
        The class of each row. Each class needs more than d rows.
    method : {"exact_bayes", "approximate_bayes", "unbiased", "maximum_likelihood"}
        The predictive T under the Jeffreys prior (equation 62), or a Gaussian whose covariance is
        the predictive's (63; needs more than d + 1 rows), S / (N - 1), or S / N (61).
    class_probabilities : mapping from class to float, optional
        Prior probabilities, or numbers in proportion to them. By default they are equal, as in
        the paper, whatever the class sizes.

    Returns
    -------
    GaussianClassifier

    Examples
    --------
    >>> model = gaussian_classifier([1, 2, 3, 7, 8, 9], ["low"] * 3 + ["high"] * 3)
    >>> model.predict([4, 6]).tolist()
    ['low', 'high']
    """
    method, rows = as_method(method), read_rows(X)
    values = rows.finite()
    classes, membership = read_labels(labels, X, len(values))
    laws = []
    for i, label in enumerate(classes.tolist()):
        members = Rows(values[membership == i], rows.columns, "X")
        try:
            laws.append(class_law(members, method))
        except InputError as error:
            raise InputError(f"In class {label!r}: {error}") from None
    return GaussianClassifier(method, classes, tuple(laws), _shares(class_probabilities, classes))


class GaussianClassifier(Frozen):
    """Bayes' rule over the densities of the classes. Made by `gaussian_classifier`.

    Attributes
    ----------
    method : str
    classes : ndarray
        The labels, sorted.
    laws : tuple of MultivariateNormal or MultivariateT
    class_probabilities : ndarray
        In the order of `classes`, like `laws`.
    """

    method: str
    classes: NDArray[Any]
    laws: tuple[Elliptical, ...]
    class_probabilities: Array

    def __init__(
        self, method: str, classes: NDArray[Any], laws: tuple[Elliptical, ...], shares: Array
    ) -> None:
        self._set(method=method, classes=classes, laws=laws, class_probabilities=shares)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        values = self._read(X)
        # In blocks, since a table of all rows by all classes can be far larger than the data.
        blocks = np.array_split(values, 1 + len(values) * len(self.laws) // 2**23)
        return self.classes[np.concatenate([self._log_joint(x).argmax(axis=0) for x in blocks])]

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class for each row, shaped (rows, classes)."""
        return special.softmax(self._log_joint(self._read(X)), axis=0).T

    def _read(self, X: Any) -> NDArray[Any]:
        return read_rows(X, width=self.laws[0].dim, columns=self.laws[0].columns).finite()

    def _log_joint(self, values: NDArray[Any]) -> Array:
        log_densities = np.array([law.logpdf(values) for law in self.laws])
        return np.log(self.class_probabilities)[:, None] + log_densities

    def __repr__(self) -> str:
        return self._describe("method", "classes", "class_probabilities")


def as_method(method: str) -> str:
    """Check the name of a method."""
    if method not in METHODS:
        raise InputError(f"method must be one of {METHODS}, got {method!r}.")
    return method


def class_law(data: Rows | GaussianSummary, method: str) -> Elliptical:
    """Return the density that a method gives to a class."""
    N, d = data.count, data.width
    needed = d + 1 + (method == "approximate_bayes")
    summary = full_rank_summary(data, needed, f"The method {method!r}", ", or use fewer columns")
    if method == "exact_bayes":
        return gaussian(summary).predictive()
    divisor = {
        "maximum_likelihood": N,
        "unbiased": N - 1,
        "approximate_bayes": N * (N - d - 1) / (N + 1),
    }[method]
    root = CovarianceRoot(summary.factor.T / math.sqrt(divisor))
    return MultivariateNormal._from_root(summary.mean, root, math.inf, summary.columns)


def _shares(given: Any, classes: NDArray[Any]) -> Array:
    labels = classes.tolist()
    given = dict.fromkeys(labels, 1.0) if given is None else given
    if not hasattr(given, "keys") or set(given.keys()) != set(labels):
        raise InputError(
            f"class_probabilities must map each of the classes {labels} to a number, got {given!r}."
        )
    shares = np.array([as_positive(given[label], "Each class probability") for label in labels])
    return shares / shares.sum()
