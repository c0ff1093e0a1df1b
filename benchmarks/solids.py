"""Make Solid, beside Blender's exact union of a mesh with itself, and Voxel Remesh."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy  # It provides bmesh.

# isort: split
import bmesh
import manifold3d
import numpy as np
from harness import Case, Way
from mathutils.bvhtree import BVHTree
from models import FOLDER, apply, command, face_count, load, load_scene

import facetry
from facetry.addon.blender.evaluated import read_shown
from facetry.core.limits import DEFAULT_LIMIT

_RAYS, _UNMOVED = 20_000, 1e-5
_VOXELS = 256
_PATIENCE = 600
"""Seconds for one model."""


def _make_solid(meshes: list[bpy.types.Object]) -> int:
    bpy.ops.facetry.make_solid()
    return face_count(meshes)


def _joined(meshes: list[bpy.types.Object]) -> bpy.types.Object:
    """The peers need one mesh with its seams welded, and are not timed for making it."""
    mesh = bmesh.new()
    for obj in meshes:
        data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        data.transform(obj.matrix_world)
        mesh.from_mesh(data)
        obj.select_set(False)
    bmesh.ops.remove_doubles(mesh, verts=mesh.verts, dist=1e-6 * max(max(obj.dimensions) for obj in meshes))
    bpy.ops.mesh.primitive_plane_add()
    mesh.to_mesh(bpy.context.object.data)
    bpy.context.view_layer.update()
    return bpy.context.object


def _self_union(obj: bpy.types.Object) -> int:
    faces = len(obj.data.polygons)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.intersect_boolean(operation="UNION", use_self=True, solver="EXACT")
    bpy.ops.object.mode_set(mode="OBJECT")
    return faces


def _remesh(obj: bpy.types.Object) -> None:
    apply(obj, "REMESH", mode="VOXEL", voxel_size=max(obj.dimensions) / _VOXELS)


def _studded(levels: int) -> list[bpy.types.Object]:
    """Nefertiti, with five balls sunk into her."""
    bust = load("nefertiti.obj")
    if levels:
        apply(bust, "SUBSURF", levels=levels, use_limit_surface=False)
    for vertex in bust.data.vertices[:][:: len(bust.data.vertices) // 5 + 1]:
        place = bust.matrix_world @ vertex.co
        bpy.ops.mesh.primitive_ico_sphere_add(
            subdivisions=3, radius=max(bust.dimensions) / 20, location=place
        )
    bpy.ops.object.select_all(action="SELECT")
    return bpy.context.selected_objects


def _saved(prepare: Any) -> tuple[TemporaryDirectory[str], int]:
    folder, faces = TemporaryDirectory(), face_count(prepare())
    bpy.ops.wm.stl_export(filepath=f"{folder.name}/in.stl")
    return folder, faces


def _command(saved: tuple[TemporaryDirectory[str], int]) -> int:
    command("solid", Path(saved[0].name) / "in.stl", Path(saved[0].name) / "out.stl")
    return saved[1]


def _case(name: str, prepare: Any) -> Case:
    ways = [
        Way("operator", prepare, _make_solid),
        Way("facetry solid", partial(_saved, prepare), _command),
        Way("Exact self-union", lambda: _joined(prepare()), _self_union, True),
    ]
    return Case(f"solid: {name}", ways)


CASES = [
    _case("Nefertiti with five balls", partial(_studded, 0)),
    _case("the same, subdivided", partial(_studded, 1)),
    *(_case(name, partial(load_scene, name)) for name in ("teapot.obj", "Soldier.glb", "FlightHelmet.gltf")),
]
_WAYS = "Make Solid", "Exact self-union", "Voxel Remesh"


def _triangles(objects: list[bpy.types.Object]) -> tuple[np.ndarray, np.ndarray]:
    """In the scene's space, merged by position as an STL file is."""
    found = read_shown(objects).scenery(DEFAULT_LIMIT).triangles
    points, numbers = np.unique(found.points.astype(np.float32) + 0, axis=0, return_inverse=True)
    return points, numbers.ravel()[found.verts].astype(np.uint32)


def _tree(points: np.ndarray, triangles: np.ndarray) -> BVHTree:
    return BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)


def _judge(name: str, way: str) -> dict[str, Any]:
    """The outer surface is sampled by the first hits of random rays from outside."""
    meshes = load_scene(name)
    points, triangles = _triangles(meshes)
    before, random = _tree(points, triangles), np.random.default_rng(0)
    low, sides = points.min(axis=0), np.ptp(points, axis=0)
    size, headings = np.linalg.norm(sides), random.normal(size=(_RAYS, 3))
    starts = (
        low + sides * random.random((_RAYS, 3)) - size * headings / np.linalg.norm(headings, axis=1)[:, None]
    )
    seen = [hit for hit, *_ in map(before.ray_cast, starts, headings) if hit]

    subject = meshes if way == _WAYS[0] else _joined(meshes)
    start = time.perf_counter()
    dict(zip(_WAYS, (_make_solid, _self_union, _remesh), strict=True))[way](subject)
    figures = {"seconds": time.perf_counter() - start, "triangles": len(triangles)}

    points, triangles = _triangles([bpy.context.object])
    after = _tree(points, triangles)
    sides = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2)
    is_solid = len(np.unique(sides, axis=0)) == len(sides) and not after.overlap(after)
    try:
        is_solid = is_solid and not manifold3d.Manifold(manifold3d.Mesh(points, triangles)).is_empty()
    except manifold3d.ManifoldError:
        is_solid = False
    unmoved = np.mean([after.find_nearest(hit, _UNMOVED * size)[0] is not None for hit in seen])
    return {**figures, "solid": is_solid, "unmoved": unmoved}


def table() -> None:
    """For every model and way: whether the result is a solid, how much is unmoved, and how long it took."""
    print(f"\n| Model | Triangles | {' | '.join(_WAYS)} |\n| --- | --: | --- | --- | --- |")
    for path in sorted((FOLDER / "meshes").iterdir(), key=lambda path: path.name.lower()):
        name, cells, count = next(path.glob("*.gltf")).name if path.is_dir() else path.name, [], 0
        for way in _WAYS:
            try:
                line = [sys.executable, __file__, name, way]
                child = subprocess.run(line, capture_output=True, text=True, timeout=_PATIENCE, check=True)
            except subprocess.SubprocessError as error:
                cells.append("Stopped" if isinstance(error, subprocess.TimeoutExpired) else "Failed")
                continue
            found = json.loads(child.stderr.splitlines()[-1])
            verdict, count = "Solid" if found["solid"] else "Not solid", found["triangles"]
            cells.append(f"{verdict}, {found['unmoved']:.1%}, {found['seconds']:.2f} s")
        print(f"| {path.stem} | {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    facetry.register()
    print(json.dumps(_judge(*sys.argv[1:])), file=sys.stderr, flush=True)
    os._exit(0)
