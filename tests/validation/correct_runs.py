"""Correct, stationary runs of many kinds. Every fail on one of them is a false alarm."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special, stats

import closedform
from tests.validation import chains
from validation import Draws
from validation.targets import as_target


@dataclass(frozen=True)
class Setting:
    """`normals(rng, shape)` makes chains at N(0, I), which the target's own map makes draws."""

    normals: Callable
    shape: tuple[int, int, int]
    cheap: bool = False
    exact: object = None
    kind: str = "chains"

    def runs(self, rng, count):
        chain_count, draws, dim = self.shape
        target = as_target(self.exact or chains.correlated_normal(dim)[0])
        batch = max(1, 4_000_000 // (chain_count * draws * dim))
        for done in range(0, count, batch):
            size = min(batch, count - done)
            for z in np.split(self.normals(rng, (size * chain_count, draws, dim)), size):
                yield self.wrap(z, target, rng), target

    def wrap(self, z, target, rng):
        return Draws(target.unwhiten(z), kind=self.kind)


@dataclass(frozen=True)
class Weighted(Setting):
    width: float = 1.3

    def wrap(self, z, target, rng):
        wide = self.width * z + 0.2
        return Draws(target.unwhiten(wide), log_weights=(z**2 - wide**2).sum(axis=-1) / 2)


class Resampled(Setting):
    def wrap(self, z, target, rng):
        wide = 1.3 * z + 0.2
        weights = special.softmax((z**2 - wide**2).sum(axis=-1) / 2, axis=1)
        kept = [run[rng.choice(len(w), len(w), p=w)] for run, w in zip(wide, weights, strict=True)]
        return Draws(target.unwhiten(np.array(kept)), kind=self.kind)


def ar(rho):
    return partial(chains.autoregressive, rho=rho)


def mixed(share, rho):
    return partial(chains.two_time_scales, share=share, rho=rho)


def walk(*scales):
    return partial(chains.metropolis, scales=np.array(scales))


def settings():
    heavy = closedform.gaussian(chains.gaussian_rows(2, 3))
    walkers = partial(chains.stretch, walkers=32)
    return {
        "independent": Setting(ar(0), (4, 1000, 5), cheap=True),
        "independent, one chain": Setting(ar(0), (1, 2000, 1), cheap=True),
        "independent, declared so": Setting(ar(0), (1, 1000, 3), cheap=True, kind="independent"),
        "AR(1) -0.5": Setting(ar(-0.5), (4, 1000, 5)),
        "AR(1) 0.5": Setting(ar(0.5), (4, 1000, 5)),
        "AR(1) 0.5, 50 dimensions": Setting(ar(0.5), (4, 1000, 50)),
        "AR(1) 0.5, 200 dimensions": Setting(ar(0.5), (4, 500, 200)),
        "AR(1) 0.9": Setting(ar(0.9), (4, 1000, 5), cheap=True),
        "AR(1) 0.9, one dimension": Setting(ar(0.9), (4, 1000, 1), cheap=True),
        "AR(1) 0.9, 32 chains": Setting(ar(0.9), (32, 250, 5)),
        "AR(1) 0.97": Setting(ar(0.97), (4, 1000, 5)),
        "AR(1) 0.97, one chain": Setting(ar(0.97), (1, 4000, 1), cheap=True),
        "fast, 30% slow (0.95)": Setting(mixed(0.3, 0.95), (4, 1000, 5)),
        "fast, 10% slow (0.99)": Setting(mixed(0.1, 0.99), (4, 1000, 1), cheap=True),
        "fast, 2% slow (0.99)": Setting(mixed(0.02, 0.99), (4, 1000, 5)),
        "fast, 2% slow (0.99), one chain": Setting(mixed(0.02, 0.99), (1, 4000, 1), cheap=True),
        "Metropolis": Setting(walk(1.0), (4, 1000, 5)),
        "Metropolis, long": Setting(walk(1.4), (4, 5000, 3)),
        "Metropolis, one dimension": Setting(walk(2.4), (4, 1000, 1), cheap=True),
        "Metropolis, one slow direction": Setting(walk(1.5, 1.5, 0.3), (4, 2000, 3)),
        "HMC": Setting(chains.hamiltonian, (4, 1000, 5)),
        "ensemble": Setting(walkers, (32, 2500, 3), kind="ensemble"),
        "ensemble, passed as chains": Setting(walkers, (32, 1500, 3)),
        "importance weights": Weighted(ar(0), (1, 4000, 3)),
        "importance weights, narrow proposal": Weighted(ar(0), (1, 4000, 1), width=0.8),
        "resampled": Resampled(ar(0), (1, 4000, 3)),
        "resampled, as particles": Resampled(ar(0), (16, 500, 3), kind="particles"),
        "AR(1) 0.5, no finite variance": Setting(ar(0.5), (4, 1000, 5), exact=heavy),
        "AR(1) 0.8, Poisson": Setting(ar(0.8), (4, 1000, 1), exact={"k": stats.poisson(2)}),
    }
