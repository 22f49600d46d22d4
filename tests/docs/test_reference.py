import importlib
import re

import pytest

from tests.docs.lessons import ROOT

pytestmark = pytest.mark.docs


@pytest.mark.parametrize("package", ["closedform", "validation"])
def test_the_reference_lists_every_public_name(package):
    page = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    section = page.split(f"\n## {package}\n")[1].split("\n## ")[0]
    listed = re.findall(r"^\.\. auto\w+:: (?:\w+\.)*(\w+)", section, re.M)
    assert set(importlib.import_module(package).__all__) <= set(listed)
