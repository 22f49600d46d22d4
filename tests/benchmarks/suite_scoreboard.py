"""Run the built-in samplers over the problems, and write the tables of docs/scoreboard.md.

New cells replace their old ones in the saved result, and the rest stay.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from tests.benchmarks.timing import markdown_table
from validation import Report, problems, run_suite, samplers
from validation.rendering.saving import write_atomically
from validation.reports.formatting import significant
from validation.reports.queries import effective_draws_per_second, outcome, worst_error
from validation.suite.run import gather

FOLDER = Path(__file__).parents[2] / "docs" / "scoreboard"
FALSE_ALARM = 0.001  # For each sampler, over all the problems.
TIME_LIMIT = 90
# Each table's samplers, with the draws asked of each chain: more where a draw is worth less.
TABLES = {
    "density": {
        "random-walk": 20_000,
        "hmc": 2000,
        "emcee": 5000,
        "numpyro": 1000,
        "blackjax": 1000,
    },
    "twin": {
        "nutpie": 1000,
        "pymc-nuts": 1000,
        "pymc-slice": 1000,
        "pymc-metropolis": 2500,
        "pymc-demetropolisz": 5000,
        "pymc-smc": 500,
        "pymc-advi": 1000,
    },
}
DRAWS = TABLES["density"] | TABLES["twin"]


def run(sampler, chosen):
    report = run_suite(
        sampler,
        chosen,
        false_alarm=FALSE_ALARM * len(chosen) / len(problems.names()),
        draws=DRAWS[sampler],
        seed=0,
        time_limit=TIME_LIMIT,
        clock="cpu",
        progress=lambda label, done, total: print(f"{sampler}: {label}", file=sys.stderr),
    )
    return {(sampler, part.name): replace(part, rows=(), draws=None) for part in report.parts}


def as_board(cells):
    suites = []
    for sampler in DRAWS:
        if parts := [cells[sampler, name] for name in problems.names() if (sampler, name) in cells]:
            suites.append(replace(gather(parts, "problem", FALSE_ALARM), name=sampler))
    return gather(suites, "sampler", FALSE_ALARM * len(suites))


def cell_text(cell):
    if cell is None:
        return "not run"
    if cell.diagnostics is None:
        return outcome(cell)
    verdict = str(cell.verdict)
    if cell.verdict == "pass":
        coarsest = max(cell.resolution.shift, cell.resolution.scale)
        verdict += f"<br>&lt;&nbsp;{significant(coarsest, 2)}"
    elif cell.verdict == "fail":
        verdict = f"**fail**<br>{significant(worst_error(cell), 2)}"
    speed = effective_draws_per_second(cell)
    return verdict if speed is None else f"{verdict}<br>{float(f'{speed:.2g}'):,g}/s"


def table(cells, columns):
    rows = [["draws a chain", *(f"{draws:,}" for draws in columns.values())]]
    for name in problems.names():
        rows.append([name, *(cell_text(cells.get((sampler, name))) for sampler in columns)])
    return markdown_table(["", *columns], rows) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", nargs="*", choices=samplers.names(), default=samplers.names())
    parser.add_argument("--problems", nargs="+", choices=problems.names(), default=problems.names())
    parser.add_argument("--quick", action="store_true", help="print one cell, and save nothing")
    arguments = parser.parse_args()
    if arguments.quick:
        print(table(run("hmc", ["one-dimensional"]), {"hmc": DRAWS["hmc"]}))
        return
    saved = FOLDER / "result.json"
    suites = Report.load(saved).parts if saved.exists() else ()
    cells = {(suite.name, cell.name): cell for suite in suites for cell in suite.parts}
    for sampler in arguments.samplers:
        cells |= run(sampler, arguments.problems)
        as_board(cells).save(saved)
    for name, columns in TABLES.items():
        write_atomically(FOLDER / f"{name}.txt", table(cells, columns))
        print(table(cells, columns))


if __name__ == "__main__":
    main()
