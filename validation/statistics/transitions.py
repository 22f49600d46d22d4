"""Where independent chains start and where they end, for every range of one coordinate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

_MOST_BINS = 200
# A range in which fewer chains start says too little.
FEWEST_CHAINS = 20


class Ranges(NamedTuple):
    """Counts of chains for each range, which runs between two exact probabilities."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    started: NDArray[np.intp]
    ended: NDArray[np.intp]
    stayed: NDArray[np.intp]

    @property
    def left(self) -> NDArray[np.intp]:
        return self.started - self.stayed

    @property
    def entered(self) -> NDArray[np.intp]:
        return self.ended - self.stayed


def bin_count(chains: int) -> int:
    return min(max(chains // FEWEST_CHAINS, 2), _MOST_BINS)


def count_ranges(before: NDArray[np.floating], after: NDArray[np.floating]) -> Ranges:
    """From one coordinate's scores at the start and at the end of each chain."""
    bins = bin_count(len(before))
    start, end = (
        np.minimum(special.ndtr(z) * bins, bins - 1).astype(int) + 1 for z in (before, after)
    )
    table = np.bincount(start * (bins + 1) + end, minlength=(bins + 1) ** 2).reshape(bins + 1, -1)
    below = table.cumsum(axis=0).cumsum(axis=1)
    low, high = np.triu_indices(bins + 1, k=1)
    stayed = below[high, high] - below[low, high] - below[high, low] + below[low, low]
    started, ended = below[high, -1] - below[low, -1], below[-1, high] - below[-1, low]
    return Ranges(low / bins, high / bins, started, ended, stayed)


def range_memory(ranges: Ranges, chains: int) -> float:
    """The largest correlation between starting in a range and ending in it."""
    started, ended = ranges.started.astype(float), ranges.ended.astype(float)
    spread = np.sqrt(started * (chains - started) * ended * (chains - ended))
    usable = (np.minimum(started, chains - started) >= FEWEST_CHAINS) & (spread > 0)
    covariance = chains * ranges.stayed - started * ended
    return float(np.max(covariance[usable] / spread[usable], initial=0))


def most_drained(ranges: Ranges, entering: float) -> tuple[int, float]:
    """The range that chains most clearly leave and do not enter, and its p-value.

    Under a right kernel, a chain is as likely to enter a range as to leave it. This is McNemar's
    (1947) exact test that at least the share `entering` of those crossings are inwards.
    """
    crossed = ranges.left + ranges.entered
    # The Kullback-Leibler divergence ranks the binomial tails at far less cost.
    expected = entering * crossed
    surprise = special.rel_entr(ranges.entered, expected) + special.rel_entr(
        ranges.left, crossed - expected
    )
    worst = int(np.argmax(surprise * (ranges.entered < expected)))
    return worst, float(special.bdtr(ranges.entered[worst], crossed[worst], entering))
