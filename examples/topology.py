"""A damaged ring, the same ring repaired, and its dual."""

from pathlib import Path

import bmesh
import bpy
import studio


def add_damaged_ring(x: float) -> bpy.types.Object:
    bpy.ops.mesh.primitive_torus_add(
        major_segments=20, minor_segments=10, minor_radius=0.45, location=(x, 0, 0.9), rotation=(0.45, 0, 0)
    )
    ring, mesh = bpy.context.object, bmesh.new()
    mesh.from_mesh(ring.data)
    faces = bmesh.ops.triangulate(mesh, faces=mesh.faces, quad_method="FIXED")["faces"]
    bmesh.ops.reverse_faces(mesh, faces=faces[3::23])
    bmesh.ops.split_edges(
        mesh, edges=[edge for edge in mesh.edges if all(abs(v.co.x) < 1e-4 for v in edge.verts)]
    )
    bmesh.ops.delete(mesh, geom=faces[::17], context="FACES")
    mesh.to_mesh(ring.data)

    nodes = studio.paint(ring, (0.1, 0.35, 0.6), 0.6).active_material.node_tree  # The backs of faces are red.
    side, colour = nodes.nodes.new("ShaderNodeNewGeometry"), nodes.nodes.new("ShaderNodeMixRGB")
    colour.inputs[1].default_value, colour.inputs[2].default_value = (0.1, 0.35, 0.6, 1), (0.9, 0.05, 0.03, 1)
    nodes.links.new(side.outputs["Backfacing"], colour.inputs[0])
    nodes.links.new(colour.outputs[0], nodes.nodes["Principled BSDF"].inputs["Base Color"])
    return ring


def make(picture: Path) -> None:
    studio.new_scene()
    for x, label in (-3.4, "Damaged"), (0, "Repaired"), (3.4, "Dual"):
        ring = add_damaged_ring(x)
        if label != "Damaged":
            bpy.ops.facetry.repair_mesh()
        if label == "Dual":
            bpy.ops.facetry.dual_mesh()
        studio.outline(ring)
        studio.caption(label, x, -2.6)
    studio.photograph(picture, (0, 0, 0.3), width=10.4, size=(1280, 480))
