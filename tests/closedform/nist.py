"""NIST's Statistical Reference Datasets, read from the folder CLOSEDFORM_REFERENCE_DATA."""

import re

import numpy as np
from scipy import linalg

from tests.reference_data import reference_folder

REGRESSIONS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
REGRESSIONS += [f"Wampler{i}" for i in range(1, 6)]
UNIVARIATE = ["NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4", "Michelso"]


def regression(name):
    """Return X, t, and the certified weights and their standard errors."""
    lines = (reference_folder() / "nist" / f"{name}.dat").read_text().splitlines()
    certified = np.array(re.findall(r"B(\d+) +(\S+) +(\S+)", "\n".join(lines[30:55])), dtype=float)
    data = np.loadtxt(lines[60:])
    t, x = data[:, 0], data[:, 1:]
    X = x ** certified[:, 0] if x.shape[1] == 1 else np.column_stack([np.ones(len(x)), x])
    return X, t, certified[:, 1], certified[:, 2]


def univariate(name):
    """Return the data, and their certified mean and standard deviation."""
    text = (reference_folder() / "nist" / f"{name}.dat").read_text()
    mean, sd = map(float, re.findall(r"(?m)^Sample (?:Mean|Standard).*[:=] +([\d.]+)", text))
    return np.array(re.split(r"Data: Y\s+-+", text)[1].split(), dtype=float), mean, sd


def digits(value, truth):
    """Count the correct digits of the worst entry, up to the 15 that NIST certifies."""
    return -np.log10(max(np.max(np.abs((value - truth) / truth)), 1e-15))


def householder(X, t):
    Q, R = np.linalg.qr(X)
    return linalg.solve_triangular(R, Q.T @ t)
