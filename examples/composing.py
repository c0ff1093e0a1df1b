"""Hills with a stamped peak, a lake, a plot, a road and a river."""

from pathlib import Path

import bpy
import scenery
import studio
from mathutils import Vector

ROAD = (-2050, -1500), (-900, -1500), (-700, -300), (200, -1100), (1300, -700), (900, -100), (1150, 50)
RIVER = (-100, 1900), (-600, 900), (300, 200), (-600, -300), (500, -900), (-300, -1500), (100, -2050)


def _draw(name: str, points: tuple[tuple[float, float], ...]) -> None:
    curve = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    spline = curve.data.splines.new("NURBS")
    spline.points.add(len(points) - 1)
    for point, (x, y) in zip(spline.points, points, strict=True):
        point.co = x, y, 0, 1
    spline.use_endpoint_u, spline.order_u = True, 4
    bpy.context.scene.collection.objects.link(curve)
    studio.select(curve)


def compose() -> None:
    bpy.ops.facetry.add_terrain(preset="HILLS", size=scenery.SIZE, levels=scenery.LEVELS)
    bpy.ops.mesh.primitive_cone_add(radius1=900, depth=560, location=(800, 1000, 340))
    bpy.ops.facetry.stamp_terrain()
    bpy.ops.mesh.primitive_uv_sphere_add(radius=400, location=(-1150, 250, 180), scale=(1, 1, 0.3))
    bpy.ops.facetry.stamp_terrain(mode="LOWER")
    bpy.ops.mesh.primitive_plane_add(size=160, location=(1150, 50, 118))
    bpy.ops.facetry.stamp_terrain(mode="FLATTEN")
    _draw("Road", ROAD)
    bpy.ops.facetry.carve_path()
    _draw("River", RIVER)
    bpy.ops.facetry.carve_path(kind="RIVER")
    bpy.ops.facetry.add_water()


def make(picture: Path) -> None:
    studio.new_scene()
    compose()
    scenery.add_sun(22, 250)
    scenery.add_sky(22, 250)
    scenery.look(Vector((-100, -2250, 900)), Vector((50, 0, 110)), lens=31)
    studio.render(picture, (1400, 700), "AgX")
