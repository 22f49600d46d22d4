"""Draws needed to catch subtle faults, against two common tests.

python -m tests.benchmarks.verdict_power [--development] [--runs 100]
"""

import argparse
from statistics import geometric_mean

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

from tests.benchmarks import verdict_faults
from tests.validation.chains import autoregressive
from validation import compare
from validation.targets import as_target

LEVEL, POWER, CHAINS, RHO = 0.01, 0.8, 4, 0.5
SIZES = [CHAINS * round(62.5 * 2 ** (k / 4)) for k in range(33)]
BLIND = 128_000


def ess(series):
    """Of arrays shaped (chain, draw, k)."""
    return array_stats.ess(series, chain_axis=0, draw_axis=1, method="mean")


def ours(draws, target):
    return compare(draws, target, false_alarm=LEVEL).verdict == "fail"


def thinned_ks(draws, target):
    """KS on each entry's exact marginal, thinned by its autocorrelation time, with Bonferroni."""
    scores = target.natural_scores(draws)
    times = np.ceil(scores[..., 0].size / ess(scores)).astype(int)
    p_values = [
        stats.ks_1samp(scores[:, ::time, k].ravel(), special.ndtr, method="asymp").pvalue
        for k, time in enumerate(times)
    ]
    return min(p_values) * len(p_values) < LEVEL


def z_tests(draws, target):
    """Each entry's mean and variance over their Monte Carlo errors, with Bonferroni."""
    columns = []
    for name, law in target.marginals.items():
        x = (draws[name] - law.mean()) / np.sqrt(law.var())
        x = x[..., *np.tril_indices(x.shape[-1])] if x.ndim == 4 else x.reshape(*x.shape[:2], -1)
        columns += [x, x**2 - 1]
    series = np.concatenate(columns, axis=-1)
    z = series.mean(axis=(0, 1)) / series.std(axis=(0, 1)) * np.sqrt(ess(series))
    return 2 * special.ndtr(-np.abs(z).max()) * len(z) < LEVEL


def draws_needed(test, fault, runs, seed):
    """The least of SIZES at which the test detects 80% of runs, by bisection."""
    exact, normals, make = fault
    target = as_target(exact)

    def detects(size):
        rng = np.random.default_rng([seed, size])
        hits = misses = 0
        while hits < POWER * runs and misses <= runs - POWER * runs:
            hit = test(make(autoregressive(rng, (CHAINS, size // CHAINS, normals), RHO)), target)
            hits, misses = hits + hit, misses + (not hit)
        return hits >= POWER * runs

    low, high = 0, len(SIZES)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if detects(SIZES[middle]) else (middle + 1, high)
    return [*SIZES, BLIND][low]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="the faults used for tuning")
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    faults = verdict_faults.development() if options.development else verdict_faults.held_out()
    print("| Fault | closedform | Thinned KS | z-tests |\n|---|--:|--:|--:|")
    table = []
    for seed, (name, fault) in enumerate(faults.items()):
        row = [
            draws_needed(test, fault, options.runs, seed) for test in (ours, thinned_ks, z_tests)
        ]
        table.append(row)
        cells = ["blind" if size == BLIND else f"{size:,}" for size in row]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    ks, z = (geometric_mean(row[k] / row[0] for row in table) for k in (1, 2))
    print(f"| **Draws relative to ours, geometric mean** | 1 | {ks:.1f} | {z:.1f} |")
    worst = max(row[0] / min(row[1:]) for row in table)
    print(f"\nAt worst, {worst:.2g} times the draws of the better baseline.")


if __name__ == "__main__":
    main()
