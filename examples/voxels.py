"""A painted model as voxels."""

from pathlib import Path

import bpy
import numpy as np
import studio


def painted_monkey(x: float) -> bpy.types.Object:
    bpy.ops.mesh.primitive_monkey_add(location=(x, 0, 1), rotation=(0, 0, 0.35))
    obj = bpy.context.object
    colours = obj.data.color_attributes.new("Colour", "FLOAT_COLOR", "POINT")
    for vertex, item in zip(obj.data.vertices, colours.data, strict=True):
        is_eye = vertex.index in range(44, 64) and vertex.co.y < -0.795
        share = float(np.clip(-vertex.co.y - 0.25, 0, 0.5)) * 2
        item.color = (
            (0.02, 0.1, 0.5, 1)
            if is_eye
            else (0.22 + 0.65 * share, 0.07 + 0.42 * share, 0.02 + 0.2 * share, 1)
        )
    obj.modifiers.new("Smooth", "SUBSURF")
    return obj


def make(picture: Path) -> None:
    studio.new_scene()
    bpy.ops.mesh.primitive_ico_sphere_add(location=(0, 0, -9))
    bpy.ops.object.shade_smooth()
    forms = {
        "64 cells": {},
        "24 cells, 4 colours": {"resolution": 24, "palette_size": 4},
        "Instances": {"resolution": 30, "form": "INSTANCES", "block": "Icosphere"},
    }
    for x, (title, settings) in zip((-3.2, 0, 3.2), forms.items(), strict=True):
        painted_monkey(x)
        bpy.ops.facetry.voxelize(**settings)
        studio.caption(title, x, -1.7, size=0.26)
    studio.photograph(picture, (0, 0, 0.75), width=10, size=(1400, 480), rise=0.35)
