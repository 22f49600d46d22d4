"""The Python blocks of the README and of each page of the manual run as written."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from tests.docs.lessons import FOLDER, ROOT

pytestmark = pytest.mark.docs

_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.M | re.S)


def script(page):
    """A page's blocks, at the line numbers that they have in the page."""
    text, lines = page.read_text("utf-8"), []
    for block in _BLOCK.finditer(text):
        lines += [""] * (text.count("\n", 0, block.start(2)) - len(lines))
        lines += textwrap.dedent(block[2]).splitlines()
    return "\n".join(lines)


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if page.parent != FOLDER and "_build" not in page.parts and script(page)
]


def test_the_pages_are_found():
    assert ROOT / "docs" / "quickstart.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, tmp_path):
    source, folder = tmp_path / "page.py", tmp_path / "empty"
    source.write_text(script(page), "utf-8")
    folder.mkdir()
    result = subprocess.run(
        [sys.executable, source],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
