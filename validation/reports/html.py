"""Reports as HTML: a fragment for Jupyter, and a self-contained page with plots."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import jinja2

from validation.reports import content
from validation.reports.formatting import printable

if TYPE_CHECKING:
    from validation.reports.record import Report

# Plots take most of a page's time and size, so a large suite has them only where they matter most.
MAX_ILLUSTRATED = 12


def fragment(report: Report) -> str:
    """The report without plots, to stand in a notebook."""
    return _render("report.html", report, content.MAX_ROWS, lambda part: [])


def page(report: Report) -> str:
    """A whole page that needs no script, font or network."""
    with_draws = [part for part in _walk(report) if part.draws is not None]
    with_draws.sort(key=lambda part: ["fail", "inconclusive", "pass"].index(part.verdict))
    chosen = {id(part) for part in [report, *with_draws[:MAX_ILLUSTRATED]]}
    return _render("page.html", report, None, lambda r: _images(r) if id(r) in chosen else [])


def _walk(report: Report) -> list[Report]:
    return [report, *(inner for part in report.parts for inner in _walk(part))]


def _images(report: Report) -> list[tuple[str, str]]:
    from validation.plots.figures import figures

    images = []
    for caption, figure in figures(report):
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
        images.append((caption, base64.b64encode(png.getvalue()).decode("ascii")))
    return images


def _render(
    template: str,
    report: Report,
    row_limit: int | None,
    images: Callable[[Report], list[tuple[str, str]]],
) -> str:
    chosen = _environment().get_template(template)
    return chosen.render(report=report, row_limit=row_limit, images=images)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("validation.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["content"] = content
    environment.filters["printable"] = printable
    return environment
