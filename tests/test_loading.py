"""What is imported, and when. Each test starts a Python of its own, so it needs bpy as a module."""

import re
import subprocess
import sys

import pytest

pytest.importorskip("bpy")


def test_enabling_loads_no_algorithm():
    script = "import os, sys, bpy, facetry; facetry.register(); print(*sys.modules, flush=True); os._exit(0)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    packages = set(re.findall(r"facetry\.(core\.\w+(?=\.)|addon\.tools\.(?!mesh)\w+)", loaded))
    assert packages == {"core.settings"}


def test_any_tool_can_be_the_first_to_load():
    from facetry.addon.catalogue import OPERATORS

    script = """
import os, sys, importlib, bpy
for module in sys.argv[1:]:
    for name in [name for name in sys.modules if name.startswith("facetry.addon")]:
        del sys.modules[name]
    importlib.import_module(f"facetry.addon.tools.{module}")
os._exit(0)
"""
    modules = {entry.implementation.rpartition(".")[0] for entry in OPERATORS}
    subprocess.run([sys.executable, "-c", script, *modules], check=True, timeout=200)
