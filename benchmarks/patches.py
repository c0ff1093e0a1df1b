"""Patch surfaces beside Blender's NURBS surface, converted to a mesh."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bmesh
import bpy
import numpy as np
from harness import Case, Way
from models import command, find

from facetry.addon.blender.mesh_read import read_mesh
from facetry.addon.cli.formats import new_file
from facetry.addon.live import handlers
from facetry.core.surfaces import SurfaceSettings, patch_surface


def _wavy(patches: int) -> bpy.types.Object:
    """A smooth square of so many patches each way."""
    new_file()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=3 * patches, y_subdivisions=3 * patches, calc_uvs=False)
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = 0.2 * np.sin(3 * vertex.co.x) * np.cos(2 * vertex.co.y)
    if patches > 1:
        bpy.ops.facetry.make_smooth()
    return bpy.context.object


def _teapot(segments: int = 1) -> bpy.types.Object:
    new_file()
    bpy.ops.facetry.import_patches(filepath=str(find("teapot.bpt")), segments=segments)
    return bpy.context.object


def _bare_teapot() -> bpy.types.Object:
    _teapot()
    bpy.ops.facetry.restore_original()
    return bpy.context.object


def _operator(_: bpy.types.Object, segments: int) -> int:
    bpy.ops.facetry.patch_surface(segments=segments)
    return len(bpy.context.object.data.polygons)


def _nurbs() -> bpy.types.Object:
    new_file()
    bpy.ops.surface.primitive_nurbs_surface_surface_add()
    return bpy.context.object


def _convert(obj: bpy.types.Object, side: int) -> int:
    """Its resolution is per control point, of which it has four each way."""
    obj.data.resolution_u = obj.data.resolution_v = side // 4
    bpy.ops.object.convert(target="MESH")
    return len(bpy.context.object.data.polygons)


def _mesh_from(obj: bpy.types.Object, side: int) -> int:
    obj.data.resolution_u = obj.data.resolution_v = side // 4
    return len(bpy.data.meshes.new_from_object(obj).polygons)


def _case(name: str, prepare: partial[bpy.types.Object], segments: int, side: int) -> Case:
    def core(cage: object) -> object:
        return patch_surface(cage, SurfaceSettings(segments=segments))

    def result_bytes(cage: bpy.types.Object) -> int:
        return core(read_mesh(cage.data)).nbytes

    return Case(
        f"patches: {name}, {segments} segments",
        [
            Way("operator", prepare, partial(_operator, segments=segments), result_bytes=result_bytes),
            Way("core", lambda: read_mesh(prepare().data), lambda cage: core(cage).count("FACE")),
            Way("NURBS, Convert", _nurbs, partial(_convert, side=side), is_peer=True),
            Way("NURBS, new_from_object", _nurbs, partial(_mesh_from, side=side), is_peer=True),
        ],
    )


def _in_edit_mode() -> bpy.types.Object:
    surface = _teapot(16)
    bpy.ops.facetry.edit_original()
    _drag(surface)
    return surface


def _drag(surface: bpy.types.Object) -> int:
    """What Live's timer does for one step of a drag, and then Blender's own update."""
    next(iter(bmesh.from_edit_mesh(surface.parent.data).verts)).co.z += 0.05
    handlers.refresh(surface)
    bpy.context.view_layer.update()
    return len(surface.data.polygons)


def _command(_: None) -> int:
    with TemporaryDirectory() as folder:
        command("patches", find("teapot.bpt"), Path(folder) / "out.ply", "--segments", 177)
    return 32 * 177**2


CASES = [
    _case("teapot", partial(_bare_teapot), 8, 48),
    _case("teapot", partial(_bare_teapot), 177, 1000),
    _case("teapot", partial(_bare_teapot), 560, 3168),
    _case("1 patch", partial(_wavy, 1), 1000, 1000),
    _case("4 patches", partial(_wavy, 2), 500, 1000),
    _case("1,024 patches", partial(_wavy, 32), 31, 1000),
    Case("patches: teapot, 16 segments", [Way("one step of a drag", _in_edit_mode, _drag)]),
    Case("patches: teapot, .bpt to PLY", [Way("command line", lambda: None, _command)]),
]
