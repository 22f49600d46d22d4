"""Outside data, in the folder that CLOSEDFORM_REFERENCE_DATA names."""

import os
from pathlib import Path

import pytest


def reference_folder():
    """Skip the calling test if there is none."""
    if not (folder := os.environ.get("CLOSEDFORM_REFERENCE_DATA")):
        pytest.skip("CLOSEDFORM_REFERENCE_DATA is not set")
    return Path(folder)
