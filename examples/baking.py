"""A heavy stone, the same one simplified, and that with its detail baked back on."""

from pathlib import Path

import bpy
import numpy as np
import studio


def add_stone(x: float) -> bpy.types.Object:
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=7, location=(x, 0, 1.15))
    stone = studio.paint(bpy.context.object, (0.1, 0.42, 0.3), roughness=0.3)
    points = np.array([vertex.co for vertex in stone.data.vertices])
    waves = np.sin(13 * points) * np.cos(13 * np.roll(points, 1, axis=1))
    radii = 1.15 + 0.025 * np.tanh(3 * waves.sum(axis=1)) + 0.08 * np.sin(3 * points[:, 0] + 2 * points[:, 2])
    stone.data.vertices.foreach_set("co", (points * radii[:, None]).ravel())
    stone.data.shade_smooth()
    return stone


def make(picture: Path) -> None:
    studio.new_scene()
    add_stone(-3.2)
    for x in 0, 3.2:
        add_stone(x)
        bpy.ops.facetry.simplify(triangles=300)
    bpy.ops.facetry.bake_maps(size=max(64, 1024 * studio.PERCENTAGE // 100))
    for x, text in (-3.2, "81,920 triangles"), (0, "300"), (3.2, "300, baked"):
        studio.caption(text, x, -2.2)
    studio.photograph(picture, (0, 0, 0.6), width=10.4)
