"""From a fresh process to a verdict: `check` against the plain way, start-up, and the suite.

"Plain" is `pm.sample` with 4 x 1000 draws, and `az.summary`. Every PyMC process runs on one core.
A cold run has an empty compile cache, and a warm run repeats it.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.suite_share import share_table
from tests.benchmarks.timing import Ratio, is_quick, race, ratio_table

THREADS = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def run(script, model, size, cache):
    """The seconds that the script's whole process takes."""
    print(f"{script} {model} {size}", file=sys.stderr)
    command = [sys.executable, "-m", "tests.benchmarks.pymc_workloads", script, model, str(size)]
    environment = os.environ | THREADS | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    # As after an ordinary installation, Python's own files are compiled only once.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment["PYTHONPYCACHEPREFIX"] = str(cache.parent / "bytecode")
    began = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr}")
    return time.perf_counter() - began


def ratios(caches, quick):
    def pair(peer, ours, size):
        return [run(*side, size, caches / "-".join(side)) for side in (peer, ours)]

    for script in ["plain", "checked"]:
        run(script, "twin_regression", 50, caches / "untimed")
    for model, work in [
        ("obvious_regression", "Regression, p = 3"),
        ("obvious_gaussian", "Gaussian, d = 3"),
        ("twin_gaussian", "Gaussian twin, d = 3"),
    ]:
        sides = ("plain", model), ("checked", model), 50
        yield Ratio(f"{work}, cold cache", "plain, same model", *pair(*sides))
        warm = zip(*(pair(*sides) for _ in range(1 if quick else 3)), strict=True)
        yield Ratio(f"{work}, warm cache, best of three", "plain, same model", *map(min, warm))

    n = 200 if quick else 100_000
    sides = ("plain", "obvious_gaussian"), ("checked", "twin_gaussian")
    yield Ratio(f"Gaussian twin, N = {n:,}, warm cache", "plain, obvious model", *pair(*sides, n))
    sides = ("bare_density", "obvious_gaussian"), ("our_density", "obvious_gaussian")
    yield Ratio("Density check alone, cold cache", "a bare compile_logp script", *pair(*sides, 50))


def start_up(quick):
    def python(*arguments):
        return partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )

    peer, repeats = ("`import scipy.stats`", python("-c", "import scipy.stats")), 1 if quick else 5
    for work, ours in [
        ("`closedform --help`", python("-m", "validation", "--help")),
        ("`import closedform`", python("-c", "import closedform")),
    ]:
        yield race(work, ours, *peer, repeats=repeats)


def main():
    quick = is_quick(__doc__)
    shares = share_table(quick)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as caches:
        print(ratio_table([*ratios(Path(caches), quick), *start_up(quick)]), shares, sep="\n\n")


if __name__ == "__main__":
    main()
