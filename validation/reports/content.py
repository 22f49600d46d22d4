"""What a report says, in a form that text and HTML both lay out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import get_args

from closedform.quoting import printable
from validation.reports.formatting import MISSING, count, side_by_side, significant
from validation.reports.record import Diagnostics, MishapKind, Report, Row

MAX_ROWS = 20
MAX_FINDINGS = 8
_MISHAPS = get_args(MishapKind.__value__)


@dataclass(frozen=True)
class Table:
    """Cells as text. The first column holds names."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, header: list[str], rows: list[list[str]]) -> Table:
        """A table without the columns that have nothing in them."""
        kept = [j for j in range(len(header)) if j == 0 or any(r[j] != MISSING for r in rows)]
        # The heading "sampled" means nothing without the one before it.
        kept = sorted({*kept, *(j - 1 for j in kept if header[j] == "sampled")})
        return cls(tuple(header[j] for j in kept), tuple(tuple(r[j] for j in kept) for r in rows))


def title(report: Report) -> str:
    """What was checked."""
    name = printable(report.name)
    if not name or name == report.check:
        if report.check == "suite":
            return "scoreboard" if is_scoreboard(report) else "suite"
        return f"{report.check} check"
    return name if report.check == "suite" else f"{name} ({report.check} check)"


def part_name(part: Report) -> str:
    """A part's name in its parent's overview."""
    return printable(part.name) or part.check


def walk(report: Report) -> list[Report]:
    """A report and its parts at every depth."""
    return [report, *(inner for part in report.parts for inner in walk(part))]


def details(report: Report) -> list[Report]:
    """The parts, without what their parent has already said for them."""
    findings, rows = set(report.findings), set(report.rows)
    return [
        replace(
            part,
            findings=tuple(finding for finding in part.findings if finding not in findings),
            rows=tuple(row for row in part.rows if row not in rows),
            likely_cause=None if part.likely_cause == report.likely_cause else part.likely_cause,
            false_alarm=part.false_alarm if report.false_alarm is None else None,
            target=None if part.draws is report.draws else part.target,
        )
        for part in report.parts
    ]


def is_unfolded(part: Report, parent: Report, *, nested: bool) -> bool:
    """Whether a reader wants more of a part than its line in the overview."""
    if parent.check != "suite":
        return part.verdict != "pass" or not parent.rows
    # A scoreboard stops at one line for each sampler and problem.
    return part.check == "suite" or (part.verdict != "pass" and not nested)


def is_scoreboard(report: Report) -> bool:
    """Whether the report is a suite of suites."""
    return bool(report.parts) and all(part.check == "suite" for part in report.parts)


def outcome(report: Report) -> str:
    """The verdict, or else what kept the sampler from giving any draws."""
    kinds = [finding.kind for finding in report.findings if finding.kind in _MISHAPS]
    return kinds[0] if kinds and report.verdict == "inconclusive" else str(report.verdict)


def facts(report: Report) -> list[tuple[str, str]]:
    """The labelled lines that follow the findings."""
    lines = []
    if report.likely_cause:
        lines.append(("Likely cause", report.likely_cause))
    if report.draws_needed is not None:
        lines.append(("Draws needed", f"about {count(report.draws_needed)} in all"))
    if report.diagnostics is not None:
        lines.append(("Run", _run(report.diagnostics)))
    if report.false_alarm is not None:
        lines.append(("False alarms", f"at most {report.false_alarm:.2g} for a correct sampler"))
    lines.extend(("Note", note) for note in report.notes)
    return [(label, printable(text)) for label, text in lines]


def _run(run: Diagnostics) -> str:
    pieces = [f"{count(run.chains, 'chain')} of {count(run.draws, 'draw')}"]
    if run.ess is not None:
        pieces.append(f"ESS {count(run.ess)}")
    if run.rhat is not None:
        pieces.append(f"R-hat {_rhat(run.rhat)}")
    if run.divergences is not None:
        pieces.append(count(run.divergences, "divergence"))
    return ", ".join(pieces)


def _rhat(value: float | None) -> str:
    return f"{value:.3f}" if value is not None and value < 10 else significant(value, 3)


def rows_by_concern(report: Report) -> list[Row]:
    """The rows that the findings name, then the others, furthest from exact first."""
    named: dict[str, int] = {}
    for finding in report.findings:
        named.setdefault(finding.subject, len(named))
    return sorted(report.rows, key=lambda row: (named.get(row.name, len(named)), -_distance(row)))


def _distance(row: Row) -> float:
    if not row.exact_sd or not math.isfinite(row.exact_sd):
        return 0.0
    pairs = [(row.exact_mean, row.sampled_mean), (row.exact_sd, row.sampled_sd)]
    gaps = [abs(a - b) / row.exact_sd for a, b in pairs if a is not None and b is not None]
    return math.inf if any(map(math.isnan, gaps)) else max(gaps, default=0.0)


def comparison(report: Report, limit: int | None = MAX_ROWS) -> Table:
    """Exact beside sampled, in the variables' own order, for the rows of most concern."""
    shown = {id(row) for row in rows_by_concern(report)[:limit]}
    cells = [
        [
            printable(row.name),
            *side_by_side([row.exact_mean, row.sampled_mean], [row.exact_sd, row.sampled_sd]),
            significant(row.exact_sd),
            significant(row.sampled_sd),
            count(row.ess),
            _rhat(row.rhat),
        ]
        for row in report.rows
        if id(row) in shown
    ]
    values = {"density": ["exact", "model"], "evidence": ["exact", "estimated"]}.get(
        report.check, ["exact mean", "sampled"]
    )
    return Table.of(["", *values, "exact sd", "sampled", "ESS", "R-hat"], cells)


def worst_error(report: Report) -> float | None:
    """The largest `Finding.error` in a report and its parts."""
    errors = [finding.error for part in walk(report) for finding in part.findings]
    return max((abs(e) for e in errors if e is not None and not math.isnan(e)), default=None)


def effective_draws_per_second(report: Report) -> float | None:
    """The worst coordinate's ESS over the time spent in the sampler."""
    if report.diagnostics is None or report.diagnostics.ess is None or not report.seconds:
        return None
    return report.diagnostics.ess / report.seconds


def overview(report: Report) -> Table:
    """One line for each part."""
    cells = [
        [
            part_name(part),
            str(part.verdict),
            significant(worst_error(part), 2),
            count(effective_draws_per_second(part) if report.check == "suite" else None),
            _gist(part),
        ]
        for part in report.parts
    ]
    return Table.of(["", "verdict", "worst error", "ESS/s", "why"], cells)


def _gist(part: Report) -> str:
    limits = [inner.resolution for inner in walk(part) if inner.resolution]
    sizes = [(limit.shift, limit.scale) for limit in limits if limit.shift and limit.scale]
    if part.verdict == "pass" and part.check != "suite" and sizes:
        shift, scale = map(max, zip(*sizes, strict=True))
        return f"within {shift:.2g} sd and {100 * scale:.3g}% in scale"
    return printable(part.findings[0].message if part.findings else part.summary)
