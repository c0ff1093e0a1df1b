"""A figure of loose, open and crossing parts, the solid that it becomes, and half of each."""

from pathlib import Path

import bmesh
import bpy
import studio


def add_figure(x: float) -> list[bpy.types.Object]:
    """The head and its eyes are open, the hat's brim is a sheet, and everything passes through something."""
    add, parts = bpy.ops.mesh, []

    def keep(colour: studio.Colour) -> None:
        bpy.ops.object.shade_smooth_by_angle(angle=0.8)
        parts.append(studio.paint(bpy.context.object, colour, 0.5))

    add.primitive_cylinder_add(radius=0.9, depth=0.3, location=(x, 0, 0.16))
    keep((0.25, 0.27, 0.3))
    add.primitive_cone_add(
        radius1=0.65, radius2=0.15, depth=1.5, end_fill_type="NOTHING", location=(x, 0.2, 0.95)
    )
    keep((0.1, 0.35, 0.6))
    add.primitive_monkey_add(size=1.7, location=(x, 0, 1.8))
    bpy.context.object.modifiers.new("Smooth", "SUBSURF").levels = 2
    keep((0.8, 0.45, 0.15))
    add.primitive_circle_add(radius=0.9, fill_type="TRIFAN", location=(x, 0.1, 2.53))
    keep((0.5, 0.05, 0.05))
    add.primitive_cylinder_add(radius=0.4, depth=0.8, location=(x, 0.1, 2.7))
    keep((0.5, 0.05, 0.05))
    return parts


def cut_open(parts: list[bpy.types.Object], x: float) -> None:
    """Take away the front, to show what is inside."""
    for obj in parts:
        mesh = bmesh.new()
        mesh.from_object(obj, bpy.context.evaluated_depsgraph_get())
        mesh.transform(obj.matrix_world)
        everything = [*mesh.verts, *mesh.edges, *mesh.faces]
        bmesh.ops.bisect_plane(
            mesh, geom=everything, plane_co=(x, 0.05, 0), plane_no=(0, 1, 0), clear_inner=True
        )
        half = bpy.data.objects.new("Half", obj.data.copy())
        mesh.to_mesh(half.data)
        bpy.context.collection.objects.link(half)
        obj.hide_render = True


def make(picture: Path) -> None:
    studio.new_scene()
    for x, label in (-4.5, "Parts"), (-1.5, "Inside them"), (1.5, "Solid"), (4.5, "Inside it"):
        parts = add_figure(x)
        if x > 0:
            studio.select(*parts)
            bpy.ops.facetry.make_solid(thickness=0.06)
            parts = [bpy.context.object]
        if label.startswith("Inside"):
            cut_open(parts, x)
        studio.caption(label, x, -2.4)
    studio.photograph(picture, (0, 0, 1.1), width=12.4, size=(1280, 480), rise=0.3)
