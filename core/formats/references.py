"""Which other files a model file names, and whether two paths lead to one file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

_NAMED_IN = {
    ".gltf": rb'"uri"\s*:\s*"(?!data:)([^"]+)"',
    ".obj": rb"(?m)^\s*mtllib\s+(.*\S)",
    ".mtl": rb"(?mi)^\s*(?:map_\w+|bump|disp|norm|refl|decal)\s+(.*\S)",
}
"""How each kind of text file names others, not all of which Blender keeps a path to."""


def file_identity(path: Path) -> tuple[int, int] | None:
    """The same for every name that a file has, whatever its links and letter case."""
    with suppress(OSError, ValueError):
        return path.stat().st_dev, path.stat().st_ino
    return None


def named_files(model: Path) -> Iterator[Path]:
    """Every path that it could mean by each name in it, whether or not there is such a file."""
    if (pattern := _NAMED_IN.get(model.suffix.lower())) and file_identity(model) and model.is_file():
        for name in re.findall(pattern, model.read_bytes()):
            text = name.decode(errors="replace").replace("\\", "/")
            for file in {model.parent / each for each in (text, unquote(text), *text.split())}:
                yield file
                yield from named_files(file) if model.suffix.lower() == ".obj" != file.suffix.lower() else ()
