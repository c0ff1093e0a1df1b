"""Imports point one way."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
RANKS = [
    {"core"},
    {"addon.catalogue"},
    {"addon.blender"},
    {"addon.recipes"},
    {"addon.live"},
    {"addon.tools"},
    {"addon.cli", "addon.ui"},
    {"addon"},
    {"operators"},
    {"panels"},
]
"""Each folder may import those before it."""


def imports():
    """Each module's name, and that of one which it imports, wherever in the file."""
    for path in (
        path for top in ("core", "addon", "operators", "panels") for path in (ROOT / top).rglob("*.py")
    ):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name(
                    "." * node.level + (node.module or ""), ".".join(["facetry", *parts[:-1]])
                )
                yield from (
                    (".".join(parts), f"{module}.{each.name}".partition(".")[2]) for each in node.names
                )


def folder_of(name):
    return max((folder for rank in RANKS for folder in rank if f"{name}.".startswith(f"{folder}.")), key=len)


def test_each_folder_imports_only_those_before_it():
    ranks = {folder: number for number, rank in enumerate(RANKS) for folder in rank}
    pairs = [(user, used) for user, used in imports() if folder_of(user) != folder_of(used)]
    assert len(pairs) > 500
    assert not [(user, used) for user, used in pairs if ranks[folder_of(used)] >= ranks[folder_of(user)]]


def test_features_do_not_import_each_other():
    pairs = [(user, used) for user, used in imports() if folder_of(user) == folder_of(used) == "addon.tools"]
    assert pairs and not [(user, used) for user, used in pairs if user.split(".")[2] != used.split(".")[2]]


def test_the_wheel_holds_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    folders = {path.parent for top in ("core", "addon") for path in (ROOT / top).rglob("*.py")}
    assert {".".join(("facetry", *each.relative_to(ROOT).parts)) for each in folders} <= {*listed["packages"]}
