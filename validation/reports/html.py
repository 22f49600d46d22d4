"""Reports as HTML: a fragment for Jupyter, and a self-contained page with plots."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import jinja2

from closedform.quoting import printable
from validation.reports import content

if TYPE_CHECKING:
    from validation.reports.record import Report

# Plots take most of a page's time and size, so a large suite has them only where they matter most.
MAX_ILLUSTRATED = 12


def fragment(report: Report) -> str:
    """The report without plots, to stand in a notebook."""
    return _render("report.html", report, lambda part: [], all_rows=False)


def page(report: Report) -> str:
    """A whole page that needs no script, font or network."""
    with_draws = [part for part in content.walk(report) if part.draws is not None]
    with_draws.sort(key=lambda part: ["fail", "inconclusive", "pass"].index(part.verdict))
    chosen = list(dict.fromkeys(part.draws for part in with_draws))[:MAX_ILLUSTRATED]

    def images(part: Report) -> list[tuple[str, str]]:
        return _images(part) if part.draws in chosen or content.is_scoreboard(part) else []

    return _render("page.html", report, images, all_rows=True)


def _images(report: Report) -> list[tuple[str, str]]:
    import matplotlib.style

    from validation.plots.figures import figures

    images = []
    settings = {"svg.fonttype": "none", "svg.hashsalt": "closedform"}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The browser draws the text, and has fonts for scripts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for caption, figure in figures(report):
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
            images.append((caption, base64.b64encode(svg.getvalue()).decode("ascii")))
    return images


def _render(
    template: str,
    report: Report,
    images: Callable[[Report], list[tuple[str, str]]],
    *,
    all_rows: bool,
) -> str:
    chosen = _environment().get_template(template)
    return chosen.render(report=report, images=images, all_rows=all_rows)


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
