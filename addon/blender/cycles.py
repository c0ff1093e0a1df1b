"""Running Cycles' baker on scratch objects, in a scene of their own."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.mesh import Attribute, Mesh
from ...core.mesh.layers import SHARP_FACE
from . import scratch
from .console import silenced
from .images import read_pixels
from .mesh_write import write_mesh
from .nodes import Graph


def subject(stack: ExitStack, mesh: Mesh, slots: int = 1) -> Any:
    """An object with this mesh and so many empty slots, for as long as the stack lasts."""
    data = stack.enter_context(scratch.temporary(bpy.data.meshes.new(scratch.NAME)))
    for _ in range(slots):
        data.materials.append(None)
    write_mesh(data, mesh)
    return stack.enter_context(scratch.holder(data))


def white(stack: ExitStack) -> Any:
    """A material that scatters all light."""
    material = stack.enter_context(scratch.temporary(bpy.data.materials.new(scratch.NAME)))
    graph = Graph.material(material)
    graph.end("OutputMaterial", graph("BsdfDiffuse", (1, 1, 1, 1)))
    return material


def bake(
    obj: Any, kind: Any, size: Sequence[int], samples: int = 1, world: Any = None, others: Sequence[Any] = ()
) -> Floats:
    """(rows, columns, 4) one of Cycles' passes, through the active UVs. It changes the materials."""
    scene: Any
    with (
        scratch.temporary(bpy.data.scenes.new(scratch.NAME)) as scene,
        scratch.temporary(bpy.data.images.new(scratch.NAME, size[0], size[1], float_buffer=True)) as image,
    ):
        if not hasattr(scene, "cycles"):
            raise InputError("Cycles is needed to read these nodes: enable it in Preferences > Add-ons")
        scene.render.engine, scene.world, scene.frame_current = (
            "CYCLES",
            world,
            bpy.context.scene.frame_current,
        )
        scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = (
            samples,
            False,
            False,
        )
        for each in (obj, *others):
            scene.collection.objects.link(each)
        for material in obj.data.materials:
            material.node_tree.nodes.active = Graph(material.node_tree).node("TexImage", image=image)
        chosen = {"object": obj, "active_object": obj, "selected_objects": [obj], "edit_object": None}
        with silenced(), bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **chosen):
            bpy.ops.object.bake(type=kind, margin=0, pass_filter={"DIRECT", "COLOR", "EMIT", "DIFFUSE"})
        return read_pixels(image)


def bake_squares(
    squares: Floats, side: int, kind: str, world: Any = None, others: Sequence[Any] = (), place: Any = None
) -> Floats:
    """(squares, side, side, 3) a pass on white squares that face the origin, and cast no shadows.

    They are given as a cube map's `FACES` are. The Environment pass looks from the origin through each pixel.
    `place` is a matrix to move them by.
    """
    with ExitStack() as stack:
        obj = squares_subject(stack, squares)
        obj.data.materials[0], obj.visible_shadow = white(stack), False
        obj.matrix_world = place or obj.matrix_world
        return bake_tiles(obj, side, kind, world, others)


def squares_subject(stack: ExitStack, squares: Floats) -> Any:
    """An object with a face for each square, and UVs that give each a tile."""
    tiles = _tiles(count := len(squares))
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.where(np.linalg.det(squares)[:, None, None] > 0, corners[::-1], corners)
    points = squares[:, :1] + corners @ squares[:, 1:]
    uvs = ((tiles[:, None] + corners) / (tiles.max(axis=0) + 1)).reshape(-1, 2).astype(np.float32)
    mesh = Mesh.from_faces(points.reshape(-1, 3), np.arange(4 * count).reshape(-1, 4))
    layers = {
        "uv": Attribute("CORNER", "FLOAT2", uvs),
        SHARP_FACE: Attribute("FACE", "BOOLEAN", np.ones(count, bool)),
    }
    return subject(stack, mesh.with_attributes(layers))


def bake_tiles(obj: Any, side: int, kind: str, world: Any = None, others: Sequence[Any] = ()) -> Floats:
    """(squares, side, side, 3) a pass on a `squares_subject`."""
    tiles = _tiles(len(obj.data.polygons))
    columns, lines = (tiles.max(axis=0) + 1).tolist()
    pixels = bake(obj, kind, (columns * side, lines * side), 1, world, others)
    return pixels.reshape(lines, side, columns, side, 4)[tiles[:, 1], :, tiles[:, 0], :, :3]


def tiled(squares: Floats) -> Floats:
    """(rows, columns, 4) the picture from which `bake_tiles` would cut (squares, side, side, 1 or 3)."""
    tiles, side = _tiles(len(squares)), squares.shape[1]
    columns, lines = (tiles.max(axis=0) + 1).tolist()
    pixels = np.ones((lines, side, columns, side, 4), np.float32)
    pixels[tiles[:, 1], :, tiles[:, 0], :, :3] = squares
    return pixels.reshape(lines * side, columns * side, 4)


def _tiles(count: int) -> Ints:
    """(count, 2) the column and the row of each."""
    return np.stack(np.divmod(np.arange(count), int(np.ceil(np.sqrt(count))))[::-1], axis=1)
