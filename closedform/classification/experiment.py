"""The simulation behind Minka's figures 5 and 6."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from closedform.classification.classifier import METHODS, as_method, class_law
from closedform.distributions import MultivariateNormal, Wishart
from closedform.distributions.roots import CovarianceRoot
from closedform.distributions.vector import Elliptical
from closedform.frozen import Frozen
from closedform.inputs import Array, InputError, as_count, as_probability
from closedform.summaries import GaussianSummary

_RESAMPLES = 2000
_COLUMNS = (*METHODS, "optimal")


class Advantage(NamedTuple):
    """A pooled advantage, with the ends of its bootstrap interval."""

    estimate: float
    lower: float
    upper: float


def advantage_experiment(
    d: int,
    sizes: Sequence[int],
    *,
    pairs: int = 20,
    test_points: int = 50_000,
    rng: Any = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> "Experiment":
    """Measure the four classifiers on random pairs of Gaussian classes.

    The true means are all zeros and all ones, and both covariances are drawn from W(I, d). All
    methods share each pair's training and test points.

    Parameters
    ----------
    d : int
        The dimension.
    sizes : (int, int)
        The training rows of the two classes, each at least d + 2.
    pairs : int, default 20
        The number of pairs of classes. The default is the paper's, and gives wide intervals.
    test_points : int, default 50000
    rng : int or numpy.random.Generator, optional
    progress : callable, optional
        Called as ``progress(label, done, total)`` after each pair.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> result = advantage_experiment(10, (12, 24), test_points=1000, rng=0)
    >>> result.advantage("exact_bayes").lower > 0
    True
    """
    d, pairs = as_count(d, "d"), as_count(pairs, "pairs", minimum=2)
    test_points = as_count(test_points, "test_points")
    if np.shape(sizes) != (2,):
        raise InputError(f"sizes must be the training rows of two classes, got {sizes!r}.")
    sizes = tuple(as_count(size, "Each of sizes", minimum=d + 2) for size in sizes)
    rng = np.random.default_rng(rng)
    errors = np.empty((pairs, len(_COLUMNS)))
    for pair in range(pairs):
        errors[pair] = _errors_on_one_pair(d, sizes, test_points, rng)
        if progress:
            progress(f"d = {d}, sizes {sizes}", pair + 1, pairs)
    return Experiment(d, sizes, errors, int(rng.integers(2**63)))


class Experiment(Frozen):
    """Error rates of the four classifiers. Made by `advantage_experiment`.

    Attributes
    ----------
    d : int
    sizes : (int, int)
    """

    d: int
    sizes: tuple[int, ...]
    _errors: Array
    _seed: int

    def __init__(self, d: int, sizes: tuple[int, ...], errors: Array, seed: int) -> None:
        self._set(d=d, sizes=sizes, _errors=errors, _seed=seed)

    @property
    def error_rates(self) -> dict[str, Array]:
        """Each method's error rate on each pair, and under "optimal" that of the true densities."""
        return dict(zip(_COLUMNS, self._errors.T, strict=True))

    def advantage(self, method: str, probability: float = 0.95) -> Advantage:
        """Return the share of maximum likelihood's avoidable errors that a method avoids.

        This is equation 64, applied to the mean error rates. The paper averages one ratio for
        each pair instead, which is erratic because a denominator can be near zero or negative.
        The interval is a percentile bootstrap over pairs. The values are nan if maximum
        likelihood made no avoidable errors.
        """
        rates, tail = self.error_rates, (1 - as_probability(probability, "probability")) / 2
        avoided = rates["maximum_likelihood"] - rates[as_method(method)]
        avoidable = rates["maximum_likelihood"] - rates["optimal"]
        picks = np.random.default_rng(self._seed).integers(
            len(avoided), size=(_RESAMPLES, len(avoided))
        )
        if avoidable.sum() <= 0:
            return Advantage(np.nan, np.nan, np.nan)
        # A resample with no avoidable errors puts no bound on the ratio, on either side.
        totals = avoidable[picks].sum(axis=1)
        ratios = avoided[picks].sum(axis=1) / np.where(totals > 0, totals, np.nan)
        lower = np.quantile(np.fmax(ratios, -np.inf), tail, method="lower")
        upper = np.quantile(np.fmin(ratios, np.inf), 1 - tail, method="higher")
        return Advantage(float(avoided.sum() / avoidable.sum()), float(lower), float(upper))

    def __repr__(self) -> str:
        lines = [
            f"d = {self.d}, training sizes {self.sizes}, {len(self._errors)} pairs of classes",
            f"{'':18}   error  advantage (95% interval)",
        ]
        for name, rates in self.error_rates.items():
            gain = "  {:.3f} ({:.3f} to {:.3f})" if name in METHODS[1:] else ""
            lines.append(
                f"{name:18}  {rates.mean():6.2%}" + (gain and gain.format(*self.advantage(name)))
            )
        return "\n".join(lines)


def _errors_on_one_pair(
    d: int, sizes: Sequence[int], test_points: int, rng: np.random.Generator
) -> list[float]:
    factors = Wishart(scale=np.ones(d), df=d)._draw_factor(rng, 2)
    truths = [
        MultivariateNormal._from_root(np.full(d, float(i)), CovarianceRoot(factors[..., i]), np.inf)
        for i in range(2)
    ]
    summaries = [
        GaussianSummary(truth.sample(size, rng=rng))
        for truth, size in zip(truths, sizes, strict=True)
    ]
    heads = int(rng.binomial(test_points, 0.5))
    points = np.vstack(
        [truths[0].sample(heads, rng=rng), truths[1].sample(test_points - heads, rng=rng)]
    )
    is_first = np.arange(test_points) < heads

    def error_rate(laws: Sequence[Elliptical]) -> float:
        return float(np.mean((laws[0].logpdf(points) > laws[1].logpdf(points)) != is_first))

    fitted = [[class_law(summary, method) for summary in summaries] for method in METHODS]
    return [*map(error_rate, fitted), error_rate(truths)]
