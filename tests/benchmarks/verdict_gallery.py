"""How often each bug of the gallery is caught, and its corrected form passes.

python -m tests.benchmarks.verdict_gallery [--seeds 60]
"""

import argparse
from collections import Counter

import emcee

from tests.validation.real_emcee import check_emcee
from validation import gallery


def row(name, source, budget, broken, corrected, seeds):
    caught = sum(broken(seed).verdict == "fail" for seed in seeds)
    verdicts = Counter(corrected(seed).verdict for seed in seeds)
    outcome = " / ".join(str(verdicts[v]) for v in ("pass", "inconclusive", "fail"))
    print(
        f"| {name} | {source or ''} | {budget} | {caught} of {len(seeds)} | {outcome} |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Bug | Reported in | Draws | Caught | Corrected: pass / inconclusive / fail |")
    print("|---|---|---|--:|--:|")
    for bug in map(gallery.get, gallery.names()):
        row(
            f"`{bug.name}`",
            bug.source,
            bug.budget,
            lambda seed, bug=bug: bug.check(seed=seed),
            lambda seed, bug=bug: bug.check(corrected=True, seed=seed),
            seeds[:1] if bug.budget == "no draws" else seeds,
        )
    row(
        f"emcee {emcee.__version__} itself: snooker move, against stretch",
        None,
        "32 walkers x 6,000",
        lambda seed: check_emcee(emcee.moves.DESnookerMove(), seed),
        lambda seed: check_emcee(emcee.moves.StretchMove(), seed),
        seeds[: max(1, len(seeds) // 6)],
    )


if __name__ == "__main__":
    main()
