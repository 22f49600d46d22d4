"""Draws after the map to standard normals: the input of every test."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Kind = Literal["chains", "independent", "ensemble", "particles"]
type Series = NDArray[np.floating]
"""Shaped (series, chain, draw)."""


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Coordinates that are each N(0, 1) when the draws are right.

    Attributes
    ----------
    z
        Shaped (coordinate, chain, draw). Single precision, which halves time and memory and
        is a thousand times finer than the error of any feasible run.
    natural
        How many leading coordinates are the user's own entries, each through its marginal.
        Nothing is known of their joint law.
    blocks
        Runs of coordinates that are jointly N(0, I).
    kind
        How the draws depend on each other; see `validation.Draws`.
    weights
        Importance weights with mean 1, shaped (chain, draw).
    copies
        For each draw, how many copies of it lie elsewhere than beside it.
    rounding
        The most that storing the draws has moved a typical score.
    """

    z: Series
    natural: int
    blocks: tuple[slice, ...] = ()
    kind: Kind = "chains"
    weights: NDArray[np.floating] | None = None
    copies: NDArray[np.floating] | None = None
    rounding: float = 0.0

    @property
    def size(self) -> int:
        """The number of draws in all chains."""
        return self.z.shape[1] * self.z.shape[2]

    @property
    def unrelated(self) -> slice:
        """Coordinates that are independent if any are known to be, and otherwise all."""
        return self.blocks[0] if self.blocks else slice(None)

    @property
    def weight_cost(self) -> float:
        """The factor by which unequal weights raise the variance of a mean (Kish)."""
        return 1.0 if self.weights is None else float((self.weights**2).mean())

    @property
    def in_time_order(self) -> bool:
        """Whether the draws are plain steps of chains, so that far-apart ones are independent."""
        return self.kind != "particles" and self.weights is None and self.copies is None

    def weigh(self, series: Series) -> Series:
        """Scale each draw, so that plain means become weighted ones."""
        return series if self.weights is None else series * self.weights

    def mean(self, series: Series) -> NDArray[np.float64]:
        return self.weigh(series).reshape(len(series), -1).mean(axis=1).astype(float)

    def residuals(self, series: Series) -> Series:
        """Each draw's part in the error of the mean."""
        return self.weigh(series - self.mean(series).astype(series.dtype)[:, None, None])

    def standardised(self) -> Scores:
        """The same draws with errors of location and scale taken out."""
        centred = self.z - self.mean(self.z).astype(self.z.dtype)[:, None, None]
        sd = np.sqrt(self.mean(centred**2)).astype(self.z.dtype)
        return replace(self, z=centred / np.where(sd > 0, sd, 1)[:, None, None])


def mean_square(series: Series) -> NDArray[np.float64]:
    flat = series.reshape(len(series), -1)
    return np.vecdot(flat, flat).astype(float) / flat.shape[1]


def chunks(count: int, size: int) -> list[NDArray[np.intp]]:
    """Split `count` series of `size` draws into groups that stay in the processor's cache."""
    step = max(1, 2**18 // size)
    return [np.arange(start, min(start + step, count)) for start in range(0, count, step)]
