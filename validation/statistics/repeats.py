"""Draws that occur more than once: rejections, resampling, loops and copied chains."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KEY_COLUMNS = 8


@dataclass(frozen=True)
class Repeats:
    """What repeats in a run, apart from a chain standing still.

    Attributes
    ----------
    copies
        For each draw, how many equal draws lie elsewhere than beside it. None if there are none.
    replay
        The (chain, draw) at which a long stretch begins, and where the same stretch begins again.
    """

    copies: NDArray[np.float32] | None = None
    replay: tuple[tuple[int, int], tuple[int, int]] | None = None


def find_repeats(arrays: Iterable[NDArray[Any]], stretch: int) -> Repeats:
    """Look for equal draws, and for `stretch` moves in a row (a power of two) that recur."""
    keys = _keys(arrays)
    flat = keys.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    lengths = np.diff(starts, append=flat.size)
    states, state = np.unique(flat[starts], return_inverse=True)
    if len(states) == len(starts):
        return Repeats()
    elsewhere = np.bincount(state, lengths)[state] - lengths
    copies = np.repeat(elsewhere, lengths).reshape(keys.shape).astype(np.float32)

    windows = _mix(flat[starts] + lengths.astype(np.uint64))
    for width in 2 ** np.arange(stretch.bit_length() - 1):
        windows = _mix(windows[:-width]) + windows[width:]
    _, first, window = np.unique(windows, return_index=True, return_inverse=True)
    again = np.flatnonzero(first[window] != np.arange(len(windows)))
    if not len(again):
        return Repeats(copies)
    origin, replay = int(starts[first[window[again[0]]]]), int(starts[again[0]])
    return Repeats(copies, (divmod(origin, keys.shape[1]), divmod(replay, keys.shape[1])))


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
