"""Is the stated resolution true? Put a fault of just that size into a fresh run.

python -m tests.benchmarks.verdict_resolution [--runs 300]
"""

import argparse

import numpy as np
from scipy import stats

from tests.validation import chains
from validation import check_evidence, check_kernel, compare
from validation.targets import as_target


def settings():
    """Uncorrelated targets, where whitening cannot magnify the fault: the hardest case."""
    normal = chains.correlated_normal(5, rho=0)[0]

    def ar(rho, shape):
        return lambda rng: chains.autoregressive(rng, shape, rho)

    return {
        "independent, 5 dimensions": (normal, ar(0, (4, 1000, 5)), None),
        "AR(1) 0.7, 5 dimensions": (normal, ar(0.7, (4, 1000, 5)), None),
        "HMC, 5 dimensions": (normal, lambda rng: chains.hamiltonian(rng, (4, 500, 5), 0.7), None),
        "AR(1) 0.5, one chain": ({"x": stats.norm([0])}, ar(0.5, (1, 3000, 1)), None),
        "AR(1) 0.5, t with 3 df": ({"x": stats.t([3])}, ar(0.5, (4, 1000, 1)), None),
        "AR(1) 0.5, tolerance 0.1": (normal, ar(0.5, (4, 1000, 5)), 0.1),
    }


def faults(resolution):
    """Shift, and ratio of scale, for the first coordinate."""
    return [(resolution.shift, 1), (0, 1 + resolution.scale), (0, 1 - resolution.scale)]


def draws_trial(exact, normals, tolerance, rng):
    target = as_target(exact)
    honest = compare(target.unwhiten(normals(rng)), target, tolerance=tolerance)
    if honest.verdict != "pass":
        return None
    sd, passes = np.sqrt(target.marginals["x"].var()[0]), []
    x = target.unwhiten(normals(rng))["x"]
    for shift, ratio in faults(honest.resolution):
        wrong = x.copy()
        wrong[..., 0] = ratio * x[..., 0] + shift * sd
        passes.append(compare({"x": wrong}, target, tolerance=tolerance).verdict == "pass")
    return passes


def kernel_trial(rng):
    def check(shift, ratio):
        def step(state, rng):
            noise = ratio * 0.19**0.5 * rng.standard_normal(4000)
            return {"x": shift + 0.9 * (state["x"] - shift) + noise}

        return check_kernel(step, {"x": stats.norm()}, steps=8, vectorized=True, seed=rng)

    honest = check(0, 1)
    return honest.resolution and [check(*f).verdict == "pass" for f in faults(honest.resolution)]


def evidence_trial(rng):
    def check(error):
        return check_evidence(rng.normal(error - 0.02, 0.2, size=12), 0.0)

    honest = check(0)
    if honest.resolution is None:
        return None
    size = honest.resolution.log_evidence
    return [check(size * rng.choice([-1, 1])).verdict == "pass"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs, rng = parser.parse_args().runs, np.random.default_rng(2027)
    trials = {name: (draws_trial, *setting) for name, setting in settings().items()}
    trials |= {"kernel check": (kernel_trial,), "evidence check, 12 runs": (evidence_trial,)}
    print("| Setting | Trials | Shifted passes | Too wide passes | Too narrow passes |")
    print("|---|--:|--:|--:|--:|")
    for name, (trial, *arguments) in trials.items():
        results = [result for _ in range(runs) if (result := trial(*arguments, rng))]
        rates = [f"{rate:.1%}" for rate in np.mean(results, axis=0)] + ["", ""]
        print(f"| {name} | {len(results)} | {' | '.join(rates[:3])} |", flush=True)


if __name__ == "__main__":
    main()
