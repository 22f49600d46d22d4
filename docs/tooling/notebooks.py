"""Turn the lessons into .ipynb files that need nothing beside them."""

from pathlib import Path

import jupytext
import nbformat

FOLDER = Path(__file__).parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.md"))

_LOADER = """\
# Run this cell first. It holds the course's plot style and the exercises' checks.
import sys
import types

for name, source in {sources!r}.items():
    sys.modules[name] = types.ModuleType(name)
    exec(source, vars(sys.modules[name]))"""


def number(lesson: Path) -> int:
    """A lesson's place in the course."""
    return int(lesson.stem.partition("-")[0])


def standalone(lesson: Path) -> nbformat.NotebookNode:
    """The lesson as a student gets it, with its part of `coursework` in one folded cell."""
    notebook = jupytext.read(lesson)
    del notebook.metadata["jupytext"]
    # These cells hold the prose to the output when the site is built. Students may change both.
    cells = [cell for cell in notebook.cells if "remove-cell" not in cell.metadata.get("tags", ())]
    for cell in cells:
        cell.metadata.clear()

    package = FOLDER / "coursework"
    sources = {"coursework": (package / "__init__.py").read_text("utf-8")}
    for module in ("marking", f"lesson_{number(lesson)}"):
        sources[f"coursework.{module}"] = (package / f"{module}.py").read_text("utf-8")
    loader = nbformat.v4.new_code_cell(
        _LOADER.format(sources=sources), metadata={"jupyter": {"source_hidden": True}}
    )
    notebook.cells = [cells[0], loader, *cells[1:]]
    return notebook


def export(folder: Path, *, replace: bool) -> None:
    """Write every lesson into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for lesson in LESSONS:
        path = folder / f"{lesson.stem}.ipynb"
        if replace or not path.exists():
            nbformat.write(standalone(lesson), path)
