"""Remake the manual's pictures and its tables of settings."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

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
            with TemporaryDirectory() as folder:  # A job leaves its exports beside its picture.
                example.make(Path(folder, f"{example.__name__}.jpg"))
                for picture in Path(folder).glob(f"{example.__name__}.[jp][pn]g"):
                    shutil.copy(picture, DOCS / "images")
    os._exit(0)  # The bpy module can crash or hang while the interpreter shuts down.
