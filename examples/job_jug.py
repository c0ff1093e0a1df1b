"""Model a jug from patches, give it a marble texture, and export a true four-view sheet."""

import re
from pathlib import Path

import bpy
import numpy as np
import studio

PROFILE = (0, 0), (0.05, 0.002), (0.075, 0.07), (0.04, 0.16), (0.052, 0.2)


def make(picture: Path) -> None:
    studio.new_scene()
    profile = bpy.data.objects.new("Jug", bpy.data.curves.new("Jug", "CURVE"))
    profile.data.dimensions = "3D"
    knots = profile.data.splines.new("BEZIER").bezier_points
    knots.add(len(PROFILE) - 1)
    for knot, (radius, height) in zip(knots, PROFILE, strict=True):
        knot.co, knot.handle_left_type, knot.handle_right_type = (radius, 0, height), "AUTO", "AUTO"
    bpy.context.collection.objects.link(profile)
    studio.select(profile)
    bpy.ops.facetry.revolve_curve()
    jug = bpy.context.object
    for vertex in jug.facetry.steps[0].patch_surface.source.data.vertices:  # Pull the rim into a spout.
        if vertex.co.z > 0.19 and vertex.co.x > 0.05 and abs(vertex.co.y) < 1e-4:
            vertex.co.x += 0.03
    bpy.ops.facetry.bake_texture(pattern="MARBLE", size=512)

    sheet = picture.with_name("jug.svg")
    bpy.ops.facetry.export_drawing(filepath=str(sheet), view="FIRST_ANGLE", scale=5, hidden_lines=True)
    bpy.ops.facetry.export_drawing(filepath=str(picture.with_name("jug_front.svg")), view="FRONT", scale=2)
    heights = np.array(re.findall(r",([\d.]+)", picture.with_name("jug_front.svg").read_text()), float)
    assert abs(np.ptp(heights) - 500 * jug.dimensions.z) < 0.1, "the drawing is not at 1:2"
    studio.photograph(picture, (0, 0, 0.1), width=0.38, size=studio.GALLERY, rise=0.35)
