"""From a fresh process to a verdict: a PyMC model against the plain way, start-up, and the suite.

"Plain" is the obvious model, `pm.sample` with nutpie and 4 x 1000 draws, and `az.summary`. Every
PyMC process runs on one core. A cold run has an empty compile cache, and a warm run repeats it.
"""

import json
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


def run(script, size, cache):
    """The script's own figures, and the "seconds" of its whole process."""
    print(f"{script} {size}", file=sys.stderr)
    command = [sys.executable, "-m", "tests.benchmarks.pymc_workloads", script, str(size)]
    environment = os.environ | THREADS | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    # As after an ordinary installation, Python's own files are compiled only once.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment["PYTHONPYCACHEPREFIX"] = str(cache.parent / "bytecode")
    began = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1]) | {"seconds": seconds}


def ratios(caches, quick):
    def pair(peer, ours, size):
        return [run(script, size, caches / script) for script in (peer, ours)]

    def whole(work, peer, runs, target):
        return Ratio(work, peer, *(each["seconds"] for each in runs), target)

    for script in ["plain_regression", "our_regression"]:
        run(script, 50, caches / "untimed")
    for model, work, target in [
        ("gaussian", "Gaussian, d = 3", 2),
        ("regression", "Regression, p = 3", 1.5),
    ]:
        scripts = f"plain_{model}", f"our_{model}", 50
        yield whole(f"{work}, cold cache", "plain", pair(*scripts), target)
        warm = zip(*(pair(*scripts) for _ in range(1 if quick else 3)), strict=True)
        best = [min(side, key=lambda each: each["seconds"]) for side in warm]
        yield whole(f"{work}, warm cache, best of three", "plain", best, target)

    n = 200 if quick else 100_000
    runs = [
        run("plain_gaussian", n, caches / "plain_gaussian"),
        run("our_gaussian_with_ess", n, caches / "our_gaussian"),
    ]
    costs = [1000 * each["sampling"] / each["ess"] for each in runs]
    yield Ratio(f"Gaussian, N = {n:,}, 1,000 effective draws", "plain", *costs, 200)
    yield whole(f"Gaussian, N = {n:,}, whole process", "plain", runs, 10)

    count, timed = (3, 1) if quick else (100, 10)
    simuk = count * run("simuk_refits", timed, caches / "simuk")["each"]
    for cache in ["cold"] if quick else ["cold", "warm"]:
        ours = run("our_refits", count, caches / "refits")["seconds"]
        work = f"{count} refits with verdicts, whole process, {cache} cache"
        yield Ratio(work, f"simuk, scaled from {timed} warm refits", simuk, ours, 15)

    runs = pair("bare_density", "our_density", 50)
    yield whole("Density check alone, cold cache", "a bare compile_logp script", runs, 1 / 2)


def start_up(quick):
    def python(*arguments):
        return partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )

    peer, repeats = ("`import scipy.stats`", python("-c", "import scipy.stats")), 1 if quick else 5
    for work, ours, target in [
        ("`closedform --help`", python("-m", "validation", "--help"), 3),
        ("`import closedform`", python("-c", "import closedform"), 1),
    ]:
        yield race(work, ours, *peer, target=target, repeats=repeats)


def main():
    quick = is_quick(__doc__)
    shares = share_table(quick)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as caches:
        print(ratio_table([*ratios(Path(caches), quick), *start_up(quick)]), shares, sep="\n\n")


if __name__ == "__main__":
    main()
