"""Remake the manual's pictures and its tables of settings."""

import os
import sys

from settings_tables import DOCS, refreshed

import facetry

sys.path.append(str(DOCS.parent / "examples"))
from demo import EXAMPLES

if __name__ == "__main__":
    facetry.register()
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page), encoding="utf-8")
    for example in EXAMPLES:
        if not sys.argv[1:] or example.__name__ in sys.argv[1:]:
            example.make(DOCS / "images" / f"{example.__name__}.jpg")
    os._exit(0)  # The bpy module can crash or hang while the interpreter shuts down.
