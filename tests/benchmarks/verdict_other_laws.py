"""False alarms and resolution on laws that are not Gaussian.

python -m tests.benchmarks.verdict_other_laws [--level 0.01] [--runs 1000] [--length 2500]

Each right run that passes states a resolution, and faults of just that size go into the next run.
"""

import argparse
import zlib
from collections import Counter

import numpy as np
from scipy import stats

from tests.benchmarks.verdict_false_alarms import HEADER, tally
from tests.validation.other_laws import LAWS, SAMPLERS, is_discrete, quantile, runs
from validation import compare
from validation.targets import as_target

FAULTS = "Shifted", "Scaled", "Range missing"


def with_faults(x, law, resolution, rng):
    """The draws with each fault that the resolution rules out and that the law can have."""
    middle, side = quantile(law, 0.5), rng.choice([-1, 1])
    low = rng.choice([0, rng.random(), 1]) * (1 - resolution.missing)
    start, stop = quantile(law, np.array([max(low, 1e-12), low + resolution.missing - 1e-12]))
    # A chain that is watched only outside a range is right for the law without that range.
    kept = [chain[(chain < start) | (chain > stop)] for chain in x]
    faulty = {"Range missing": np.array([chain[: min(map(len, kept))] for chain in kept])}
    if not is_discrete(law):
        # Without a finite variance, the central 68% range stands for two sds.
        sd = np.ptp(quantile(law, np.array([0.1587, 0.8413]))) / 2
        centre = rng.choice([0, middle])
        faulty["Shifted"] = x + side * resolution.shift * _sd(law, otherwise=sd)
        faulty["Scaled"] = centre + (1 + resolution.scale) ** side * (x - centre)
    return faulty


def _sd(law, otherwise):
    sd = law.std() if hasattr(law, "std") else law.standard_deviation()
    return sd if np.isfinite(sd) else otherwise


def _never_found(x, mixture):
    return any(np.abs(x - mode.mu).min() > 2 * mode.sigma for mode in mixture.components)


def study(law, sampler, rng, options):
    target, verdicts, resolution = as_target({"x": law}), [], None
    tried, passed, unfound = Counter(), Counter(), 0
    for x in runs(law, sampler, rng, options.runs, options.length):
        if resolution and tried["Range missing"] < options.faults:
            for fault, wrong in with_faults(x, law, resolution, rng).items():
                tried[fault] += 1
                passed[fault] += bool(compare({"x": wrong}, target, false_alarm=options.level))
        report = compare({"x": x}, target, false_alarm=options.level)
        # The verdict's promise excepts a separate mode that no chain found.
        is_excepted = isinstance(law, stats.Mixture) and _never_found(x, law)
        unfound += is_excepted
        verdicts += [report.verdict] * (not is_excepted)
        resolution = report.resolution
    cells = [f"{passed[f]} of {tried[f]}" if tried[f] else "" for f in FAULTS]
    return f"{tally(verdicts, options.level)} {unfound or ''} | {' | '.join(cells)} |"


def main(laws=LAWS):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", type=float, default=0.01)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--length", type=int, default=2500, help="draws in each of 4 chains")
    parser.add_argument("--faults", type=int, default=100, help="runs to put each fault into")
    parser.add_argument("--only", default="", help="only rows whose law or sampler holds this")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print(
        f"| Law | Sampler {HEADER} A mode unfound | {' | '.join(FAULTS)} |\n|---|---|{'--:|' * 9}"
    )
    for law_name, law in laws.items():
        for sampler_name, sampler in SAMPLERS.items():
            if options.only in (name := f"{law_name} | {sampler_name}"):
                rng = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
                print(f"| {name} {study(law, sampler, rng, options)}", flush=True)


if __name__ == "__main__":
    main()
