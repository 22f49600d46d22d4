"""Draws that occur more than once: rejections, resampling, loops and copied chains."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from validation.statistics.scores import Series, chunks

_KEY_COLUMNS = 8
# Nearer lags hold the ordinary autocorrelation of a chain.
_SHORTEST_LAG = 100
# A series that seldom moves has a few matches by chance, however small their mean.
_CHANCE_MATCHES = 48
_LONG_CYCLE = 200


@dataclass(frozen=True)
class Repeats:
    """What repeats in a run, apart from a chain standing still.

    Attributes
    ----------
    copies
        For each draw, how many equal draws lie elsewhere than beside it. None if there are none.
    duplicate
        The (chain, draw) at which a long stretch begins, and where the same stretch begins again.
    long_stay
        The chain, first draw and length of a stay at one point that is far longer than the others.
    """

    copies: NDArray[np.float32] | None = None
    duplicate: tuple[tuple[int, int], tuple[int, int]] | None = None
    long_stay: tuple[int, int, int] | None = None


def find_repeats(arrays: Iterable[NDArray[Any]], adjacent: bool = False) -> Repeats:
    """Look for equal draws. With `adjacent`, those that lie side by side count as copies too."""
    keys = _keys(arrays)
    flat = keys.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    lengths = np.diff(starts, append=flat.size)
    long_stay = _long_stay(starts, lengths, keys.shape[1])
    if not adjacent and np.diff(np.sort(flat[starts])).all():
        return Repeats(long_stay=long_stay)  # the usual case, found without the cost of an argsort
    state = np.unique_inverse(flat[starts]).inverse_indices
    elsewhere = np.bincount(state, lengths)[state] - (1 if adjacent else lengths)
    if not elsewhere.any():
        return Repeats(long_stay=long_stay)
    copies = np.repeat(elsewhere, lengths).reshape(keys.shape).astype(np.float32)

    windows = _mix(flat[starts] + lengths.astype(np.uint64))
    for width in (1, 2, 4, 8):  # each hash comes to cover 16 moves, which cannot recur by chance
        windows = _mix(windows[:-width]) + windows[width:]
    _, first, window = np.unique(windows, return_index=True, return_inverse=True)
    again = np.flatnonzero(first[window] != np.arange(len(windows)))
    # A flip at every step makes a short cycle for as long as the other moves are rejected.
    is_cycle = again - first[window[again]] < 16
    if not (again[_LONG_CYCLE:] - again[:-_LONG_CYCLE] == _LONG_CYCLE).any():
        again = again[~is_cycle]
    if not len(again):
        return Repeats(copies, long_stay=long_stay)
    origin, duplicate = int(starts[first[window[again[0]]]]), int(starts[again[0]])
    return Repeats(copies, (divmod(origin, keys.shape[1]), divmod(duplicate, keys.shape[1])))


def _long_stay(
    starts: NDArray[np.intp], lengths: NDArray[np.intp], draws: int
) -> tuple[int, int, int] | None:
    longest = int(lengths.argmax())
    if lengths[longest] < max(30, draws / 20) or lengths[longest] < 10 * np.quantile(lengths, 0.99):
        return None
    return *divmod(int(starts[longest]), draws), int(lengths[longest])


def find_recurrence(z: Series) -> int | None:
    """A coordinate whose ups and downs recur later, in another chain, mirrored or backwards.

    It looks for a peak in the autocorrelation, or the self-convolution, of the signs of the moves.
    Unlike `find_repeats`, this sees a loop in one coordinate alone, or under a little noise.
    """
    size = z[0].size
    if size < 4 * _SHORTEST_LAG:
        return None
    padded = fft.next_fast_len(size, real=True)
    # SciPy transforms several series at once in little more than half the time.
    for rows in chunks(len(z), size, at_least=4):
        transform = fft.rfft(np.sign(np.diff(z[rows].reshape(len(rows), -1))), padded)
        forwards = fft.irfft(transform * transform.conj(), padded)
        backwards = fft.irfft(transform**2, padded)
        for matches in (forwards[:, _SHORTEST_LAG : padded // 2 + 1], backwards):
            # Nine mean deviations are seven standard deviations.
            noise = np.maximum(9 * np.abs(matches, out=matches).mean(axis=1), _CHANCE_MATCHES)
            loud = matches.max(axis=1) > np.maximum(noise, 0.1 * forwards[:, 0])
            if loud.any():
                return int(rows[loud.argmax()])
    return None


def _keys(arrays: Iterable[NDArray[Any]]) -> NDArray[np.uint64]:
    """A hash of each draw, shaped (chain, draw)."""
    keys: Any = np.uint64(0)
    for array in arrays:
        entries = array.reshape(*array.shape[:2], -1)
        # Equal integers are common, so all of them count; a few reals tell draws apart.
        whole = np.array_equal(entries[0, 0], np.round(entries[0, 0].astype(float)))
        step = 1 if whole else -(-entries.shape[2] // _KEY_COLUMNS)
        for column in range(0, entries.shape[2], step):
            keys = _mix(keys + entries[:, :, column].astype(float).view(np.uint64))
    return keys


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
