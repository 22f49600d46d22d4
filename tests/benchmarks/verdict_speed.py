"""Time and memory of the checks that need no PyMC.

python -m tests.benchmarks.verdict_speed [--quick]
"""

from functools import partial

import arviz as az
import numpy as np

import closedform
from tests.benchmarks import timing
from tests.memory import peak_memory
from tests.validation import chains
from validation import check_evidence, check_kernel, check_sequential, compare


def run_of(exact, draws):
    rng = np.random.default_rng(0)
    return exact.unwhiten(chains.autoregressive(rng, (4, draws, exact.dim), 0.3))


def gaussian(dim):
    return closedform.gaussian(chains.gaussian_rows(dim, 50 + dim))


def against_arviz():
    for work, exact in {"20 weights": chains.regression(20), "m and V, d = 5": gaussian(5)}.items():
        tree = az.from_dict({"posterior": dict(run_of(exact, 1000))})
        ours, peer = partial(compare, tree, exact), partial(az.summary, tree)
        yield timing.race(f"`compare`, 4 x 1,000 draws of {work}", ours, "`az.summary`", peer)


def jobs(shrink):
    """Each job's name, its number of values, and a call that does it."""
    sizes = [(10, 1000), (100, 1000), (1000, 1000), (20, 2500), (20, 25_000), (20, 250_000)]
    for dim, draws in sizes:
        exact = chains.regression(max(2, dim // shrink), rows=2000)
        run = run_of(exact, max(100, draws // shrink))
        name = f"`compare`, {exact.dim:,} weights, {run['w'][..., 0].size:,} draws"
        yield name, run["w"].size, partial(compare, run, exact)
    wrong = {"w": 1.1 * run["w"]}
    yield "the same, failing", run["w"].size, partial(compare, wrong, exact)
    for dim, draws in [(3, 250_000), (44, 1000)]:
        exact = gaussian(max(2, dim // shrink))
        count = max(100, draws // shrink)
        name = f"`compare`, m and V, {exact.dim:,} dimensions, {4 * count:,} draws"
        yield name, 4 * count * exact.dim, partial(compare, run_of(exact, count), exact)

    exact = chains.regression(5)
    for count in (400, 4000, 40_000):
        check = partial(check_kernel, chains=count, steps=8, vectorized=True, seed=0)
        step = lambda _, rng, count=count: exact.sample(count, rng=rng)  # noqa: E731
        yield f"`check_kernel`, {count:,} chains, 8 steps", 5 * count, partial(check, step, exact)
    rerun = partial(check_sequential, lambda draws, rng: exact.sample((4, draws), rng=rng), seed=0)
    yield "`check_sequential`, 4,000 draws", 20_000, partial(rerun, exact)
    estimates = np.random.default_rng(0).normal(0, 0.1, 100)
    yield "`check_evidence`, 100 estimates", 100, partial(check_evidence, estimates, 0.0)


def main():
    shrink = 20 if timing.is_quick(__doc__) else 1
    print(timing.ratio_table(list(against_arviz())), end="\n\n")
    rows = []
    for name, values, call in jobs(shrink):
        (best,) = timing.best_times(call, repeats=2)
        memory = f"{peak_memory(call) / 1e6:,.0f} MB"
        rows.append([name, timing.seconds(best), f"{1e9 * best / values:,.0f} ns", memory])
    print(timing.markdown_table(["Work", "Time", "A value", "Peak memory"], rows))


if __name__ == "__main__":
    main()
