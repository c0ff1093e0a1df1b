"""Three low-poly models, before and after one click."""

from pathlib import Path

import bmesh
import bpy
import studio

GOBLET = [(0, 0), (0.62, 0), (0.62, 0.1), (0.26, 0.28), (0.14, 0.62), (0.26, 0.95), (0.62, 1.3), (0.74, 1.9)]
GOBLET += [(0.64, 1.9), (0.52, 1.36), (0, 1.08)]


def add_models(x: float) -> list[bpy.types.Object]:
    bpy.ops.mesh.primitive_monkey_add(location=(x - 0.75, 0, 1.0), rotation=(-0.3, 0, 0.35))
    monkey = studio.paint(bpy.context.object, (0.75, 0.27, 0.08))

    outline = bmesh.new()
    points = [outline.verts.new((radius, 0, height)) for radius, height in GOBLET]
    edges = [outline.edges.new(points[i : i + 2]) for i in range(len(points) - 1)]
    bmesh.ops.spin(outline, geom=points + edges, axis=(0, 0, 1), angle=6.2831853, steps=8)
    bmesh.ops.remove_doubles(outline, verts=outline.verts, dist=1e-4)
    bmesh.ops.recalc_face_normals(outline, faces=outline.faces)
    bpy.ops.object.add(type="MESH", location=(x + 1.5, 0.5, 0))
    goblet = studio.paint(bpy.context.object, (0.05, 0.3, 0.42))
    goblet.name = "Goblet"
    outline.to_mesh(goblet.data)

    bpy.ops.mesh.primitive_cube_add(size=0.6, location=(x + 0.65, -0.9, 0.3), rotation=(0, 0, 0.6))
    return [monkey, goblet, studio.paint(bpy.context.object, (0.8, 0.6, 0.15))]


def make(picture: Path) -> None:
    studio.new_scene()
    add_models(-2.6)
    for obj in add_models(2.6):
        obj.select_set(True)
    bpy.ops.facetry.npatch(segments=4)
    studio.caption("Before", -2.6, -2.4)
    studio.caption("After N-Patch", 2.6, -2.4)
    studio.photograph(picture, (0, 0, 0.5), width=10.4)
