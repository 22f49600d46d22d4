from . import datasets, gallery, plots, problems, samplers, suite
from .checks.assertions import assert_matches, assert_passed
from .checks.draws import compare
from .checks.evidence import check_evidence
from .checks.kernel import check_kernel
from .checks.sequential import check_sequential
from .draws import Draws
from .files import read_draws, read_table
from .models.check import check
from .models.density import check_density
from .models.twins import check_twins
from .problems import Problem
from .reports.record import Report, Verdict
from .suite import run_suite
from .targets import Whitening

__all__ = [
    "Draws",
    "Problem",
    "Report",
    "Verdict",
    "Whitening",
    "assert_matches",
    "assert_passed",
    "check",
    "check_density",
    "check_evidence",
    "check_kernel",
    "check_sequential",
    "check_twins",
    "compare",
    "datasets",
    "gallery",
    "plots",
    "problems",
    "read_draws",
    "read_table",
    "run_suite",
    "samplers",
    "suite",
]
