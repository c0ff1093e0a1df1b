"""Run by Blender: the Blender-side tests, on the installed extension under the name `facetry`."""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

INSTALLED = "bl_ext.user_default.facetry"

for found in walk_packages(import_module(INSTALLED).__path__, f"{INSTALLED}."):
    import_module(found.name)
for name, module in list(sys.modules.items()):
    if name.startswith(INSTALLED):
        sys.modules[name.replace(INSTALLED, "facetry")] = module
sys.path.append(sys.argv[-1])

import pytest  # noqa: E402

sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", str(Path(__file__).parent / "addon")]))
