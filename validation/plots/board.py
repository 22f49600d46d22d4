"""Samplers by problems."""

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from closedform import InputError
from validation.plots.style import AS_TEXT, DATA, axes, caption
from validation.reports import queries
from validation.reports.formatting import count, significant
from validation.reports.record import Report

_FILLS = {"pass": "#cde8d6", "fail": "#f2b3ac", "inconclusive": "#f7ecbd"}
_NO_DRAWS = "#e8e8e8"


def scoreboard(report: Report, *, ax: Axes | None = None) -> Axes:
    """A grid of verdicts, with a row for each problem and a column for each sampler.

    Below a pass stand its effective draws per second, and below a fail its worst error. A grey
    cell had no draws to judge, and says why.

    Parameters
    ----------
    report
        From `validation.suite.scoreboard`, or from `validation.run_suite` for one column.
    ax
        Where to draw. The default is a new figure of a size to fit.
    """
    samplers, problems = _headings(report)
    ax = axes(ax, board_size(report))
    for column, sampler in enumerate(samplers):
        for part in sampler.parts:
            row, outcome = problems.index(queries.part_name(part)), queries.outcome(part)
            fill = _FILLS.get(outcome, _NO_DRAWS)
            ax.add_artist(Rectangle((column - 0.48, row - 0.46), 0.96, 0.92, color=fill, lw=0))
            text = "\n".join([outcome, *_detail(part)])
            ax.text(column, row, text, color=DATA, ha="center", va="center", fontsize=8)
    labels = [caption(queries.part_name(sampler), 24).replace(":", ":\n") for sampler in samplers]
    ax.set_xticks(range(len(samplers)), labels, fontsize=9, **AS_TEXT)
    ax.set_yticks(range(len(problems)), map(caption, problems), fontsize=9, **AS_TEXT)
    ax.set(xlim=(-0.5, len(samplers) - 0.5), ylim=(len(problems) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    if len(samplers) > 1 and max(map(len, labels)) > 11:
        for label in ax.get_xticklabels():
            label.set(rotation=25, ha="left", rotation_mode="anchor")
    ax.spines[:].set_visible(False)
    return ax


def board_size(report: Report) -> tuple[float, float]:
    """The figure size at which the cells' text fits."""
    samplers, problems = _headings(report)
    return 2.8 + 0.85 * len(samplers), 1.0 + 0.38 * len(problems)


def _headings(report: Report) -> tuple[tuple[Report, ...], list[str]]:
    if not isinstance(report, Report) or report.check != "suite" or not report.parts:
        raise InputError("Expected the report of run_suite or of validation.suite.scoreboard.")
    samplers = report.parts if queries.is_scoreboard(report) else (report,)
    names = (queries.part_name(part) for sampler in samplers for part in sampler.parts)
    return samplers, list(dict.fromkeys(names))


def _detail(part: Report) -> list[str]:
    error, speed = queries.worst_error(part), queries.effective_draws_per_second(part)
    if part.verdict == "fail" and error is not None:
        return [f"by {significant(error, 2)}"]
    if part.verdict == "pass" and speed is not None:
        return [f"{count(speed)}/s"]
    return []
