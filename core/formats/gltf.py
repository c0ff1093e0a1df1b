"""The order of a glTF file's animations, by which engines and viewers choose the one to play."""

import json
import struct
from pathlib import Path
from typing import Any

from .storage import write_whole

_HEADER = struct.Struct("<4sIII4s")
"""A .glb's magic, version and length, and then its first chunk's length and type."""


def _split(path: Path) -> tuple[Any, bytes | None]:
    """The document and, for a .glb, the chunks after it."""
    contents = path.read_bytes()
    if not contents.startswith(b"glTF"):
        return json.loads(contents), None
    end = _HEADER.size + _HEADER.unpack_from(contents)[3]
    return json.loads(contents[_HEADER.size : end]), contents[end:]


def copy_animation_order(source: Path, target: Path) -> None:
    """Put the target's animations in the order of their namesakes in the source. Both must be valid glTF.

    Some versions of Blender add `_` and an object's name to an animation's.
    """
    document, chunks = _split(target)
    if len(animations := document.get("animations", [])) < 2:
        return
    originals = enumerate(_split(source)[0].get("animations", []))
    names = [each.get("name") or f"Anim_{number}" for number, each in originals]

    def place(animation: Any) -> int:
        namesakes = [name for name in names if f"{animation.get('name')}_".startswith(f"{name}_")]
        return names.index(max(namesakes, key=len)) if namesakes else len(names)

    animations.sort(key=place)
    if chunks is None:
        write_whole(target, json.dumps(document, indent="\t").encode())
        return
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    header = _HEADER.pack(b"glTF", 2, _HEADER.size + len(text) + len(chunks), len(text), b"JSON")
    write_whole(target, header + text + chunks)
