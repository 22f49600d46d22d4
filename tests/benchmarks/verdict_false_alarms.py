"""How often correct samplers fail.

python -m tests.benchmarks.verdict_false_alarms --level 0.01 --runs 2000
python -m tests.benchmarks.verdict_false_alarms --level 0.001 --runs 20000 --cheap
"""

import argparse
import zlib
from collections import Counter

import numpy as np
from scipy import stats

from tests.validation.correct_runs import settings
from validation import compare

HEADER = "| Pass | Inconclusive | Fail | Fails allowed | p |"


def tally(verdicts, level):
    """Cells for HEADER. p is the chance of this many fails or more at exactly the level."""
    counts = Counter(verdicts)
    runs, fails = counts.total(), counts["fail"]
    p_value = stats.binom.sf(fails - 1, runs, level)
    cells = [f"{counts[verdict]:,}" for verdict in ("pass", "inconclusive", "fail")]
    return f"| {' | '.join(cells)} | {runs * level:g} | {p_value:.2f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", type=float, default=0.01)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--cheap", action="store_true", help="only the cheap settings")
    parser.add_argument("--only", default="", help="only settings whose name holds this")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print(f"| Setting | Chains x draws x dimensions {HEADER}\n|---|---|--:|--:|--:|--:|--:|")
    for name, setting in settings().items():
        if options.only in name and (setting.cheap or not options.cheap):
            rng = np.random.default_rng([options.seed, options.runs, zlib.crc32(name.encode())])
            verdicts = (
                compare(draws, target, false_alarm=options.level).verdict
                for draws, target in setting.runs(rng, options.runs)
            )
            shape = " x ".join(map(str, setting.shape))
            print(f"| {name} | {shape} {tally(verdicts, options.level)}", flush=True)


if __name__ == "__main__":
    main()
