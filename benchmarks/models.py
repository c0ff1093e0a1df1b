"""The models that the benchmarks run on."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy

from facetry.addon.cli.formats import open_model

FOLDER = Path(os.environ.get("FACETRY_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


def find(name: str) -> Path:
    found = next(FOLDER.rglob(name), None)
    if found is None:
        raise SystemExit(f"needs {name}: set FACETRY_DATA to a folder that holds it")
    return found


def load(name: str) -> bpy.types.Object:
    """The model as one active object. Of a character, only the skinned parts."""
    open_model(find(name))
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    chosen = [obj for obj in meshes if obj.vertex_groups] or meshes
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in chosen)
    bpy.context.view_layer.objects.active = chosen[0]
    if len(chosen) > 1:
        bpy.ops.object.join()
    return bpy.context.object


def load_scene(name: str) -> list[bpy.types.Object]:
    """The file's meshes as they are, all selected."""
    open_model(find(name))
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.visible_get()]
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in meshes)
    bpy.context.view_layer.objects.active = meshes[0]
    return meshes


def face_count(objects: list[bpy.types.Object]) -> int:
    return sum(len(obj.data.polygons) for obj in objects)


def apply(obj: bpy.types.Object, kind: str, **settings: object) -> int:
    """Apply one of Blender's modifiers, and count the faces. The Apply operator would evaluate it twice."""
    modifier = obj.modifiers.new("Peer", kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    obj.data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    obj.modifiers.remove(modifier)
    return len(obj.data.polygons)


def node_tree(*kinds: str) -> bpy.types.NodeTree:
    """A Geometry Nodes tree in which these nodes pass their first output on to the next one's first input."""
    tree = bpy.data.node_groups.new("Peer", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    for a, b in pairwise(map(tree.nodes.new, ("NodeGroupInput", *kinds, "NodeGroupOutput"))):
        if b.inputs[0].type == "GEOMETRY":
            tree.links.new(a.outputs[0], b.inputs[0])
    return tree


def command(*arguments: object) -> None:
    """Run the `facetry` command, in a folder where it finds only the installed package."""
    with TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "facetry", *map(str, arguments)]
        subprocess.run(line, check=True, capture_output=True, cwd=folder)
