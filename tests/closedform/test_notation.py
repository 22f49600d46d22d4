"""The manual's table of equations names functions and tests that exist."""

import re
from pathlib import Path

import closedform

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "docs" / "notation.md").read_text(encoding="utf-8")


def test_every_equation_has_a_function_and_a_test():
    tables = PAGE.split("## From equation to code")[1].splitlines()
    rows = [
        line.split(" | ") for line in tables if line.startswith("| ") and "| Test |" not in line
    ]
    assert len(rows) > 25
    for *_, functions, test in rows:
        for function in functions.split(", "):
            name, _, member = function.strip("`").partition(".")
            owner = getattr(closedform, name)
            assert not member or hasattr(owner, member) or member in owner.__annotations__
        file, case = re.fullmatch(r"`(.+)::(.+)` \|", test).groups()
        assert f"def {case}(" in (HERE / file).read_text(encoding="utf-8")
