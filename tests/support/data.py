"""Other people's models, which are read in place and are no part of the project."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("FACETRY_DATA") or Path(__file__).parents[3] / "shared" / "data")


def public_file(name):
    found = next(FOLDER.rglob(name), None) if FOLDER.is_dir() else None
    return found or pytest.skip(f"needs {name}: set FACETRY_DATA to a folder that holds it")
