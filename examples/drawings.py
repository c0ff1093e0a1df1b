"""A four-view sheet and a filled drawing, laid on the studio floor."""

from pathlib import Path

import bpy
import numpy as np
import studio

from facetry.addon.blender.evaluated import read_shown, rendered
from facetry.addon.blender.material_paint import PaintReader
from facetry.core.visibility import Sheet, SheetSettings, draw_sheet


def bracket() -> None:
    """Boxes and cylinders that are only pushed into each other."""
    studio.new_scene()
    blue = studio.material("Blue", (0.2, 0.45, 0.8))
    for place, size in ((0, 0, 0.1), (1.5, 0.8, 0.1)), ((-1.4, 0, 0.8), (0.1, 0.8, 0.8)):
        bpy.ops.mesh.primitive_cube_add(location=place, scale=size)
        bpy.context.object.data.materials.append(blue)
    bpy.ops.mesh.primitive_cylinder_add(radius=0.5, depth=1.3, location=(0.6, 0, 0.8), vertices=48)
    studio.paint(bpy.context.object, (0.9, 0.45, 0.1))
    bpy.ops.mesh.primitive_cylinder_add(
        radius=0.3, depth=2.2, location=(-0.6, 0, 0.95), rotation=(0, np.pi / 2, 0)
    )
    studio.paint(bpy.context.object, (0.75, 0.75, 0.7))


def _lay(sheet: Sheet, x: float) -> None:
    layers = [(loops, colour, 0) for colour, loops in sheet.fills]
    for paths, colour, pen in [
        *layers,
        (sheet.hidden, (0.1, 0.1, 0.1), 0.3),
        (sheet.visible, (0, 0, 0), 0.45),
    ]:
        curve = bpy.data.curves.new("Ink", "CURVE")
        curve.dimensions = "2D"
        curve.fill_mode = "NONE" if pen else "BOTH"
        curve.bevel_depth = pen
        for start, stop, closed in paths.spans():
            spline = curve.splines.new("POLY")
            spline.points.add(stop - start - 1)
            spline.points.foreach_set("co", np.pad(paths.points[start:stop], ((0, 0), (0, 2))).ravel())
            spline.use_cyclic_u = closed
        obj = studio.paint(bpy.data.objects.new("Ink", curve), colour, roughness=1)
        obj.location, obj.visible_shadow = (x - sheet.size[0] / 2, -sheet.size[1] / 2, 0.1 + pen), False
        bpy.context.collection.objects.link(obj)


def make(picture: Path) -> None:
    bracket()
    shown = read_shown(rendered())
    scenery, paints = shown.scenery(np.inf), list(map(PaintReader().paint, shown.materials))
    four = SheetSettings(
        view="THIRD_ANGLE",
        hidden_lines=True,
        plotter=True,
        scale=36,
        merge_parts=True,
        orientation="LANDSCAPE",
    )
    sheets = (
        draw_sheet(scenery, four),
        draw_sheet(
            scenery, SheetSettings(view="ISOMETRIC", fills=True, merge_parts=True, margin=20), paints=paints
        ),
    )
    studio.new_scene()
    for sheet, x in zip(sheets, (-125, 145), strict=True):
        _lay(sheet, x)
    studio.photograph(picture, (0, 0, 0), width=540, size=(1400, 560), rise=1000)
