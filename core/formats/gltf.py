"""What Blender's exporter cannot put in a glTF file: the order of its animations, and many instances."""

import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..arrays import Floats
from .storage import write_whole

_HEADER = struct.Struct("<4sIII4s")
"""A .glb's magic, version and length, and then its first chunk's length and type."""
_CHUNK = struct.Struct("<I4s")
_INSTANCING, _FLOAT = "EXT_mesh_gpu_instancing", 5126
Instances = tuple[Floats, Floats, Floats]
"""(n, 3) translations, (n, 4) rotations with W last, and (n, 3) scales, in glTF's axes."""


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
    _join(target, document, chunks)


def add_instances(path: Path, instances: Mapping[str, Instances]) -> None:
    """Draw the nodes of these names many times, by the extension EXT_mesh_gpu_instancing."""
    document, chunks = _split(path)
    if not (nodes := [node for node in document.get("nodes", ()) if node.get("name") in instances]):
        return
    buffer, added = document["buffers"][0], bytearray(-document["buffers"][0]["byteLength"] % 4)
    for node in nodes:
        accessors = {}
        for name, values in zip(("TRANSLATION", "ROTATION", "SCALE"), instances[node["name"]], strict=True):
            accessors[name], data = len(document["accessors"]), values.astype("<f4").tobytes()
            shape = {"componentType": _FLOAT, "count": len(values), "type": f"VEC{values.shape[1]}"}
            document["accessors"].append({"bufferView": len(document["bufferViews"]), **shape})
            start = buffer["byteLength"] + len(added)
            document["bufferViews"].append({"buffer": 0, "byteOffset": start, "byteLength": len(data)})
            added += data
        node.setdefault("extensions", {})[_INSTANCING] = {"attributes": accessors}
    for kind in "extensionsUsed", "extensionsRequired":
        document[kind] = sorted({*document.get(kind, ()), _INSTANCING})
    kept, buffer["byteLength"] = buffer["byteLength"], buffer["byteLength"] + len(added)
    if chunks is None:
        binary = path.with_name(unquote(buffer["uri"]))
        write_whole(binary, binary.read_bytes()[:kept] + added)
    else:
        chunks = _CHUNK.pack(buffer["byteLength"], b"BIN") + chunks[_CHUNK.size :][:kept] + added
    _join(path, document, chunks)


def _join(path: Path, document: Any, chunks: bytes | None) -> None:
    if chunks is None:
        write_whole(path, json.dumps(document, indent="\t").encode())
        return
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    header = _HEADER.pack(b"glTF", 2, _HEADER.size + len(text) + len(chunks), len(text), b"JSON")
    write_whole(path, header + text + chunks)
